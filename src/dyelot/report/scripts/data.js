/** The JSON data that Python embedded in the report. Scripts only select from it and draw it. */
export const data = JSON.parse(document.getElementById("data").textContent);
export const photos = JSON.parse(document.getElementById("photos").textContent);

/** Return a copy of the element inside the `<template>` that has this id. */
export function cloneTemplate(id) {
  return document.getElementById(id).content.firstElementChild.cloneNode(true);
}

/** Return an object's own property, never an inherited one: a user's key may be "__proto__". */
export function getOwn(object, key) {
  return object && Object.hasOwn(object, key) ? object[key] : undefined;
}
