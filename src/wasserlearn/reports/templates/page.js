// Draws the map, the previews and the search. It follows figures.js, in the same script.

const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "cross", "x", "triangle-down"];
const GRAY = "#ccc";
const MAX_LEGEND_ENTRIES = 40;
const MAX_SVG_POINTS = 5000; // more are drawn with WebGL
const MAX_MARKER_SIZE = 40;
const MAX_LISTED_NEIGHBORS = 20;
const MAX_LISTED_MATCHES = 6;
const DEFAULT_AZIMUTH = 0.6; // in radians
const ELEVATION = { cos: 0.9, sin: 0.44 };
const BOX_LEVELS = ["7%", "25%", "50%", "75%", "93%"];

// Data and utilities

const allIndices = data.names.map((_, index) => index);
const indexByName = new Map(data.names.map((name, index) => [name, index]));
const scatterType = allIndices.length > MAX_SVG_POINTS ? "scattergl" : "scatter";
const panelElements = data.panels.map(() => appendElement(getElement("panels"), "div"));
let selectedIndex = null;

/** Escapes a user's text, since Plotly interprets some HTML tags. */
const escapeText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const formatNumber = (number) => String(Number(number.toPrecision(4)));
const formatCount = (count) => count.toLocaleString("en");

function formatColumnValue(column, index) {
  if (column.categories) return column.categories[column.codes[index]];
  return isNaN(column.numbers[index]) ? "" : formatNumber(column.numbers[index]);
}

function getNeighbors(index) {
  if (!data.neighbors) return [];
  const { indices, offsets } = data.neighbors;
  return [...indices.subarray(offsets[index], offsets[index + 1])];
}

function appendElement(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// The map

/** Returns the trace of the items at `itemIndices`. Coincident items get a larger marker. */
function buildItemTrace(panel, itemIndices, markerStyle) {
  const gather = (array) => Float32Array.from(itemIndices, (index) => array[index]);
  const counts = panel.coincidentCounts;
  const baseSize = allIndices.length > MAX_SVG_POINTS ? 3 : allIndices.length > 500 ? 5 : 9;
  const size = counts.some((count) => count > 1)
    ? gather(counts).map((count) => Math.min(baseSize * count ** 0.35, MAX_MARKER_SIZE))
    : baseSize;
  const formatTooltip = (index) =>
    escapeText(data.names[index]) + (counts[index] > 1 ? `<br>and ${counts[index] - 1} more at this position` : "");
  return {
    type: scatterType,
    mode: "markers",
    itemIndices,
    x: gather(panel.x),
    y: gather(panel.y),
    marker: { size, opacity: 0.85, line: { width: 0 }, ...markerStyle },
    text: itemIndices.map(formatTooltip),
    hovertemplate: "%{text}<extra></extra>",
    showlegend: false,
  };
}

function buildNumericTraces(panel, { numbers }, showsLegend) {
  const missingIndices = allIndices.filter((index) => isNaN(numbers[index]));
  const validIndices = allIndices.filter((index) => !isNaN(numbers[index]));
  const colorScale = {
    color: validIndices.map((index) => numbers[index]),
    colorscale: "Viridis",
    showscale: showsLegend,
    colorbar: { thickness: 12 },
  };
  return [buildItemTrace(panel, missingIndices, { color: GRAY }), buildItemTrace(panel, validIndices, colorScale)];
}

function buildCategoricalTraces(panel, { categories, codes }, showsLegend) {
  if (categories.length > MAX_LEGEND_ENTRIES) {
    const color = allIndices.map((index) => COLORS[codes[index] % COLORS.length]);
    return [buildItemTrace(panel, allIndices, { color })];
  }
  const firstColoredCode = categories[0] === "" ? 1 : 0; // missing values sort first, and are gray
  return categories.map((category, code) => {
    const itemIndices = allIndices.filter((index) => codes[index] === code);
    const styleIndex = code - firstColoredCode;
    const markerStyle = category
      ? { color: COLORS[styleIndex % COLORS.length], symbol: SYMBOLS[Math.floor(styleIndex / COLORS.length)] }
      : { color: GRAY };
    return {
      ...buildItemTrace(panel, itemIndices, markerStyle),
      name: `${escapeText(category || "none")} (${formatCount(itemIndices.length)})`,
      showlegend: showsLegend,
      hovertemplate: "%{text}<extra>%{fullData.name}</extra>",
    };
  });
}

function buildColoredTraces(panel, column, showsLegend) {
  if (!column) return [buildItemTrace(panel, allIndices, {})];
  return (column.numbers ? buildNumericTraces : buildCategoricalTraces)(panel, column, showsLegend);
}

/** Returns the traces under the items: the fitted clouds of a prediction, or a graph's edges. */
function buildBackgroundTraces(panel) {
  const style = { type: scatterType, hoverinfo: "skip", showlegend: false };
  if (panel.background) return [{ ...panel.background, ...style, mode: "markers", marker: { size: 4, color: GRAY } }];
  if (!data.drawsEdges) return [];
  // The index -1 gives an undefined coordinate, which breaks the line between two edges.
  const path = allIndices.flatMap((source) =>
    getNeighbors(source).filter((target) => target > source).flatMap((target) => [source, target, -1]));
  const x = path.map((index) => panel.x[index]);
  const y = path.map((index) => panel.y[index]);
  return [{ x, y, ...style, mode: "lines", line: { width: 0.5, color: GRAY } }];
}

function buildSelectionAnnotations(panel) {
  if (selectedIndex === null) return [];
  return [{
    x: panel.x[selectedIndex],
    y: panel.y[selectedIndex],
    text: escapeText(data.names[selectedIndex]),
    bgcolor: "white",
    bordercolor: "#1b1b1b",
    arrowhead: 2,
  }];
}

function drawMap() {
  const column = data.colorColumns[getElement("color").selectedIndex];
  const hasSeveralPanels = data.panels.length > 1;
  return Promise.all(data.panels.map((panel, panelIndex) => {
    const traces = [...buildBackgroundTraces(panel), ...buildColoredTraces(panel, column, panelIndex === 0)];
    return drawPlot(panelElements[panelIndex], traces, {
      height: 480,
      uirevision: "constant", // preserves the zoom when the colors change
      annotations: buildSelectionAnnotations(panel),
      title: { text: hasSeveralPanels ? panel.title : "", font: { size: 15 } },
      legend: { itemsizing: "constant", ...(hasSeveralPanels && { orientation: "h", y: -0.18, yanchor: "top" }) },
      xaxis: { title: { text: panel.axisTitles[0] }, zeroline: false },
      yaxis: { title: { text: panel.axisTitles[1] }, zeroline: false, scaleanchor: "x" },
    });
  }));
}

// Previews

/** Splits the flat `array` into arrays of `rowLength` entries. */
function splitRows(array, rowLength) {
  return Array.from({ length: array.length / rowLength }, (_, row) =>
    [...array.subarray(row * rowLength, (row + 1) * rowLength)]);
}

/** Returns [horizontal, vertical, depth] of a 2-D point, or of a 3-D point in orthographic projection. */
function projectPoint([x, y, z], azimuth) {
  if (z === undefined) return [x, data.shapePreviews?.yAxisPointsDown ? -y : y, 0];
  const horizontal = x * Math.cos(azimuth) - y * Math.sin(azimuth);
  const forward = x * Math.sin(azimuth) + y * Math.cos(azimuth);
  return [horizontal, ELEVATION.cos * z + ELEVATION.sin * forward, ELEVATION.cos * forward - ELEVATION.sin * z];
}

/** Draws the flat int8 `points`, from back to front. */
function drawShape(element, points, dimension, height, azimuth = DEFAULT_AZIMUTH) {
  const projected = splitRows(points, dimension).map((point) => projectPoint(point, azimuth));
  projected.sort((first, second) => second[2] - first[2]);
  const [x, y, depth] = [0, 1, 2].map((axis) => projected.map((point) => point[axis]));
  const marker = {
    size: height > 200 ? 4 : 2.5,
    color: dimension === 2 ? COLORS[0] : depth,
    colorscale: [[0, "#0b3060"], [1, "#a9cdf0"]],
  };
  const axis = { visible: false, range: dimension === 2 ? [-135, 135] : [-175, 175] };
  const layout = { height, margin: { l: 0, r: 0, t: 0, b: 0 }, xaxis: axis, yaxis: { ...axis, scaleanchor: "x" } };
  drawPlot(element, [{ x, y, mode: "markers", marker }], layout, { staticPlot: true });
}

/** Draws the shape of the item at `index`, and returns its points as CSV rows. */
function drawShapePreview(parent, index) {
  const { pointCount, dimension } = data.shapePreviews;
  const stride = pointCount * dimension;
  const points = data.shapePreviews.points.subarray(index * stride, (index + 1) * stride);
  const element = appendElement(parent, "div", { className: "preview" });
  const draw = (azimuth) => drawShape(element, points, dimension, 320, azimuth);
  draw(DEFAULT_AZIMUTH);
  if (dimension === 3) {
    const label = appendElement(parent, "label", { textContent: "Rotate " });
    const slider = appendElement(label, "input", { type: "range", min: 0, max: 6.3, step: 0.1, value: DEFAULT_AZIMUTH });
    slider.oninput = () => draw(slider.valueAsNumber);
  }
  return [[..."xyz".slice(0, dimension)], ...splitRows(points, dimension)];
}

/** Returns the quantiles at BOX_LEVELS of each column of the item at `index`. */
function decodeQuantiles(index) {
  const { columnNames, codes, offsets, scales } = data.quantilePreviews;
  const stride = columnNames.length * BOX_LEVELS.length;
  const boxes = splitRows(codes.subarray(index * stride, (index + 1) * stride), BOX_LEVELS.length);
  return boxes.map((box, column) => box.map((code) => offsets[column] + code * scales[column]));
}

/** Draws the box plots of the item at `index` beside the typical ones, and returns both as CSV rows. */
function drawQuantilePreview(parent, index) {
  const { columnNames, fittedMedians } = data.quantilePreviews;
  const quantiles = decodeQuantiles(index);

  // Each column is rescaled so that its two boxes span [0, 1].
  function rescale(value, column) {
    const minimum = Math.min(quantiles[column][0], fittedMedians[column][0]);
    const maximum = Math.max(quantiles[column].at(-1), fittedMedians[column].at(-1));
    return (value - minimum) / (maximum - minimum || 1);
  }

  function buildBoxTrace(name, boxes, color) {
    const [lowerfence, q1, median, q3, upperfence] = BOX_LEVELS.map((_, level) =>
      boxes.map((box, column) => rescale(box[level], column)));
    const style = { type: "box", orientation: "h", line: { color, width: 1.5 }, hoverinfo: "skip" };
    return { ...style, name, y: columnNames.map(escapeText), lowerfence, q1, median, q3, upperfence };
  }

  const traces = [
    buildBoxTrace("Typical", fittedMedians, "#999"),
    buildBoxTrace(escapeText(data.names[index]), quantiles, COLORS[0]),
  ];
  const medianAnnotations = columnNames.map((_, column) => ({
    x: 1,
    xref: "paper",
    xanchor: "left",
    y: column,
    showarrow: false,
    text: `${formatNumber(quantiles[column][2])} (${formatNumber(fittedMedians[column][2])})`,
  }));
  const layout = {
    height: 70 + 30 * columnNames.length,
    boxmode: "group",
    annotations: medianAnnotations,
    margin: { r: 130, t: 30, b: 5 },
    legend: { orientation: "h", y: 1, yanchor: "bottom" },
    xaxis: { visible: false, range: [-0.02, 1.02] },
    yaxis: { type: "category", automargin: true, autorange: "reversed", dtick: 1 },
  };
  drawPlot(appendElement(parent, "div", { className: "preview" }), traces, layout, { displayModeBar: false });
  appendElement(parent, "p", {
    className: "caption",
    textContent: "A box spans the middle 50% of the values, and its whiskers 86%. " +
      "On the right is the median, with the typical one in parentheses.",
  });
  return [
    ["marker", ...BOX_LEVELS, ...BOX_LEVELS.map((level) => `usual ${level}`)],
    ...columnNames.map((name, column) => [name, ...quantiles[column], ...fittedMedians[column]]),
  ];
}

// Selection and search

function appendItemButtons(parent, indices, maxCount) {
  indices.slice(0, maxCount).forEach((index, position) => {
    if (position) parent.append(", ");
    appendElement(parent, "button", { className: "item", textContent: data.names[index] });
  });
  if (indices.length > maxCount) parent.append(` and ${formatCount(indices.length - maxCount)} more`);
}

/** Quotes a string, and escapes one that a spreadsheet would evaluate as a formula. */
function formatCsvCell(value) {
  return typeof value === "string" ? `"${value.replace(/^[=+\-@]/, "'$&").replaceAll('"', '""')}"` : value;
}

function appendCsvLink(parent, rows) {
  const content = rows.map((cells) => cells.map(formatCsvCell).join()).join("\n");
  appendElement(appendElement(parent, "p", { className: "caption" }), "a", {
    href: URL.createObjectURL(new Blob([content], { type: "text/csv" })),
    download: "item.csv",
    textContent: "Save this figure's data as CSV",
  });
}

function appendItemDetails(parent, index) {
  const table = appendElement(parent, "table");
  for (const column of data.colorColumns) {
    const value = formatColumnValue(column, index);
    if (!value) continue;
    const row = appendElement(table, "tr");
    appendElement(row, "th", { textContent: column.name });
    appendElement(row, "td", { textContent: value });
  }
  const neighbors = getNeighbors(index);
  if (!neighbors.length) return;
  const paragraph = appendElement(parent, "p", { textContent: data.isGraph ? "Adjacent to " : "Nearest neighbors: " });
  appendItemButtons(paragraph, neighbors, MAX_LISTED_NEIGHBORS);
}

function selectItem(index) {
  selectedIndex = index;
  data.panels.forEach((panel, panelIndex) =>
    Plotly.relayout(panelElements[panelIndex], { annotations: buildSelectionAnnotations(panel) }));

  const container = getElement("selected");
  container.querySelectorAll(".preview").forEach((element) => Plotly.purge(element));
  container.replaceChildren();
  appendElement(container, "h3", { textContent: data.names[index] });
  const row = appendElement(container, "div", { className: "row" });
  const details = appendElement(row, "div");
  appendItemDetails(details, index);
  if (data.shapePreviews) appendCsvLink(details, drawShapePreview(appendElement(row, "div"), index));
  if (data.quantilePreviews) appendCsvLink(details, drawQuantilePreview(appendElement(row, "div"), index));
}

/** Lists the names that contain the query, and selects an exact or unique match. */
function searchNames() {
  const query = getElement("search").value.trim();
  const lowercaseQuery = query.toLowerCase();
  const matches = query ? allIndices.filter((index) => data.names[index].toLowerCase().includes(lowercaseQuery)) : [];
  getElement("matches").textContent = query && !matches.length ? "No name matches." : "";
  appendItemButtons(getElement("matches"), matches, MAX_LISTED_MATCHES);
  if (indexByName.has(query) || matches.length === 1) selectItem(indexByName.get(query) ?? matches[0]);
}

// Initialization

for (const column of data.colorColumns) appendElement(getElement("color"), "option", { textContent: column.name });
getElement("color").onchange = drawMap;
getElement("search").oninput = searchNames;
document.addEventListener("click", ({ target }) => {
  if (!target.matches?.("button.item") || !indexByName.has(target.textContent)) return;
  selectItem(indexByName.get(target.textContent));
  getElement("selected").scrollIntoView({ block: "nearest" });
});
for (const element of document.querySelectorAll("[data-shape]")) {
  const { points, dimension } = data.meanShapes[element.dataset.shape];
  drawShape(element, points, dimension, 160);
}
drawMap().then(() => {
  for (const element of panelElements) {
    element.on("plotly_click", ({ points: [point] }) => selectItem(point.data.itemIndices[point.pointNumber]));
  }
  document.body.dataset.ready = "true";
});
