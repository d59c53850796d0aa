/** Loads the Plotly library that is embedded in the page. */
export const OPTIONS = { displayModeBar: false, responsive: true };

/** Return Plotly, which is parsed only when the first chart needs it. */
export function plotly() {
  if (!window.Plotly) {
    const script = document.createElement("script");
    script.textContent = document.getElementById("plotly").textContent;
    document.head.append(script);
  }
  return window.Plotly;
}
