// The lists beside and below the canvas, and the lines that say what is going on.

import { address } from "./api.js";
import { $, ask, element, fill } from "./dom.js";
import { NONE, boxes, edit, finds, openFrame, store, update } from "./store.js";

const percent = (share) => `${Math.round(100 * share)}%`;
const LEGENDS = {
  materials: "Magenta: none of the materials",
  confidence: "Orange: the model is unsure",
  light: "Yellow: lit. Blue: in shadow",
  unknown: "Magenta: none of the materials",
  free: "Green: free. Red: an obstacle",
};

export function choose(kind, name) {
  update(kind === "materials" ? { material: name, tool: "brush" } : { object: name, tool: "box" });
}

async function change(kind, { name, colour }) {
  const fields = $("#class-dialog form").elements;
  [fields.title.value, fields.colour.value] = [name, colour];
  const answer = await ask($("#class-dialog"));
  const newName = answer === "delete" ? null : fields.title.value.trim();
  if (answer) edit({ kind: "class", of: kind, name, new_name: newName, colour: fields.colour.value });
}

function classRow(kind, one, key, isChosen) {
  const { name } = one;
  const swatch = element("span", { className: "swatch" });
  swatch.style.background = one.colour;
  const title = element("span", { className: "name" }, one === NONE ? "None of these" : name);
  const button = element("button", { className: "choose", onclick: () => choose(kind, name) }, swatch, title);
  button.append(element("kbd", { ariaHidden: "true" }, key));
  button.ariaCurrent = String(isChosen);
  const row = element("li", { className: isChosen ? "chosen" : "" }, button);
  if (one === NONE) return row;
  if (kind === "materials") {
    const tick = element("input", { type: "checkbox", checked: store.state.drivable.includes(name) });
    tick.ariaLabel = `${name} is drivable`;
    tick.onchange = () => edit({ kind: "class", of: kind, name, new_name: name, is_drivable: tick.checked });
    row.append(element("label", {}, tick, "drivable"));
  }
  row.append(element("button", { className: "change", ariaLabel: `Edit ${name}`, onclick: () => change(kind, one) }, "Edit"));
  return row;
}

function showClasses({ materials, objects, drivable, zones }) {
  const key = (index) => (index < 9 ? String(index + 1) : "");
  const [material, object] = [store.tool === "brush" && store.material, store.tool === "box" && store.object];
  fill($("#materials"), [materials, drivable, material], () => [
    ...materials.map((one, i) => classRow("materials", one, key(i), one.name === material)),
    ...(materials.length ? [classRow("materials", NONE, "U", material === NONE.name)] : []),
  ]);
  fill($("#objects"), [objects, object, materials.length], () =>
    objects.map((one, i) => classRow("objects", one, key(materials.length + i), one.name === object)),
  );
  $("#box-actions").hidden = !objects.length || store.source !== null;
  $("#accept-all").disabled = !finds().length;
  Object.assign($("#no-objects"), { checked: boxes()?.length === 0, disabled: boxes()?.length > 0 });
  $("#zones-section").hidden = !Object.keys(zones).length;
  fill($("#zones"), zones, () =>
    Object.keys(zones).map((name) => {
      const remove = { className: "change", ariaLabel: `Delete ${name}`, onclick: () => edit({ kind: "zone", name, corners: [] }) };
      return element("li", {}, element("span", { className: "choose name" }, name), element("button", remove, "Delete"));
    }),
  );
}

function showQuality({ quality, faults, frames }) {
  const parts = Object.values(quality);
  const waiting = frames.some((one) => one.is_painted || one.is_boxed) ? "It is checked on held-out labels whenever you pause." : "Label something first.";
  fill($("#quality"), [quality, waiting], () => {
    if (!parts.length) return [element("p", { className: "quiet" }, waiting)];
    return parts.flatMap(({ measure, scores, advice, is_current }) => [
      ...Object.entries(scores).map(([name, value]) =>
        element("div", { className: "score" }, element("span", {}, name), element("meter", { value, ariaLabel: name }), element("span", {}, percent(value))),
      ),
      element("p", { className: "quiet" }, Object.keys(scores).length ? measure : "", is_current ? "" : " From before your last edits."),
      element("ul", {}, ...advice.map((line) => element("li", {}, line))),
    ]);
  });
  fill($("#faults"), faults, () => faults.map((line) => element("li", {}, line)));
}

function showStrip({ frames, offered }) {
  fill($("#strip"), frames.map((frame) => frame.id), () =>
    frames.map(({ id, name }) => {
      const picture = element("img", { alt: name, loading: "lazy", src: address("picture", { frame: id, small: true }) });
      const tags = [element("span", { className: "tag" }), element("span", { className: "tag next" }, "Next")];
      return element("li", {}, element("button", { title: name, onclick: () => openFrame(id) }, picture, ...tags, element("span")));
    }),
  );
  frames.forEach(({ id, is_painted, is_boxed, sure }, index) => {
    const button = $("#strip").children[index].firstChild;
    const [, labelled, next, caption] = button.children;
    const isOpen = id === store.shown.frame;
    if (isOpen && button.ariaCurrent !== "true") button.scrollIntoView({ block: "nearest", inline: "nearest" });
    button.ariaCurrent = String(isOpen);
    labelled.textContent = [is_painted && "Painted", is_boxed && "Boxed"].filter(Boolean).join(", ");
    [labelled.hidden, next.hidden] = [!labelled.textContent, id !== offered || frames.length < 2];
    caption.textContent = sure === null ? `Frame ${index + 1}` : `${percent(sure)} sure`;
  });
  $("#next").disabled = frames.length < 2;
}

function hint({ frames, materials, objects, model }) {
  if (store.source !== null) return "Look for places where the model is wrong, and add those frames (F) to label them.";
  if (!frames.length) return "There is no frame yet. Wait for the camera, or start teach again with photos, a video or a bag.";
  if (!materials.length && !objects.length && store.tool !== "zone") {
    return "Start by naming what you see: a material to paint, such as road, or an object to box, such as a cone.";
  }
  const labelled = frames.filter((frame) => frame.is_painted).length;
  return {
    brush: !model
      ? "Paint a stroke inside each material, away from its edges. Add one for each kind of ground in view."
      : labelled < 3
        ? "Paint the other materials, and “None of these” on walls, cars and people. Then go to the next frame (N)."
        : "Paint where the result is wrong, then go to the next frame (N). Save the models when they look right.",
    eraser: "Drag over a stroke to erase it.",
    box: "Drag a tight box around every object in this frame: what you leave out counts as no object. Click a box to move, resize or delete it.",
    accept: "Click a dashed box, or a region that is right, to take it as a label.",
    reject: "Click a dashed box that is no object, or one of yours to delete it. Accept the right ones in this frame too.",
    zone: "Click the corners of a zone, then its first corner again. Events count only in zones.",
    pan: "Drag to move the picture. Scroll or pinch to zoom.",
  }[store.tool];
}

function alarm() {
  const fault = store.offline ?? store.outbox.fault;
  const count = store.outbox.waiting.length;
  const kept = count ? ` This browser keeps your ${count} unsaved ${count > 1 ? "edits" : "edit"}.` : " All your edits are saved.";
  if (!fault) return "";
  if (fault.status === 507) return `Cannot save: ${fault.message}.${kept} Saving goes on by itself once that is mended.`;
  if (fault.status === 401) return `The server was started again. Open its new address.${kept}`;
  return `The server is gone. Start bayes-color teach again, and open its address.${kept}`;
}

function showStatus(state) {
  const [title, share] = state.work.find(([, done]) => done) ?? state.work[0] ?? [];
  $("#status span").textContent = title ?? "";
  $("#status progress").hidden = !title;
  if (share) $("#status progress").value = share;
  else $("#status progress").removeAttribute("value");
  $("#saved").textContent = store.outbox.waiting.length ? (alarm() ? "Not saved" : "Saving…") : "Labels saved";
  Object.assign($("#alarm"), { textContent: alarm(), hidden: !alarm() });
  $("#folder").textContent = state.folder;
  $("#hint").textContent = hint(state);
  const legend = store.view === "free" && !state.drivable.length ? "Tick a material as drivable" : LEGENDS[store.view];
  const hasPixels = store.shown.result?.model && state.materials.length;
  $("#notes").textContent = [hasPixels && legend, ...(store.shown.result?.notes ?? [])].filter(Boolean).join(" · ");
  [$("#undo").disabled, $("#redo").disabled] = state.can_step.map((can) => !can);
  $("#view").value = store.view;
  for (const button of document.querySelectorAll("[data-tool]")) {
    button.ariaPressed = String(button.dataset.tool === store.tool);
  }
}

export function showPanels() {
  [showClasses, showQuality, showStrip, showStatus].forEach((show) => show(store.state));
}
