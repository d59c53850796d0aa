/** Shows the view that the address names, and again whenever that changes. */
import { drawCharts, dropCharts } from "charts.js";
import { photos } from "data.js";
import { saveCsv } from "download.js";
import { drill } from "drill_down.js";
import { fillBoard } from "products.js";
import { fillReview } from "review.js";
import { addressOf, currentView, updateLinks } from "view_url.js";

const templates = [...document.querySelectorAll("template[data-category]")];
const select = document.getElementById("category");
let shown;

function showCategory(template) {
  const { category, name, total } = template.dataset;
  dropCharts();
  document.querySelector("main").replaceChildren(template.content.cloneNode(true));
  document.getElementById("scope").textContent = name ? `: ${name}` : "";
  document.getElementById("total").textContent = total;
  if (select) {
    select.value = category;
  }
  document.getElementById("no-photos")?.append(photos.note);
  fillBoard(category);
  fillReview(category);
  drawCharts(category);
  shown = template;
}

function goTo(id) {
  const section = [...document.querySelectorAll("main > section")].find((each) => each.id === id);
  section?.focus({ preventScroll: true });
  section?.scrollIntoView();
}

function show() {
  const view = currentView();
  const named = templates.find((template) => template.dataset.category === view.category);
  const template = named ?? templates[0];
  document.getElementById("astray").hidden = Boolean(named);
  if (!named) {
    history.replaceState(null, "", addressOf({ category: "", section: view.section }));
  }
  if (template !== shown) {
    showCategory(template);
  }
  drill({ ...view, category: template.dataset.category });
  updateLinks();
  goTo(view.section);
}

document.addEventListener("click", ({ target }) => {
  if (target.matches(".download")) {
    saveCsv(
      [target.dataset.name, shown.dataset.name].filter(Boolean).join(" "),
      target.dataset.csv,
    );
  } else if (target.matches("a[data-go]") && target.hash === location.hash) {
    goTo(currentView().section); // the address does not change, so nothing else would scroll
  }
});
select?.addEventListener("change", () => {
  location.hash = addressOf({ category: select.value, section: currentView().section });
  show();
});
addEventListener("hashchange", show);
show();
