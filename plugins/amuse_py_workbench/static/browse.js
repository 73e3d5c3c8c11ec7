// The view "Browse": the list of tracks, found by words or by their sound.

import { $, app, ask, el, fill, latest, percent, plural } from "./common.js";
import { clearMap, updateMap } from "./map.js";
import { trackItem, verdict } from "./player.js";

const PAGE = 100;
let [count, like] = [PAGE, null];

const list = latest(
  () =>
    like
      ? ask("similar", { id: like.id, other_artists: $("other-artists").checked }).catch(({ message }) => ({ total: 0, tracks: [], message }))
      : ask("tracks", { query: $("query").value, sort: $("sort").value, descending: $("descending").checked, count }),
  ({ total, tracks, message }) => {
    const items = tracks.map((track) =>
      trackItem(
        track,
        like && el("span.muted.wide", {}, `${percent(Math.max(0, track.similarity))} alike`),
        verdict(track),
        el("button.quiet.like", { onclick: () => compare(track), title: "More like this (M)", ariaLabel: `More like ${track.title}` }, "Similar"),
      ),
    );
    const nothing = like ? "No other track has been analysed yet." : "No track has all of these words in its tags, path, label or prediction. To search just one, write artist:bach, label:calm or title:“two words”.";
    fill($("tracks"), total ? items : el("li.empty", {}, message ?? nothing));
    $("shown").textContent = (tracks.length < total ? `${tracks.length} of ` : "") + plural(total, "track");
    $("more").hidden = tracks.length === total;
  },
);

function clear() {
  fill($("tracks"));
  [$("shown").textContent, $("more").hidden] = ["", true];
}

/** Lists the tracks that sound like one, or all again. */
export function compare(track) {
  if (track !== like) clear();
  [count, like, app.neighbours] = [PAGE, track, null];
  $("searching").hidden = Boolean(like);
  $("comparing").hidden = !like;
  $("like").textContent = like && `Like “${like.title}”`;
  scrollTo(0, 0);
  return list();
}

export const view = {
  worksAlone: true,
  keys: { Escape: () => compare(null) },
  enter: () => clear(clearMap()),
  update() {
    list();
    if (app.state.analysed > app.state.failed) updateMap();
  },
};

$("query").oninput = $("sort").onchange = $("descending").onchange = $("back").onclick = () => compare(null);
$("other-artists").onchange = list;
$("more").onclick = () => list((count += 2 * PAGE));
