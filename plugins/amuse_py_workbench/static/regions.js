// The view "Regions": stretches of a track on its waveform and spectrogram, above the model's timeline.

import { save } from "./answers.js";
import { $, api, app, ask, chip, clock, colour, el, fill, latest, on, percent, toast } from "./common.js";
import { drawLevels, player, seek } from "./player.js";

const SHORTEST = 0.2;
let [picture, regions, selected] = [null, [], null];

const share = (time) => `${(100 * time) / picture.seconds}%`;
const placed = ([start, end], value) => ({ left: share(start), width: share(end - start), "--colour": colour(value) });
const within = (time) => Math.round(100 * Math.min(Math.max(time, 0), picture.seconds)) / 100;
const isSelected = (region) => String(region.span) === String(selected?.span);

const loadPicture = latest(
  () => api("picture", { id: player.track.id, spectrogram: true }),
  (answer) => {
    picture = answer;
    drawLevels($("wave"), picture.levels, 1);
    const shades = Uint8Array.from(atob(picture.spectrogram ?? "AA=="), (byte) => byte.charCodeAt());
    const image = new ImageData(shades.length / (picture.bands ?? 1), picture.bands ?? 1);
    shades.forEach((shade, index) => {
      const level = shade / 255;
      image.data.set([14 + 300 * level ** 3, 22 + 233 * level ** 1.6, 44 + 190 * level ** 0.9, 255], 4 * index);
    });
    Object.assign($("spectrogram"), { width: image.width, height: image.height }).getContext("2d").putImageData(image, 0, 0);
    view.update();
  },
);

const loadRegions = latest(
  () => ask("regions", { id: player.track.id }),
  (answer) => show((regions = answer)),
);

const loadTimeline = latest(
  () => ask("timeline", { id: player.track.id, seconds: picture.seconds }),
  (windows) => {
    const block = ({ span, value, confidence }) =>
      el("span.window.clip", { style: { ...placed(span, value), "--sure": confidence }, title: `${value}, ${percent(confidence)}` }, value);
    fill($("timeline"), windows.map(block));
    $("timeline").hidden = !windows.length;
    $("timeline-note").textContent = windows.length
      ? "The model hears each stretch on its own. A paler one is less sure."
      : "The model’s timeline appears here once you have given two different answers.";
  },
);

/** Moves, labels or removes a region. One without a label is a draft, which is not yet saved. */
async function change(region, span, label = region.label) {
  const { track } = player;
  if (span[1] - span[0] < SHORTEST) return show(toast("A region has to end after it starts.", true));
  const changes = [{ id: track.id, span, value: label, was: "" }];
  if (region.label) changes.unshift({ id: track.id, span: region.span, value: "", was: region.label });
  try {
    if (label || region.label) await save(track, changes);
    selected = label || !region.label ? { span, label } : null;
  } finally {
    await loadRegions();
  }
}

function show() {
  if (!picture) return;
  if (selected?.label) selected = regions.find(isSelected);
  const all = selected && !selected.label ? [...regions, selected] : regions;
  const mark = (region) =>
    el(`div.mark${isSelected(region) ? ".selected" : ""}`, { style: placed(region.span, region.label), region },
      el("i", { edge: 0 }), el("span.clip", {}, region.label || "Give an answer"), el("i", { edge: 1 }));
  $("marks").replaceChildren(...all.map(mark));
  fill($("region-list"), all.map(item));
  const step = [1, 2, 5, 10, 30, 60, 300].find((own) => (own / picture.seconds) * $("lanes").clientWidth > 60) ?? 1800;
  const ticks = Array.from({ length: Math.floor(picture.seconds / step - 0.5) + 1 }, (_, index) => index * step);
  fill($("ruler"), ticks.map((time) => el("span", { style: { left: share(time) } }, clock(time))));
}

function item(region) {
  const field = (name, edge) =>
    el("label.row.muted", {}, name, el("input", {
      type: "number", min: 0, step: 0.1, defaultValue: region.span[edge],
      onchange: ({ target }) => change(region, region.span.with(edge, within(target.valueAsNumber || 0))),
    }));
  const choose = () => show((selected = region), seek(region.span[0]), player.audio.play());
  return el(`li${isSelected(region) ? ".current" : ""}`, {},
    el("button.track", { onclick: choose }, chip(region.label || "no answer yet")),
    field("from", 0), field("to", 1),
    el("button.quiet", { onclick: () => remove(region) }, "Remove"));
}

const remove = (region) => (region.label ? change(region, region.span, "") : show((selected = null)));

function begin() {
  const start = Math.min(within(player.audio.currentTime), Math.max(0, picture.seconds - 1));
  show((selected = { span: [start, within(start + 5)], label: "" }));
}

$("canvases").onpointerdown = (down) => {
  if (!picture) return;
  const [area, box] = [$("canvases"), $("canvases").getBoundingClientRect()];
  const timeOf = (event) => within(((event.clientX - box.left) / box.width) * picture.seconds);
  const [grabbed, { edge }, from] = [down.target.closest(".mark"), down.target, timeOf(down)];
  const [region, shown] = [grabbed?.region ?? { label: "" }, grabbed ?? el("div.mark.selected")];
  let span = null;
  area.setPointerCapture(down.pointerId);
  area.onpointermove = (event) => {
    if (!span && Math.abs(event.clientX - down.clientX) < 4) return;
    const [to, [start, end] = []] = [timeOf(event), region.span];
    const shift = Math.min(Math.max(to - from, -start), picture.seconds - end);
    span = !grabbed ? [from, to] : edge === undefined ? [start + shift, end + shift] : region.span.with(edge, to);
    span = span.map(within).sort((a, b) => a - b);
    Object.assign(shown.style, placed(span));
    $("marks").append(shown);
  };
  area.onlostpointercapture = () => {
    area.onpointermove = area.onlostpointercapture = null;
    if (span) return change(region, span);
    show((selected = grabbed?.region), seek(from));
  };
};

export const view = {
  keys: {
    i: () => picture && begin(),
    o: () => selected && change(selected, [selected.span[0], within(player.audio.currentTime)]),
    Escape: () => show((selected = null)),
  },
  enter() {
    [picture, regions, selected] = [null, [], null];
    $("no-track").hidden = Boolean(player.track);
    $("editor").hidden = !player.track;
    $("edited").textContent = player.track?.title;
    if (player.track) loadPicture();
  },
  update: () => picture && Promise.all([loadRegions(), loadTimeline()]),
  async answer(value) {
    if (!selected) return toast("First mark a region, or choose one.");
    await (value ? change(selected, selected.span, value) : remove(selected));
  },
};

on("track", () => app.view === view && view.enter());
player.audio.addEventListener("timeupdate", () => picture && ($("playhead").style.left = share(player.audio.currentTime)));
new ResizeObserver(() => picture && show(drawLevels($("wave"), picture.levels, 1))).observe($("lanes"));
$("zoom").oninput = () => ($("lanes").style.width = `${100 * $("zoom").value}%`);
$("mark").onclick = view.keys.i;
