// Calls, tokens, cost and latency, against the baseline and the budget.
import { el } from "./dom.js";
import { count, dollars, duration } from "./format.js";

const MEASURES = [
  {
    label: "Tool calls",
    limit: "max_tool_calls",
    show: count,
    of: (usage) => usage.toolCalls ?? 0,
  },
  {
    label: "Model calls",
    limit: "max_model_calls",
    show: count,
    of: (usage) => usage.modelCalls ?? 0,
  },
  {
    label: "Tokens",
    limit: "max_tokens",
    show: count,
    of: (usage) => (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0),
  },
  { label: "Cost", limit: "max_cost_usd", show: dollars, of: (usage) => usage.costUsd },
  { label: "Latency", limit: "max_latency_ms", show: duration, of: (usage) => usage.latencyMs },
];

export function usageTiles({ usage, baselineUsage, configuration }) {
  if (!usage) return null;
  const tiles = MEASURES.map((measure) => {
    const limit = configuration?.budget?.[measure.limit];
    const [now, before] = [usage, baselineUsage].map((used) => (used ? measure.of(used) : null));
    return (now || before || typeof limit === "number") && usageTile(measure, now, before, limit);
  }).filter(Boolean);
  return tiles.length > 0 && el("dl.tiles", tiles);
}

function usageTile({ label, show }, now, before, limit) {
  const known = typeof now === "number";
  return el(
    "div.tile",
    el("dt", label),
    el("dd.amount", known ? show(now) : "unknown", known && before > 0 && growth(now, before)),
    typeof before === "number" && el("dd.aside", `baseline ${show(before)}`),
    typeof limit === "number" && budgetMeter(now ?? 0, limit, show),
  );
}

function growth(now, before) {
  const percent = Math.round((now / before - 1) * 100);
  return (
    percent !== 0 && el("span.growth", `${percent > 0 ? "+" : "−"}${count(Math.abs(percent))}%`)
  );
}

function budgetMeter(now, limit, show) {
  const over = now > limit;
  const used = el("span");
  used.style.width = `${over ? 100 : limit && (100 * now) / limit}%`;
  return el(
    over ? "dd.budget.over" : "dd.budget",
    el("div.meter", used),
    `${over ? "over the budget of" : "budget"} ${show(limit)}`,
  );
}
