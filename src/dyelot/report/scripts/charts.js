/** Draws the report's charts one at a time after the page appears, and resizes them for print. */
import { data, getOwn } from "data.js";
import { familyShareChart, stackedShareChart } from "figures.js";
import { OPTIONS, plotly } from "plotly.js";

const PRINT_SIZES = { stack: { width: 700, height: 240 }, line: { width: 168, height: 96 } };
const AUTOMATIC_SIZE = { width: null, height: null, autosize: true };

let queue = [];
let series;

function chartElements() {
  return [...document.querySelectorAll("main .stack, main .line")];
}

/** Draw one family's chart if the element names a family, and otherwise the stacked chart. */
function draw(element) {
  const { family } = element.dataset;
  const figure = family ? familyShareChart(series, family) : stackedShareChart(series);
  plotly().newPlot(element, ...figure, OPTIONS);
}

/** Draw the next chart in the queue, and let the browser respond before the one after. */
function drawNext() {
  if (queue.length) {
    draw(queue.shift());
    setTimeout(drawNext);
  }
}

/** Free the memory of the current view's charts, before the view is replaced. */
export function disposeCharts() {
  for (const element of chartElements()) {
    window.Plotly?.purge(element);
  }
}

/** Start drawing a category's charts. */
export function drawCharts(category) {
  series = getOwn(data.series, category);
  queue = chartElements();
  requestAnimationFrame(() => setTimeout(drawNext));
}

addEventListener("beforeprint", () => {
  queue.splice(0).forEach(draw);
  for (const element of chartElements()) {
    plotly().relayout(element, element.dataset.family ? PRINT_SIZES.line : PRINT_SIZES.stack);
  }
});

addEventListener("afterprint", () => {
  for (const element of chartElements()) {
    plotly().relayout(element, { ...AUTOMATIC_SIZE });
  }
});
