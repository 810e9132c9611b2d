"""Pairs the items of two sequences in order, within a bound on time and memory."""

from collections.abc import Callable, Hashable, Sequence

from rapidfuzz.distance import Levenshtein

Pair = tuple[int | None, int | None]
# How alike two items are, by index. Zero keeps them apart.
Likeness = Callable[[int, int], float]

# Exact alignment takes time in proportion to length times edits.
MAX_EDITS = 5_000
# Unequal items are paired by likeness, which is quadratic within each unequal stretch.
MAX_STRETCH_CELLS = 10_000
_CELLS_PER_ITEM = 50


def align(
    old: Sequence[Hashable], new: Sequence[Hashable], likeness: Likeness
) -> tuple[list[Pair], bool]:
    """Every index of both sequences once, in order, and whether the bound was reached."""
    numbers: dict[Hashable, int] = {}
    first = [numbers.setdefault(key, len(numbers)) for key in old]
    second = [numbers.setdefault(key, len(numbers)) for key in new]
    edits = Levenshtein.distance(first, second, score_cutoff=MAX_EDITS, score_hint=64)
    if edits > MAX_EDITS:
        return _by_position(range(len(old)), range(len(new)), likeness), True

    blocks = Levenshtein.editops(first, second, score_hint=edits).as_matching_blocks()
    allowance = MAX_STRETCH_CELLS + _CELLS_PER_ITEM * (len(old) + len(new))
    pairs: list[Pair] = []
    bounded, i, j = False, 0, 0
    for block in blocks:
        left, right = range(i, block.a), range(j, block.b)
        cells = len(left) * len(right)
        if cells > min(allowance, MAX_STRETCH_CELLS):
            bounded = True
            pairs += _by_position(left, right, likeness)
        else:
            allowance -= cells
            pairs += _by_likeness(left, right, likeness)
        i, j = block.a + block.size, block.b + block.size
        pairs += zip(range(block.a, i), range(block.b, j), strict=True)
    return pairs, bounded


def _by_position(left: range, right: range, likeness: Likeness) -> list[Pair]:
    pairs: list[Pair] = []
    for i, j in zip(left, right, strict=False):
        pairs += [(i, j)] if likeness(i, j) else [(i, None), (None, j)]
    return pairs + _unpaired(left[len(right) :], right[len(left) :])


def _unpaired(left: range, right: range) -> list[Pair]:
    return [*((i, None) for i in left), *((None, j) for j in right)]


def _by_likeness(left: range, right: range, likeness: Likeness) -> list[Pair]:
    """The pairs, in order, whose likeness adds up to the most."""
    best = [[0.0] * (len(right) + 1) for _ in range(len(left) + 1)]
    for x in reversed(range(len(left))):
        row, below, i = best[x], best[x + 1], left[x]
        for y in reversed(range(len(right))):
            row[y] = max(below[y], row[y + 1], below[y + 1] + likeness(i, right[y]))
    pairs: list[Pair] = []
    x = y = 0
    while x < len(left) and y < len(right):
        score = likeness(left[x], right[y])
        if score and best[x][y] == best[x + 1][y + 1] + score:
            pairs.append((left[x], right[y]))
            x, y = x + 1, y + 1
        elif best[x][y] == best[x + 1][y]:
            pairs.append((left[x], None))
            x += 1
        else:
            pairs.append((None, right[y]))
            y += 1
    return pairs + _unpaired(left[x:], right[y:])
