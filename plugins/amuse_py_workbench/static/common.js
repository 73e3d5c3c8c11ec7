// What every part of the page shares: the server's state, requests, and the making of elements.

export const $ = (id) => document.getElementById(id);
export const app = { state: null, category: null, view: null, undo: null, epoch: 0 };
export const events = new EventTarget();
export const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));
export const on = (name, listener) => events.addEventListener(name, (e) => listener(e.detail));

/** An error that is explained to the user, and no fault of the page. */
export class Refusal extends Error {}

export async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Refusal("The workbench does not answer. Is amuse-py label still running?");
  });
  if (response.ok) return response;
  if (response.status === 403) throw new Refusal("The workbench was restarted. Open its new address.");
  const { error = "something went wrong. See the terminal." } = await response.json().catch(() => ({}));
  throw new Refusal(error[0].toUpperCase() + error.slice(1));
}

export const api = async (action, fields = {}) =>
  (await request(`api/${action}`, { method: "POST", body: JSON.stringify(fields) })).json();

/** Calls `api` for the current category. */
export const ask = (action, fields) => api(action, { category: app.category?.id ?? "", ...fields });

/** Wraps a request so that its reply is dropped after a later call, an edit, or a change of view or category. */
export function latest(load, show) {
  let calls = 0;
  return async (...values) => {
    const [call, { epoch }] = [++calls, app];
    const reply = await load(...values);
    if (call === calls && epoch === app.epoch) show(reply);
  };
}

/** Sends a change to the server. Whatever was asked before it is asked again. */
export async function edit(action, fields) {
  try {
    const reply = await api(action, fields);
    [app.undo, app.state.categories] = [reply.undo, reply.categories];
    return reply;
  } finally {
    app.epoch++;
    app.state.version = null;
    refresh().catch(() => {}); // The next poll shows that the server is gone.
  }
}

/** Selects a category. No reply changes the selection, unless it says that the category is gone. */
export function choose(id) {
  sessionStorage.category = id;
  app.epoch++;
  showState({ ...app.state, version: null });
  refresh();
}

function showState(state) {
  const { categories, version, undo } = state;
  const id = sessionStorage.category in categories ? sessionStorage.category : Object.keys(categories)[0];
  const [isOther, hasChanged] = [!app.state || id !== app.category?.id, String(version) !== String(app.state?.version)];
  if (app.category && !(app.category.id in categories)) toast(`“${app.category.name}” has been removed.`);
  Object.assign(app, { state, category: id && { id, ...categories[id] }, undo: version ? undo : app.undo });
  sessionStorage.category = id;
  if (isOther) emit("category");
  else if (hasChanged) emit("change");
  emit("state");
  if (id && version && id !== state.category) refresh();
}

export const refresh = latest(() => api("state", { category: sessionStorage.category }), showState);

/** Children that are strings become text nodes, so no tag or file name is ever markup. */
export function el(tag, { style = {}, ...properties } = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(style)) element.style.setProperty(key, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** Replaces an element's children, and keeps the focus at its place among them. */
export function fill(parent, ...content) {
  const children = content.flat().filter(Boolean);
  const same = (child, index) => child.isEqualNode(parent.children[index]);
  if (children.length === parent.children.length && children.every(same)) return;
  const controls = () => [...parent.querySelectorAll("button, input, select")];
  const focused = controls().indexOf(document.activeElement);
  parent.replaceChildren(...children);
  if (focused >= 0) (controls()[focused] ?? controls().at(-1))?.focus({ preventScroll: true });
}

export const options = (select, pairs) =>
  fill(select, pairs.map(([value, text]) => el("option", { value }, text)));

let toastTimer;
export function toast(text, milliseconds = 2500, kind = "") {
  Object.assign($("toast"), { textContent: text, className: `shown ${kind}` });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => $("toast").classList.remove("shown"), milliseconds);
}
export const warn = (text) => toast(text, 7000, "error");

const PALETTE = "#2f7fd1 #e8862e #2ca27c #c9558f #8a6bd4 #b9a01c #22a7bd #d2564b #7f9a3a #97705a";
export function colour(value) {
  const { type, classes = [] } = app.category ?? {};
  if (type === "rating" && value) {
    const share = (value - classes[0]) / (classes.at(-1) - classes[0]);
    return `oklch(0.66 0.14 ${255 - 200 * Math.min(1, Math.max(0, share))})`;
  }
  return PALETTE.split(" ")[classes.indexOf(value) % 10] ?? "#9aa3b0";
}

export const chip = (value, kind = "", note = "") =>
  el(`span.chip${kind}`, { style: { "--colour": colour(value) } }, el("span.clip", {}, value), note && el("small", {}, note));

export const percent = (share) => `${Math.round(100 * share)} %`;
export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const clock = (time) => `${Math.floor(time / 60)}:${String(Math.floor(time % 60)).padStart(2, "0")}`;

/** A cleared drawing context in CSS pixels, with the canvas's size and its two colours. */
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  const { color: strong, borderTopColor: faint } = getComputedStyle(canvas);
  return { context, width, height, strong, faint };
}
