// The first page: how the run went, with the cases that share a finding on one line.
import { el, firstOf, section } from "./dom.js";
import { callout, causeView } from "./findings.js";
import { plural } from "./format.js";
import { icon, verdictBadge } from "./icons.js";
import { linkTo } from "./route.js";

export function overview(index, ticks) {
  const outcome = index.ok ? "passed" : "failed";
  const cause = (shared) =>
    el(
      "div.shared",
      causeView(shared),
      caseLinks(shared.cases.map((position) => index.cases[position])),
    );
  const totals = Object.entries(index.totals).map(([label, amount]) =>
    el("div.tile", el("dt", label), el("dd.amount", amount)),
  );
  return el(
    "article.overview",
    el(
      "div.content",
      el("h1", { "data-verdict": outcome }, icon(outcome), index.headline),
      el(
        "p.facts",
        index.facts.map((fact) => el("span", fact)),
      ),
      el(
        "div",
        proportions(index.cases),
        el(
          "p.facts.tally",
          index.tally.map((part) => el("span", part)),
        ),
      ),
      index.problems.map((problem) => callout("error", problem)),
      changesSection(index.cases, ticks),
      index.causes.length > 0 &&
        section("Why cassettes did not match", firstOf(index.causes, 3, cause)),
      index.warnings.map((warning) => callout("note", warning)),
      totals.length > 0 && section("Usage against the baselines", el("dl.tiles", totals)),
    ),
  );
}

function proportions(cases) {
  const segments = [...Map.groupBy(cases, (entry) => entry.verdict)].map(([verdict, entries]) => {
    const segment = el("span", { "data-verdict": verdict });
    segment.style.flexGrow = entries.length;
    return segment;
  });
  return el("div.proportions", { "aria-hidden": "true" }, segments);
}

function changesSection(cases, ticks) {
  const waiting = cases.filter(({ verdict }) => verdict !== "passed" && verdict !== "skipped");
  // Within each label, the commonest finding comes first.
  const groups = [...Map.groupBy(waiting, (entry) => entry.label).values()].flatMap((labelled) =>
    [...Map.groupBy(labelled, (entry) => entry.summary).values()].sort(
      (a, b) => b.length - a.length,
    ),
  );
  const draw = (entries) => {
    const [{ verdict, summary }] = entries;
    return el(
      "div.change",
      el("span.tick-slot", ticks.box(entries, `Bless each case with: ${summary}`)),
      verdictBadge(verdict),
      el("div", el("p", summary), caseLinks(entries)),
      entries.length > 1 && el("span.aside", plural(entries.length, "case")),
    );
  };
  return (
    groups.length > 0 && section("What changed", el("div.sheet.listing", firstOf(groups, 12, draw)))
  );
}

function caseLinks(entries) {
  return el(
    "div.case-links",
    firstOf(entries, 4, (entry) => el("span", el("a", linkTo({ case: entry.name }), entry.name))),
  );
}
