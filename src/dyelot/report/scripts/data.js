/** What Python worked out for the scripts. They only choose among it and draw it. */
export const data = JSON.parse(document.getElementById("data").textContent);
export const photos = JSON.parse(document.getElementById("photos").textContent);

/** Return a copy of a template's element. */
export function copyOf(template) {
  return document.getElementById(template).content.firstElementChild.cloneNode(true);
}

/** Return a value of an object that users' text names, and never one of its prototype. */
export function own(object, key) {
  return object && Object.hasOwn(object, key) ? object[key] : undefined;
}
