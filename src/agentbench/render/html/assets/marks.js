// What stands beside a difference in the conversation: its number, its kind and its values.
import { el } from "./dom.js";
import { cut } from "./format.js";
import { spell } from "./json.js";
import { linkTo } from "./route.js";
import { SIDES } from "./rows.js";
import { changedTexts } from "./text.js";

const INLINE_VALUE = 60;
const GLIMPSE = 36;

/** The difference's number, as a link to it. */
export function differenceLink(difference) {
  const { number, title } = difference;
  const attributes = {
    ...linkTo({ diff: number }),
    "data-difference": number,
    "aria-label": `Difference ${number}: ${title}`,
    title,
  };
  return number && el("a.number", attributes, String(number));
}

/** Such as "added" or "moved to step 7", with the link. */
export function differenceTag(difference, side, note) {
  let words = difference.number ? difference.kind.split("_").at(-1) : "reworded, same meaning";
  if (words === "moved") {
    words +=
      side === "baseline"
        ? ` to step ${difference.recording.step}`
        : ` from step ${difference.baseline.step}`;
  }
  if (difference.kind === "error_changed") words = "outcome changed";
  return el("span.change-tag", note ? `${words}: ${note}` : words, differenceLink(difference));
}

/** The first words that a difference takes out and puts in, for a list of differences. */
export function glimpse(difference, traces, noise) {
  const isText = /^(reply|input)_/.test(difference.kind);
  const textOn = (side) =>
    (difference[side].present && traces[side]?.steps[difference[side].step - 1]?.content) || "";
  if (!isText && !difference.path) return null;
  const texts = isText && SIDES.map(textOn);
  const values = isText ? changedTexts(...texts, { noise }) : changedValues(difference, noise);
  const marked = SIDES.some((side) => values[side].querySelector("del, ins"));
  const [gone, come] = SIDES.map((side) => {
    const parts = marked
      ? [...values[side].querySelectorAll("del, ins")]
      : values[side].matches(".absent")
        ? []
        : [values[side]];
    return cut(
      parts
        .map((part) => part.textContent)
        .join(" … ")
        .replace(/\s+/g, " ")
        .trim(),
      GLIMPSE,
    );
  });
  return el(
    "span.preview",
    el("span.baseline", gone),
    gone && come && " → ",
    el("span.recording", come),
  );
}

/** Both values of a difference, as `{baseline, recording}` elements with the changes marked. */
export function changedValues(difference, noise) {
  const sides = [difference.baseline, difference.recording];
  const bothText = sides.every((side) => typeof side.value === "string");
  const asProse =
    bothText && sides.some((side) => side.value.length > INLINE_VALUE || side.value.includes("\n"));
  const texts = sides.map(({ value = null, present = true }) => {
    if (!present) return null;
    if (asProse) return value;
    return spell(value, spell(value).length > INLINE_VALUE ? "" : null);
  });
  if (!texts.includes(null)) return changedTexts(...texts, { noise });
  const [baseline, recording] = texts.map((text) =>
    text === null ? el("div.absent", "not there") : el("div.raw", text),
  );
  return { baseline, recording };
}
