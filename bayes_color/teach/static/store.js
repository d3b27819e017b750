// What the page knows, and how it keeps the frame in view up to date.

import { Outbox, address, call, latestOnly, pause, tab } from "./api.js";
import { loadImage, toast } from "./dom.js";

export const NONE = { name: "unknown", colour: "#e628c8" };

export const store = {
  state: null,
  offline: null,
  outbox: null,
  tool: "brush",
  material: null,
  object: null,
  view: "materials",
  // The frame of the data set that is open, unless a source is being looked at.
  frame: null,
  source: null,
  // What is on the canvas: its size, picture, labels and result.
  shown: {},
  // Saved edits that the labels on the canvas do not hold yet.
  saved: [],
};

const listeners = [];
export const subscribe = (listener) => listeners.push(listener);
export const edit = (fields) => store.outbox.add(fields);

export function update(changes = {}) {
  Object.assign(store, changes);
  if (!store.state) return;
  settle();
  listeners.forEach((listener) => listener());
  if (store.source === null && store.frame) [loadLabels, loadResult].forEach((load) => load());
}

export function openFrame(frame) {
  if (frame === store.frame && store.source === null) return;
  sessionStorage.frame = frame;
  update({ frame, source: null, shown: { frame }, saved: [] });
}

/** The edits of the open frame that have to be drawn over its labels. */
export const unmerged = () =>
  [...store.saved, ...store.outbox.waiting].filter((one) => one.frame === store.shown.frame);

export const sameBox = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** The open frame's boxes as [name, corners, is_ignored], or null if it has not been boxed. */
export function boxes() {
  let all = store.shown.labels?.boxes ?? null;
  for (const { remove = [], add = [], is_empty } of unmerged().filter((e) => e.kind === "boxes")) {
    const kept = (all ?? []).filter((box) => ![...remove, ...add].some((b) => sameBox(b, box)));
    all = kept.length || add.length || is_empty ? [...kept, ...add] : null;
  }
  return all;
}

/** The model's finds that no box has answered yet. */
export function finds() {
  const all = (store.shown.result?.finds ?? []).map(({ box: [x, y, width, height], ...rest }) => ({
    ...rest,
    corners: [x, y, x + width, y + height],
  }));
  const area = ([x0, y0, x1, y1]) => Math.max(x1 - x0, 0) * Math.max(y1 - y0, 0);
  const fits = (one, other) => {
    const shared = area(one.map((value, i) => (i < 2 ? Math.max : Math.min)(value, other[i])));
    return 3 * shared >= area(one) + area(other);
  };
  return all.filter((found) => !boxes()?.some(([, corners]) => fits(corners, found.corners)));
}

export async function withLayer(answer) {
  return { ...answer, layer: answer.layer && (await loadImage(answer.layer)) };
}

function settle() {
  const { state } = store;
  const has = (classes, name) => classes.some((one) => one.name === name);
  if (!has([NONE, ...state.materials], store.material)) store.material = state.materials[0]?.name;
  if (!has(state.objects, store.object)) store.object = state.objects[0]?.name;
  if (!store.frame && store.source === null && state.frames.length) {
    const last = state.frames.find((frame) => frame.id === sessionStorage.frame);
    store.frame = (last ?? state.frames[0]).id;
    store.shown = { frame: store.frame };
  }
}

/** Loads a part of what is shown whenever its key changes. One request runs at a time, so an
    older answer never comes after a newer one, and one for another frame is dropped. */
function loader(part, keyOf, load) {
  return latestOnly(async () => {
    const { shown } = store;
    const key = JSON.stringify(keyOf());
    if (!shown.frame || shown[`${part}Key`] === key || store.offline) return;
    shown[`${part}Key`] = key;
    try {
      shown[part] = await load(shown);
    } catch (error) {
      if (error.status === 0) shown[`${part}Key`] = null;
      else toast(error.message);
      await pause(200);
    }
    if (shown.labels) store.saved = store.saved.filter((e) => e.revision > shown.labels.revision);
    update();
  });
}

const loadLabels = loader(
  "labels",
  () => {
    const { frames, materials, objects } = store.state;
    return [frames.find((one) => one.id === store.frame)?.version, materials, objects];
  },
  async (shown) => {
    const { frame } = shown;
    const [labels, picture] = await Promise.all([
      call("labels", { frame }).then(withLayer),
      shown.picture ?? loadImage(address("picture", { frame })),
    ]);
    Object.assign(shown, { picture, size: labels.size });
    return labels;
  },
);

const loadResult = loader(
  "result",
  () => [store.state.model, store.view, store.state.materials, store.state.drivable],
  ({ frame }) => call("result", { frame, view: store.view }).then(withLayer),
);

function onSaved(one, { frame, revision }) {
  if (one.frame === store.shown.frame && revision > (store.shown.labels?.revision ?? 0)) {
    store.saved.push({ ...one, revision });
    store.shown.labelsKey = null;
  }
  if (frame && ["undo", "redo"].includes(one.kind)) openFrame(frame);
}

/** Follows the server for as long as the page is open. */
export async function follow() {
  for (;;) {
    try {
      const since = store.offline ? -1 : (store.state?.revision ?? -1);
      const state = await call("state", { tab, since });
      const onRefused = (error) => toast(error.message);
      store.outbox ??= new Outbox(state.id, { onSaved, onRefused, onChange: () => update() });
      update({ state, offline: null });
    } catch (error) {
      if (error.status === undefined) reportError(error);
      update({ offline: error });
      await pause(1000);
    }
  }
}
