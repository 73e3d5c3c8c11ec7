// The view "Review": labels that look wrong, duplicates, and files with a problem.

import { setLabel } from "./answers.js";
import { $, api, app, ask, chip, el, fill, latest, toast } from "./common.js";
import { trackItem } from "./player.js";

const list = (items) => el("ul.tracks", {}, items);
const card = (title, note, ...content) => el("div.card", {}, el("h2", {}, title), el("p.muted", {}, note), ...content);

function suspect(track) {
  const { type, classes } = app.category;
  const distance = (value) => Math.abs(value - track.instead);
  const instead = type === "rating" ? classes.toSorted((a, b) => distance(a) - distance(b))[0] : track.instead;
  return trackItem(
    track,
    chip(track.label),
    el("button.change", { onclick: () => setLabel(track, instead) }, el("span.clip", {}, `Change to ${instead}`)),
    el("button.quiet", { onclick: () => ask("keep", { id: track.id, span: track.span }).then(view.update) }, "Keep"),
  );
}

async function rescan() {
  await api("rescan");
  toast("Looking for new and moved files…");
}

function show({ suspects, duplicates, unreadable, lost }) {
  const withPath = (track) => trackItem({ ...track, artist: "", album: "" });
  fill(
    $("review-view"),
    card(
      "Labels to check",
      suspects.length ? "Judging by your other labels, the model would have answered otherwise. Listen: it may well be the one that is wrong."
      : app.state.has_model ? "No label contradicts the others."
      : "Once there is a model, labels that contradict the others are listed here.",
      list(suspects.map(suspect)),
    ),
    card(
      "Duplicates",
      !duplicates ? "The recordings are still being compared."
      : duplicates.length ? "These files hold the same recording, though perhaps in another format."
      : "No recording was found twice.",
      (duplicates ?? []).map((tracks) => el("ul.tracks.group", {}, tracks.map(withPath))),
    ),
    card(
      "Files",
      unreadable.length + lost.length ? "These are left out for now." : "Every file that was tried could be read.",
      list(unreadable.map((track) => trackItem(track))),
      list(lost.map((path) => el("li.muted", {}, `${path} is not in the collection. Its labels are kept, and follow it if it returns.`))),
      el("button", { onclick: rescan }, "Look for changes now"),
    ),
  );
}

export const view = { worksAlone: true, update: latest(() => ask("review"), show) };
