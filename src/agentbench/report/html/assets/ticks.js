// The cases that are ticked for blessing, and the checkboxes that show them.
import { el } from "./dom.js";
import { recall, remember } from "./memory.js";

export class Ticks extends EventTarget {
  #names;
  #boxes = new WeakMap();

  constructor(index) {
    super();
    this.blessable = index.cases.filter((entry) => entry.blessable);
    // Ticks survive a reload, but never carry over to another run's report.
    this.key = `ticks ${index.reviewId}`;
    this.#names = new Set(recall(this.key) ?? []);
  }

  get ticked() {
    return this.blessable.filter((entry) => this.#names.has(entry.name));
  }

  set(entries, on) {
    for (const { name, blessable } of entries) {
      if (blessable) this.#names[on ? "add" : "delete"](name);
    }
    remember(this.key, [...this.#names]);
    for (const box of document.querySelectorAll("input.tick")) this.#refresh(box);
    this.dispatchEvent(new Event("change"));
  }

  toggle(entry) {
    this.set([entry], !this.#names.has(entry.name));
  }

  /** A checkbox for all of `entries` that can be blessed, or null if none can. */
  box(entries, label) {
    const blessable = entries.filter((entry) => entry.blessable);
    if (!blessable.length) return null;
    const box = el("input.tick", {
      type: "checkbox",
      "aria-label": label,
      onchange: () => this.set(blessable, box.checked),
    });
    this.#boxes.set(box, blessable);
    this.#refresh(box);
    return box;
  }

  #refresh(box) {
    const states = this.#boxes.get(box).map((entry) => this.#names.has(entry.name));
    box.checked = states.every(Boolean);
    box.indeterminate = !box.checked && states.some(Boolean);
  }
}
