// Switches between the views, handles the keys, and keeps asking the server for its state.

import { answer, inTurn, keyOf, undo } from "./answers.js";
import { compare, view as browse } from "./browse.js";
import { $, Refusal, app, on, plural, refresh, toast } from "./common.js";
import { view as takeAway } from "./export.js";
import { view as label } from "./label.js";
import { player, seek, toggle } from "./player.js";
import { view as regions } from "./regions.js";
import { view as review } from "./review.js";

const VIEWS = { label, browse, review, regions, export: takeAway };

function route() {
  if (!app.state) return;
  const name = Object.keys(VIEWS).find((own) => `#${own}` === location.hash) ?? "label";
  const isPossible = app.category || VIEWS[name].worksAlone;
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

function showProblem(text) {
  Object.assign($("problem"), { hidden: !text, textContent: text });
}

on("state", () => {
  const { name, total, analysed, failed, problem } = app.state;
  document.title = `${name} · amuse-py`;
  $("name").textContent = name;
  const progress = analysed < total ? `Analysed ${analysed.toLocaleString("en")} of ` : "";
  $("status").textContent = progress + plural(total, "track") + (failed ? `, ${failed} unreadable` : "");
  Object.assign($("progress"), { hidden: analysed === total, max: total, value: analysed });
  showProblem(problem);
  if (app.view === label) label.update();
});
on("category", route);
on("change", () => app.view.update?.());

/** Plays the previous or the next track of the lists in view. */
function step(by) {
  const buttons = [...document.querySelectorAll("section:not([hidden]) button.track")];
  const focused = buttons.indexOf(document.activeElement);
  const at = focused < 0 ? buttons.findIndex((own) => own.parentNode.matches(".current")) : focused;
  buttons[at + by]?.focus();
  buttons[at + by]?.click();
}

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

addEventListener("keydown", (event) => {
  const { target } = event;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog[open]")) return;
  if (target.id === "query" && ["Enter", "ArrowDown"].includes(key)) return step(1, event.preventDefault());
  // Fields keep all their keys, and other controls those that work them.
  if (target.matches("[type=search], [type=number]")) return;
  if (target.matches("input, select") && (key === " " || key.startsWith("Arrow"))) return;
  if (target.matches("button:not(.track)") && key === " ") return;
  const value = app.category?.classes.find((own, index) => [keyOf(own), String(index + 1)].includes(key));
  const action = value ? () => answer(value) : (app.view?.keys?.[key] ?? KEYS[key]);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("Arrow")) action();
});

// After a click with the mouse, the space bar should play, not press that button again.
addEventListener("click", ({ detail, target }) => detail && target.closest("button:not(.track)")?.blur());
addEventListener("hashchange", route);
addEventListener("unhandledrejection", (event) => {
  toast(event.reason.message, true);
  if (event.reason instanceof Refusal) event.preventDefault();
});
$("show-keys").onclick = KEYS["?"];

for (;;) {
  if (!document.hidden || !app.state) await refresh().catch((error) => showProblem(error.message));
  const isWorking = app.state?.is_learning || app.state?.analysed < app.state?.total;
  await new Promise((resolve) => setTimeout(resolve, isWorking ? 300 : 1000));
}
