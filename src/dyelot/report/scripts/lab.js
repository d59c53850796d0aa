/** Shows the standard and the light that the URL names, as in `#standard=Navy&light=A`. */
import { saveCsv } from "download.js";
import { fillBatches, fillGroups } from "lab_batches.js";
import { ellipseChart, lightnessChart, passRateChart, reflectanceChart } from "lab_figures.js";
import { OPTIONS, plotly } from "plotly.js";

const readJson = (id) => JSON.parse(document.getElementById(id).textContent);
const [{ lights, rates }, standards] = ["data", "standards-data"].map(readJson);
const [section, standardSelect, lightSelect] = ["standard", "standard-menu", "light"].map((id) =>
  document.getElementById(id),
);
const PRINT_SIZES = { chart: { width: 230, height: 230 }, rates: { width: 700, height: 220 } };

/** Return the standard and the light that the URL names, or else the first of each. */
function currentView() {
  const query = new URLSearchParams(location.hash.slice(1));
  const requested = standards.find((standard) => standard.label === query.get("standard"));
  const light = lights.find((name) => name === query.get("light")) ?? lights[0];
  return {
    standard: requested ?? standards[0],
    light,
    isUnknownStandard: query.has("standard") && !requested,
  };
}

/** Return the URL fragment that shows a colour standard under a light. */
function fragmentFor(label, light) {
  return `#${new URLSearchParams({ standard: label, light })}`;
}

/** Draw a Plotly figure in the element, if the page has it, without blocking the first paint. */
function draw(selector, figure) {
  const element = document.querySelector(selector);
  setTimeout(() => element && plotly().react(element, ...figure, OPTIONS));
}

/** Return a note if the URL names an unknown standard, or if batches are omitted or absent. */
function standardNote(standard, batches, isUnknownStandard) {
  const warning = isUnknownStandard
    ? "The standard in your link is not on this page, so the first standard is shown. "
    : "";
  if (batches.length < standard.batches) {
    return `${warning}Showing this standard's latest ${batches.length} of ${standard.batches} batches.`;
  }
  return warning + (batches.length ? "" : "This standard has no batches yet.");
}

/** Fill in the heading, tables and charts of the standard and the light that the URL names. */
function showStandard() {
  const { standard, light, isUnknownStandard } = currentView();
  const batches = standard.shown ?? [];
  standardSelect.selectedIndex = standards.indexOf(standard);
  lightSelect.value = light;
  section.querySelector(".name").textContent = standard.label;
  section.querySelector(".chip").style.background = standard.hex;
  section.querySelector(".note").textContent = standardNote(standard, batches, isUnknownStandard);
  section.querySelector(".with-batches").hidden = batches.length === 0;
  for (const element of section.querySelectorAll(".light")) {
    element.textContent = light;
  }
  for (const link of document.querySelectorAll("a[data-link]")) {
    link.href = fragmentFor(new URLSearchParams(link.dataset.link).get("standard"), light);
  }
  fillGroups(section.querySelector(".groups"), batches);
  fillBatches(section.querySelector("table"), batches, light);
  const lines = [standard.header, ...batches.map((batch) => batch.csv)];
  section.querySelector(".download").dataset.csv = `${lines.join("\n")}\n`;
  draw(".ellipse", ellipseChart(standard.limits[light], batches, light));
  draw(".lightness", lightnessChart(standard.limits[light], batches, light));
  draw(".curves", reflectanceChart(standard, batches, light));
}

function scrollToSection(id) {
  document.getElementById(id).focus({ preventScroll: true });
  document.getElementById(id).scrollIntoView();
}

/** Resize every chart to the layout that `sizeOf` returns for its element. */
function resizeCharts(sizeOf) {
  for (const element of document.querySelectorAll(".js-plotly-plot")) {
    plotly().relayout(element, { ...sizeOf(element) });
  }
}

document.addEventListener("click", (event) => {
  const { dataset } = event.target;
  if (dataset.csv) {
    saveCsv(dataset.name, dataset.csv);
  } else if (dataset.section) {
    event.preventDefault();
    scrollToSection(dataset.section);
  } else if (dataset.link) {
    setTimeout(() => scrollToSection("standard"));
  }
});
addEventListener("beforeprint", () =>
  resizeCharts((element) => (element.matches(".chart") ? PRINT_SIZES.chart : PRINT_SIZES.rates)),
);
addEventListener("afterprint", () =>
  resizeCharts(() => ({ width: null, height: null, autosize: true })),
);

draw(".rates", passRateChart(rates));
if (section) {
  standardSelect.append(...standards.map((standard) => new Option(standard.label)));
  section.addEventListener("change", () => {
    location.hash = fragmentFor(standards[standardSelect.selectedIndex].label, lightSelect.value);
  });
  addEventListener("hashchange", showStandard);
  showStandard();
  if (location.hash) {
    scrollToSection("standard");
  }
}
