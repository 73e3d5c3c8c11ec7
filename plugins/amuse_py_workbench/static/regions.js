// The view "Regions": stretches of a track on its waveform and spectrogram, above the model's timeline.

import { inTurn, save } from "./answers.js";
import { $, api, app, ask, chip, clock, colour, el, fill, latest, on, percent, toast, warn } from "./common.js";
import { drawLevels, player, seek } from "./player.js";

const SHORTEST = 0.2;
let [picture, regions, selected, shownId] = [null, [], null, null];

const share = (time) => `${(100 * time) / picture.seconds}%`;
const placed = ([start, end], value) => ({ left: share(start), width: share(end - start), "--colour": colour(value) });
const within = (time) => Math.round(100 * Math.min(Math.max(time, 0), picture.seconds)) / 100;
const isSelected = (region) => String(region.span) === String(selected?.span);

async function loadPicture({ id }) {
  const reply = await api("picture", { id, spectrogram: true }).catch((error) => error);
  if (picture || id !== player.track?.id || app.view !== view) return;
  if (reply instanceof Error) return ($("no-picture").textContent = `This track cannot be shown. ${reply.message}`);
  [picture, $("no-picture").hidden, $("drawn").hidden] = [reply, true, false];
  const shades = Uint8Array.from(atob(picture.spectrogram ?? "AA=="), (byte) => byte.charCodeAt());
  const image = new ImageData(shades.length / (picture.bands ?? 1), picture.bands ?? 1);
  shades.forEach((shade, index) => {
    const level = shade / 255;
    image.data.set([14 + 300 * level ** 3, 22 + 233 * level ** 1.6, 44 + 190 * level ** 0.9, 255], 4 * index);
  });
  Object.assign($("spectrogram"), { width: image.width, height: image.height }).getContext("2d").putImageData(image, 0, 0);
  show(drawLevels($("wave"), picture.levels, 1));
  view.update();
}

const loadRegions = latest(
  () => ask("regions", { id: player.track.id }),
  (reply) => picture && show((regions = reply)),
);

const loadTimeline = latest(
  () => ask("timeline", { id: player.track.id, seconds: picture.seconds }),
  ({ stretches, problem, answer, reasons }) => {
    if (!picture) return;
    const block = ({ span, value, confidence }) =>
      el("span.window.clip", { style: { ...placed(span, value), "--sure": confidence }, title: `${value}, ${percent(confidence)}` }, value);
    fill($("timeline"), stretches.map(block));
    const reason = ({ span, weight }) =>
      el(`span.clip.${weight > 0 ? "for" : "against"}`, { style: { ...placed(span), "--sure": Math.abs(weight) } }, weight > 0 ? "+" : "−");
    fill($("reasons"), reasons.map(reason));
    const key = answer ? `speak for or against “${answer}”` : "raise or lower the rating";
    $("timeline-note").textContent =
      stretches.length ? "The model hears each stretch on its own. A paler one is less sure, and a gap has no answer."
        + (reasons.length ? ` On the waveform, + and − mark the stretches that most ${key}.` : "")
      : problem ? `The model gives no answer: ${problem}.`
      : "The model’s timeline appears here once you have given two different answers.";
  },
);

/** Moves, labels or removes a region. One without a label is a draft, which is not yet saved. */
function change(region, { span, label }) {
  const [{ track }, { category }, drawn] = [player, app, picture];
  if (span && span[1] - span[0] < SHORTEST) return show(warn("A region has to end after it starts."));
  selected = region;
  inTurn(async () => {
    const now = { span: span ?? region.span, label: label ?? region.label };
    const isMoved = region.label && String(now.span) !== String(region.span);
    const removal = isMoved ? [{ span: region.span, value: "", was: region.label }] : [];
    const change = { span: now.span, value: now.label, was: isMoved ? "" : region.label };
    if (now.label || region.label) await save(category.id, track, [...removal, change]);
    Object.assign(region, now);
    if (drawn !== picture) return;
    regions = [...new Set([...regions, region])].filter((other) => other.label);
    if (label === "") selected = null;
  }).then(show);
}

function show() {
  if (!picture) return;
  if (selected?.label) selected = regions.find(isSelected);
  const all = selected && !selected.label ? [...regions, selected] : regions;
  const mark = (region) =>
    el(`div.mark${isSelected(region) ? ".selected" : ""}`, { style: placed(region.span, region.label), region },
      el("i", { edge: 0 }), el("span.clip", {}, region.label || "Give an answer"), el("i", { edge: 1 }));
  $("marks").replaceChildren(...all.map(mark));
  // Times that are being typed stay.
  if (!document.activeElement.matches("#region-list input")) fill($("region-list"), all.map(item));
  const step = [1, 2, 5, 10, 30, 60, 300].find((gap) => (gap / picture.seconds) * $("lanes").clientWidth > 60) ?? 1800;
  const ticks = Array.from({ length: Math.floor(picture.seconds / step - 0.5) + 1 }, (_, index) => index * step);
  fill($("ruler"), ticks.map((time) => el("span", { style: { left: share(time) } }, clock(time))));
}

function item(region) {
  const fields = region.span.map((time) => el("input", { type: "number", min: 0, step: "any", defaultValue: Math.min(time, picture.seconds) }));
  const choose = () => show((selected = region), seek(region.span[0]), player.audio.play());
  const row = el(`li${isSelected(region) ? ".current" : ""}`, {},
    el("button.track", { onclick: choose }, chip(region.label || "no answer yet")),
    el("label.row.muted", {}, "from", fields[0]), el("label.row.muted", {}, "to", fields[1]),
    el("button.quiet", { onclick: () => change(region, { label: "" }) }, "Remove"));
  row.addEventListener("keydown", ({ key, target }) => key === "Enter" && fields.includes(target) && target.blur());
  // Both times are saved together, when the focus leaves them.
  row.addEventListener("focusout", ({ target, relatedTarget }) => {
    if (!picture || !fields.includes(target) || fields.includes(relatedTarget)) return;
    const span = fields.map((field, edge) => (field.value && field.value !== field.defaultValue ? within(field.valueAsNumber) : region.span[edge]));
    if (String(span) !== String(region.span)) change(region, { span });
  });
  return row;
}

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
    if (span) return change(region, { span });
    show((selected = grabbed?.region), seek(from));
  };
};

export const view = {
  keys: {
    i: () => picture && begin(),
    o: () => selected && change(selected, { span: [selected.span[0], within(player.audio.currentTime)] }),
    Escape: () => show((selected = null)),
  },
  enter() {
    [picture, regions, selected, shownId] = [null, [], null, player.track?.id];
    for (const id of ["marks", "reasons", "region-list", "ruler", "timeline", "timeline-note"]) $(id).replaceChildren();
    $("no-track").hidden = Boolean(player.track);
    $("editor").hidden = !player.track;
    $("edited").textContent = player.track?.title;
    $("drawn").hidden = true;
    Object.assign($("no-picture"), { hidden: false, textContent: "Reading the track…" });
    if (player.track) loadPicture(player.track);
  },
  update: () => picture && Promise.all([loadRegions(), loadTimeline()]),
  answer: (label) => (selected ? change(selected, { label }) : toast("First mark a region, or choose one.")),
};

on("track", () => app.view === view && player.track?.id !== shownId && view.enter());
player.audio.addEventListener("timeupdate", () => picture && ($("playhead").style.left = share(player.audio.currentTime)));
new ResizeObserver(() => picture && show(drawLevels($("wave"), picture.levels, 1))).observe($("lanes"));
$("zoom").oninput = () => ($("lanes").style.width = `${100 * $("zoom").value}%`);
$("mark").onclick = view.keys.i;
