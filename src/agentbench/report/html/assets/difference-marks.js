// What stands beside a difference in the conversation: its number, its kind and its values.
import { el } from "./dom.js";
import { jsonText } from "./json.js";
import { linkTo } from "./route.js";
import { changedTexts } from "./text.js";

const INLINE_VALUE = 60;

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

/** Both values of a difference, as `{baseline, recording}` elements with the changes marked. */
export function changedValues(difference, noise) {
  const sides = [difference.baseline, difference.recording];
  const bothText = sides.every((side) => typeof side.value === "string");
  const asProse =
    bothText && sides.some((side) => side.value.length > INLINE_VALUE || side.value.includes("\n"));
  const texts = sides.map(({ value = null, present = true }) => {
    if (!present) return null;
    if (asProse) return value;
    return jsonText(value, jsonText(value).length > INLINE_VALUE ? "" : null);
  });
  if (!texts.includes(null)) return changedTexts(...texts, { noise });
  const [baseline, recording] = texts.map((text) =>
    text === null ? el("div.absent", "not there") : el("div.raw", text),
  );
  return { baseline, recording };
}
