// The one player with its waveform, and the list items that play a track.

import { $, api, app, chip, clock, el, emit, on, percent, request, surface, warn } from "./common.js";

const audio = $("audio");
export const player = { audio, track: null, levels: [], seconds: 0 };
export const labelOf = (track) => (track?.region ?? track)?.labels[app.category?.id] ?? "";
let plays = 0;

/** Plays the track that a request brings, unless another was chosen or the view left meanwhile. */
export async function playWhenKnown(reply) {
  const [call, { view, category }] = [++plays, app];
  const track = await reply;
  if (call === plays && view === app.view && category?.id === app.category?.id) play(track, null);
}

/** Plays a track from a time. `null` stands for its first third, which passes a song's intro. */
export function play(track, start = 0) {
  const isNew = track?.id !== player.track?.id;
  plays++;
  player.track = track && { ...track };
  sessionStorage.track = track?.id ?? "";
  showTrack();
  if (!track) audio.pause();
  else if (isNew) {
    Object.assign(player, { levels: [], seconds: 0 });
    load(`audio/${track.id}`, start);
    api("picture", { id: track.id }).then((picture) => {
      if (player.track?.id === track.id) draw(Object.assign(player, picture));
    }, () => {}); // The audio element reports what is wrong with the file.
  } else {
    audio.currentTime = start ?? 0;
    resume();
  }
  emit("track");
}

export function showTrack() {
  $("player").hidden = !player.track;
  $("title").textContent = player.track?.title;
  $("byline").textContent = player.track && byline(player.track);
}

// A browser refuses to play before the first key or click. The button then shows that.
const resume = () => audio.play().catch(() => {});
export const toggle = () => (audio.paused ? resume() : audio.pause());
export const seek = (time) => (audio.currentTime = Math.min(Math.max(time, 0), player.seconds));
const byline = ({ region, artist, album, path }) =>
  [region?.span.map(clock).join("–"), artist, album, !(artist || album) && path].filter(Boolean).join(" · ");

function load(source, start) {
  audio.src = source;
  audio.onloadedmetadata = () => {
    player.seconds ||= audio.duration;
    if (start !== 0) audio.currentTime = start ?? (audio.duration > 60 ? audio.duration / 3 : 0);
  };
  audio.onerror = async () => {
    if (!source.endsWith("?wav")) return load(`${source}?wav`, start);
    const failed = await request(source, { headers: { range: "bytes=0-0" } }).catch((e) => e);
    if (audio.src.endsWith(source)) warn(`This track cannot be played. ${failed.message ?? ""}`);
  };
  resume();
}

export function drawLevels(canvas, levels, played) {
  const { context, width, height, strong, faint } = surface(canvas);
  for (let x = 0; x < width; x += 3) {
    const [first, last] = [x, x + 3].map((at) => Math.floor((at / width) * levels.length));
    const bar = Math.max(2, height * Math.max(0, ...levels.slice(first, Math.max(last, first + 1))));
    context.fillStyle = x < played * width ? strong : faint;
    context.fillRect(x, (height - bar) / 2, 2, bar);
  }
}

function draw() {
  const { currentTime: now, paused } = audio;
  drawLevels($("waveform"), player.levels, now / player.seconds);
  $("time").textContent = `${clock(now)} / ${clock(Math.round(player.seconds))}`;
  Object.assign($("waveform"), { ariaValueNow: now, ariaValueMax: player.seconds, ariaValueText: clock(now) });
  Object.assign($("play"), { ariaLabel: paused ? "Play" : "Pause", className: paused ? "" : "playing" });
}

for (const name of ["timeupdate", "play", "pause", "seeking", "emptied"]) audio.addEventListener(name, draw);
new ResizeObserver(draw).observe($("waveform"));
$("play").onclick = toggle;
$("waveform").onpointerdown = $("waveform").onpointermove = ({ buttons, offsetX, target }) => {
  if (buttons === 1) seek((offsetX / target.clientWidth) * player.seconds);
};

/** A list item that plays its track. Without `extras` it shows the label or the prediction. */
export function trackItem(track, ...extras) {
  const button = el(
    "button.track",
    { onclick: () => play(track, track.region?.span[0]), title: track.path },
    el("b.clip", {}, track.title),
    el("span.muted.clip", {}, byline(track)),
    track.reason && el("span.muted.reason", {}, `No answer: ${track.reason}`),
  );
  const item = el("li", {}, button, extras.length ? extras : verdict(track));
  // `fill` keeps an element that looks the same, so all that its handlers know has to show in it.
  Object.assign(item.dataset, { id: track.id, labels: JSON.stringify([track.labels, track.region]) });
  item.classList.toggle("current", track.id === player.track?.id);
  return item;
}

export function verdict(track) {
  const { predicted, confidence } = track;
  if (labelOf(track)) return chip(labelOf(track));
  return predicted && chip(predicted, ".guess", confidence === null ? "" : percent(confidence));
}

on("track", () => {
  for (const item of document.querySelectorAll("li[data-id]")) {
    item.classList.toggle("current", item.dataset.id === player.track?.id);
  }
});
