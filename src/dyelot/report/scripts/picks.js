/**
 * The corrections that the reader has picked, as a map from item id to `{ family, savedFrom }`.
 * An empty family clears an earlier correction. They are kept in localStorage, if allowed, which
 * all tabs share.
 */
import { data } from "data.js";
import { csvCell, saveCsv } from "download.js";

const STORAGE_KEY = `dyelot picks by item ${location.pathname}`;
const REPORT_VERSION = document.lastModified;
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
export const pickOf = (id) => picks.get(id)?.family;
export const pickCount = () => picks.size;

/** Record the family picked for an item, or remove the item's pick if `family` is undefined. */
export function setPick(id, family) {
  update(() => (family === undefined ? picks.delete(id) : picks.set(id, { family })));
}

/** Download a corrections file with the picks of every tab, and note which report saved them. */
export function savePicks() {
  update(() => {
    for (const pick of picks.values()) {
      pick.savedFrom = REPORT_VERSION;
    }
  });
  const rows = [["item_id", "colour"], ...[...picks].map(([id, { family }]) => [id, family])];
  saveCsv("corrections", rows.map((row) => `${row.map(csvCell).join(",")}\n`).join(""));
}

/**
 * Return whether the store has applied a pick, or it was saved from an earlier report. Saving such
 * a pick again could undo a later correction.
 */
function isFinished(id, { family, savedFrom = REPORT_VERSION }) {
  return savedFrom !== REPORT_VERSION || family === (corrected.get(id) ?? "");
}

addEventListener("storage", () => {
  load();
  notify();
});
update(() => {
  picks = new Map([...picks].filter(([id, pick]) => !isFinished(id, pick)));
});
