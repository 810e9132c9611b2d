// Builds elements. A string only ever becomes a text node, which is what keeps trace text from acting.

// As in report/text.py: characters that would hide or reorder what a reviewer reads.
const INVISIBLE =
  /[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff\ufffe\uffff\u{e0000}-\u{e007f}]/gu;

export function visible(text) {
  return text.replaceAll("\r\n", "\n").replace(INVISIBLE, escapeOf);
}

export function escapeOf(character) {
  if (character === "\r") return "\\r";
  const code = character.codePointAt(0);
  const [letter, digits] = code < 0x100 ? ["x", 2] : code < 0x10000 ? ["u", 4] : ["U", 8];
  return `\\${letter}${code.toString(16).padStart(digits, "0")}`;
}

/** `el("p.note", {title: "…"}, "text", child)`. The attributes are optional; `on…` adds a listener. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (value != null) element.setAttribute(name, value);
    }
  }
  return add(element, children);
}

/** Appends strings, nodes and lists of them. Falsy ones are left out, so `test && child` works. */
export function add(parent, ...children) {
  for (const child of children.flat(Infinity)) {
    if (child) parent.append(child instanceof Node ? child : visible(String(child)));
  }
  return parent;
}

export function fill(parent, ...children) {
  parent.replaceChildren();
  return add(parent, children);
}

export function button(selector, label, onclick, attributes = {}) {
  return el(`button${selector}`, { type: "button", onclick, ...attributes }, label);
}

export function section(title, ...children) {
  return el("section", { "aria-label": title }, el("h2", title), children);
}

/** A `details` element whose body is built when it is first open. */
export function disclosure(selector, summary, body, { open = false } = {}) {
  const details = el(`details${selector}`, el("summary", summary));
  if (open) return add(Object.assign(details, { open }), body());
  details.addEventListener("toggle", () => add(details, body()), { once: true });
  return details;
}

/** The first `count` items, and a button that brings more. */
export function firstOf(items, count, draw, { batch = 200 } = {}) {
  const rest = items.slice(count);
  if (rest.length <= 1) return items.map(draw);
  const label = `Show ${rest.length > batch ? `${batch} of ` : ""}${rest.length.toLocaleString("en")} more`;
  const more = button(".more", label, () => {
    const drawn = firstOf(rest, batch, draw, { batch });
    more.replaceWith(add(new DocumentFragment(), drawn));
    drawn[0].querySelector("a")?.focus({ preventScroll: true });
  });
  return [...items.slice(0, count).map(draw), more];
}

/** A button that copies `text()`, and says whether it could. */
export function copyButton(selector, label, text) {
  const element = button(selector, label, async () => {
    const copied = await navigator.clipboard?.writeText(text()).then(
      () => true,
      () => false,
    );
    fill(element, copied ? "Copied" : "Could not copy");
    setTimeout(() => fill(element, label), 1500);
  });
  element.setAttribute("aria-live", "polite");
  return element;
}
