// The view "Label": plays suggestions, and shows how good the model is so far.

import { inTurn, once, rememberSkip, setLabel, undo, undoable } from "./answers.js";
import { openDialog } from "./categories.js";
import { $, app, ask, colour, el, fill, on, options, percent } from "./common.js";
import { labelOf, play, playWhenKnown, player, trackItem } from "./player.js";

const FIGURES = {
  accuracy: "of the other tracks are right",
  precision: "of the tracks that it calls “yes” are right",
  recall: "of all that deserve a “yes” are found",
  error: "points off, on average",
};
let isAsking = false;

async function next() {
  if (app.view !== view) return;
  isAsking = true;
  await playWhenKnown(ask("next", { wanted: $("wanted").value })).finally(() => (isAsking = false));
  if (app.view === view) view.update();
}

function skip() {
  if (player.track) rememberSkip(player.track);
  return next();
}

function quality({ quality, has_model, counts }, { type, classes }) {
  const note = (text) => el("p.muted", {}, text);
  const favourites = type === "yes_no" && !counts[classes[0]] && note("To start from favourites, find them in Browse and press Y for each.");
  if (!has_model) return [note("It begins to learn once you have given two different answers."), favourites];
  if (!Object.keys(quality).length) return [note("It is learning. It needs more labels of each answer before it can tell how good it is.")];
  const scale = type === "rating" ? classes.at(-1) - classes[0] : 1;
  const text = type === "rating" ? (error) => error.toPrecision(2) : percent;
  const unit = type === "rating" ? `, on your scale from ${classes[0]} to ${classes.at(-1)}` : "";
  const figure = ([name, [value, low, high]]) =>
    el("div.figure", {},
      el("p", {}, el("strong.display", {}, text(value)), ` ${FIGURES[name]}${unit}`),
      el("div.interval", { style: { "--low": low / scale, "--high": high / scale, "--value": value / scale } }),
      note(`Probably between ${text(low)} and ${text(high)}.`));
  return [...Object.entries(quality).map(figure), note("It is tested on your labels, each unseen, and allows for the hard cases that it asks about.")];
}

function counts({ counts }, { classes }) {
  const most = Math.max(10, ...Object.values(counts));
  return classes.map((value) => {
    const count = Object.hasOwn(counts, value) ? counts[value] : 0;
    const bar = el("i", { style: { "--colour": colour(value), width: `${(100 * count) / most}%` } });
    return el("div.count", {}, el("span.clip", {}, value), el("span", {}, bar), el("span.muted", {}, String(count)));
  });
}

export const view = {
  keys: { s: () => inTurn(skip) },
  enter() {
    $("stage").append($("player"));
    $("wanted").value = "";
    if (!player.track || labelOf(player.track)) next(play(null));
  },
  update() {
    const { state, category } = app;
    const wanted = category.type === "yes_no" ? category.classes.slice(0, 1) : category.classes;
    const isKnown = state.category === category.id;
    options($("wanted"), [["", "what teaches the model most"], ...wanted.map((value) => [value, `more that may be “${value}”`])]);
    fill($("quality"), isKnown && quality(state, category));
    fill($("counts"), isKnown && counts(state, category));
    fill($("recent"), isKnown && state.recent.map((track) => trackItem(track)));
    Object.assign($("undo"), { disabled: !undoable(), title: `Undo ${undoable()}` });
    $("add-answer").hidden = category.type !== "choice";
    $("no-suggestion").hidden = Boolean(player.track);
    $("no-suggestion").textContent =
      state.analysed < state.total ? "Listening to the first tracks. This takes a moment."
      : isAsking ? "Choosing a track…"
      : state.failed === state.total ? "None of the files could be read. Review tells why."
      : "Every track has a label. Review them, or take your model away.";
  },
  answer(value) {
    const [{ track }, { category }] = [player, app];
    once(async () => {
      await setLabel(category.id, track, value);
      if (value && player.track === track && app.category.id === category.id) await next();
    });
  },
};

on("state", () => app.view === view && view.update());
on("change", () => player.track || next());
$("wanted").onchange = next;
$("skip").onclick = view.keys.s;
$("undo").onclick = () => inTurn(undo);
$("add-answer").onclick = () => {
  openDialog(app.category);
  $("classes").lastChild.focus();
};
