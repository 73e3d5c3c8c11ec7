"""Where a collection comes from, a folder or a task's dataset, and where its files may go."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import platformdirs
from xxhash import xxh3_128_hexdigest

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
        if cache is None and self._is_among_audio(CACHE):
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

    def labels_file(self, chosen: Path | None) -> Path:
        """The table of labels. By default it depends on the collection, not the current folder."""
        name = f"{self.name}-{xxh3_128_hexdigest(json.dumps([str(self.path)]).encode())[:8]}"
        file = (chosen or platformdirs.user_data_path("amuse-py") / name / "labels.csv").resolve()
        if file.suffix.lower() != ".csv":
            raise InvalidInputError(f"labels are kept in a CSV file, but {file} is none")
        if chosen and self._is_among_audio(file):
            raise InvalidInputError(f"{file} lies among the audio, where nothing is written")
        return file

    def _is_among_audio(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.path)


def _first(steps: list[dict[str, Any]], type: str) -> dict[str, Any]:
    """The keys of the first step of a type, without those that concern only a task."""
    step = next((step for step in steps if step["type"] == type), {})
    return {key: value for key, value in step.items() if key not in ("type", "write")}
