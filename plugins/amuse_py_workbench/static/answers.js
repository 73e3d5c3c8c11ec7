// Saves and undoes labels, and shows the buttons that give them.

import { $, app, ask, choose, colour, edit, el, emit, fill, latest, on, toast, warn } from "./common.js";
import { labelOf, play, player } from "./player.js";

const PAUSE = 300;
let [last, waiting, readyAt, skipped] = [Promise.resolve(), 0, 0, []];

/** Runs actions in the order of their keys. */
export function inTurn(action) {
  waiting++;
  last = last.then(action).catch((error) => warn(error.message)).finally(() => waiting--);
  return last;
}

/** Runs an action after which something else takes its place. A second press would hit that, and is ignored. */
export function once(action) {
  if (waiting || performance.now() < readyAt) return;
  inTurn(async () => {
    await action();
    readyAt = performance.now() + PAUSE;
  });
}

/** Resolves once the changes are on disk. Each has `value`, `was` and perhaps `span`. */
export async function save(category, track, changes) {
  const { undo } = await edit("label", { category, changes: changes.map((change) => ({ id: track.id, ...change })) });
  if (undo) toast(`Saved: ${undo.action}`);
}

/** Labels a track, or the region that it stands for. */
export async function setLabel(category, track, value) {
  const { span, labels } = track.region ?? track;
  await save(category, track, [{ span, value, was: labels[category] ?? "" }]);
  labels[category] = value;
}

export const rememberSkip = (track) => skipped.push({ track, after: app.undo?.revision });
const lastSkip = () => skipped.length && skipped.at(-1).after === app.undo?.revision;
export const undoable = () => (lastSkip() ? "the skip" : app.undo?.action);

export const undo = () => (lastSkip() ? play(skipped.pop().track, null) : undoChange());

export async function undoChange() {
  if (!app.undo) return toast("There is nothing to undo.");
  const [{ revision, action }, { view }] = [app.undo, app];
  const { category, track } = await edit("undo", { revision });
  toast(`Undone: ${action}`);
  if (view !== app.view) return;
  if (category) choose(category);
  if (track?.id === player.track?.id) Object.assign(player.track ?? {}, track, { region: null });
  else if (track) play(track, null);
}

/** The answer is for the track and the category that are on the screen now. */
export function answer(value) {
  const [{ track }, { category, view }] = [player, app];
  if (!track || !category) return;
  if (view.answer) view.answer(value);
  else inTurn(() => setLabel(category.id, track, value));
}

/** An answer that is a digit has that digit as its key, so that pressing 3 never saves a 4. */
function keyOf(value) {
  const { type, classes } = app.category;
  const index = classes.indexOf(value);
  if (type === "yes_no") return "yn"[index];
  if (/^\d$/.test(value)) return value;
  const key = String((index + 1) % 10);
  return index < 10 && !classes.includes(key) ? key : "";
}

/** The answer that a key gives. Yes and no also take 1 and 2. */
export function answerOf(key) {
  const { type, classes = [] } = app.category ?? {};
  return classes.find((value, index) => keyOf(value) === key || (type === "yes_no" && key === String(index + 1)));
}

function show() {
  const buttons = (app.category?.classes ?? []).map((value) =>
    el(
      "button.answer",
      { onclick: () => answer(value), ariaPressed: value === labelOf(player.track), style: { "--colour": colour(value) } },
      keyOf(value) && keyOf(value) !== value && el("kbd", {}, keyOf(value).toUpperCase()),
      el("span.clip", {}, value),
    ),
  );
  fill($("answers"), buttons);
}

const reload = latest(
  async (track) => [track, await ask("track", { id: track.id })],
  ([track, now]) => track === player.track && (now ? show(Object.assign(track, now)) : emit("change", play(null))),
);

on("track", show);
on("change", () => show(player.track && reload(player.track)));
on("category", () => show((skipped = [])));
