// Markdown within a paragraph: code, emphasis, links and images. HTML is text like any other.
import { el } from "./dom.js";

const INLINE = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<!`)(?<ticks>`{1,8})(?!`)(?<code>[^]{1,2000}?)(?<!`)\k<ticks>(?!`)/,
    /(?<image>!?)\[(?<label>[^[\]]{0,500})\]\((?<target>(?:[^()\n]|\([^()\n]{0,200}\)){0,2000})\)/,
    /(?<run>\*+|_+|~+)/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);
const PUNCTUATION = /[\p{P}\p{S}]/u;
const WORD_PART = /[\p{L}\p{N}/(]/u;
const LONGEST_RUN = 6;
const MOST_OPEN_RUNS = 16;

/** The strings and elements that `text` stands for. */
export function inline(text) {
  const nodes = [];
  const openers = [];
  let end = 0;
  for (const match of text.matchAll(INLINE)) {
    nodes.push(text.slice(end, match.index));
    end = match.index + match[0].length;
    const { escaped, code, image, label, target, run } = match.groups;
    if (escaped) nodes.push(markup("\\"), escaped);
    else if (code) nodes.push(el("code", code.replace(/^ ([^]+) $/, "$1")));
    else if (run) applyEmphasis(nodes, openers, delimiter(run, text[match.index - 1], text[end]));
    else nodes.push(reference(Boolean(image), label, target));
  }
  return [...nodes, text.slice(end)];
}

function markup(text) {
  return el("span.markup", text);
}

/** A link or image is shown with its address, which a reviewer must see, and is never live. */
function reference(isImage, label, target) {
  return el(
    "span.reference",
    isImage && el("span.tag", "image"),
    el("span.reference-label", inline(label)),
    target !== label && el("span.reference-target", ` (${target})`),
  );
}

/** Whether a run of `*`, `_` or `~` can open or close emphasis, by CommonMark's flanking rules. */
function delimiter(run, before = " ", after = " ") {
  const flanks = (inner, outer) =>
    /\S/.test(inner) && (!PUNCTUATION.test(inner) || /\s/.test(outer) || PUNCTUATION.test(outer));
  const usable = run[0] === "~" ? run.length === 2 : run.length <= LONGEST_RUN;
  const [left, right] = [usable && flanks(after, before), usable && flanks(before, after)];
  const withinWords = run[0] !== "_";
  return {
    run,
    size: run.length,
    // As in 2*3*4 or __init__.py, these may be part of the text, so they stay visible.
    maybeText: !withinWords || (WORD_PART.test(before) && WORD_PART.test(after)),
    opens: left && (withinWords || !right || PUNCTUATION.test(before)),
    closes: right && (withinWords || !left || PUNCTUATION.test(after)),
  };
}

function applyEmphasis(nodes, openers, closer) {
  while (closer.closes && closer.run) {
    const index = openers.findLastIndex((opener) => belongTogether(opener, closer));
    if (index < 0) break;
    const opener = openers[index];
    const used = Math.min(2, opener.run.length, closer.run.length);
    const tag = closer.run[0] === "~" ? "s" : used === 2 ? "strong" : "em";
    const kept = () => (opener.maybeText || closer.maybeText) && markup(closer.run.slice(0, used));
    nodes.push([kept(), el(tag, nodes.splice(opener.at + 1)), kept()]);
    nodes[opener.at] = opener.run = opener.run.slice(used);
    closer.run = closer.run.slice(used);
    openers.length = opener.run ? index + 1 : index;
  }
  if (closer.opens && closer.run && openers.length < MOST_OPEN_RUNS) {
    openers.push({ ...closer, at: nodes.length });
  }
  nodes.push(closer.run);
}

function belongTogether(opener, closer) {
  // CommonMark's "rule of three", which reads *a**b**c* as bold within italics.
  const ambiguous = (opener.closes || closer.opens) && (opener.size + closer.size) % 3 === 0;
  return opener.run[0] === closer.run[0] && !(ambiguous && opener.size % 3);
}
