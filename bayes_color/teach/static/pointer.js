// What the mouse, a pen and fingers do on the canvas.

import { $, ask, toast } from "./dom.js";
import { canvas, gesture, pan, placement, redraw, toFrame, zoom } from "./stage.js";
import { NONE, boxes, edit, finds, sameBox, store } from "./store.js";

const GRIP = { mouse: 7, pen: 9, touch: 16 };
const PEN_ERASER = 32;

// The pointers that are down, and what the first of them drags.
const down = new Map();
let drag = null;
export const held = { space: false };

const changeBoxes = (fields) => edit({ kind: "boxes", frame: store.frame, ...fields });
const area = ([x0, y0, x1, y1]) => (x1 - x0) * (y1 - y0);
const holds = ([x0, y0, x1, y1], [x, y], slack = 0) =>
  x >= x0 - slack && x <= x1 + slack && y >= y0 - slack && y <= y1 + slack;
const findAt = (point) =>
  finds().filter((one) => holds(one.corners, point)).sort((a, b) => area(a.corners) - area(b.corners))[0];

function needs(kind) {
  const first = kind === "materials" ? "a material" : "an object";
  if (store.state[kind].length) return true;
  toast(`Name ${first} first.`);
  setTimeout(() => $(`#add-${kind} input`).focus());
  return false;
}

function paint(event, point, name) {
  if (!needs("materials")) return null;
  const width = $("#size").value / placement().scale;
  const stroke = (gesture.stroke = { kind: "stroke", frame: store.frame, name, width, points: [point] });
  return {
    move(moved) {
      const events = moved.getCoalescedEvents?.() ?? [];
      stroke.points.push(...(events.length ? events : [moved]).map(toFrame));
    },
    end: () => edit(stroke),
  };
}

/** A corner or an edge resizes a box, the inside of the chosen one moves it, and the rest draws. */
function box(event, start) {
  if (!needs("objects")) return null;
  const slack = (GRIP[event.pointerType] ?? GRIP.mouse) / placement().scale;
  const under = (boxes() ?? []).filter(([, corners]) => holds(corners, start, slack));
  under.sort((a, b) => area(a[1]) - area(b[1]));
  const was = under.find((one) => sameBox(one, gesture.chosen));
  const [name, corners, isIgnored] = was ?? [store.object, [...start, ...start], false];
  // A small box keeps a middle by which it can be moved.
  const reach = (i) => Math.min(slack, (corners[2 + (i % 2)] - corners[i % 2]) / 4);
  const grips = corners.map((side, i) => (i < 2 ? start[i] - side : side - start[i - 2]) <= reach(i));
  const moves = !was ? [false, false, true, true] : grips.includes(true) ? grips : [true, true, true, true];
  const [width, height] = store.shown.size;
  let hasMoved = false;
  return {
    move(moved) {
      const point = toFrame(moved);
      hasMoved ||= Math.hypot(point[0] - start[0], point[1] - start[1]) > slack / 2;
      const [x0, y0, x1, y1] = corners.map((side, i) => {
        const value = side + moves[i] * (point[i % 2] - start[i % 2]);
        return Math.round(Math.min(Math.max(value, 0), i % 2 ? height : width));
      });
      const sorted = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
      if (hasMoved) gesture.box = { was, now: [name, sorted, isIgnored] };
    },
    end() {
      const now = gesture.box?.now;
      gesture.chosen = now ?? under[0];
      if (now && area(now[1]) >= 4) changeBoxes({ remove: was ? [was] : [], add: [now] });
    },
  };
}

function accept(point) {
  const found = findAt(point);
  const { result, size } = store.shown;
  if (found) changeBoxes({ add: [[found.name, found.corners, false]] });
  else if (!result?.model || !store.state.materials.length) toast("There is nothing to accept here.");
  else if (holds([0, 0, ...size], point)) edit({ kind: "accept", frame: store.frame, model: result.model, point });
}

function reject(point) {
  const found = findAt(point);
  const own = boxes()?.find(([, corners]) => holds(corners, point));
  if (found) changeBoxes({ add: [[NONE.name, found.corners, false]] });
  else if (own) changeBoxes({ remove: [own] });
  else toast("Click a box. To correct a material, paint over it.");
}

function addCorner(point) {
  const corners = (gesture.zone ??= []);
  const isNear = ([x, y]) => Math.hypot(x - point[0], y - point[1]) * placement().scale < 14;
  if (corners.length >= 3 && (isNear(corners[0]) || isNear(corners.at(-1)))) endZone();
  else corners.push(point);
}

export async function endZone() {
  const corners = gesture.zone;
  if (!(corners?.length >= 3)) return;
  const { title } = $("#zone-dialog form").elements;
  title.value = "";
  if (await ask($("#zone-dialog"))) edit({ kind: "zone", name: title.value.trim(), corners });
  gesture.zone = null;
  redraw();
}

export function deleteChosen() {
  if (boxes()?.some((one) => sameBox(one, gesture.chosen))) changeBoxes({ remove: [gesture.chosen] });
}

export const acceptAll = () => changeBoxes({ add: finds().map((one) => [one.name, one.corners, false]) });
export const markEmpty = (isEmpty) => changeBoxes({ is_empty: isEmpty });

function begin(event) {
  const point = toFrame(event);
  const tool = event.buttons & PEN_ERASER ? "eraser" : store.tool;
  if (tool === "pan" || held.space || [1, 2].includes(event.button)) {
    return { move: (now, before) => pan(now.clientX - before.clientX, now.clientY - before.clientY) };
  }
  if (store.source !== null) return toast("Add this frame to label it.");
  if (!store.shown.labels) return null;
  if (tool === "brush" || tool === "eraser") return paint(event, point, tool === "brush" ? store.material : null);
  if (tool === "box") return box(event, point);
  return { end: () => ({ accept, reject, zone: addCorner })[tool](point) };
}

function pinch(now, before) {
  const other = [...down.values()].find((one) => one.pointerId !== now.pointerId);
  const distance = (one) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
  const middle = { clientX: (now.clientX + other.clientX) / 2, clientY: (now.clientY + other.clientY) / 2 };
  pan((now.clientX - before.clientX) / 2, (now.clientY - before.clientY) / 2);
  zoom(distance(now) / distance(before), toFrame(middle));
}

function drop() {
  drag = gesture.stroke = gesture.box = null;
  redraw();
}

canvas.addEventListener("pointerdown", (event) => {
  // The palm that rests beside a pen is no second finger.
  if ([...down.values()].some((one) => one.pointerType === "pen")) return;
  if (event.pointerType === "pen") down.clear();
  canvas.setPointerCapture(event.pointerId);
  down.set(event.pointerId, event);
  drop();
  if (down.size === 1) drag = begin(event);
});

canvas.addEventListener("pointermove", (event) => {
  const before = down.get(event.pointerId);
  gesture.cursor = event.pointerType === "touch" ? null : toFrame(event);
  if (before) {
    down.set(event.pointerId, event);
    if (down.size === 2) pinch(event, before);
    else drag?.move?.(event, before);
  }
  redraw();
});

for (const type of ["pointerup", "pointercancel"]) {
  canvas.addEventListener(type, (event) => {
    if (!down.delete(event.pointerId)) return;
    if (type === "pointerup") drag?.end?.();
    drop();
  });
}

canvas.addEventListener("pointerleave", () => {
  gesture.cursor = null;
  redraw();
});
canvas.addEventListener("contextmenu", (event) => event.preventDefault());
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), toFrame(event));
}, { passive: false });
