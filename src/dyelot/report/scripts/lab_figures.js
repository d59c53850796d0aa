/** The lab's charts, each as Plotly's traces and layout. */
const [PASS, FAIL, NEITHER, INK] = ["#17652e", "#c0392b", "#6b7280", "#1f2328"];
const LIMIT = { color: "#1a4f9c", width: 1.5 };
const WITHIN = "rgba(26, 79, 156, 0.08)";

function layout(xaxis, yaxis, more = {}) {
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
    ...more,
  };
}

/** Plotly reads tags in a label. */
function plain(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
}

function styleOf({ passes }) {
  if (passes === null) {
    return { color: NEITHER, symbol: "circle-open" };
  }
  return passes ? { color: PASS, symbol: "circle" } : { color: FAIL, symbol: "x" };
}

function points(batches, light, x, y) {
  const seen = batches.map((batch) => batch.lights[light]);
  const styles = seen.map(styleOf);
  return {
    x: seen.map(x),
    y: seen.map(y),
    mode: "markers",
    marker: {
      size: 8,
      color: styles.map((style) => style.color),
      symbol: styles.map((style) => style.symbol),
    },
    hovertext: batches.map(({ batch }, i) => `${plain(batch)}: dE ${seen[i].delta_e.toFixed(2)}`),
    hoverinfo: "text",
  };
}

/** Batches in the plane of a and b, about their standard. */
export function ellipse({ a, b }, batches, light) {
  const edge = {
    x: [...a, a[0]],
    y: [...b, b[0]],
    mode: "lines",
    line: { ...LIMIT, shape: "spline" },
    fill: "toself",
    fillcolor: WITHIN,
    hoverinfo: "skip",
  };
  const lots = points(
    batches,
    light,
    (seen) => seen.delta_a,
    (seen) => seen.delta_b,
  );
  const yaxis = { title: "bluer ← db → yellower", scaleanchor: "x" };
  return [[edge, lots], layout({ title: "greener ← da → redder" }, yaxis)];
}

/** Batches in the order of their measurement, between the limits of lightness. */
export function lightness({ lightness: limit }, batches, light) {
  const lots = points(
    batches,
    light,
    (_, place) => place + 1,
    (seen) => seen.delta_l,
  );
  const band = { type: "rect", xref: "paper", x0: 0, x1: 1, y0: -limit, y1: limit };
  const shapes = [{ ...band, line: LIMIT, fillcolor: WITHIN, layer: "below" }];
  const reach = 1.15 * Math.max(limit, ...lots.y.map(Math.abs));
  const xaxis = { title: "batches, the earliest first", showticklabels: false, zeroline: false };
  const yaxis = { title: "darker ← dL → lighter", range: [-reach, reach] };
  return [[lots], layout(xaxis, yaxis, { shapes })];
}

/** The batches' curves under their standard's. */
export function curves(standard, batches, light) {
  const trace = ({ nm, percent }, name, line) => ({
    x: nm,
    y: percent,
    mode: "lines",
    line,
    hovertext: plain(name),
    hoverinfo: "text+x+y",
  });
  const lots = batches.map((batch) =>
    trace(batch, batch.batch, { color: styleOf(batch.lights[light]).color, width: 0.8 }),
  );
  const own = trace(standard, standard.label, { color: INK, width: 2.5 });
  const yaxis = { title: "reflectance, %", rangemode: "tozero" };
  return [[...lots, own], layout({ title: "wavelength, nm" }, yaxis)];
}

/** The pass rate of each period, as a dot that grows with its batches. */
export function passRates(rates) {
  const most = Math.max(...rates.batches);
  const sizes = rates.batches.map((count) => 5 + 15 * Math.sqrt(count / most));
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
