// The Markdown that models write, built straight into elements: nothing here parses or emits HTML.
import { el } from "./dom.js";
import { inline } from "./inline.js";

const FENCE = /^( {0,3})(`{3,}(?!.*`)|~{3,})(.*)$/;
const HEADING = /^ {0,3}(#{1,6})[ \t]+(.*)$/;
const RULE = /^ {0,3}([-*_])[ \t]*(?:\1[ \t]*){2,}$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( {0,3})([-+*]|\d{1,9}[.)])( {1,4}(?! )|[ \t]|$)/;
const UNDERLINE = /^ {0,3}(?:=+|-+) *$/;
const DEEPEST = 12;

export function markdown(text) {
  return el("div.markdown", blocks(text.split(/\r?\n/), 0));
}

// Each reader takes the lines and a place in them, and gives `[element, next place]` or nothing.
const READERS = [fence, heading, rule, quote, list, table, paragraph];

function blocks(lines, depth) {
  if (depth > DEEPEST) return el("p", lines.join("\n"));
  const found = [];
  for (let at = 0; at < lines.length;) {
    let read = isBlank(lines[at]) ? [null, at + 1] : null;
    for (const reader of READERS) read ||= reader(lines, at, depth);
    found.push(read[0]);
    at = read[1];
  }
  return found;
}

function isBlank(line) {
  return !line?.trim();
}

function indentOf(line) {
  return line.search(/[^ ]|$/);
}

function startsBlock(line) {
  return [FENCE, HEADING, RULE, QUOTE, ITEM].some((pattern) => pattern.test(line));
}

function endOf(lines, from, continues) {
  let end = from;
  while (end < lines.length && continues(lines[end], end)) end++;
  return end;
}

function fence(lines, at) {
  const [, indent, marks, language] = FENCE.exec(lines[at]) ?? [];
  if (!marks) return null;
  const closes = (line) => line.trim().startsWith(marks) && /^(?:`+|~+)$/.test(line.trim());
  const end = endOf(lines, at + 1, (line) => !closes(line));
  const code = lines
    .slice(at + 1, end)
    .map((line) => line.slice(Math.min(indent.length, indentOf(line))));
  return [
    el("pre", language.trim() && el("span.language", language.trim()), el("code", code.join("\n"))),
    end + 1,
  ];
}

// A reply's headings are not the page's, so they stay out of its outline.
function heading(lines, at) {
  const [, marks, text] = HEADING.exec(lines[at]) ?? [];
  return (
    marks && [
      el(`p.heading.level-${marks.length}`, inline(text.trim().replace(/ #+$/, ""))),
      at + 1,
    ]
  );
}

function rule(lines, at) {
  return RULE.test(lines[at]) && [el("hr"), at + 1];
}

function quote(lines, at, depth) {
  const end = endOf(lines, at, (line) => QUOTE.test(line));
  const inner = lines.slice(at, end).map((line) => line.replace(QUOTE, ""));
  return end > at && [el("blockquote", blocks(inner, depth + 1)), end];
}

function list(lines, at, depth) {
  const kindAt = (place) =>
    !RULE.test(lines[place] ?? "") && ITEM.exec(lines[place] ?? "")?.[2].at(-1);
  const kind = kindAt(at);
  if (!kind) return null;
  const items = [];
  while (kindAt(at) === kind) {
    const [opening, , marker] = ITEM.exec(lines[at]);
    const lazy = (line, place) => !isBlank(lines[place - 1]) && !startsBlock(line.trimStart());
    const end = endOf(
      lines,
      at + 1,
      (line, place) => isBlank(line) || indentOf(line) >= opening.length || lazy(line, place),
    );
    const rest = lines
      .slice(at + 1, end)
      .map((line) => line.slice(Math.min(opening.length, indentOf(line))));
    // The number is text, as the model wrote it, so that a change to it can be marked.
    const label = marker.length > 1 && marker;
    items.push(
      el(
        "li",
        el("span.marker", label),
        el("div", blocks([lines[at].slice(opening.length), ...rest], depth + 1)),
      ),
    );
    at = end;
  }
  return [el(".)".includes(kind) ? "ol" : "ul", items), at];
}

function cellsOf(line) {
  const inner = line.trim().replace(/^\||(?<!\\)\|$/g, "");
  return inner.split(/(?<!\\)\|/).map((text) => text.trim().replaceAll("\\|", "|"));
}

function startsTable(lines, at) {
  if (!lines[at].includes("|") || !lines[at + 1]?.includes("|")) return false;
  const dividers = cellsOf(lines[at + 1]);
  return (
    dividers.length === cellsOf(lines[at]).length && dividers.every((text) => /^:?-+:?$/.test(text))
  );
}

function table(lines, at) {
  if (!startsTable(lines, at)) return null;
  const aligns = cellsOf(lines[at + 1]).map((text) =>
    /^:.*:$/.test(text) ? "center" : text.endsWith(":") ? "right" : "",
  );
  const end = endOf(lines, at + 2, (line) => !isBlank(line) && !startsBlock(line));
  const row = (tag, line) =>
    el(
      "tr",
      cellsOf(line).map((text, index) => el(`${tag}.${aligns[index] ?? ""}`, inline(text))),
    );
  const body = lines.slice(at + 2, end).map((line) => row("td", line));
  return [
    el("div.scrolls", el("table", el("thead", row("th", lines[at])), el("tbody", body))),
    end,
  ];
}

function paragraph(lines, at) {
  // As in CommonMark, a line that begins "2024." goes on with the paragraph: only 1 starts a list.
  const interrupts = (line) => startsBlock(line) && !/^ *(?!1[.)])\d/.test(line);
  const end = endOf(
    lines,
    at + 1,
    (line, place) =>
      !(isBlank(line) || interrupts(line) || UNDERLINE.test(line) || startsTable(lines, place)),
  );
  const text = inline(
    lines
      .slice(at, end)
      .map((line) => line.trim())
      .join("\n"),
  );
  if (!UNDERLINE.test(lines[end] ?? "")) return [el("p", text), end];
  return [el(`p.heading.level-${lines[end].includes("=") ? 1 : 2}`, text), end + 1];
}
