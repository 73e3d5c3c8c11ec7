// The view "Take away": a playlist, the predictions, the model and the task, as downloads.

import { $, app, ask, el, fill, latest, options, percent, plural, request } from "./common.js";
import { trackItem } from "./player.js";

const buttons = [...document.querySelectorAll("[data-file]")];
const isRating = () => app.category.type === "rating";
const chosen = () => ({ value: isRating() ? "" : $("playlist-value").value, least: $("least").valueAsNumber });

const preview = latest(
  () => {
    const { least } = chosen();
    $("least-text").textContent = isRating() ? `Rated ${least.toPrecision(2)} or more` : `at least ${percent(least)} sure`;
    return ask("playlist", chosen());
  },
  ({ total, last }) => {
    Object.assign(buttons[0], { textContent: `Save ${plural(total, "track")}`, disabled: !total });
    $("playlist-note").textContent = total ? "The best come first. Hear the last ones to see whether the limit suits you:" : "No track passes this limit.";
    fill($("playlist-end"), last.map((track) => trackItem(track)));
  },
);

async function download(button) {
  const { file } = button.dataset;
  const query = new URLSearchParams({ category: app.category.id, ...chosen() });
  const words = [app.category.name, button === buttons[0] && chosen().value, file];
  button.ariaBusy = true;
  try {
    const href = URL.createObjectURL(await (await request(`export/${file}?${query}`)).blob());
    el("a", { href, download: words.filter(Boolean).join("-") }).click();
  } finally {
    button.ariaBusy = false;
  }
}

export const view = {
  enter() {
    fill($("playlist-end"));
    Object.assign(buttons[0], { textContent: "Save", disabled: true });
    const [min, max] = isRating() ? [0, -1].map((end) => Number(app.category.classes.at(end))) : [0, 1];
    Object.assign($("least"), { min, max, step: (max - min) / 20, value: min + (max - min) * 0.7 });
  },
  update() {
    options($("playlist-value"), app.category.classes.map((value) => [value, value]));
    $("playlist-value").hidden = isRating();
    $("no-model").hidden = app.state.has_model;
    $("labels-file").textContent = app.state.file;
    for (const button of buttons.slice(1)) button.disabled = !app.state.has_model;
    preview();
  },
};

$("playlist-value").onchange = $("least").oninput = preview;
for (const button of buttons) button.onclick = () => button.ariaBusy === "true" || download(button);
