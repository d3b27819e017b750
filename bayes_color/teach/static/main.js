// Ties the buttons and the keys to what they do, and starts the page.

import { $ } from "./dom.js";
import { choose, showPanels } from "./panels.js";
import { showPlayer, step, take, togglePlay } from "./player.js";
import { acceptAll, deleteChosen, endZone, held, markEmpty } from "./pointer.js";
import { save } from "./saving.js";
import { canvas, fit, gesture, redraw, zoom } from "./stage.js";
import { NONE, edit, follow, openFrame, store, subscribe, update } from "./store.js";

const TOOL_KEYS = { b: "brush", e: "eraser", o: "box", a: "accept", x: "reject", z: "zone", h: "pan" };
let lastOpacity = 0;
// A class that has just been asked for, to be chosen once the server has it.
let added = null;

function useTool(tool) {
  gesture.zone = gesture.chosen = null;
  update({ tool });
}

function turnFrame(count) {
  if (store.source !== null) return step(count);
  const { frames } = store.state;
  const next = frames[frames.findIndex((frame) => frame.id === store.frame) + count];
  if (next) openFrame(next.id);
}

function nextFrame() {
  const { frames, offered } = store.state;
  const index = frames.findIndex((frame) => frame.id === store.shown.frame);
  // Asking again means that the user wants another.
  if (frames.length) openFrame(offered === store.shown.frame ? frames[(index + 1) % frames.length].id : offered);
}

function resizeBrush(factor) {
  $("#size").value = Math.round($("#size").value * factor);
  redraw();
}

function toggleResult() {
  [$("#opacity").value, lastOpacity] = $("#opacity").value > 0 ? [0, $("#opacity").value] : [lastOpacity || 35, 0];
  redraw();
}

function chooseNumber(number) {
  const all = ["materials", "objects"].flatMap((kind) => store.state[kind].map(({ name }) => [kind, name]));
  if (all[number - 1]) choose(...all[number - 1]);
}

const undo = () => edit({ kind: "undo" });
const redo = () => edit({ kind: "redo" });
const help = () => $("#help-dialog").showModal();
const zoomIn = () => zoom(1.4);
const zoomOut = () => zoom(1 / 1.4);

const KEYS = {
  ...Object.fromEntries(Object.entries(TOOL_KEYS).map(([key, tool]) => [key, () => useTool(tool)])),
  ...Object.fromEntries([..."123456789"].map((key) => [key, () => chooseNumber(key)])),
  u: () => choose("materials", NONE.name),
  "[": () => resizeBrush(0.8),
  "]": () => resizeBrush(1.25),
  "+": zoomIn,
  "=": zoomIn,
  "-": zoomOut,
  0: fit,
  v: () => update({ view: $("#view").options[($("#view").selectedIndex + 1) % $("#view").length].value }),
  t: toggleResult,
  n: nextFrame,
  p: togglePlay,
  f: take,
  "?": help,
  arrowleft: () => turnFrame(-1),
  arrowright: () => turnFrame(1),
  delete: deleteChosen,
  backspace: deleteChosen,
  escape: () => useTool(store.tool),
  "ctrl+z": undo,
  "ctrl+shift+z": redo,
  "ctrl+y": redo,
  "ctrl+s": save,
};

addEventListener("keydown", (event) => {
  const { target } = event;
  const key = event.key.toLowerCase();
  const isTyping = target.matches("input:not([type]), textarea");
  const isOwnKey = target.matches("input[type=range], select") && key.startsWith("arrow");
  if (!store.state || isTyping || isOwnKey || $("dialog[open]")) return;
  if (key === " " && !target.matches("button, input, select")) held.space = true;
  // AltGr, by which some keyboards type [ and ], comes as Ctrl and Alt.
  const hasControl = (event.ctrlKey || event.metaKey) && !event.altKey;
  const name = hasControl ? `ctrl+${event.shiftKey ? "shift+" : ""}${key}` : key;
  const action = key === "enter" && gesture.zone ? endZone : KEYS[name];
  if (!action) return;
  event.preventDefault();
  action();
});
for (const type of ["keyup", "blur"]) addEventListener(type, () => (held.space = false));

for (const button of document.querySelectorAll("[data-tool]")) button.onclick = () => useTool(button.dataset.tool);
const BUTTONS = { undo, redo, help, save, fit, next: nextFrame, "zoom-in": zoomIn, "zoom-out": zoomOut, "accept-all": acceptAll };
for (const [id, action] of Object.entries(BUTTONS)) $(`#${id}`).onclick = () => action();
$("#view").onchange = ({ target }) => update({ view: target.value });
$("#opacity").oninput = $("#size").oninput = redraw;
$("#no-objects").onchange = ({ target }) => markEmpty(target.checked);

for (const kind of ["materials", "objects"]) {
  $(`#add-${kind}`).onsubmit = (event) => {
    event.preventDefault();
    const input = event.target.querySelector("input");
    // The placeholder shows a list, and people type one.
    const names = input.value.split(",").map((name) => name.trim()).filter(Boolean);
    names.forEach((name) => edit({ kind: "class", of: kind, new_name: name }));
    [added, input.value] = [[kind, names[0]], ""];
  };
}

subscribe(() => {
  if (added && store.state[added[0]].some(({ name }) => name === added[1])) {
    const wanted = added;
    added = null;
    choose(...wanted);
  }
  showPanels();
  showPlayer();
  canvas.style.cursor = { pan: "grab", accept: "pointer", reject: "pointer" }[store.tool] ?? "";
  redraw();
});
follow();
