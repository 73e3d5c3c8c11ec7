"""What a user takes away: a playlist, the predictions, the model, and a task that repeats them."""

import io
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import amuse_py
from amuse_py_workbench.browsing import CategoryView
from amuse_py_workbench.fitting import training_keys


def playlist(view: CategoryView, value: str, least: float) -> bytes:
    members, file = view.members(value, least), io.BytesIO()
    amuse_py.write_playlist(file, (view.library.tracks[track].files[0] for track in members))
    return file.getvalue()


def predictions(view: CategoryView) -> bytes:
    model, verdicts = _model(view), view.fit.verdicts
    library, tracks, file = view.library, view.library.tracks, io.BytesIO()
    columns: dict[str, Any] = {"path": [track.files[0] for track in tracks]}
    if any(track.is_segment for track in tracks):
        columns |= {"start": [t.start for t in tracks], "end": [t.end for t in tracks]}
    columns |= {name: view.column(name) for name in ("label", "predicted")}
    columns["confidence"] = verdicts.confidence
    columns["flags"] = list(map(view.reason, range(len(library))))
    columns |= {f"score_{name}": verdicts.scores[:, i] for i, name in enumerate(model.classes)}
    amuse_py.write_table(file, columns)
    return file.getvalue()


def task_file(view: CategoryView, labels: Path) -> bytes:
    """A task that trains on the table as it is at the time, and classifies the collection."""
    source, column = view.library.source, view.labels.columns[view.category]
    labelled = {"where": {column.name: {"not": ""}}, "case_sensitive": False}
    task = {
        "description": f"Learns '{column.name}' from the labels, and predicts the collection.",
        "max_failures": len(view.library.failures) + len(view.answers.keys() & view.placement.lost),
        "steps": [
            {"type": "dataset", "id": "labels", "table": str(labels), **labelled, **source.loading},
            {"type": "extraction", **source.extraction},
            {"type": "training", "target": column.name, **training_keys(column)},
            {"type": "dataset", "id": "collection", **source.dataset},
            {"type": "classification"},
        ],
    }
    return json.dumps(task, indent=2).encode()


def model_file(view: CategoryView) -> bytes:
    with TemporaryDirectory(prefix="amuse-py-") as folder:
        _model(view).save(file := Path(folder, "model.amuse"))
        return file.read_bytes()


def _model(view: CategoryView) -> amuse_py.Model:
    if view.fit.model is None:
        problem = view.fit.problem or "there is no model yet. Give two different answers."
        raise amuse_py.InvalidInputError(problem)
    return view.fit.model
