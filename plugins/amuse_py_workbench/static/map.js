// The map of the collection, in which a point can be heard.

import { $, app, ask, chip, colour, fill, latest, on, surface } from "./common.js";
import { playWhenKnown, player } from "./player.js";

const canvas = $("map");
const HINT = "Tracks that sound alike lie close together. Click one to hear it.";
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
let [map, pointed] = [{ ids: [], points: [], values: [] }, -1];

export const updateMap = latest(
  () => ask("map", { colour: $("colour").value }),
  (answer) => {
    map = answer;
    fill($("legend"), (app.category?.classes ?? []).slice(0, 20).map((value) => chip(value, ".guess")));
    $("colour").hidden = !app.category;
    $("pointed").textContent = HINT;
    draw();
    if (!map.is_fresh) setTimeout(() => canvas.clientWidth && updateMap(), 3000);
  },
);

export const clearMap = () => draw((map.values = map.values.map(() => "")));

const pixels = (point) => point.map((share) => 12 + share * (canvas.clientWidth - 24));

function draw() {
  const { context, width, strong, faint } = surface(canvas);
  if (!width) return;
  const radius = Math.min(5, Math.max(1, 70 / Math.sqrt(map.ids.length)));
  const circle = (index, size) => {
    context.beginPath();
    context.arc(...pixels(map.points[index]), size, 0, 7);
  };
  for (const isColoured of [false, true]) {
    map.values.forEach((value, index) => {
      if (Boolean(value) !== isColoured) return;
      context.fillStyle = value ? colour(value) : faint;
      circle(index, radius);
      context.fill();
    });
  }
  Object.assign(context, { strokeStyle: strong, lineWidth: 2 });
  for (const index of [map.ids.indexOf(player.track?.id), pointed].filter((at) => map.points[at])) {
    circle(index, radius + 4);
    context.stroke();
  }
}

/** The index of the point with the least cost, given its offset from a place; -1 for none. */
function closest([x, y], cost, least = Infinity) {
  let best = -1;
  map.points.map(pixels).forEach((point, index) => {
    const price = cost(point[0] - x, point[1] - y);
    if (price < least) [least, best] = [price, index];
  });
  return best;
}

const under = (event) => closest([event.offsetX, event.offsetY], Math.hypot, 20);
const trackAt = (index) => (index < 0 ? null : ask("track", { id: map.ids[index] }));
const hear = (index) => index >= 0 && playWhenKnown(trackAt(index));
const name = latest(trackAt, (track) => {
  $("pointed").textContent = track ? [track.title, track.artist].filter(Boolean).join(" · ") : HINT;
});

canvas.onclick = (event) => hear(under(event));
canvas.onpointermove = canvas.onpointerleave = (event) => {
  const index = event.type === "pointerleave" ? -1 : under(event);
  if (index !== pointed) draw(name((pointed = index)));
};
canvas.onkeydown = (event) => {
  if (!(event.key in DIRECTIONS)) return;
  event.preventDefault();
  const [right, down] = DIRECTIONS[event.key];
  const from = pixels(map.points[map.ids.indexOf(player.track?.id)] ?? [0.5, 0.5]);
  hear(closest(from, (x, y) => (x * right + y * down > Math.abs(x * down + y * right) ? Math.hypot(x, y) : Infinity)));
};
$("colour").onchange = updateMap;
new ResizeObserver(draw).observe(canvas);
on("track", draw);
