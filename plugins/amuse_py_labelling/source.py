"""Where a collection comes from, a folder or a task's dataset, and how it is analysed."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import platformdirs

import amuse_py
from amuse_py import Dataset, DatasetVectors, InvalidInputError

CACHE = Path(".amuse-cache")
LOADING = ("sample_rate", "mono", "excerpt")


class CollectionSource:
    def __init__(
        self, path: Path, features: Sequence[str], cache: Path | None, plugins: Sequence[Path]
    ) -> None:
        if not path.exists():
            raise InvalidInputError(f"{path} does not exist")
        if not path.is_dir() and path.suffix.lower() not in (".json", ".xml"):
            raise InvalidInputError(f"{path} is neither a folder nor a JSON or XML task")
        self.path, self.plugins = path.resolve(), plugins
        self.name = self.path.name if path.is_dir() else path.stem
        if cache is None and self.contains(CACHE):
            cache = platformdirs.user_cache_path("amuse-py") / "cache"
        self.cache = (cache or CACHE).absolute()
        steps = [{"type": "dataset", "folder": str(self.path)}]
        if not path.is_dir():
            steps = amuse_py.read_steps(self.path, plugins=plugins)
        self.dataset, self.extraction = _first(steps, "dataset"), _first(steps, "extraction")
        self.extraction["features"] = features or self.extraction.get("features", "pretrained")
        self.loading = {key: self.dataset[key] for key in LOADING if key in self.dataset}
        self.targets: list[str] = []
        """The columns that the task trains on."""
        for target in (step.get("target", "label") for step in steps if step["type"] == "training"):
            self.targets += [target] if isinstance(target, str) else target

    def load(self, keys: dict[str, Any]) -> Dataset:
        """The tracks that a `dataset` step with these keys lists."""
        dataset = amuse_py.load_dataset(keys, cache=self.cache, plugins=self.plugins)
        if not all(track.files and not track.generated for track in dataset.tracks):
            raise InvalidInputError(f"the tracks of {self.path} are no audio files")
        return dataset

    def vectorize(self, tracks: Dataset, **options: Any) -> DatasetVectors:
        usual = {"cache": self.cache, "plugins": self.plugins, **self.extraction}
        return amuse_py.vectorize(tracks, **usual | options)

    def contains(self, path: Path) -> bool:
        """Whether a path lies among the audio, where nothing is written."""
        return Path(os.path.realpath(path)).is_relative_to(self.path)


def _first(steps: list[dict[str, Any]], type: str) -> dict[str, Any]:
    """The keys of the first step of a type, without those that concern only a task."""
    step = next((step for step in steps if step["type"] == type), {})
    return {
        key: value for key, value in step.items() if key not in ("type", "description", "write")
    }
