/** The report's entry point. Shows the view that the URL names, whenever the URL changes. */
import { disposeCharts, drawCharts } from "charts.js";
import { photos } from "data.js";
import { download } from "download.js";
import { showDrillDown } from "drill_down.js";
import "find.js";
import { fillBoard } from "products.js";
import { fillReview } from "review.js";
import { currentView, fragmentFor, updateLinks } from "view_url.js";

const SECTION_GAP_PIXELS = 24;
const templates = [...document.querySelectorAll("template[data-category]")];
const select = document.getElementById("category");
let currentTemplate;

/** Replace the page's content with a category's template, and fill in its products and charts. */
function showCategory(template) {
  const { category, name, total } = template.dataset;
  disposeCharts();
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
  currentTemplate = template;
}

function scrollToSection(id) {
  const section = [...document.querySelectorAll("main > section")].find((each) => each.id === id);
  section?.focus({ preventScroll: true });
  section?.scrollIntoView();
}

/** Replace the page's content, and keep the section that the reader is in where it was. */
function keepingPlace(replace) {
  const barBottom = document.querySelector(".bar").getBoundingClientRect().bottom;
  const topOf = (section) => section.getBoundingClientRect().top;
  const sections = [...document.querySelectorAll("main > section")];
  const current = sections.findLast((section) => topOf(section) <= barBottom + SECTION_GAP_PIXELS);
  const top = current && topOf(current);
  replace();
  if (current && scrollY) {
    scrollBy(0, topOf(document.getElementById(current.id)) - top);
  }
}

/** Show the category, colour and section in the URL. An unknown category shows all categories. */
function showCurrentView() {
  const view = currentView();
  const requested = templates.find((template) => template.dataset.category === view.category);
  const template = requested ?? templates[0];
  document.getElementById("unknown-category").hidden = Boolean(requested);
  if (!requested) {
    history.replaceState(null, "", fragmentFor({ category: "", section: view.section }));
  }
  if (template !== currentTemplate) {
    showCategory(template);
  }
  showDrillDown({ ...view, category: template.dataset.category });
  updateLinks();
  scrollToSection(view.section);
}

document.addEventListener("click", ({ target }) => {
  if (target.matches(".download")) {
    download(target, target.dataset.colour, currentTemplate.dataset.name || "all categories");
  } else if (target.matches("a[data-link]") && target.hash === location.hash) {
    scrollToSection(currentView().section); // the URL does not change, so nothing else would scroll
  }
});
select?.addEventListener("change", () =>
  keepingPlace(() => {
    location.hash = fragmentFor({ category: select.value });
    showCurrentView();
  }),
);
addEventListener("hashchange", showCurrentView);
showCurrentView();
