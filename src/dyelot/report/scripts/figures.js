/** Builds Plotly's `[traces, layout]` for the report's charts of unit shares. */
import { data } from "data.js";

const OUTLINE_COLOUR = "#3d434b";
const DARK_FAMILIES = ["black", "brown", "red", "green", "blue", "purple"];
const MANY_PERIODS = 60;
const FEW_PERIODS = 4;
const PHONE_WIDTH_PIXELS = 760;
const LAYOUT = {
  font: { family: "system-ui, sans-serif", size: 11, color: "#1f2328" },
  margin: { l: 40, r: 12, t: 4, b: 22 },
  dragmode: false,
  showlegend: false,
};

/** Return a stacked bar chart of each family's share of units. Partial periods are hatched. */
export function stackedShareChart(series) {
  const shape = series.partial.map((isPartial) => (isPartial ? "/" : ""));
  const line = { color: OUTLINE_COLOUR, width: series.periods.length > MANY_PERIODS ? 0.2 : 0.6 };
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
        fgcolor: DARK_FAMILIES.includes(family) ? "#fff" : OUTLINE_COLOUR,
        solidity: 0.15,
      },
    },
  }));
  const xaxis = {
    type: series.periods.length < FEW_PERIODS ? "category" : "date",
    tickangle: 0,
    nticks: innerWidth < PHONE_WIDTH_PIXELS ? 4 : 7,
  };
  const yaxis = { tickformat: ".0%", showgrid: false };
  return [traces, { ...LAYOUT, barmode: "relative", bargap: 0.1, xaxis, yaxis }];
}

/**
 * Return a line chart of one family's share of units, with its forecast and prediction interval.
 * Partial periods are left out, unless no period is complete.
 */
export function familyShareChart(series, family) {
  const hasCompletePeriod = series.partial.includes(false);
  const dropPartial = (values) => values.filter((_, i) => !hasCompletePeriod || !series.partial[i]);
  const x = dropPartial(series.periods);
  const y = dropPartial(new Map(series.shares).get(family) ?? []);
  const common = {
    hovertemplate: "%{x}: %{y:.1%}<extra></extra>",
    line: { color: OUTLINE_COLOUR, width: 1.3 },
  };
  const mode = x.length < FEW_PERIODS ? "lines+markers" : "lines";
  const traces = [{ ...common, x, y, mode, fill: "tozeroy", fillcolor: data.inks[family] }];
  const forecast = series.forecasts[family];
  if (forecast) {
    const bound = { x: forecast.period, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
    traces.push(
      { ...bound, y: forecast.low },
      { ...bound, y: forecast.high, fill: "tonexty", fillcolor: "#c5ccd6" },
      {
        ...common,
        x: forecast.period,
        y: forecast.unit_share,
        mode: "lines",
        line: { ...common.line, dash: "dot" },
      },
    );
  }
  const type = x.length < FEW_PERIODS && !forecast ? "category" : "date";
  const xaxis = { type, nticks: 3, showgrid: false, tickangle: 0 };
  const yaxis = { tickformat: ".1~%", nticks: 4, rangemode: "tozero", gridcolor: "#fff" };
  return [traces, { ...LAYOUT, plot_bgcolor: "#eef0f3", xaxis, yaxis }];
}
