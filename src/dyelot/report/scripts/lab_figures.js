/** Builds Plotly's `[traces, layout]` for the lab page's charts. */
const [PASS, FAIL, NOT_COMPARABLE, STANDARD_COLOUR] = ["#17652e", "#c0392b", "#6b7280", "#1f2328"];
const LIMIT_LINE = { color: "#1a4f9c", width: 1.5 };
const MAX_CURVES = 500;
const LIGHT_DASHES = ["solid", "dash", "dot", "dashdot", "longdash"];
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

/** Return a batch's marker. Its colour is always its verdict's, whichever light is shown. */
function markerStyle(batch, light) {
  if (batch.verdict === "fail") {
    return { color: FAIL, symbol: light && batch.lights[light].passes ? "diamond-open" : "x" };
  }
  return batch.verdict === "pass"
    ? { color: PASS, symbol: "circle" }
    : { color: NOT_COMPARABLE, symbol: "circle-open" };
}

/** Return a scatter trace of batches. `x` and `y` map a batch's differences to its position. */
function batchMarkers(batches, light, x, y) {
  const lightOf = (batch) => light || batch.worst_light;
  const differences = batches.map((batch) => batch.lights[lightOf(batch)]);
  const styles = batches.map((batch) => markerStyle(batch, light));
  return {
    x: differences.map(x),
    y: differences.map(y),
    mode: "markers",
    showlegend: false,
    marker: {
      size: 8,
      color: styles.map((style) => style.color),
      symbol: styles.map((style) => style.symbol),
    },
    hovertext: batches.map(
      (batch, i) =>
        `${escapeHtml(batch.batch)}: dE ${differences[i].delta_e.toFixed(2)} under ${lightOf(batch)}`,
    ),
    hoverinfo: "text",
  };
}

/** Return the limits of each version under each light that is shown, and the style of its line. */
function shownLimits(versions, batches, light, lights) {
  const worst = lights.filter((name) => batches.some((batch) => batch.worst_light === name));
  const shown = light ? [light] : worst.length ? worst : lights;
  return shown.flatMap((name) =>
    versions.map((version, index) => ({
      limits: version.limits[name],
      style: {
        name,
        mode: "lines",
        showlegend: index === 0,
        hoverinfo: "skip",
        line: { ...LIMIT_LINE, dash: LIGHT_DASHES[lights.indexOf(name) % LIGHT_DASHES.length] },
      },
    })),
  );
}

const LEGEND = {
  showlegend: true,
  legend: { orientation: "h", y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
};

/** Return a chart of each batch's da and db from its standard, with the tolerance ellipses. */
export function ellipseChart(versions, batches, light, lights) {
  const outlines = shownLimits(versions, batches, light, lights).map(({ limits, style }) => ({
    ...style,
    x: [...limits.a, limits.a[0]],
    y: [...limits.b, limits.b[0]],
    line: { ...style.line, shape: "spline" },
    fill: "toself",
    fillcolor: TOLERANCE_FILL,
  }));
  const markers = batchMarkers(
    batches,
    light,
    (differences) => differences.delta_a,
    (differences) => differences.delta_b,
  );
  const yaxis = { title: "bluer ← db → yellower", scaleanchor: "x" };
  return [[...outlines, markers], layout({ title: "greener ← da → redder" }, yaxis, LEGEND)];
}

/** Return a chart of each batch's dL in order of measurement, with the limits of lightness. */
export function lightnessChart(versions, batches, light, lights) {
  const end = batches.length + 1;
  const lines = shownLimits(versions, batches, light, lights).map(({ limits, style }) => ({
    ...style,
    x: [0, end, null, 0, end],
    y: [1, 1, 0, -1, -1].map((sign) => sign * limits.lightness),
  }));
  const markers = batchMarkers(
    batches,
    light,
    (_, index) => index + 1,
    (differences) => differences.delta_l,
  );
  const order = batches.every((batch) => batch.measured) ? "" : ", then the undated";
  const xaxis = { title: `the earliest first${order}`, showticklabels: false, zeroline: false };
  return [[...lines, markers], layout(xaxis, { title: "darker ← dL → lighter" }, LEGEND)];
}

/** Return a chart of the batches' reflectance curves, with the standard's curves drawn on top. */
export function reflectanceChart(standard, batches) {
  const trace = ({ nm, percent }, name, line) => ({
    x: nm,
    y: percent,
    mode: "lines",
    line,
    hovertext: escapeHtml(name),
    hoverinfo: "text+x+y",
  });
  const batchTraces = batches
    .slice(-MAX_CURVES)
    .map((batch) => trace(batch, batch.batch, { color: markerStyle(batch).color, width: 0.8 }));
  const standardTraces = standard.versions.map((version) =>
    trace(version, `${standard.label}, version ${version.version}`, {
      color: STANDARD_COLOUR,
      width: 2.5,
      dash: version === standard.versions.at(-1) ? "solid" : "dot",
    }),
  );
  const latest = batches.length > MAX_CURVES ? ` (the latest ${MAX_CURVES} batches)` : "";
  const yaxis = { title: "reflectance, %", rangemode: "tozero" };
  return [[...batchTraces, ...standardTraces], layout({ title: `wavelength, nm${latest}` }, yaxis)];
}

/** Return a chart of each period's pass rate, as a dot that is larger for more batches. */
export function passRateChart(rates) {
  const maxBatches = Math.max(...rates.map((rate) => rate.batches));
  const periods = rates.map((rate) => rate.period);
  const trace = {
    x: periods,
    y: rates.map((rate) => rate.pass_rate),
    mode: "markers",
    marker: {
      color: LIMIT_LINE.color,
      size: rates.map((rate) => 5 + 15 * Math.sqrt(rate.batches / maxBatches)),
    },
    cliponaxis: false,
    hovertext: rates.map(({ passed, failed }) => `${passed} pass, ${failed} fail`),
    hoverinfo: "text+x+y",
  };
  const ticks = rates.length < 3 ? { tickvals: periods, tickformat: "%-d %b %Y" } : { nticks: 5 };
  const yaxis = { title: "pass rate", range: [-0.05, 1.05], tickformat: ".0%" };
  return [[trace], layout({ type: "date", ...ticks }, yaxis)];
}
