// Making elements. Text always goes in as text, never as HTML.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** Fills a list anew only if what it shows has changed, and keeps the focus in its place. */
export function fill(parent, shown, makeChildren) {
  const key = JSON.stringify(shown);
  if (parent.shownKey === key) return;
  const controls = () => [...parent.querySelectorAll("button, input")];
  const focused = controls().indexOf(document.activeElement);
  parent.shownKey = key;
  parent.replaceChildren(...makeChildren());
  controls()[focused]?.focus();
}

export function loadImage(source) {
  const image = element("img", { src: source });
  return image.decode().then(() => image);
}

let toastTimer;

export function toast(message) {
  $("#toast").textContent = message[0].toUpperCase() + message.slice(1);
  $("#toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").hidden = true), 6000);
}

/** Resolves to the value of the button that closes a dialog. */
export function ask(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true });
  });
}
