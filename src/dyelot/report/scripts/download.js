/** Saves tables as CSV files from the browser. */
const BYTE_ORDER_MARK = "\ufeff"; // without it, Excel does not read a file as UTF-8
const REVOKE_URL_AFTER_MILLISECONDS = 60_000;

/** Make the browser download `text` as the file `name`.csv. */
export function saveCsv(name, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([BYTE_ORDER_MARK, text], { type: "text/csv" }));
  link.download = `${name}.csv`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), REVOKE_URL_AFTER_MILLISECONDS);
}

/**
 * Escape and quote a CSV cell. Text that a spreadsheet would run as a formula gets a leading
 * apostrophe, which dyelot removes when it reads the file.
 */
export function csvCell(text) {
  const safe = /^[=+\-@\t\r']/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** Return words such as "100 of 260 rows" if a button's file is only a part of its table. */
function describePart(button) {
  const [rows, total] = [button.dataset.rows, button.dataset.total].map(Number);
  return rows < total ? `${rows} of ${total} rows` : "";
}

/** Label each download button, saying so if its file is only a part of its table. */
export function labelDownloads() {
  for (const button of document.querySelectorAll(".download")) {
    const part = describePart(button);
    button.textContent = part ? `Download part as CSV (${part})` : "Download CSV";
  }
}

/** Give a download button some lines of CSV, out of the `total` rows of its table. */
export function setDownload(button, header, lines, total) {
  const csv = `${[header, ...lines].join("\n")}\n`;
  Object.assign(button.dataset, { csv, rows: lines.length, total });
  labelDownloads();
}

/** Save a button's table, in a file that is named after the table and the `view` that it shows. */
export function download(button, ...view) {
  const part = describePart(button);
  const name = [button.dataset.name, ...view, part && `part, ${part}`].filter(Boolean).join(" - ");
  saveCsv(name, button.dataset.csv);
}
