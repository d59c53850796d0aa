/** The family corrections that the reader picks in the review, kept in localStorage if allowed. */
import { data } from "data.js";
import { csvCell } from "download.js";

const STORAGE_KEY = `dyelot picks ${location.pathname}`;

/** Return the reader's saved `[item id, family]` corrections, for items still up for review. */
function loadPicks() {
  const doubtful = new Set(data.cards.filter((card) => card.doubt).map((card) => card.id));
  try {
    return JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]").filter(([id]) => doubtful.has(id));
  } catch {
    return [];
  }
}

export const picks = new Map(loadPicks());

/** Record the family picked for an item, or remove the item's pick if `family` is null. */
export function setPick(id, family) {
  if (family) {
    picks.set(id, family);
  } else {
    picks.delete(id);
  }
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify([...picks]));
  } catch {
    // Without localStorage, the picks last only until the page is closed.
  }
}

/**
 * Return the text of a corrections CSV file with the reader's picks. The file also has the store's
 * existing corrections, since loading it will replace them.
 */
export function correctionsCsv() {
  const rows = [["item_id", "colour"], ...new Map([...(data.corrections ?? []), ...picks])];
  return rows.map((row) => `${row.map(csvCell).join(",")}\n`).join("");
}
