// The shortest edit between two lists, by Myers's algorithm.

// Past either of these, the whole middle counts as changed. They bound memory and time.
const MOST_EDITS = 1500;
const MOST_MATCHES = 20_000_000;

/** The `[i, j]` of each item that stays, in order. */
export function matchedPairs(before, after, equal = Object.is) {
  const shorter = Math.min(before.length, after.length);
  let start = 0;
  let end = 0;
  while (start < shorter && equal(before[start], after[start])) start++;
  while (start + end < shorter && equal(before.at(-1 - end), after.at(-1 - end))) end++;
  const middle = shortestEdit(before.length - start - end, after.length - start - end, (i, j) =>
    equal(before[start + i], after[start + j]),
  );
  return [
    ...Array.from({ length: start }, (_, i) => [i, i]),
    ...middle.map(([i, j]) => [start + i, start + j]),
    ...Array.from({ length: end }, (_, i) => [before.length - end + i, after.length - end + i]),
  ];
}

/** Alternating stretches that are the `same` or not, each with its range in both lists. */
export function stretches(pairs, beforeLength, afterLength) {
  const found = [];
  let [i, j] = [0, 0];
  const extend = (same, toI, toJ) => {
    if (toI === i && toJ === j) return;
    if (found.at(-1)?.same !== same) found.push({ same, before: [i, i], after: [j, j] });
    found.at(-1).before[1] = i = toI;
    found.at(-1).after[1] = j = toJ;
  };
  for (const [atI, atJ] of pairs) {
    extend(false, atI, atJ);
    extend(true, atI + 1, atJ + 1);
  }
  extend(false, beforeLength, afterLength);
  return found;
}

function shortestEdit(width, height, equal) {
  // rounds[d][n] is the furthest x that d edits reach on the diagonal x - y = 2n - d.
  const rounds = [];
  const origin = (d, n) => {
    if (d === 0) return [0, 0];
    const last = rounds[d - 1];
    return n === 0 || (n < d && last[n - 1] < last[n]) ? [last[n], n] : [last[n - 1] + 1, n - 1];
  };
  let matches = 0;
  for (let d = 0; width && height && d <= MOST_EDITS && matches < MOST_MATCHES; d++) {
    rounds.push(new Int32Array(d + 1));
    for (let n = 0; n <= d; n++) {
      const diagonal = 2 * n - d;
      const [from] = origin(d, n);
      let x = from;
      while (x < width && x - diagonal < height && equal(x, x - diagonal)) x++;
      matches += x - from;
      rounds[d][n] = x;
      if (x >= width && x - diagonal >= height) return walkBack(rounds, n, origin);
    }
  }
  return [];
}

function walkBack(rounds, n, origin) {
  const pairs = [];
  for (let d = rounds.length - 1; d >= 0; d--) {
    const [from, previous] = origin(d, n);
    for (let x = rounds[d][n] - 1; x >= from; x--) pairs.push([x, x - (2 * n - d)]);
    n = previous;
  }
  return pairs.reverse();
}
