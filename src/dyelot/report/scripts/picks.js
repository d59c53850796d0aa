/**
 * The corrections that the reader has picked, as a map from item id to family. An empty family
 * clears an earlier correction. They are kept in localStorage, if allowed, which all tabs share.
 */
import { data } from "data.js";
import { csvCell } from "download.js";

const STORAGE_KEY = `dyelot picks ${location.pathname}`;
const corrected = new Map(data.corrected);
const listeners = [];
let picks = new Map();

/** Read the stored picks, which another tab may have changed. */
function load() {
  try {
    picks = new Map(JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]"));
  } catch {
    // Without localStorage, the picks last only until the page is closed.
  }
}

/** Apply a change to the latest picks, and store them. */
function update(change) {
  load();
  change();
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify([...picks]));
  } catch {
    // As in `load`.
  }
  notify();
}

function notify() {
  for (const listener of listeners) {
    listener();
  }
}

/** Call a function now, and whenever the picks change in any tab. */
export function watchPicks(listener) {
  listeners.push(listener);
  listener();
}

/** Return the family picked for an item, or undefined. */
export const pickOf = (id) => picks.get(id);
export const pickCount = () => picks.size;

/** Record the family picked for an item, or remove the item's pick if `family` is undefined. */
export function setPick(id, family) {
  update(() => (family === undefined ? picks.delete(id) : picks.set(id, family)));
}

/** Return the text of a corrections file with the picks of every tab. */
export function correctionsCsv() {
  load();
  const rows = [["item_id", "colour"], ...picks];
  return rows.map((row) => `${row.map(csvCell).join(",")}\n`).join("");
}

addEventListener("storage", () => {
  load();
  notify();
});
// A pick that the store has applied is finished. Saving it again could undo a later correction.
update(() => {
  picks = new Map([...picks].filter(([id, family]) => family !== (corrected.get(id) ?? "")));
});
