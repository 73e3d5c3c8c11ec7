// Chooses the category, and makes, changes and removes categories in a dialog.

import { $, app, choose, edit, el, on, options, plural, toast } from "./common.js";

const KINDS = [["choice", "One of several"], ["yes_no", "Yes or no"], ["favourites", "Yes or no, from my favourites"], ["rating", "A rating from 1 to 5"]];
const EXAMPLES = { choice: "mood", yes_no: "good for running", favourites: "my kind of music", rating: "how much I like it" };
let edited = null;

/** Opens the dialog on a category, or for a new one of a type. */
export function openDialog(category, type = category?.type ?? "choice") {
  edited = category && { id: category.id, was: app.state.categories[category.id] };
  const columns = app.state.columns.map((name) => [`:${name}`, `Start from each track’s ${name === "label" ? "label or sub-folder" : name}`]);
  options($("category-type"), [...KINDS, ...columns]);
  $("category-type").value = type;
  $("category-heading").textContent = edited ? "Edit the category" : "A new category";
  $("category-name").value = category?.name ?? "";
  $("category-error").textContent = $("playlist").value = "";
  $("type-field").hidden = Boolean(edited);
  $("remove-category").hidden = !edited;
  $("classes").replaceChildren(...[...(category?.classes ?? [""]), ""].map(classField));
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
  $("playlist-field").hidden = $("category-type").value !== "favourites";
  $("category-name").placeholder = `such as ${EXAMPLES[$("category-type").value] ?? "genre"}`;
}

/** Sends the dialog's change, and closes it unless there is an error or an open question. */
async function finish(action, fields) {
  $("category-form").inert = true;
  try {
    const reply = await edit(action, fields);
    if (reply.question) return confirm(reply.question) && (await finish(action, { ...fields, merge: true }));
    choose(reply.category ?? app.category?.id);
    $("category-dialog").close();
    return reply;
  } catch (error) {
    $("category-error").textContent = error.message;
  } finally {
    $("category-form").inert = false;
    if ($("category-dialog").open) $("category-name").focus();
  }
}

async function startFromFavourites(name) {
  const [file] = $("playlist").files;
  const playlist = file && { suffix: file.name.match(/(\.\w+)?$/)[0], content: [...new Uint8Array(await file.arrayBuffer())] };
  const made = await finish("add_category", { category: { name, type: "yes_no" }, playlist });
  if (!made) return;
  location.hash = file ? "label" : "browse";
  toast(file ? `Found ${plural(made.labels, "favourite")}. Now answer a few suggestions.` : "Play each favourite and press Y. Then go to Label.", 7000);
}

$("category-form").onsubmit = (event) => {
  event.preventDefault();
  const [type, name] = [$("category-type").value, $("category-name").value];
  const pairs = [...$("classes").children].map((field) => [field.defaultValue, field.value.trim()]).filter((pair) => pair[1]);
  const classes = type === "choice" ? pairs.map((pair) => pair[1]) : edited?.was.classes;
  if (edited) finish("change_category", { ...edited, category: { name, type, classes }, renamed: Object.fromEntries(pairs) });
  else if (type === "favourites") startFromFavourites(name);
  else if (type.startsWith(":")) finish("add_category", { category: { name }, column: type.slice(1) });
  else finish("add_category", { category: { name, type, classes } });
};
// After a newly typed name or answer, Enter goes on to the next answer. In an empty one it saves.
$("category-form").onkeydown = (event) => {
  const { key, target } = event;
  const next = target.id === "category-name" ? !edited && $("classes").firstChild : target.parentNode.id === "classes" && target.nextSibling;
  if (key !== "Enter" || !next || next.value || !target.value || target.defaultValue || $("classes-field").hidden) return;
  event.preventDefault();
  next.focus();
};
$("remove-category").onclick = () => {
  if (confirm(`Remove “${edited.was.name}” with all its labels? U undoes this.`)) finish("remove_category", edited);
};
$("cancel").onclick = () => $("category-dialog").close();
$("category-type").onchange = showType;
$("category").onchange = () => choose($("category").value);
$("new-category").onclick = () => openDialog(null);
$("edit-category").onclick = () => openDialog(app.category);
for (const button of $("welcome").querySelectorAll("button")) button.onclick = () => openDialog(null, button.dataset.type);

on("state", () => {
  options($("category"), Object.entries(app.state.categories).map(([id, { name }]) => [id, name]));
  $("category").value = app.category?.id;
  for (const id of ["category", "edit-category", "new-category"]) $(id).hidden = !app.category;
});
