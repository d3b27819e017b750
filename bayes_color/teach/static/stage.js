// The canvas: zooming, panning and drawing.

import { $, element } from "./dom.js";
import { NONE, boxes, finds, sameBox, store, unmerged } from "./store.js";

export const canvas = $("canvas");
const pen = canvas.getContext("2d");
const [strokes, rim] = [element("canvas"), element("canvas")];
const ZONE_COLOUR = "#ffd25e";

/** What the pointer is doing: `stroke`, `box`, `zone`, the `chosen` box, and the `cursor`. */
export const gesture = {};

// From the frame's pixels to the canvas's CSS pixels. Null follows the window's size.
let zoomed = null;
let drawnSize = "";
let isQueued = false;

export function placement() {
  if (zoomed) return zoomed;
  const [width, height] = store.shown.size ?? [1, 1];
  const scale = Math.min((canvas.clientWidth - 16) / width, (canvas.clientHeight - 16) / height);
  return { scale, x: (canvas.clientWidth - scale * width) / 2, y: (canvas.clientHeight - scale * height) / 2 };
}

export function toFrame({ clientX, clientY }) {
  const { left, top } = canvas.getBoundingClientRect();
  const { scale, x, y } = placement();
  return [(clientX - left - x) / scale, (clientY - top - y) / scale];
}

export function pan(dx, dy) {
  const { scale, x, y } = placement();
  zoomed = { scale, x: x + dx, y: y + dy };
  redraw();
}

/** Zooms about a point of the frame, by default the one in the middle of the canvas. */
export function zoom(factor, about) {
  const { scale, x, y } = placement();
  const [u, v] = about ?? [(canvas.clientWidth / 2 - x) / scale, (canvas.clientHeight / 2 - y) / scale];
  const next = Math.min(Math.max(scale * factor, 0.05), 40);
  zoomed = { scale: next, x: x + u * (scale - next), y: y + v * (scale - next) };
  redraw();
}

export function fit() {
  zoomed = null;
  redraw();
}

export function redraw() {
  if (!isQueued) requestAnimationFrame(draw);
  isQueued = true;
}

const colourOf = (classes, name) => (classes.find((one) => one.name === name) ?? NONE).colour;

function draw() {
  isQueued = false;
  const { picture, size, result, labels } = store.shown;
  const ratio = devicePixelRatio;
  [canvas.width, canvas.height] = [canvas.clientWidth * ratio, canvas.clientHeight * ratio];
  const { frame = "", position = "" } = labels || result ? store.shown : {};
  Object.assign(canvas.dataset, { frame: labels ? frame : "", position, model: result?.model ?? 0 });
  if (!picture) return;
  if (drawnSize !== String(size)) [drawnSize, zoomed] = [String(size), null];
  const { scale, x, y } = placement();
  pen.setTransform(ratio * scale, 0, 0, ratio * scale, ratio * x, ratio * y);
  pen.drawImage(picture, 0, 0, ...size);
  pen.globalAlpha = $("#opacity").value / 100;
  if (result?.layer) pen.drawImage(result.layer, 0, 0, ...size);
  pen.globalAlpha = 1;
  if (labels) drawStrokes(labels.layer, size);
  drawOutlines(scale);
}

function drawStrokes(layer, size) {
  [strokes.width, strokes.height] = size;
  const brush = strokes.getContext("2d");
  brush.drawImage(layer, 0, 0);
  brush.lineCap = brush.lineJoin = "round";
  for (const one of [...unmerged(), gesture.stroke].filter((e) => e?.kind === "stroke")) {
    brush.globalCompositeOperation = one.name === null ? "destination-out" : "source-over";
    [brush.strokeStyle, brush.lineWidth] = [colourOf(store.state.materials, one.name), one.width];
    trace(brush, [one.points[0], ...one.points]);
    brush.stroke();
  }
  // A dark rim tells a stroke from a result of the same colour.
  [rim.width, rim.height] = size;
  const edge = rim.getContext("2d");
  Object.assign(edge, { shadowColor: "#000", shadowBlur: 4 / placement().scale });
  for (let coat = 0; coat < 3; coat++) edge.drawImage(strokes, 0, 0);
  Object.assign(edge, { shadowColor: "transparent", globalCompositeOperation: "destination-out" });
  edge.drawImage(strokes, 0, 0);
  pen.drawImage(rim, 0, 0);
  pen.globalAlpha = 0.4;
  pen.drawImage(strokes, 0, 0);
  pen.globalAlpha = 1;
}

function drawOutlines(scale) {
  const { objects, zones } = store.state;
  const outline = (colour, dashes = []) => {
    for (const [style, width] of [["#000a", 4], [colour, 2]]) {
      pen.setLineDash(dashes.map((length) => length / scale));
      [pen.strokeStyle, pen.lineWidth] = [style, width / scale];
      pen.stroke();
    }
  };
  const caption = (text, [x, y], colour) => {
    pen.setLineDash([]);
    Object.assign(pen, { font: `600 ${12 / scale}px system-ui`, lineWidth: 3 / scale, strokeStyle: "#000", fillStyle: colour });
    pen.strokeText(text, x, y - 4 / scale);
    pen.fillText(text, x, y - 4 / scale);
  };
  const rectangle = ([x0, y0, x1, y1], colour, text, dashes) => {
    pen.beginPath();
    pen.rect(x0, y0, x1 - x0, y1 - y0);
    outline(colour, dashes);
    // Captions would bury a crowd of small boxes.
    if ((x1 - x0) * scale > 36) caption(text, [x0, y0], colour);
  };
  for (const { name, corners, probability } of $("#opacity").value > 0 ? finds() : []) {
    rectangle(corners, colourOf(objects, name), `${name}? ${Math.round(100 * probability)}%`, [5, 4]);
  }
  const still = (boxes() ?? []).filter((box) => !sameBox(box, gesture.box?.was));
  for (const box of [...still, gesture.box?.now].filter(Boolean)) {
    const [name, corners, isIgnored] = box;
    rectangle(corners, colourOf(objects, name), isIgnored ? "ignored" : name === NONE.name ? "no object" : name);
    if (sameBox(box, gesture.chosen)) {
      pen.fillStyle = "#fff";
      for (const [i, j] of [[0, 1], [2, 1], [0, 3], [2, 3]]) {
        pen.fillRect(corners[i] - 4 / scale, corners[j] - 4 / scale, 8 / scale, 8 / scale);
      }
    }
  }
  for (const [name, corners] of Object.entries(zones)) {
    trace(pen, [...corners, corners[0]]);
    outline(ZONE_COLOUR, [10, 4]);
    caption(name, corners[0], ZONE_COLOUR);
  }
  if (gesture.zone) {
    trace(pen, [...gesture.zone, gesture.cursor ?? gesture.zone[0]]);
    pen.rect(...gesture.zone[0].map((value) => value - 5 / scale), 10 / scale, 10 / scale);
    outline(ZONE_COLOUR);
  }
  if (gesture.cursor && ["brush", "eraser"].includes(store.tool) && store.shown.labels) {
    pen.beginPath();
    pen.arc(...gesture.cursor, $("#size").value / 2 / scale, 0, 2 * Math.PI);
    outline("#fff");
  }
}

function trace(context, points) {
  context.beginPath();
  // The offset keeps a single click from being a line of no length, which is not drawn.
  points.forEach(([x, y], index) => context.lineTo(x + (index ? 0.01 : 0), y));
}

new ResizeObserver(redraw).observe(canvas);
