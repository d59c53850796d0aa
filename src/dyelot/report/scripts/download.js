const BYTE_ORDER_MARK = "\ufeff"; // without it, Excel does not read a file as UTF-8
const SAVING_MILLISECONDS = 60_000;

/** Have the browser save a text as a CSV file. */
export function saveCsv(name, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([BYTE_ORDER_MARK, text], { type: "text/csv" }));
  link.download = `${name}.csv`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), SAVING_MILLISECONDS);
}

/** Quote a cell, so that no spreadsheet runs it. dyelot takes the apostrophe off again. */
export function csvCell(text) {
  const safe = /^[=+\-@\t\r']/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}
