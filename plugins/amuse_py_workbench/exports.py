"""What a user takes away: a playlist, the predictions, the model, and a task that repeats them."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import amuse_py
from amuse_py.data.dataset import LoadOptions
from amuse_py.data.export import table_of, write_csv
from amuse_py.data.playlists import write_m3u
from amuse_py.plugin import InvalidInputError
from amuse_py.taskfile.document import as_text
from amuse_py_workbench.browsing import CategoryView
from amuse_py_workbench.learning import examples


def playlist(view: CategoryView, value: str, least: float) -> bytes:
    rows, file = view.members(value, least), io.BytesIO()
    write_m3u(file, (view.library.tracks[row].files[0] for row in rows))
    return file.getvalue()


def predictions(view: CategoryView) -> bytes:
    fit, tracks, file = view.fit, view.library.tracks, io.BytesIO()
    if fit.model is None or fit.scores is None:
        raise InvalidInputError(fit.problem or "there is no model yet. Give two different answers.")
    columns: dict[str, Any] = {"path": [track.files[0] for track in tracks]}
    if any(track.is_segment for track in tracks):
        columns |= {"start": [t.start for t in tracks], "end": [t.end for t in tracks]}
    columns |= {name: view.column(name) for name in ("label", "predicted")}
    columns["confidence"] = fit.confidence
    columns |= {f"score_{name}": fit.scores[:, i] for i, name in enumerate(fit.model.classes)}
    write_csv(file, table_of(columns))
    return file.getvalue()


def task(view: CategoryView, labels: Path) -> dict[str, Any]:
    """Trains on the label table as it is when the task runs, and classifies the collection."""
    library, name = view.library, view.category
    collection, extraction = library.steps
    loading = {key: value for key, value in collection.items() if key in LoadOptions.model_fields}
    steps = [
        {"type": "dataset", "id": "labels", "table": str(labels), **loading},
        extraction,
        {
            "type": "training",
            "target": name,
            "target_type": view.labels.categories[name].target_type,
        },
        {**collection, "id": "collection"},
        {"type": "classification"},
    ]
    missing = len(view.labels.of(name)) - len(examples(library, view.labels, name))
    description = f"Learns '{name}' from the labels, and predicts it for the collection."
    return {
        "description": description,
        "max_failures": len(library.failures) + missing,
        "steps": steps,
    }


def task_file(view: CategoryView, labels: Path) -> bytes:
    return as_text(task(view, labels), ".json").encode()


def model_file(view: CategoryView, labels: Path) -> bytes:
    """The model that the task trains."""
    whole, source = task(view, labels), view.library.source
    with TemporaryDirectory(prefix="amuse-py-") as output:
        amuse_py.run(
            whole | {"steps": whole["steps"][:3]},
            output=output,
            cache=source.store.folder,
            jobs=1,
            plugins=source.plugins,
            quiet=True,
        )
        return Path(output, "training", "model.amuse").read_bytes()
