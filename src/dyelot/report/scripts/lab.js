/** Shows the standard and the light that the URL names, as in `#standard=Navy&light=A`. */
import { download, labelDownloads, setDownload } from "download.js";
import { fillBatches, fillGroups } from "lab_batches.js";
import { ellipseChart, lightnessChart, passRateChart, reflectanceChart } from "lab_figures.js";
import "lab_list.js";
import { OPTIONS, plotly } from "plotly.js";

const readJson = (id) => JSON.parse(document.getElementById(id).textContent);
const [{ lights, rates, header }, standards] = ["data", "standards-data"].map(readJson);
const [section, standardSelect, lightSelect] = ["standard", "standard-menu", "light"].map((id) =>
  document.getElementById(id),
);
const PRINT_SIZE = { width: 340, height: 210 };

/**
 * Return the standard that the URL names, or else the first, and the light that it names. The
 * light is otherwise "", which shows each batch under its own worst light.
 */
function currentView() {
  const query = new URLSearchParams(location.hash.slice(1));
  const requested = standards.find((standard) => standard.label === query.get("standard"));
  const light = lights.find((name) => name === query.get("light")) ?? "";
  return {
    standard: requested ?? standards[0],
    light,
    isUnknownStandard: query.has("standard") && !requested,
  };
}

/** Return the URL fragment that shows a colour standard under a light. */
function fragmentFor(label, light) {
  return `#${new URLSearchParams({ standard: label, ...(light && { light }) })}`;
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
    const failures = batches.filter((batch) => batch.verdict === "fail").length;
    return (
      `${warning}This page has room for ${batches.length} of this standard's ${standard.batches} ` +
      `batches, with ${failures} of its ${standard.failed} failures. For all of them, run ` +
      "dyelot qc --standard NAME --out FILE.html."
    );
  }
  return warning + (batches.length ? "" : "This standard has no batches yet.");
}

/** Return sentences on a standard's versions, or "" if it has been measured only once. */
function versionsNote(versions) {
  if (versions.at(-1).version === 1) {
    return "";
  }
  const sentences = versions.map(
    ({ version, when, in_force, is_second, batches }) =>
      `Version ${version}${is_second ? ", specular excluded" : ""}, ${when}, ` +
      `${in_force ? "is current, and " : ""}has ${batches} ${batches === 1 ? "batch" : "batches"}.`,
  );
  return (
    "This standard was measured again. Each batch is compared with the version in its own file, " +
    `or else with the current one. ${sentences.join(" ")}`
  );
}

/** Return the caption of a standard's pass rates. */
function ratesNote({ rates: own, undated }) {
  const period = own ? `By ${own[0].unit}; a larger dot means more batches. ` : "";
  return period + (undated ? `Batches without a date (${undated}) are left out.` : "");
}

/** Fill in the heading, tables and charts of the standard and the light that the URL names. */
function showStandard() {
  const { standard, light, isUnknownStandard } = currentView();
  const batches = standard.shown ?? [];
  standardSelect.selectedIndex = standards.indexOf(standard);
  lightSelect.value = light;
  section.querySelector(".name").textContent = standard.label;
  section.querySelector(".counts").textContent = `${standard.passed} pass, ${standard.failed} fail`;
  section.querySelector(".versions").textContent = versionsNote(standard.versions);
  section.querySelector("#rates figcaption").textContent = ratesNote(standard);
  section.querySelector(".chip").style.background = standard.hex;
  section.querySelector(".note").textContent = standardNote(standard, batches, isUnknownStandard);
  section.querySelector(".with-batches").hidden = batches.length === 0;
  for (const element of section.querySelectorAll(".light")) {
    element.textContent = light || "each batch's worst light";
  }
  for (const link of document.querySelectorAll("a[data-link]")) {
    link.href = fragmentFor(new URLSearchParams(link.dataset.link).get("standard"), light);
  }
  fillGroups(section.querySelector(".shade-groups"), batches);
  fillBatches(section.querySelector("table"), batches, light);
  const lines = batches.map((batch) => batch.csv).reverse();
  setDownload(section.querySelector(".download"), header, lines, standard.batches);
  draw(".ellipse", ellipseChart(standard.versions, batches, light, lights));
  draw(".lightness", lightnessChart(standard.versions, batches, light, lights));
  draw(".curves", reflectanceChart(standard, batches));
  draw(".rates", passRateChart(standard.rates ?? []));
}

function scrollToSection(id) {
  document.getElementById(id).focus({ preventScroll: true });
  document.getElementById(id).scrollIntoView();
}

/** Resize the standard's charts, which are the only ones that are printed. */
function resizeCharts(size) {
  for (const element of document.querySelectorAll(".chart.js-plotly-plot")) {
    plotly().relayout(element, { ...size });
  }
}

document.addEventListener("click", (event) => {
  const { dataset } = event.target;
  if (dataset.csv) {
    download(event.target, section?.contains(event.target) && currentView().standard.label);
  } else if (dataset.section) {
    event.preventDefault();
    scrollToSection(dataset.section);
  } else if (dataset.link) {
    setTimeout(() => scrollToSection("standard"));
  }
});
addEventListener("beforeprint", () => resizeCharts(PRINT_SIZE));
addEventListener("afterprint", () => resizeCharts({ width: null, height: null, autosize: true }));

labelDownloads();
draw(".overall-rates", passRateChart(rates));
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
