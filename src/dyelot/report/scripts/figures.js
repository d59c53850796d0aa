/** Plotly's traces and layout for each kind of chart. */
import { data } from "data.js";

const OUTLINE = "#3d434b";
const DARK = ["black", "brown", "red", "green", "blue", "purple"];
const MANY_PERIODS = 60;
const FEW_PERIODS = 4;
const PHONE = 760; // pixels
const LAYOUT = {
  font: { family: "system-ui, sans-serif", size: 11, color: "#1f2328" },
  margin: { l: 40, r: 12, t: 4, b: 22 },
  dragmode: false,
  showlegend: false,
};

/** Every family's share, stacked. */
export function stack(series) {
  const shape = series.partial.map((isPartial) => (isPartial ? "/" : ""));
  const line = { color: OUTLINE, width: series.periods.length > MANY_PERIODS ? 0.2 : 0.6 };
  const traces = series.shares.map(([family, shares]) => ({
    type: "bar",
    name: family,
    x: series.periods,
    y: shares,
    hovertemplate: `${family}, %{x}: %{y:.1%}<extra></extra>`,
    marker: {
      color: data.inks[family],
      line,
      pattern: {
        shape,
        fillmode: "overlay",
        fgcolor: DARK.includes(family) ? "#fff" : OUTLINE,
        solidity: 0.15,
      },
    },
  }));
  const xaxis = {
    type: series.periods.length < FEW_PERIODS ? "category" : "date",
    tickangle: 0,
    nticks: innerWidth < PHONE ? 4 : 7,
  };
  const yaxis = { tickformat: ".0%", showgrid: false };
  return [traces, { ...LAYOUT, barmode: "relative", bargap: 0.1, xaxis, yaxis }];
}

/** One family's share in the complete periods, and its forecast. */
export function line(series, family) {
  const hasWhole = series.partial.includes(false);
  const whole = (values) => values.filter((_, i) => !hasWhole || !series.partial[i]);
  const x = whole(series.periods);
  const y = whole(new Map(series.shares).get(family) ?? []);
  const common = {
    hovertemplate: "%{x}: %{y:.1%}<extra></extra>",
    line: { color: OUTLINE, width: 1.3 },
  };
  const mode = x.length < FEW_PERIODS ? "lines+markers" : "lines";
  const traces = [{ ...common, x, y, mode, fill: "tozeroy", fillcolor: data.inks[family] }];
  const ahead = series.forecasts[family];
  if (ahead) {
    const edge = { x: ahead.period, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
    traces.push(
      { ...edge, y: ahead.low },
      { ...edge, y: ahead.high, fill: "tonexty", fillcolor: "#c5ccd6" },
      {
        ...common,
        x: ahead.period,
        y: ahead.unit_share,
        mode: "lines",
        line: { ...common.line, dash: "dot" },
      },
    );
  }
  const type = x.length < FEW_PERIODS && !ahead ? "category" : "date";
  const xaxis = { type, nticks: 3, showgrid: false, tickangle: 0 };
  const yaxis = { tickformat: ".1~%", nticks: 4, rangemode: "tozero", gridcolor: "#fff" };
  return [traces, { ...LAYOUT, plot_bgcolor: "#eef0f3", xaxis, yaxis }];
}
