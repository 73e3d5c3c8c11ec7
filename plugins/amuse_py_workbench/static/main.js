// Switches between the views, handles the keys, and keeps asking the server for its state.

import { answer, answerOf, inTurn, once, undo, undoChange } from "./answers.js";
import { compare, view as browse } from "./browse.js";
import { $, Refusal, api, app, el, emit, fill, on, plural, refresh, warn } from "./common.js";
import { view as takeAway } from "./export.js";
import { view as label } from "./label.js";
import { play, player, seek, showTrack, toggle } from "./player.js";
import { view as regions } from "./regions.js";
import { view as review } from "./review.js";

const VIEWS = { label, browse, review, regions, export: takeAway };

function route() {
  if (!app.state) return;
  const name = Object.keys(VIEWS).find((view) => `#${view}` === location.hash) ?? "label";
  const isPossible = app.category || VIEWS[name].worksAlone;
  // A region is only meant in the list that it was played from.
  if (player.track?.region) showTrack((player.track.region = null));
  Object.assign(app, { view: {}, epoch: app.epoch + 1, neighbours: null });
  emit("track");
  for (const section of document.querySelectorAll("main > section")) {
    section.hidden = section.id !== (isPossible ? `${name}-view` : "welcome");
  }
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  app.view = isPossible ? VIEWS[name] : {};
  if (app.view !== label && $("player").parentNode !== $("dock")) $("dock").append($("player"));
  app.view.update?.(app.view.enter?.());
}

function go(name) {
  history.pushState(null, "", `#${name}`);
  route();
}

function showProblem(text, conflicts) {
  const link = el("a", { href: "#review" }, `Choose between the two for ${plural(conflicts ?? 0, "label")}.`);
  fill($("problem"), text && el("p", {}, text), conflicts && el("p", {}, "The table was saved elsewhere, and differs from this page. ", link));
  // A spreadsheet can change labels unasked, so its save is shown until the next action.
  $("merged").hidden = !app.undo?.is_save;
  $("merged-text").textContent = `Merged ${app.undo?.action}.`;
}

on("state", () => {
  const { name, total, analysed, failed, lost, problem, conflicts } = app.state;
  document.title = `${name} · amuse-py`;
  $("name").textContent = name;
  const progress = analysed < total ? `Analysed ${analysed.toLocaleString("en")} of ` : "";
  const parts = [progress + plural(total, "track"), failed && `${failed} unreadable`, lost && `${lost} labelled but gone`];
  $("status").textContent = parts.filter(Boolean).join(", ");
  Object.assign($("progress"), { hidden: analysed === total, max: total, value: analysed });
  showProblem(problem, conflicts);
});
on("category", route);
on("change", () => app.view.update?.());

const listed = () => [...document.querySelectorAll("section:not([hidden]) button.track")];
const keyInList = (button) => button?.title + button?.textContent;

/** Plays the previous or next track, as the list was when the last began. A new label may have changed it. */
function step(by) {
  const buttons = listed();
  const at = buttons.findIndex((button) => button.parentNode.matches(".current"));
  const button = buttons.find((other) => keyInList(other) === app.neighbours?.[by]) ?? buttons[at + by];
  button?.focus();
  button?.click();
}

addEventListener("click", ({ target }) => {
  const buttons = listed();
  const at = buttons.indexOf(target.closest("button"));
  if (at >= 0) app.neighbours = { "-1": keyInList(buttons[at - 1]), 1: keyInList(buttons[at + 1]) };
}, true);

const KEYS = {
  " ": toggle,
  ArrowLeft: () => seek(player.audio.currentTime - 5),
  ArrowRight: () => seek(player.audio.currentTime + 5),
  ArrowUp: () => step(-1),
  ArrowDown: () => step(1),
  Delete: () => answer(""),
  Backspace: () => answer(""),
  u: () => inTurn(undo),
  m: () => player.track && compare(player.track, go("browse")),
  "/": () => $("query").focus(compare(null, go("browse"))),
  "?": () => $("keys").showModal(),
  ...Object.fromEntries([..."lbrgt"].map((key, index) => [key, () => go(Object.keys(VIEWS)[index])])),
};

// A menu, slider or checkbox keeps the keys that work it only if it was reached with Tab.
let tabbedTo = null;
addEventListener("keyup", ({ key, target }) => key === "Tab" && (tabbedTo = target));
addEventListener("pointerdown", () => (tabbedTo = null));

addEventListener("keydown", (event) => {
  const { target } = event;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (target.id === "query" && ["Enter", "ArrowDown"].includes(key)) return step(1, event.preventDefault());
  if (target.matches("[type=search], [type=number]")) return;
  if (target === tabbedTo && target.matches("input, select") && (key === " " || key.startsWith("Arrow"))) return;
  const value = answerOf(key);
  const action = value ? () => answer(value) : (app.view?.keys?.[key] ?? KEYS[key]);
  // A menu would take a letter for the start of a name, and Firefox works a control despite preventDefault.
  if ((action || key.length === 1) && target.matches("select, input, button:not(.track)")) target.blur();
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("Arrow")) action();
});
addEventListener("keyup", (event) => event.key === " " && event.target.matches(".track") && event.preventDefault());

// The second click of a double click would hit whatever the first has brought.
addEventListener("click", (event) => event.detail > 1 && event.target.closest("#player .answer, li button, #undo") && event.stopPropagation(), true);
addEventListener("hashchange", route);
addEventListener("unhandledrejection", (event) => {
  warn(event.reason.message);
  if (event.reason instanceof Refusal) event.preventDefault();
});
$("undo-save").onclick = () => once(undoChange);
$("show-keys").onclick = KEYS["?"];

// After a reload the same track is in the player.
if (sessionStorage.track) play(await api("track", { category: "", id: sessionStorage.track }).catch(() => null), null);

for (;;) {
  if (!document.hidden || !app.state) await refresh().catch((error) => showProblem(error.message));
  const isWorking = app.state?.is_learning || app.state?.analysed < app.state?.total;
  await new Promise((resolve) => setTimeout(resolve, isWorking ? 300 : 1000));
}
