/** Draws the charts one at a time once the page has shown, and at the paper's width for print. */
import { data, own } from "data.js";
import { line, stack } from "figures.js";
import { OPTIONS, plotly } from "plotly.js";

const ON_PAPER = { stack: { width: 700, height: 240 }, line: { width: 168, height: 96 } };
const ON_SCREEN = { width: null, height: null, autosize: true };

let waiting = [];
let series;

function charts() {
  return [...document.querySelectorAll("main .stack, main .line")];
}

function draw(element) {
  const { family } = element.dataset;
  plotly().newPlot(element, ...(family ? line(series, family) : stack(series)), OPTIONS);
}

function drawNext() {
  if (waiting.length) {
    draw(waiting.shift());
    setTimeout(drawNext);
  }
}

/** Let go of the charts of the view that is about to be replaced. */
export function dropCharts() {
  for (const element of charts()) {
    window.Plotly?.purge(element);
  }
}

/** Start drawing a category's charts. */
export function drawCharts(category) {
  series = own(data.series, category);
  waiting = charts();
  requestAnimationFrame(() => setTimeout(drawNext));
}

addEventListener("beforeprint", () => {
  waiting.splice(0).forEach(draw);
  for (const element of charts()) {
    plotly().relayout(element, element.dataset.family ? ON_PAPER.line : ON_PAPER.stack);
  }
});

addEventListener("afterprint", () => {
  for (const element of charts()) {
    plotly().relayout(element, { ...ON_SCREEN });
  }
});
