/** Builds Plotly's `[traces, layout]` for the lab page's charts. */
const [PASS, FAIL, NOT_COMPARABLE, STANDARD_COLOUR] = ["#17652e", "#c0392b", "#6b7280", "#1f2328"];
const LIMIT_LINE = { color: "#1a4f9c", width: 1.5 };
const TOLERANCE_FILL = "rgba(26, 79, 156, 0.08)";

/** Return a Plotly layout with the lab page's shared style, the two axes, and any extra keys. */
function layout(xaxis, yaxis, extra = {}) {
  const axis = ({ title, ...rest }) => ({
    title: { text: title, standoff: 4 },
    automargin: true,
    fixedrange: true,
    gridcolor: "#eceef1",
    zerolinecolor: "#aeb4bd",
    ...rest,
  });
  return {
    margin: { l: 8, r: 8, t: 8, b: 8 },
    font: { family: "system-ui, sans-serif", size: 11 },
    showlegend: false,
    hovermode: "closest",
    xaxis: axis(xaxis),
    yaxis: axis(yaxis),
    ...extra,
  };
}

/** Escape text for a hover label, in which Plotly would otherwise interpret HTML tags. */
function escapeHtml(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
}

/** Return the marker colour and symbol for a batch that passes, fails or is not comparable. */
function markerStyle({ passes }) {
  if (passes === null) {
    return { color: NOT_COMPARABLE, symbol: "circle-open" };
  }
  return passes ? { color: PASS, symbol: "circle" } : { color: FAIL, symbol: "x" };
}

/** Return a scatter trace of batches. `x` and `y` map a batch's differences to its position. */
function batchMarkers(batches, light, x, y) {
  const differences = batches.map((batch) => batch.lights[light]);
  const styles = differences.map(markerStyle);
  return {
    x: differences.map(x),
    y: differences.map(y),
    mode: "markers",
    marker: {
      size: 8,
      color: styles.map((style) => style.color),
      symbol: styles.map((style) => style.symbol),
    },
    hovertext: batches.map(
      ({ batch }, i) => `${escapeHtml(batch)}: dE ${differences[i].delta_e.toFixed(2)}`,
    ),
    hoverinfo: "text",
  };
}

/** Return a chart of each batch's da and db from its standard, with the tolerance ellipse. */
export function ellipseChart({ a, b }, batches, light) {
  const outline = {
    x: [...a, a[0]],
    y: [...b, b[0]],
    mode: "lines",
    line: { ...LIMIT_LINE, shape: "spline" },
    fill: "toself",
    fillcolor: TOLERANCE_FILL,
    hoverinfo: "skip",
  };
  const markers = batchMarkers(
    batches,
    light,
    (differences) => differences.delta_a,
    (differences) => differences.delta_b,
  );
  const yaxis = { title: "bluer ← db → yellower", scaleanchor: "x" };
  return [[outline, markers], layout({ title: "greener ← da → redder" }, yaxis)];
}

/** Return a chart of each batch's dL in order of measurement, with the tolerance band. */
export function lightnessChart({ lightness: limit }, batches, light) {
  const markers = batchMarkers(
    batches,
    light,
    (_, index) => index + 1,
    (differences) => differences.delta_l,
  );
  const band = { type: "rect", xref: "paper", x0: 0, x1: 1, y0: -limit, y1: limit };
  const shapes = [{ ...band, line: LIMIT_LINE, fillcolor: TOLERANCE_FILL, layer: "below" }];
  const axisLimit = 1.15 * Math.max(limit, ...markers.y.map(Math.abs));
  const xaxis = { title: "batches, the earliest first", showticklabels: false, zeroline: false };
  const yaxis = { title: "darker ← dL → lighter", range: [-axisLimit, axisLimit] };
  return [[markers], layout(xaxis, yaxis, { shapes })];
}

/** Return a chart of the batches' reflectance curves, with the standard's curve drawn on top. */
export function reflectanceChart(standard, batches, light) {
  const trace = ({ nm, percent }, name, line) => ({
    x: nm,
    y: percent,
    mode: "lines",
    line,
    hovertext: escapeHtml(name),
    hoverinfo: "text+x+y",
  });
  const batchTraces = batches.map((batch) =>
    trace(batch, batch.batch, { color: markerStyle(batch.lights[light]).color, width: 0.8 }),
  );
  const standardTrace = trace(standard, standard.label, { color: STANDARD_COLOUR, width: 2.5 });
  const yaxis = { title: "reflectance, %", rangemode: "tozero" };
  return [[...batchTraces, standardTrace], layout({ title: "wavelength, nm" }, yaxis)];
}

/** Return a chart of each period's pass rate, as a dot that is larger for more batches. */
export function passRateChart(rates) {
  const maxBatches = Math.max(...rates.batches);
  const sizes = rates.batches.map((count) => 5 + 15 * Math.sqrt(count / maxBatches));
  const trace = {
    x: rates.period,
    y: rates.pass_rate,
    mode: "markers",
    marker: { color: PASS, size: sizes },
    cliponaxis: false,
    hovertext: rates.passed.map((passed, i) => `${passed} pass, ${rates.failed[i]} fail`),
    hoverinfo: "text+x+y",
  };
  const ticks = rates.period.length < 3 ? { tickvals: rates.period, tickformat: "%-d %b %Y" } : {};
  const yaxis = { title: "pass rate", range: [-0.05, 1.05], tickformat: ".0%" };
  return [[trace], layout({ type: "date", ...ticks }, yaxis)];
}
