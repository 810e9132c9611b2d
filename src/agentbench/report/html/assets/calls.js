// A tool call: one line with what changed beneath it, which expands to its arguments and result.
import { disclosure, el } from "./dom.js";
import { cut, duration } from "./format.js";
import { jsonView, locate, jsonText, unwrapped } from "./json.js";
import { differenceLink, differenceTag } from "./difference-marks.js";

const ONE_LINE = 48;

/** `marks` are the differences at this call, and `view` is the conversation's settings. */
export function callCard(call, side, marks, view) {
  const atPaths = marks.filter((difference) => difference.path);
  const summary = [
    el("code.tool", call.name),
    el("span.preview", argumentsPreview(call.arguments)),
    call.error && el("span.tag.bad", "failed"),
    view.replayedTools.includes(call.name) && side === "recording" && el("span.tag", "replayed"),
    view.stubbed.includes(call.name) && side === "recording" && el("span.tag", "stubbed"),
    call.latencyMs !== null && el("span.latency", duration(call.latencyMs)),
  ];
  const open = view.expanded || marks.some((difference) => difference.kind === "error_changed");
  const details = disclosure("", summary, () => callBody(call, side, atPaths), { open });
  details.addEventListener("toggle", () => scrollToMarks(details));
  const whole = marks.filter((difference) => !difference.path);
  return [
    whole.length > 0 &&
      el(
        "div.speaker",
        "Call",
        whole.map((difference) => differenceTag(difference, side)),
      ),
    el(
      "div.call",
      details,
      atPaths.map((difference) => pathChange(difference, side, view)),
    ),
  ];
}

function scrollToMarks(details) {
  for (const block of details.querySelectorAll(".json")) {
    block.scrollTop = (block.querySelector(".marked")?.offsetTop ?? 0) - block.clientHeight / 2;
  }
}

function argumentsPreview(values) {
  return cut(
    Object.entries(values)
      .map(([key, value]) => `${key}: ${jsonText(value)}`)
      .join(", "),
    200,
  );
}

function pathOn(side, difference) {
  return (side === "baseline" && difference.baselinePath) || difference.path;
}

function partOf(difference) {
  return difference.kind === "result_changed" ? "result" : "argument";
}

function pathChange(difference, side, view) {
  const values = view.valuesOf(difference);
  const longest = Math.max(values.baseline.textContent.length, values.recording.textContent.length);
  return el(
    difference.path.length + longest > ONE_LINE ? "div.path-change.long" : "div.path-change",
    el("span.path", el("span.part", partOf(difference)), " ", el("code", pathOn(side, difference))),
    el("div.value", values[side]),
    differenceLink(difference) || el("span.change-tag", "same meaning"),
    difference.reason && side === "recording" && el("p.reason", difference.reason),
  );
}

function callBody(call, side, differences) {
  const block = (title, part, value) => {
    const places = differences
      .filter((difference) => partOf(difference) === part && difference[side].present !== false)
      .map((difference) => locate(value, pathOn(side, difference), difference[side].value ?? null));
    return [el("div.part", title), jsonView(value, places.filter(Boolean))];
  };
  return el(
    "div.call-body",
    block("Arguments", "argument", call.arguments),
    call.result === undefined
      ? el("div.part", "No result was recorded")
      : block(call.error ? "Error" : "Result", "result", unwrapped(call.result)),
  );
}
