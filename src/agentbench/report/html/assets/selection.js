// The cases that are selected for blessing, and the checkboxes that show them.
import { el } from "./dom.js";
import { loadSetting, saveSetting } from "./storage.js";

export class CaseSelection extends EventTarget {
  #names;
  #boxes = new WeakMap();

  constructor(index) {
    super();
    this.blessable = index.cases.filter((entry) => entry.blessable);
    // The selection survives a reload, but never carries over to another run's report.
    this.key = `selection ${index.reviewId}`;
    this.#names = new Set(loadSetting(this.key) ?? []);
  }

  get selected() {
    return this.blessable.filter((entry) => this.#names.has(entry.name));
  }

  set(entries, on) {
    for (const { name, blessable } of entries) {
      if (blessable) this.#names[on ? "add" : "delete"](name);
    }
    saveSetting(this.key, [...this.#names]);
    this.refresh();
    this.dispatchEvent(new Event("change"));
  }

  refresh() {
    for (const box of document.querySelectorAll("input.select")) this.#refresh(box);
  }

  toggle(entry) {
    this.set([entry], !this.#names.has(entry.name));
  }

  /** A checkbox for all of `entries` that can be blessed, or null if none can. */
  box(entries, label) {
    const blessable = entries.filter((entry) => entry.blessable);
    if (!blessable.length) return null;
    const box = el("input.select", {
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
