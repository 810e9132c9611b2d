// The address after "#" holds what is shown, so that every view is a link and Back works.
// Its keys: case, diff and step for the main pane; verdict, class, q and deep for the list.

export function route() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/**
 * Calls `listener(moved, returned)` after each change. `moved` is false if only the filters
 * changed, and `returned` is true after Back or Forward.
 */
export function onRoute(listener) {
  addEventListener("hashchange", (event) =>
    listener(event.detail ?? true, !(event instanceof CustomEvent) && history.state !== null),
  );
}

/** `replace` is for small moves, such as a keystroke in the search box, that Back should skip. */
export function go(changes, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](true, "", addressWith(changes));
  dispatchEvent(new CustomEvent("hashchange", { detail: movesPlace(changes) }));
}

/** The attributes of a link. A click keeps the filters in force then, not those of its `href`. */
export function linkTo(changes) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  };
  return { href: addressWith(changes), onclick };
}

function movesPlace(changes) {
  return ["case", "diff", "step"].some((key) => key in changes);
}

function addressWith(changes) {
  const next = { ...route(), ...(movesPlace(changes) && { diff: null, step: null }), ...changes };
  const kept = Object.entries(next).filter(([, value]) => value);
  return `#${new URLSearchParams(kept).toString().replaceAll("%2F", "/")}`;
}
