// The one player with its waveform, and the list items that play a track.

import { $, api, chip, clock, el, emit, on, percent, request, surface, toast } from "./common.js";

const audio = $("audio");
export const player = { audio, track: null, levels: [], seconds: 0 };

/** Plays a track from a time. `null` stands for its first third, which passes a song's intro. */
export function play(track, start = 0) {
  const isNew = track?.id !== player.track?.id;
  player.track = track;
  $("player").hidden = !track;
  if (!track) return audio.pause();
  if (isNew) {
    Object.assign(player, { levels: [], seconds: 0 });
    $("title").textContent = track.title;
    $("byline").textContent = byline(track);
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

// A browser refuses to play before the first key or click. The button then shows that.
const resume = () => audio.play().catch(() => {});
export const toggle = () => (audio.paused ? resume() : audio.pause());
export const seek = (time) => (audio.currentTime = Math.min(Math.max(time, 0), player.seconds));
const byline = (track) => [track.artist, track.album].filter(Boolean).join(" · ") || track.path;

function load(source, start) {
  audio.src = source;
  audio.onloadedmetadata = () => {
    player.seconds ||= audio.duration;
    if (start !== 0) audio.currentTime = start ?? (audio.duration > 60 ? audio.duration / 3 : 0);
  };
  audio.onerror = async () => {
    if (!source.endsWith("?wav")) return load(`${source}?wav`, start);
    const failed = await request(source, { headers: { range: "bytes=0-0" } }).catch((e) => e);
    toast(`This track cannot be played. ${failed.message ?? ""}`, true);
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
  const detail = [track.span?.map(clock).join("–"), byline(track)].filter(Boolean).join(" · ");
  const button = el(
    "button.track",
    { onclick: () => play(track, track.span?.[0]), title: track.path },
    el("b.clip", {}, track.title),
    el(track.problem ? "span.danger" : "span.muted.clip", {}, track.problem || detail),
  );
  const item = el("li", {}, button, extras.length ? extras : verdict(track));
  item.dataset.id = track.id;
  item.classList.toggle("current", track.id === player.track?.id);
  return item;
}

export function verdict({ label, predicted, confidence }) {
  if (label) return chip(label);
  return predicted && chip(predicted, ".guess", confidence === null ? "" : percent(confidence));
}

on("track", () => {
  for (const item of document.querySelectorAll("li[data-id]")) {
    item.classList.toggle("current", item.dataset.id === player.track.id);
  }
});
