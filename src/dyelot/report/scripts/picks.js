/** The families that the reader has picked. They outlast a reload, where the browser lets them. */
import { data } from "data.js";
import { csvCell } from "download.js";

const KEY = `dyelot picks ${location.pathname}`;

function remembered() {
  const doubtful = new Set(data.cards.filter((card) => card.doubt).map((card) => card.id));
  try {
    return JSON.parse(localStorage.getItem(KEY) ?? "[]").filter(([id]) => doubtful.has(id));
  } catch {
    return [];
  }
}

export const picks = new Map(remembered());

/** Give an item a family, or with none, take its pick back. */
export function pick(id, family) {
  if (family) {
    picks.set(id, family);
  } else {
    picks.delete(id);
  }
  try {
    localStorage.setItem(KEY, JSON.stringify([...picks]));
  } catch {
    // They then last until the page is closed.
  }
}

/** Return a file of the picks, and of the corrections in force, which it will replace. */
export function correctionsCsv() {
  const rows = [["item_id", "colour"], ...new Map([...(data.corrections ?? []), ...picks])];
  return rows.map((row) => `${row.map(csvCell).join(",")}\n`).join("");
}
