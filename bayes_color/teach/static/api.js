// Requests to the server, and the queue that keeps each edit until it is on the disk.

const RETRY_MS = 1000;

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const address = (name, query = {}) => `${name}?${new URLSearchParams(query)}`;
const randomId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

// A reload keeps the tab's id, and so its history.
export const tab = (sessionStorage.tab ??= randomId());

/** Throws an Error with a `status`, which is 0 if the server is gone. */
export async function call(name, query, body) {
  let response;
  try {
    const post = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
    response = await fetch(address(name, query), post);
  } catch {
    throw Object.assign(new Error("the server does not answer"), { status: 0 });
  }
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? response.statusText), { status: response.status });
}

/** Sends edits in order. They wait in the browser's storage, so a reload loses none. */
export class Outbox {
  waiting = [];
  fault = null;
  #isSending = false;
  #lastTime = 0;

  constructor(dataset, { onSaved, onRefused, onChange }) {
    Object.assign(this, { prefix: `edit:${dataset}:`, onSaved, onRefused, onChange });
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(this.prefix));
    this.waiting = keys.sort().map((key) => JSON.parse(localStorage[key]));
    this.#send();
  }

  add(fields) {
    this.#lastTime = Math.max(Date.now(), this.#lastTime + 1);
    const edit = { ...fields, id: `${this.#lastTime}-${randomId()}`, tab };
    this.waiting.push(edit);
    this.#send();
    localStorage.setItem(this.prefix + edit.id, JSON.stringify(edit));
  }

  async drained() {
    while (this.waiting.length) await pause(20);
  }

  async #send() {
    if (this.#isSending) return;
    this.#isSending = true;
    while (this.waiting.length) {
      const [edit] = this.waiting;
      queueMicrotask(this.onChange);
      try {
        this.onSaved(edit, await call("edit", {}, edit));
      } catch (error) {
        // Only a fault in the edit itself is final.
        if (![400, 413, 500].includes(error.status)) {
          this.fault = error;
          this.onChange();
          await pause(RETRY_MS);
          continue;
        }
        this.onRefused(error);
      }
      this.fault = null;
      localStorage.removeItem(this.prefix + this.waiting.shift().id);
    }
    this.#isSending = false;
    queueMicrotask(this.onChange);
  }
}

/** A function that runs `job`, and runs it once more if it was called again meanwhile. */
export function latestOnly(job) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    while (isWanted) {
      isWanted = false;
      await job();
    }
    isRunning = false;
  };
}
