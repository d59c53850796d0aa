/** Shows the standard and the light that the address names, as in `#standard=Navy&light=A`. */
import { saveCsv } from "download.js";
import { fillBatches, fillGroups } from "lab_batches.js";
import { curves, ellipse, lightness, passRates } from "lab_figures.js";
import { OPTIONS, plotly } from "plotly.js";

const read = (id) => JSON.parse(document.getElementById(id).textContent);
const [{ lights, rates }, standards] = ["data", "described"].map(read);
const [section, which, lightSelect] = ["standard", "which", "light"].map((id) =>
  document.getElementById(id),
);
const ON_PAPER = { chart: { width: 230, height: 230 }, rates: { width: 700, height: 220 } };

function view() {
  const given = new URLSearchParams(location.hash.slice(1));
  const named = standards.find((standard) => standard.label === given.get("standard"));
  const light = lights.find((name) => name === given.get("light")) ?? lights[0];
  return { standard: named ?? standards[0], light, isAstray: given.has("standard") && !named };
}

function addressOf(label, light) {
  return `#${new URLSearchParams({ standard: label, light })}`;
}

function draw(selector, figure) {
  const element = document.querySelector(selector);
  setTimeout(() => element && plotly().react(element, ...figure, OPTIONS));
}

function noteOn(standard, batches, isAstray) {
  const astray = isAstray ? "This page has no such standard, so it shows the first. " : "";
  if (batches.length < standard.batches) {
    return `${astray}These are its latest ${batches.length} of ${standard.batches} batches.`;
  }
  return astray + (batches.length ? "" : "It has no batches yet.");
}

function show() {
  const { standard, light, isAstray } = view();
  const batches = standard.shown ?? [];
  which.selectedIndex = standards.indexOf(standard);
  lightSelect.value = light;
  section.querySelector(".name").textContent = standard.label;
  section.querySelector(".chip").style.background = standard.hex;
  section.querySelector(".note").textContent = noteOn(standard, batches, isAstray);
  section.querySelector(".with-batches").hidden = batches.length === 0;
  for (const element of section.querySelectorAll(".light")) {
    element.textContent = light;
  }
  for (const link of document.querySelectorAll("a[data-go]")) {
    link.href = addressOf(new URLSearchParams(link.dataset.go).get("standard"), light);
  }
  fillGroups(section.querySelector(".groups"), batches);
  fillBatches(section.querySelector("table"), batches, light);
  const lines = [standard.header, ...batches.map((batch) => batch.csv)];
  section.querySelector(".download").dataset.csv = `${lines.join("\n")}\n`;
  draw(".ellipse", ellipse(standard.limits[light], batches, light));
  draw(".lightness", lightness(standard.limits[light], batches, light));
  draw(".curves", curves(standard, batches, light));
}

function goTo(id) {
  document.getElementById(id).focus({ preventScroll: true });
  document.getElementById(id).scrollIntoView();
}

function resize(sizeOf) {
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
    goTo(dataset.section);
  } else if (dataset.go) {
    setTimeout(() => goTo("standard"));
  }
});
addEventListener("beforeprint", () =>
  resize((element) => (element.matches(".chart") ? ON_PAPER.chart : ON_PAPER.rates)),
);
addEventListener("afterprint", () => resize(() => ({ width: null, height: null, autosize: true })));

draw(".rates", passRates(rates));
if (section) {
  which.append(...standards.map((standard) => new Option(standard.label)));
  section.addEventListener("change", () => {
    location.hash = addressOf(standards[which.selectedIndex].label, lightSelect.value);
  });
  addEventListener("hashchange", show);
  show();
  if (location.hash) {
    goTo("standard");
  }
}
