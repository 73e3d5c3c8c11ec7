// Chooses the category, and makes, changes and removes categories in a dialog.

import { $, api, app, ask, el, on, options, plural, refresh } from "./common.js";

const KINDS = [["choice", "One of several"], ["yes_no", "Yes or no"], ["rating", "A rating from 1 to 5"]];
const EXAMPLES = { choice: "mood", yes_no: "good for running", rating: "how much I like it" };
let edited = null;

/** Opens the dialog on a category, or for a new one of a type. */
export function openDialog(category, type = category?.type ?? "choice") {
  edited = category;
  const columns = app.state.columns.map((name) => [`:${name}`, `Start from each track’s ${name === "label" ? "label or sub-folder" : name}`]);
  options($("category-type"), [...KINDS, ...columns]);
  $("category-type").value = type;
  $("category-heading").textContent = edited ? "Edit the category" : "A new category";
  $("category-name").value = edited?.name ?? "";
  $("category-error").textContent = "";
  $("type-field").hidden = Boolean(edited);
  $("remove-category").hidden = !edited;
  $("classes").replaceChildren(...[...(edited?.classes ?? [""]), ""].map(classField));
  showType();
  $("category-dialog").showModal();
}

/** Typing in the last field adds another. */
function classField(value) {
  const oninput = () => field.nextSibling ?? field.after(classField(""));
  const field = el("input", { defaultValue: value, oninput, maxLength: 100, ariaLabel: "Answer", placeholder: "An answer" });
  return field;
}

function showType() {
  $("classes-field").hidden = $("category-type").value !== "choice";
  $("category-name").placeholder = `such as ${EXAMPLES[$("category-type").value] ?? "genre"}`;
}

async function finish(change, name) {
  try {
    await change;
    $("category-dialog").close();
    await refresh(name);
  } catch (error) {
    $("category-error").textContent = error.message;
  }
}

$("category-form").onsubmit = (event) => {
  event.preventDefault();
  const [type, name] = [$("category-type").value, $("category-name").value.trim()];
  const pairs = [...$("classes").children].map((field) => [field.defaultValue, field.value.trim()]);
  const classes = type === "choice" ? pairs.map((pair) => pair[1]).filter(Boolean) : edited?.classes;
  const given = type.startsWith(":")
    ? { category: {}, column: type.slice(1) }
    : { category: { type, classes }, was: edited?.name, renamed: Object.fromEntries(pairs.filter((pair) => pair[1])) };
  finish(api("save_category", { name, ...given }), name);
};
$("remove-category").onclick = () => {
  const count = Object.values(app.state.counts).reduce((sum, own) => sum + own, 0);
  if (confirm(`Remove “${edited.name}” with its ${plural(count, "label")}?`)) finish(ask("remove_category"));
};
$("cancel").onclick = () => $("category-dialog").close();
$("category-type").onchange = showType;
$("category").onchange = () => refresh($("category").value);
$("new-category").onclick = () => openDialog(null);
$("edit-category").onclick = () => openDialog(app.category);
for (const button of $("welcome").querySelectorAll("button")) button.onclick = () => openDialog(null, button.dataset.type);

on("state", () => {
  options($("category"), app.state.categories.map(({ name }) => [name, name]));
  $("category").value = app.category?.name;
  for (const id of ["category", "edit-category", "new-category"]) $(id).hidden = !app.category;
});
