"""Where a collection comes from, a folder or a task's dataset, and where its files may go."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from amuse_py.api.plugins import load_registry
from amuse_py.cache.digests import digest
from amuse_py.cache.store import Store
from amuse_py.data.dataset import Dataset
from amuse_py.jobs.dataset_plan import audio_recipe
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import InvalidInputError, Parameters
from amuse_py.runner.options import Options
from amuse_py.runner.plan import plan_steps
from amuse_py.taskfile.document import Document, read_document
from amuse_py.taskfile.task import read_task


class CollectionListing(NamedTuple):
    dataset: Dataset
    recipe: Recipe
    steps: list[dict[str, Any]]
    """The dataset step and the extraction step, with paths that hold from anywhere."""


class CollectionSource:
    def __init__(
        self, path: Path, features: Sequence[str], cache: Path | None, plugins: Sequence[Path]
    ) -> None:
        if not path.exists():
            raise InvalidInputError(f"{path} does not exist")
        if not path.is_dir() and path.suffix.lower() not in (".json", ".xml"):
            raise InvalidInputError(f"{path} is neither a folder nor a JSON or XML task")
        self.path, self.plugins, self.registry = path.resolve(), plugins, load_registry(plugins)
        self.name = self.path.name if path.is_dir() else path.stem
        if cache is None and self._is_among_audio(Options.cache):
            cache = platformdirs.user_cache_path("amuse-py") / "cache"
        self.store = Store((cache or Options.cache).absolute())
        folder = Document({"steps": [{"type": "dataset", "folder": str(self.path)}]}, str(path))
        document = folder if path.is_dir() else read_document(self.path)
        task = read_task(document, self.registry)
        given = list(zip(task.steps, document.value["steps"], strict=True))
        dataset, extraction = (
            next((raw for step, raw in given if step.type == type), {"type": type})
            for type in ("dataset", "extraction")
        )
        features = features or extraction.get("features", "pretrained")
        extraction = {**extraction, "features": features, "input": None}
        self._document = replace(document, value={"steps": [dataset, extraction]})
        trained = (v for step in task.steps if step.type == "training" for v in step.variants)
        self.targets = [name for variant in trained for name in variant.params.columns()]
        """The columns that the task trains on."""

    def list(self) -> CollectionListing:
        """The tracks as they are now. Of a step with axes, the first variant counts."""
        steps = plan_steps(read_task(self._document, self.registry), self.store.folder)
        plan = steps[1].values[0].vectorized(self.registry)
        if not all(track.files and not track.generated for track in plan.dataset.tracks):
            raise InvalidInputError(f"the tracks of {self.path} are no audio files")
        written = []
        for _, params, _ in (step.variants[0] for step in steps):
            keys = params.model_fields_set - {"id", "input", "seed", "write"}
            given = {key: value for key, value in Parameters.spec(params).items() if key in keys}
            written.append({"type": params.name, **given})
        return CollectionListing(plan.dataset, audio_recipe(plan.recipe), written)

    def labels_file(self, given: Path | None) -> Path:
        """By default it depends on the collection alone, not on where the command is run."""
        name = f"{self.name}-{digest(str(self.path))[:8]}"
        file = (given or platformdirs.user_data_path("amuse-py") / name / "labels.csv").resolve()
        if file.suffix.lower() != ".csv":
            raise InvalidInputError(f"labels are kept in a CSV file, but {file} is none")
        if given and self._is_among_audio(file):
            raise InvalidInputError(f"{file} lies among the audio, where nothing is written")
        return file

    def _is_among_audio(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.path)
