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
