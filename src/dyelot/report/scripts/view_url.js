/** The URL fragment holds the report's state, as in `#category=Coats&family=blue&shade=navy`. */
const PARAMETERS = ["category", "by", "family", "shade", "card", "section"];

/** Return the view that the URL names. A parameter that the URL lacks is "". */
export function currentView() {
  const query = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(PARAMETERS.map((name) => [name, query.get(name) ?? ""]));
}

/** Return the URL fragment of the current view with some parameters changed. */
export function fragmentFor(changes) {
  const view = { ...currentView(), section: "", ...changes };
  const entries = PARAMETERS.filter((name) => view[name]).map((name) => [name, view[name]]);
  return `#${new URLSearchParams(entries)}`;
}

/** Set each link's target to the current view, changed by the parameters in its `data-link`. */
export function updateLinks() {
  for (const link of document.querySelectorAll("a[data-link]")) {
    const changes = Object.fromEntries(new URLSearchParams(link.dataset.link));
    const section = "category" in changes ? "" : "colours";
    link.href = fragmentFor({ section, ...changes });
  }
}
