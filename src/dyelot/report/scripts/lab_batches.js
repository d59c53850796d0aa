/** Fills in the lab page's table of a standard's batches, and its list of shade groups. */
const MISSING_VALUE = "–";
const SIGNED_COLUMNS = ["delta_l", "delta_c", "delta_h"];

/** Format a number with two decimals, and with a plus sign if it is positive. */
function formatSigned(number) {
  return `${number > 0 ? "+" : ""}${(number + 0).toFixed(2)}`;
}

/**
 * Return `[text, isFailure]` for one cell of a batch's row, under the chosen light.
 * A column that is named after a light shows the batch's dE under that light.
 */
function batchCell(column, batch, light) {
  const differences = batch.lights[light || batch.worst_light];
  if (Object.hasOwn(batch.lights, column)) {
    const { delta_e, passes } = batch.lights[column];
    return [delta_e.toFixed(2), passes === false];
  }
  if (SIGNED_COLUMNS.includes(column)) {
    return [formatSigned(differences[column])];
  }
  const formatted = {
    reason: batch.reason ?? (batch.verdict === "fail" ? `under ${batch.worst_light}` : "on shade"),
    metamerism: batch.metamerism?.toFixed(2),
    strength: batch.strength && `${batch.strength}%`,
  };
  const text = column in formatted ? formatted[column] : batch[column];
  return [text ?? MISSING_VALUE, column === "verdict" && text === "fail"];
}

/** Fill a table with a row per batch, the latest first. Headings' `data-column` name the cells. */
export function fillBatches(table, batches, light) {
  const rows = batches.toReversed().map((batch) => {
    const row = document.createElement("tr");
    for (const heading of table.tHead.rows[0].cells) {
      const [text, isFailure] = batchCell(heading.dataset.column, batch, light);
      const cell = document.createElement(heading.cellIndex ? "td" : "th");
      cell.className = `${heading.className} ${isFailure ? "fail" : ""}`;
      cell.textContent = text;
      row.append(cell);
    }
    return row;
  });
  table.tBodies[0].replaceChildren(...rows);
}

/** Fill a list with an entry for each shade group that names its batches. */
export function fillGroups(list, batches) {
  const grouped = batches.filter((batch) => batch.shade_group);
  const numbers = [...new Set(grouped.map((batch) => batch.shade_group))].sort((a, b) => a - b);
  const items = numbers.map((number) => {
    const members = grouped.filter((batch) => batch.shade_group === number);
    const names = members.map(({ batch }) => batch);
    const [item, title] = ["li", "b"].map((tag) => document.createElement(tag));
    title.textContent = `Group ${number}: `;
    const holds = members[0].group_holds || members.length === 1;
    const caution = holds ? "" : " (these may not match each other under another light)";
    item.append(title, names.join(", "), caution);
    return item;
  });
  list.replaceChildren(...(items.length ? items : ["No batch that is shown passes."]));
}
