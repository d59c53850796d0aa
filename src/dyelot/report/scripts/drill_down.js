/** Drills down from a family to its shades and products, or from a card colour to its products. */
import { data } from "data.js";
import { setDownload } from "download.js";
import { productCard, productList, showPaginated } from "products.js";

const PRODUCTS_PER_PAGE = 16;

/**
 * Return the table (`panel`), the product `list` and the `breadcrumbs` that a view asks for.
 * If the page lacks that family or a colour card, fall back to the table of all families.
 */
function resolveSelection(section, view) {
  const panels = [...section.querySelectorAll("[data-panel]")].map((panel) => panel.dataset.panel);
  if (view.by === "card" && panels.includes("card")) {
    const list = view.card ? `card_colour/${view.card}` : "all";
    return { panel: "card", list, breadcrumbs: [view.card] };
  }
  if (!view.family || !panels.includes(view.family)) {
    return { panel: "", list: "all", breadcrumbs: [] };
  }
  const list = view.shade ? `shade/${view.family}/${view.shade}` : `family/${view.family}`;
  return { panel: view.family, list, breadcrumbs: [view.family, view.shade] };
}

/** Show the chosen family, shade or card colour in the breadcrumb links. */
function showBreadcrumbs(section, names) {
  const steps = { family: names.length > 1 ? names[0] : "", last: names.at(-1) ?? "" };
  for (const step of section.querySelectorAll("[data-step]")) {
    step.textContent = steps[step.dataset.step];
    step.hidden = !step.textContent;
  }
}

/** Fill the products box with a list's cards, and set its heading, note and CSV download. */
function showProducts(box, { products, size, note }, name) {
  box.querySelector("h3 span").textContent = name ? `: ${name}` : "";
  box.querySelector(".note").textContent = note;
  showPaginated(
    box.querySelector(".products"),
    box.querySelector(".show-more"),
    products,
    PRODUCTS_PER_PAGE,
    productCard,
  );
  const button = box.querySelector(".download");
  const lines = products.map((product) => product.csv);
  button.dataset.colour = name ?? "";
  setDownload(button, data.header, lines, size);
}

/** Show the colour table and the products that a view asks for, and highlight the chosen row. */
export function showDrillDown(view) {
  const section = document.getElementById("colours");
  const { panel, list, breadcrumbs } = resolveSelection(section, view);
  const names = breadcrumbs.filter(Boolean);
  for (const element of section.querySelectorAll("[data-panel]")) {
    element.hidden = element.dataset.panel !== panel;
  }
  for (const link of section.querySelectorAll("[data-by]")) {
    link.ariaCurrent = (link.dataset.by === "card") === (panel === "card") ? "true" : null;
  }
  const chosen = panel === "card" ? view.card : view.shade;
  for (const row of section.querySelectorAll("tbody tr")) {
    row.classList.toggle("chosen", row.querySelector("a").textContent === chosen);
  }
  showBreadcrumbs(section, names);
  showProducts(document.getElementById("products"), productList(view.category, list), names.at(-1));
}
