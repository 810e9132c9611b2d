// The list of cases by verdict, with its search box and filters.
import { arrival, mentions } from "./data.js";
import { button, el, fill, firstOf } from "./dom.js";
import { count } from "./format.js";
import { icon } from "./icons.js";
import { go, linkTo, route } from "./route.js";

const LISTED_CASES = 100;

export class CaseList {
  constructor(index, ticks) {
    this.index = index;
    this.ticks = ticks;
    this.visible = index.cases;
    this.search = el("input", {
      type: "search",
      placeholder: "Search cases and changes",
      "aria-label": "Search",
      "aria-keyshortcuts": "/",
      oninput: () => go({ q: this.search.value }, { replace: true }),
    });
    this.deep = el("input", {
      type: "checkbox",
      onchange: () => go({ deep: this.deep.checked && "1" }, { replace: true }),
    });
    this.chips = [...Map.groupBy(index.cases, (entry) => entry.verdict)].map(([verdict, entries]) =>
      button(
        ".chip",
        [icon(verdict), verdict, el("span.aside", count(entries.length))],
        () => this.toggleVerdict(verdict),
        { "data-verdict": verdict },
      ),
    );
    this.groups = el("div.groups");
    this.element = el(
      "nav",
      { "aria-label": "Cases" },
      el(
        "div.filters",
        el("label.search", icon("search"), this.search, el("kbd", "/")),
        el("label.deep", this.deep, "Also in conversations and logs"),
        el("div.chips", { role: "group", "aria-label": "Filter by verdict" }, this.chips),
      ),
      this.groups,
    );
  }

  toggleVerdict(verdict) {
    const chosen = new Set(route().verdict?.split(" "));
    if (!chosen.delete(verdict)) chosen.add(verdict);
    go({ verdict: [...chosen].join(" ") }, { replace: true });
  }

  async show({ verdict = "", q = "", deep = "", case: name }) {
    const filters = JSON.stringify([verdict, q, deep]);
    if (filters !== this.filters) {
      this.filters = filters;
      const verdicts = verdict.split(" ").filter(Boolean);
      if (this.search.value !== q) this.search.value = q;
      this.deep.checked = Boolean(deep);
      this.deep.parentElement.hidden = !q;
      for (const chip of this.chips)
        chip.setAttribute("aria-pressed", verdicts.includes(chip.dataset.verdict));
      if (deep) await arrival(`case-${this.index.cases.length - 1}`);
      if (filters !== this.filters) return;
      this.visible = matching(this.index.cases, verdicts, q, deep);
      this.draw(name);
    }
    this.markOpen(name);
  }

  /** Each group is drawn at least as far as the case called `name`. */
  draw(name) {
    this.links = new Map();
    const groups = [...Map.groupBy(this.visible, (entry) => entry.label)].map(
      ([label, entries]) => {
        const listed = LISTED_CASES + entries.findIndex((entry) => entry.name === name) + 1;
        return el(
          "section.group",
          { "data-verdict": entries[0].verdict, "aria-label": label },
          el(
            "header",
            el("span.tick-slot", this.ticks.box(entries, `Bless all under ${label}`)),
            el("h2", label),
            el("span.aside", count(entries.length)),
          ),
          firstOf(entries, listed, (entry) => this.row(entry)),
        );
      },
    );
    const clear = button(".more", "Clear the filters", () =>
      go({ verdict: null, q: null, deep: null }),
    );
    fill(
      this.groups,
      groups.length
        ? groups
        : this.index.cases.length > 0 && [el("p.absent", "No case matches."), clear],
    );
  }

  row(entry) {
    const slash = entry.name.indexOf("/") + 1;
    const name = el(
      "span.name",
      el("span.agent", entry.name.slice(0, slash)),
      entry.name.slice(slash),
    );
    const link = el(
      "a",
      { ...linkTo({ case: entry.name }), title: entry.name },
      icon(entry.verdict),
      name,
      entry.summary && el("span.summary", entry.summary),
    );
    this.links.set(entry.name, link);
    return el(
      "div.entry",
      el("span.tick-slot", this.ticks.box([entry], `Bless ${entry.name}`)),
      link,
    );
  }

  markOpen(name) {
    if (!this.links) return;
    if (!this.links.has(name) && this.visible.some((entry) => entry.name === name)) this.draw(name);
    this.groups.querySelector("[aria-current]")?.removeAttribute("aria-current");
    this.links.get(name)?.setAttribute("aria-current", "page");
    this.links.get(name)?.scrollIntoView({ block: "nearest" });
  }

  /** Opens the next or previous of the cases that pass the filters. */
  moveBy(by) {
    const next = this.visible[this.visible.findIndex((entry) => entry.name === route().case) + by];
    if (next) go({ case: next.name });
  }
}

/** The cases that have one of `verdicts`, and every word or "quoted phrase" of `query`. */
function matching(cases, verdicts, query, deep) {
  const tests = Array.from(query.matchAll(/"([^"]+)"|[^\s"]+/g), ([word, phrase = word]) => {
    const inTraces = deep ? mentions(phrase) : () => false;
    return (entry) => searchText(entry).includes(phrase.toLowerCase()) || inTraces(entry);
  });
  return cases.filter(
    (entry) =>
      (!verdicts.length || verdicts.includes(entry.verdict)) && tests.every((test) => test(entry)),
  );
}

function searchText({ name, verdict, label, summary, tools }) {
  return [name, verdict, label, summary, tools].join(" ").toLowerCase();
}
