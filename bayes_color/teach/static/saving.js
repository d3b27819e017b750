// The dialog that saves the models.

import { call } from "./api.js";
import { $, element } from "./dom.js";
import { store } from "./store.js";

const dialog = $("#save-dialog");

function show(message, { isBusy = false, answer = null, isFault = false } = {}) {
  Object.assign($("#save-message"), { textContent: message, className: isFault ? "danger" : "" });
  dialog.querySelector("progress").hidden = !isBusy;
  $("#hand-over").disabled = isBusy;
  if (!answer) return;
  $("#save-result").hidden = $("#copy").hidden = false;
  $("#hand-over").hidden = !store.state.has_ros;
  $("#pose-note").hidden = !store.state.drivable.length;
  $("#save-files").replaceChildren(...answer.files.map((file) => element("li", {}, file)));
  $("#command").value = answer.command;
}

async function request(message, handOver) {
  show(message, { isBusy: true });
  try {
    await store.outbox.drained();
    const answer = await call("save", { hand_over: handOver }, {});
    show(answer.node ? `${answer.node} now runs these models.` : "Saved.", { answer });
  } catch (error) {
    show(`${handOver ? "Not sent" : "Not saved"}: ${error.message}.`, { isFault: true });
  }
}

export function save() {
  $("#save-result").hidden = $("#copy").hidden = $("#hand-over").hidden = true;
  dialog.showModal();
  request("Training on all your labels…", false);
}

$("#hand-over").onclick = () => request("Looking for the node…", true);
$("#copy").onclick = () => {
  $("#command").select();
  // navigator.clipboard is missing on a robot's plain HTTP address.
  if (document.execCommand("copy")) show("The command is copied.");
};
