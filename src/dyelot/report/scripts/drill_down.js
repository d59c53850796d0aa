/** From families to shades, or from a card's colours, to the products. */
import { data } from "data.js";
import { listOf, productCard, showInSteps } from "products.js";

const STEP = 16;

/** Return which table and which products a view asks for, as far as the page has them. */
function choice(section, view) {
  const panels = [...section.querySelectorAll("[data-panel]")].map((panel) => panel.dataset.panel);
  if (view.by === "card" && panels.includes("card")) {
    const list = view.card ? `card_colour/${view.card}` : "all";
    return { panel: "card", list, trail: [view.card] };
  }
  if (!view.family || !panels.includes(view.family)) {
    return { panel: "", list: "all", trail: [] };
  }
  const list = view.shade ? `shade/${view.family}/${view.shade}` : `family/${view.family}`;
  return { panel: view.family, list, trail: [view.family, view.shade] };
}

function showTrail(section, names) {
  const steps = { family: names.length > 1 ? names[0] : "", last: names.at(-1) ?? "" };
  for (const step of section.querySelectorAll("[data-step]")) {
    step.textContent = steps[step.dataset.step];
    step.hidden = !step.textContent;
  }
}

function showProducts(box, { products, note }, name) {
  box.querySelector("h3 span").textContent = name ? `: ${name}` : "";
  box.querySelector(".note").textContent = note;
  showInSteps(
    box.querySelector(".products"),
    box.querySelector(".further"),
    products,
    STEP,
    productCard,
  );
  const lines = [data.header, ...products.map((product) => product.csv)];
  box.querySelector(".download").dataset.csv = `${lines.join("\n")}\n`;
}

/** Show the table and the products of a view. */
export function drill(view) {
  const section = document.getElementById("colours");
  const { panel, list, trail } = choice(section, view);
  const names = trail.filter(Boolean);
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
  showTrail(section, names);
  showProducts(document.getElementById("products"), listOf(view.category, list), names.at(-1));
}
