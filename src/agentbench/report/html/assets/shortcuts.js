// Keyboard shortcuts, and the dialog that lists them.
import { button, el } from "./dom.js";

/** Each shortcut is `[key, what it does, action]`. Returns the dialog, which `?` opens. */
export function installShortcuts(shortcuts) {
  const all = [...shortcuts, ["?", "Show these keys", () => dialog.showModal()]];
  const dialog = el(
    "dialog",
    { "aria-label": "Keyboard shortcuts", closedby: "any" },
    el("h2", "Keyboard shortcuts"),
    el(
      "dl",
      all.map(([key, label]) => [el("dt", el("kbd", key)), el("dd", label)]),
    ),
    button(".action", "Close", () => dialog.close()),
  );
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || dialog.open) return;
    if (event.target.type === "search") {
      if (event.key === "Escape") {
        event.target.value = "";
        event.target.dispatchEvent(new Event("input"));
      }
      // These hand the keyboard back to the shortcuts.
      if (event.key === "Escape" || event.key === "Enter") event.target.blur();
      return;
    }
    const [, , action] = all.find(([key]) => key === event.key) ?? [];
    if (!action) return;
    event.preventDefault();
    action();
  });
  return dialog;
}
