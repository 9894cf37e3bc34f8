// Draws the figures in the JSON of #data, which encoding.py writes.
"use strict";

const TYPED_ARRAYS = { float32: Float32Array, int32: Int32Array, uint16: Uint16Array, int8: Int8Array };
// Petroff's palette is distinguishable with color blindness. Symbols extend it to more categories.
const COLORS = [
  "#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#a96b59",
  "#e76300", "#b9ac70", "#717581", "#92dadd", "#1b1b1b",
];

const getElement = (id) => document.getElementById(id);

/** Reviver for JSON.parse: converts the result of `encode_array` to a typed array. */
function decodeArray(_, value) {
  if (value?.base64 === undefined) return value;
  const characters = atob(value.base64);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < characters.length; i++) bytes[i] = characters.charCodeAt(i);
  return new TYPED_ARRAYS[value.dtype](bytes.buffer);
}

const data = JSON.parse(getElement("data").textContent, decodeArray);

function drawPlot(element, traces, layout, config = {}) {
  element.style.height = `${layout.height}px`;
  const defaultLayout = {
    colorway: COLORS,
    margin: { l: 50, r: 10, t: 30, b: 45 },
    font: { family: "system-ui, sans-serif" },
    hovermode: "closest",
  };
  const defaultConfig = {
    responsive: true,
    displaylogo: false,
    toImageButtonOptions: { format: "svg" },
    modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
  };
  return Plotly.react(element, traces, { ...defaultLayout, ...layout }, { ...defaultConfig, ...config });
}

for (const element of document.querySelectorAll("[data-figure]")) {
  const figure = data.figures[element.dataset.figure];
  drawPlot(element, figure.data, figure.layout);
}
