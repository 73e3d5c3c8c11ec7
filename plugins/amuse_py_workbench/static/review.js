// The view "Review": conflicts, labels that look wrong, duplicates, and files with a problem.

import { once, setLabel } from "./answers.js";
import { $, api, app, ask, chip, edit, el, fill, latest, plural, toast } from "./common.js";
import { labelOf, trackItem } from "./player.js";

const list = (items) => el("ul.tracks", {}, items);
const card = (title, note, ...content) => el("div.card", {}, el("h2", {}, title), el("p.muted", {}, note), ...content);
const withPath = (track) => ({ ...track, artist: "", album: "" });
const button = (text, action, kind = "") =>
  el(`button${kind}`, { onclick: () => once(() => action().then(view.update)), title: text }, el("span.clip", {}, text));
const nameOf = (category) => app.state.categories[category]?.name;

function suspect(track) {
  const { id: category, type, classes } = app.category;
  const distance = (value) => Math.abs(value - track.instead);
  const instead = type === "rating" ? classes.toSorted((a, b) => distance(a) - distance(b))[0] : track.instead;
  const change = { id: track.id, span: track.region?.span, value: labelOf(track), was: labelOf(track) };
  return trackItem(
    track,
    chip(labelOf(track)),
    button(`Change to ${instead}`, () => setLabel(category, track, instead), ".change"),
    button("Keep", () => edit("keep", { category, change }), ".quiet"),
  );
}

const settle = (conflicts, side) =>
  edit("settle", { choices: conflicts.map(({ track, ...conflict }) => ({ ...conflict, value: conflict[side] })) });

function conflict(both) {
  const choices = ["page", "table"].map((side) => button(`The ${side}: ${both[side] || "no label"}`, () => settle([both], side), ".change"));
  const extras = [el("span.muted", {}, nameOf(both.category)), ...choices];
  return both.track ? trackItem(both.track, ...extras) : el("li", {}, el("span.track", {}, both.path), extras);
}

const reassign = (rows) => edit("reassign", { tracks: Object.fromEntries(rows.map(({ row, candidate }) => [row, candidate?.id ?? null])) });

function gone(lost) {
  const { row, path, title, labels, candidate } = lost;
  const labelled = Object.entries(labels).map(([category, value]) => `${nameOf(category)}: ${value}`).join(", ");
  return el("ul.tracks.group", { id: row },
    el("li", {}, el("div.track", {}, el("b", {}, title || path), el("p.muted", {}, `${labelled} · was at ${path}`)),
      button("Forget its labels", () => reassign([{ row }]), ".quiet")),
    candidate && trackItem(withPath(candidate), button("Give them to this track", () => reassign([lost]))));
}

function copies(tracks) {
  const differ = new Set(tracks.map(labelOf).filter(Boolean)).size > 1;
  return el("ul.tracks.group", {}, differ && el("li.danger", {}, "These copies have different labels."), tracks.map((track) => trackItem(withPath(track))));
}

async function rescan() {
  await api("rescan");
  toast("Looking for new and moved files…");
}

function show({ conflicts, suspects, more_suspects, duplicates, unreadable, lost }) {
  const found = lost.filter(({ candidate }) => candidate);
  const all = (text, items, action) => items.length > 1 && button(`${text} for all ${items.length}`, action);
  fill(
    $("review-view"),
    conflicts.length && card(
      "The page and the table differ",
      "Both have changed these labels, or it is not known which is newer. The page’s label counts until you choose.",
      list(conflicts.map(conflict)),
      el("div.row", {}, ["page", "table"].map((side) => all(`Choose the ${side}`, conflicts, () => settle(conflicts, side)))),
    ),
    lost.length && card(
      "Labelled, but gone",
      "These recordings are no longer in the collection. Their labels are kept, and follow them if they return. A track beneath one is a copy of it, or other audio at its path.",
      lost.map(gone),
      el("div.row", {}, all("Give them to the track beneath", found, () => reassign(found))),
    ),
    card(
      "Labels to check",
      suspects.length ? "Judging by your other labels, the model would have answered otherwise. Listen: it may well be the one that is wrong."
      : app.state.has_model ? "No label that you have not checked contradicts the others."
      : "Once there is a model, labels that contradict the others are listed here.",
      list(suspects.map(suspect)),
      more_suspects && el("p.muted", {}, `${plural(more_suspects, "less suspect label")} will follow.`),
    ),
    card(
      "Duplicates",
      !duplicates ? "The recordings are still being compared."
      : duplicates.length ? "These files hold the same recording, though perhaps in another format."
      : "No recording was found twice.",
      (duplicates ?? []).map(copies),
    ),
    card(
      "Files",
      unreadable.length ? "These are left out for now." : "Every file that was tried could be read.",
      list(unreadable.map((track) => trackItem(withPath(track)))),
      el("button", { onclick: rescan }, "Look for changes now"),
    ),
  );
}

export const view = { worksAlone: true, enter: () => fill($("review-view")), update: latest(() => ask("review"), show) };
