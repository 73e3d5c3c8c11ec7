// The view "Label": plays suggestions, and shows how good the model is so far.

import { canUndo, inTurn, recent, rememberSkip, setLabel, undo } from "./answers.js";
import { openDialog } from "./categories.js";
import { $, app, ask, colour, el, fill, latest, on, options, percent } from "./common.js";
import { play, player, trackItem } from "./player.js";

const next = latest(
  () => ask("next", { wanted: $("wanted").value }),
  (track) => {
    if (app.view !== view) return;
    play(track, null);
    view.update();
  },
);

function skip() {
  if (player.track) rememberSkip(player.track);
  return next();
}

function quality({ quality, has_model }, { type, classes }) {
  if (!has_model) return [el("p.muted", {}, "It begins to learn once you have given two different answers.")];
  if (!quality) return [el("p.muted", {}, "It is learning. After a few more labels it can tell how good it is.")];
  const [value, low, high] = quality;
  const scale = type === "rating" ? classes.at(-1) - classes[0] : 1;
  const text = type === "rating" ? (error) => error.toPrecision(2) : percent;
  const meaning = { choice: "of the other tracks right", yes_no: "of its “yes” answers right", rating: "off, on average" };
  const style = { "--low": low / scale, "--high": high / scale, "--value": value / scale };
  return [
    el("p", {}, el("strong.display", {}, text(value)), ` ${meaning[type]}`),
    el("div.interval", { style }),
    el("p.muted", {}, `Probably between ${text(low)} and ${text(high)}. It is tested on your labels, each unseen, and allows for the hard cases that it asks about.`),
  ];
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
  advances: true,
  keys: { s: () => inTurn(skip) },
  enter() {
    $("stage").append($("player"));
    if (!player.track || player.track.label) next();
  },
  update() {
    const { state, category } = app;
    const wanted = category.type === "yes_no" ? ["yes"] : category.classes;
    options($("wanted"), [["", "what teaches the model most"], ...wanted.map((value) => [value, `more that may be “${value}”`])]);
    fill($("quality"), quality(state, category));
    fill($("counts"), counts(state, category));
    fill($("recent"), recent().map((track) => trackItem(track)));
    $("undo").disabled = !canUndo();
    $("add-answer").hidden = category.type !== "choice";
    $("no-suggestion").hidden = Boolean(player.track);
    $("no-suggestion").textContent =
      state.analysed < state.total ? "Listening to the first tracks. This takes a moment."
      : state.failed === state.total ? "None of the files could be read. Review tells why."
      : "Every track has a label. Review them, or take your model away.";
  },
  async answer(value) {
    await setLabel(player.track, value);
    if (value) await next();
  },
};

on("change", () => app.view === view && !player.track && next());
$("wanted").onchange = () => next($("wanted").blur());
$("skip").onclick = view.keys.s;
$("undo").onclick = () => inTurn(undo).then(view.update);
$("add-answer").onclick = () => {
  openDialog(app.category);
  $("classes").lastChild.focus();
};
