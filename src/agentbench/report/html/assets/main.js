// Puts the page together, and keeps it in step with the address.
import { blessBar } from "./bless.js";
import { CasePage } from "./case.js";
import { loadCase, loadIndex } from "./data.js";
import { button, el, fill, visible } from "./dom.js";
import { callout } from "./findings.js";
import { icon } from "./icons.js";
import { installShortcuts } from "./keys.js";
import { CaseList } from "./list.js";
import { overview } from "./overview.js";
import { go, linkTo, onRoute, route } from "./route.js";
import { applyTheme, switchTheme } from "./theme.js";
import { Ticks } from "./ticks.js";

class App {
  constructor(index) {
    this.index = index;
    this.ticks = new Ticks(index);
    // A page of one trace has no run to sum up, and nothing to list.
    this.list = index.trace ? null : new CaseList(index, this.ticks);
    this.main = el("main", { tabindex: -1 });
    const help = installShortcuts(this.shortcuts());
    const outcome = index.ok ? "passed" : "failed";
    this.element = el(
      index.trace ? "div.app.trace" : "div.app",
      el(
        "header.top",
        el(
          "a.home",
          { ...linkTo({ case: null }), title: "Overview (o)" },
          el("strong", "agentbench"),
          !index.trace &&
            el(
              "span.headline",
              { "data-verdict": outcome },
              icon(outcome),
              el("span", index.headline),
            ),
        ),
        button(".icon", icon("theme"), switchTheme, {
          "aria-label": "Switch between light and dark",
          title: "Light or dark (t)",
        }),
        button(".icon", "?", () => help.showModal(), {
          "aria-label": "Keyboard shortcuts",
          title: "Keyboard shortcuts (?)",
        }),
      ),
      this.list?.element,
      this.main,
      blessBar(index, this.ticks),
      help,
    );
  }

  shortcuts() {
    const press = (name) => () => this.page?.conversation?.switches[name]?.click();
    return [
      ["j", "Next case", () => this.list?.moveBy(1)],
      ["k", "Previous case", () => this.list?.moveBy(-1)],
      ["n", "Next difference", () => this.page?.moveBy(1)],
      ["p", "Previous difference", () => this.page?.moveBy(-1)],
      ["x", "Tick the case for blessing", () => this.page && this.ticks.toggle(this.page.result)],
      [
        "c",
        "Copy the bless command",
        () => this.element.querySelector(".bless:not([hidden]) .primary")?.click(),
      ],
      ["u", "Unfold all steps", press("unfolded")],
      ["e", "Expand all tool calls", press("expanded")],
      ["r", "Raw text or Markdown", press("raw")],
      ["/", "Search", () => this.list?.search.select()],
      ["o", "Overview", () => go({ case: null })],
      ["t", "Light or dark", switchTheme],
    ];
  }

  async follow(moved) {
    const now = route();
    const name = this.index.trace ? this.index.cases[0].name : (now.case ?? "");
    this.element.classList.toggle("case-open", Boolean(name));
    await this.list?.show(now);
    if (name !== this.name) {
      this.name = name;
      this.opening = this.open(name);
    }
    await this.opening;
    if (moved) this.page?.show(route());
  }

  async open(name) {
    const entry = this.index.cases.find((candidate) => candidate.name === name);
    const result = entry && (await loadCase(entry));
    if (name !== this.name) return;
    this.page = result && new CasePage(result, this.ticks);
    const missing =
      name && el("div.content", callout("error", `This report has no case called ${name}.`));
    fill(this.main, this.page?.element || missing || overview(this.index, this.ticks));
    document.title = visible(`${name || this.index.headline} · agentbench`);
    this.main.scrollTo(0, 0);
    this.element.scrollTo(0, 0);
    // The arrow keys and Page Down should scroll what was just opened.
    if (document.activeElement !== this.list?.search) this.main.focus({ preventScroll: true });
  }
}

async function startApp() {
  applyTheme();
  const index = await loadIndex();
  const app = new App(index);
  document.body.prepend(app.element);
  onRoute((moved) => app.follow(moved));
  if (!location.hash && index.start) go({ case: index.start }, { replace: true });
  else app.follow(true);
}

startApp();
