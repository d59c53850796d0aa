/** Lets the reader search the lab page's list of standards, and sort it by any column. */

/** Compare two values of a column. A missing value comes last in either direction. */
function compare(a, b, direction) {
  if (a === null || b === null) {
    return (a === null) - (b === null);
  }
  return direction * (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
}

/** Sort a table by a heading's column: ascending, or descending if it already is ascending. */
function sortBy(table, heading) {
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) {
    other.ariaSort = null;
  }
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
  const keyOf = (row) => JSON.parse(row.dataset.values)[heading.cellIndex];
  const rows = [...table.tBodies[0].rows].sort((a, b) => compare(keyOf(a), keyOf(b), direction));
  table.tBodies[0].append(...rows);
}

const table = document.querySelector("#standards table");
table?.tHead.addEventListener("click", ({ target }) => sortBy(table, target.closest("th")));
document.getElementById("find-standard")?.addEventListener("input", ({ target }) => {
  const query = target.value.trim().toLowerCase();
  for (const row of table.tBodies[0].rows) {
    row.hidden = !row.cells[0].textContent.toLowerCase().includes(query);
  }
});
