"use strict";
const listen = (selector, event, act) =>
  document.querySelectorAll(selector).forEach((node) => node.addEventListener(event, () => act(node)));
const collator = new Intl.Collator("en", { numeric: true });

listen("th", "click", (heading) => {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const numeric = heading.classList.contains("n");
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return [numeric ? parseFloat(cell.dataset.value ?? cell.textContent) : cell.textContent, row];
  });
  // Undefined numbers come last in either direction.
  keyed.sort(([a], [b]) =>
    numeric ? isNaN(a) - isNaN(b) || sign * (a - b) || 0 : sign * collator.compare(a, b));
  body.append(...keyed.map(([, row]) => row));
});

listen("input[type=search]", "input", (box) => {
  const wanted = box.value.toLowerCase().split(/\s+/);
  const rows = [...box.parentNode.querySelector("tbody").rows];
  for (const row of rows) {
    const text = [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" ");
    row.hidden = !wanted.every((word) => text.includes(word));
  }
  const matches = rows.filter((row) => !row.hidden).length;
  box.nextElementSibling.value = box.value.trim() && `${matches} of ${rows.length} rows match “${box.value}”.`;
});

listen(".views > select", "change", (menu) => {
  menu.parentNode.querySelectorAll(":scope > div").forEach((view, index) => {
    view.hidden = index !== menu.selectedIndex;
  });
});

listen("audio", "play", (playing) => {
  document.querySelectorAll("audio").forEach((other) => other !== playing && other.pause());
});

listen(".play", "click", ({ nextElementSibling: sound }) => (sound.paused ? sound.play().catch(() => {}) : sound.pause()));
for (const event of ["play", "pause"]) {
  listen(".play + audio", event, (sound) => sound.previousElementSibling.setAttribute("aria-pressed", !sound.paused));
}

// A page that has left its folder has no files beside it.
if (decodeURIComponent(location.pathname).split("/").at(-2) !== document.body.dataset.folder) {
  document.querySelectorAll("a.in-folder").forEach((link) => link.replaceWith(link.textContent));
}

addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((part) => (part.open = true)));
