/** The view lives in the address, as in `#category=Coats&family=blue&shade=navy`. */
const PARTS = ["category", "by", "family", "shade", "card", "section"];

/** Return the view that the address names. A part that it lacks is empty. */
export function currentView() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(PARTS.map((part) => [part, given.get(part) ?? ""]));
}

/** Return the address of the current view with some parts changed. */
export function addressOf(changes) {
  const view = { ...currentView(), section: "", ...changes };
  const parts = PARTS.filter((part) => view[part]).map((part) => [part, view[part]]);
  return `#${new URLSearchParams(parts)}`;
}

/** Point each link at the view that its `data-go` changes the current one into. */
export function updateLinks() {
  for (const link of document.querySelectorAll("a[data-go]")) {
    const changes = Object.fromEntries(new URLSearchParams(link.dataset.go));
    const section = "category" in changes ? "" : "colours";
    link.href = addressOf({ section, ...changes });
  }
}
