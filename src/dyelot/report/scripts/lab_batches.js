/** The table of a standard's batches, and their shade groups. */
const UNKNOWN = "–";
const SIGNED = ["delta_l", "delta_c", "delta_h"];

function signed(number) {
  return `${number > 0 ? "+" : ""}${(number + 0).toFixed(2)}`;
}

/** Return the text of a batch in a column, and whether that is a failure. */
function cellOf(column, batch, light) {
  const seen = batch.lights[light];
  if (Object.hasOwn(batch.lights, column)) {
    const { delta_e, passes } = batch.lights[column];
    return [delta_e.toFixed(2), passes === false];
  }
  if (SIGNED.includes(column)) {
    return [signed(seen[column])];
  }
  const spelt = {
    off: seen.off ?? "on shade",
    metamerism: batch.metamerism?.toFixed(2),
    strength: batch.strength && `${batch.strength}%`,
  };
  const text = column in spelt ? spelt[column] : batch[column];
  return [text ?? UNKNOWN, column === "verdict" && text === "fail"];
}

/** Give a table a row for each batch, the latest first, by its headings' `data-column`. */
export function fillBatches(table, batches, light) {
  const rows = batches.toReversed().map((batch) => {
    const row = document.createElement("tr");
    for (const heading of table.tHead.rows[0].cells) {
      const [text, fails] = cellOf(heading.dataset.column, batch, light);
      const cell = document.createElement(heading.cellIndex ? "td" : "th");
      cell.className = `${heading.className} ${fails ? "fail" : ""}`;
      cell.textContent = text;
      row.append(cell);
    }
    return row;
  });
  table.tBodies[0].replaceChildren(...rows);
}

/** List the batches of each shade group. */
export function fillGroups(list, batches) {
  const grouped = batches.filter((batch) => batch.shade_group);
  const numbers = [...new Set(grouped.map((batch) => batch.shade_group))].sort((a, b) => a - b);
  const items = numbers.map((number) => {
    const members = grouped.filter((batch) => batch.shade_group === number);
    const names = members.map(({ batch, verdict }) => (verdict === "fail" ? `${batch} ✕` : batch));
    const [item, title] = ["li", "b"].map((tag) => document.createElement(tag));
    title.textContent = `Group ${number}: `;
    const caution = members[0].group_holds ? "" : " (further apart under another light)";
    item.append(title, names.join(", "), caution);
    return item;
  });
  list.replaceChildren(...items);
}
