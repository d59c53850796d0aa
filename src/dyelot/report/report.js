"use strict";
const charts = JSON.parse(document.getElementById("charts").textContent);
const OUTLINE = "#3d434b";
const DARK = ["black", "brown", "red", "green", "blue", "purple"];
const OPTIONS = { displayModeBar: false, responsive: true };

function plot(element, traces, layout) {
  const base = {
    font: { family: "system-ui, sans-serif", size: 12, color: "#1f2328" },
    margin: { l: 40, r: 6, t: 4, b: 24 },
    dragmode: false,
    showlegend: false,
  };
  Plotly.newPlot(element, traces, { ...base, ...layout }, OPTIONS);
}

function drawStack(element, view) {
  const partial = view.partial.map((isPartial) => (isPartial ? "/" : ""));
  const traces = view.shares.map(([family, shares]) => ({
    type: "bar",
    name: family,
    x: view.periods,
    y: shares,
    hovertemplate: `${family}, %{x}: %{y:.1%}<extra></extra>`,
    marker: {
      color: charts.inks[family],
      line: { color: OUTLINE, width: view.periods.length > 60 ? 0.2 : 0.6 },
      pattern: { shape: partial, fillmode: "overlay", fgcolor: DARK.includes(family) ? "#fff" : OUTLINE, solidity: 0.15 },
    },
  }));
  plot(element, traces, {
    barmode: "relative",
    bargap: 0.1,
    showlegend: true,
    legend: { orientation: "h", traceorder: "normal", y: -0.1 },
    yaxis: { tickformat: ".0%", showgrid: false },
  });
}

function drawLine(element, view, forecasts) {
  const family = element.dataset.family;
  const shares = new Map(view.shares).get(family) || [];
  const whole = (values) => values.filter((_, i) => !view.partial[i] || !view.partial.includes(false));
  const hovertemplate = "%{x}: %{y:.1%}<extra></extra>";
  const line = { color: OUTLINE, width: 1.3 };
  const mode = view.periods.length < 4 ? "lines+markers" : "lines";
  const traces = [{ x: whole(view.periods), y: whole(shares), mode, line, hovertemplate, fill: "tozeroy", fillcolor: charts.inks[family] }];
  const ahead = forecasts[family];
  if (ahead) {
    const edge = { x: ahead.period, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
    traces.push(
      { ...edge, y: ahead.low },
      { ...edge, y: ahead.high, fill: "tonexty", fillcolor: "#c5ccd6" },
      { x: ahead.period, y: ahead.unit_share, mode: "lines", line: { ...line, dash: "dot" }, hovertemplate },
    );
  }
  plot(element, traces, {
    plot_bgcolor: "#eef0f3",
    xaxis: { type: "date", nticks: 3, showgrid: false, tickangle: 0 },
    yaxis: { tickformat: ".1~%", nticks: 4, rangemode: "tozero", gridcolor: "#fff" },
  });
}

function drawRange(element, range) {
  const common = { y: range.family, hovertemplate: "%{y}: %{x:.1%}<extra></extra>" };
  const inks = range.family.map((family) => charts.inks[family]);
  const traces = [
    { ...common, x: range.units, type: "bar", orientation: "h", showlegend: false, marker: { color: inks, line: { color: OUTLINE, width: 1 } } },
    {
      ...common,
      x: range.items,
      mode: "markers",
      name: range.listed ? "share of listed items" : "share of items that sold",
      marker: { symbol: "diamond", size: 11, color: "#fff", line: { color: "#000", width: 2 } },
    },
  ];
  plot(element, traces, {
    showlegend: true,
    legend: { orientation: "h", x: 1, xanchor: "right", y: 0.02, yanchor: "bottom" },
    margin: { l: 56, r: 6, t: 4, b: 44 },
    xaxis: { tickformat: ".0%", title: { text: "share of units (bars)" } },
    yaxis: { ticksuffix: " " },
  });
}

function show(number) {
  const views = document.querySelectorAll(".view");
  views.forEach((element, i) => (element.hidden = i !== number));
  const view = charts.views[number];
  const each = (selector, draw) => views[number].querySelectorAll(selector).forEach(draw);
  each(".stack", (element) => drawStack(element, view));
  each(".line", (element) => drawLine(element, view, number ? {} : charts.forecasts));
  each(".range", (element) => drawRange(element, view.range));
}

document.getElementById("category")?.addEventListener("change", (event) => show(Number(event.target.value)));
show(0);
