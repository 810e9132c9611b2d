// Calls, tokens, cost and latency, against the baseline and the budget.
import { el } from "./dom.js";

/** `figures` are worded by report/figures.py. */
export function usageTiles(figures) {
  return figures.length > 0 && el("dl.tiles", figures.map(usageTile));
}

function usageTile({ label, amount, growth, baseline, budget, used, over }) {
  const bar = el("span");
  bar.style.width = `${100 * used}%`;
  return el(
    "div.tile",
    el("dt", label),
    el("dd.amount", amount, growth && el("span.growth", growth)),
    baseline && el("dd.aside", `baseline ${baseline}`),
    budget && el(over ? "dd.budget.over" : "dd.budget", el("div.meter", bar), budget),
  );
}
