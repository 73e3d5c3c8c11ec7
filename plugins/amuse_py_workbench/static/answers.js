// Saves and undoes labels, and shows the buttons that give them.

import { $, app, ask, colour, el, fill, on, refresh, toast } from "./common.js";
import { play, player } from "./player.js";

let history = [];
export const canUndo = () => history.length > 0;

/** The last few tracks that were labelled on this page, the latest first. */
export function recent() {
  const whole = history.filter(({ changes }) => changes.length && !changes[0].span);
  const tracks = new Map(whole.map(({ track, changes }) => [track.id, { ...track, label: changes[0].value }]));
  return [...tracks.values()].filter((track) => track.label).slice(-3).reverse();
}

/** Resolves once the changes are on disk. Each has `id`, `value`, `was` and perhaps `span`. */
export async function save(track, changes, isUndo = false) {
  try {
    await ask("label", { changes });
    if (!isUndo) history.push({ track, changes });
    for (const { id, span, value } of changes) {
      if (id === player.track?.id && span === player.track.span) player.track.label = value;
    }
    const { value } = changes.at(-1);
    toast(`${isUndo ? "Undone" : "Saved"}: ${track.title} · ${value || "no label"}`);
  } finally {
    refresh().catch(() => {}); // The next poll shows that the server is gone.
  }
}

export const setLabel = (track, value) =>
  save(track, [{ id: track.id, span: track.span, value, was: track.label }]);

export const rememberSkip = (track) => history.push({ track, changes: [] });

export async function undo() {
  if (!canUndo()) return toast("There is nothing to undo.");
  const { track, changes } = history.pop();
  const inverse = changes.map((own) => ({ ...own, value: own.was, was: own.value })).reverse();
  if (inverse.length) await save(track, inverse, true);
  if (track.id !== player.track?.id) play(await ask("track", { id: track.id }), null);
}

let [last, waiting] = [Promise.resolve(), 0];
/** Runs actions in the order of their keys. */
export function inTurn(action) {
  waiting++;
  last = last.then(action).catch((error) => toast(error.message, true)).finally(() => waiting--);
  return last;
}

export function answer(value) {
  const { track } = player;
  // A key that comes before the next suggestion would label a track that nobody has heard.
  if (!track || !app.category || (waiting && app.view.advances)) return;
  inTurn(() => app.view.answer?.(value) ?? setLabel(track, value));
}

export function keyOf(value) {
  const index = app.category.classes.indexOf(value);
  return app.category.type === "yes_no" ? value[0] : index < 10 ? String((index + 1) % 10) : "";
}

function show() {
  const buttons = (app.category?.classes ?? []).map((value) =>
    el(
      "button.answer",
      { onclick: () => answer(value), ariaPressed: value === player.track?.label, style: { "--colour": colour(value) } },
      keyOf(value) && keyOf(value) !== value && el("kbd", {}, keyOf(value).toUpperCase()),
      el("span.clip", {}, value),
    ),
  );
  fill($("answers"), buttons);
}

async function reload() {
  const { track } = player;
  show();
  if (!track || track.span) return;
  const now = await ask("track", { id: track.id }).catch(() => track);
  show(Object.assign(track, now));
}

on("track", show);
on("change", reload);
on("category", () => reload((history = [])));
