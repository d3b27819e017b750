// Scrubbing and playing a recording, or watching the live topic.

import { address, call, latestOnly, pause } from "./api.js";
import { $, element, fill, loadImage, toast } from "./dom.js";
import { openFrame, store, update, withLayer } from "./store.js";

const SHORTEST_FRAME_MS = 30;
const LONGEST_WAIT_SECONDS = 0.5;
const slider = $("#position");
const positions = [];
let isPlaying = false;
let shownKey = "";

const source = () => store.state.sources[store.source];
const isLive = () => source()?.count === 0;
const key = () => JSON.stringify([store.source, store.state.model, store.view, store.state.materials, store.state.drivable]);

/** Shows the frame at a position, with the model on it. */
async function show(position) {
  const index = store.source;
  shownKey = key();
  try {
    const answer = await call("play", { source: index, position, view: store.view });
    const [picture, result] = await Promise.all([loadImage(answer.picture), withLayer(answer)]);
    if (store.source === index) update({ shown: { ...answer, picture, result } });
    return answer;
  } catch (error) {
    toast(error.message);
    return null;
  }
}

const seek = latestOnly(() => store.source !== null && show(isLive() ? (store.shown.position ?? 0) : slider.value));

const preview = latestOnly(async () => {
  const position = slider.value;
  const picture = await loadImage(address("preview", { source: store.source, position })).catch(() => null);
  const isWanted = store.source !== null && String(store.shown.position) !== position;
  if (picture && isWanted) update({ shown: { picture, size: store.shown.size ?? [picture.width, picture.height] } });
});

/** Plays at the recording's own rate, and skips frames if the model is slower than that. */
const play = latestOnly(async () => {
  let [step, before] = [1, null];
  while (isPlaying && store.source !== null) {
    const [start, wanted] = [performance.now(), isLive() ? 0 : Number(slider.value) + step];
    const answer = await show(wanted);
    const took = (performance.now() - start) / 1000;
    if (!isPlaying) break;
    if (isLive()) await pause(answer ? SHORTEST_FRAME_MS : 1000);
    else {
      slider.value = positions[store.source] = answer?.position ?? wanted;
      isPlaying = answer?.position === wanted && wanted < slider.max;
      const period = before && answer ? Math.min((answer.seconds - before.seconds) / step, LONGEST_WAIT_SECONDS) : 0;
      step = period > 0 ? Math.max(Math.round(took / period), 1) : 1;
      await pause(1000 * (step * period - took));
    }
    before = answer;
  }
  update();
});

export function lookAt(index) {
  isPlaying = false;
  if (index === null) return store.state.frames.length && openFrame(store.frame ?? store.state.frames[0].id);
  shownKey = "";
  slider.max = Math.max(store.state.sources[index].count - 1, 0);
  slider.value = positions[index] ?? 0;
  isPlaying = store.state.sources[index].count === 0;
  update({ source: index, shown: {} });
  play();
}

export function togglePlay() {
  if (!store.state.sources.length) return;
  const wanted = store.source === null || !isPlaying;
  if (store.source === null) lookAt(0);
  if (wanted && slider.value === slider.max) slider.value = 0;
  isPlaying = wanted;
  play();
  update();
}

export function step(count) {
  isPlaying = false;
  slider.value = positions[store.source] = Number(slider.value) + count;
  seek();
}

export async function take() {
  if (store.source === null) return;
  const query = { source: store.source, position: store.shown.position ?? slider.value };
  isPlaying = false;
  await call("take", query, {}).then(({ frame }) => openFrame(frame), (error) => toast(error.message));
}

export function showPlayer() {
  const { sources } = store.state;
  const isLooking = store.source !== null;
  const titles = sources.map(({ name, count }) => (count ? name : `Live: ${name}`));
  fill($("#source"), titles, () => ["The data set", ...titles].map((title) => element("option", {}, title)));
  $("#source").selectedIndex = isLooking ? store.source + 1 : 0;
  $("#source-label").hidden = $("#play").hidden = !sources.length;
  isPlaying &&= isLooking;
  $("#play").textContent = isPlaying ? "Pause" : "Play";
  $("#take").hidden = !isLooking;
  slider.hidden = $("#counter").hidden = !isLooking || isLive();
  if (!isLooking) return;
  slider.max = Math.max(source().count - 1, 0);
  $("#counter").textContent = `${Number(slider.value) + 1} of ${source().count}`;
  if (!isPlaying && shownKey !== key()) seek();
}

$("#source").onchange = ({ target }) => lookAt(target.selectedIndex ? target.selectedIndex - 1 : null);
$("#play").onclick = togglePlay;
$("#take").onclick = take;
slider.oninput = () => {
  isPlaying = false;
  preview();
};
slider.onchange = () => step(0);
