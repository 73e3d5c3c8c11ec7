"""A file for each track, copy and stem, and the `index.csv` that lists them."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.data.export import Picked, Results, block, stack
from amuse_py.engine.files import FILE, FileProduct
from amuse_py.engine.output import file_name, unique_names
from amuse_py.engine.shelf import Extra, Shelf
from amuse_py.engine.sound import Sound
from amuse_py.plugin import ORIGINAL
from amuse_py.steps.run import Run
from amuse_py.steps.stream import Stream
from amuse_py.steps.tables import describing
from amuse_py.taskfile.axes import Labels


def track_names(dataset: Dataset) -> list[str]:
    """A relative name without extension for each track, in folders like those of the audio."""
    paths = [
        [part for part in re.split(r"[/\\]", track.name) if part.strip(".")] or ["_"]
        for track in dataset.tracks
    ]
    shared = len(os.path.commonprefix([path[:-1] for path in paths]))
    names = []
    for track, path in zip(dataset.tracks, paths, strict=True):
        stem = path[-1] if track.made else os.path.splitext(path[-1])[0]
        segment = f"@{track.start:g}" if track.is_segment else ""
        names.append("/".join(map(file_name, [*path[shared:-1], stem + segment])))
    return unique_names(names)


class _Series(NamedTuple):
    """The files of one copy and stem."""

    cells: dict[str, Any]
    shelf: Shelf


@dataclass
class TrackFiles:
    step: str
    _wanted: list[tuple[Labels, Dataset, list[_Series]]] = field(default_factory=list)

    def want(
        self,
        run: Run,
        labels: Labels,
        folder: str,
        stream: Stream,
        product: Callable[..., FileProduct],
    ) -> None:
        """Ask for the files of a stream. `product` takes a sound and the folder of its files."""
        names = track_names(stream.dataset)
        stems = stream.separation.sources if stream.separation else (ORIGINAL,)
        series = []
        for copy, version in enumerate(stream.versions):
            for stem in stems:
                cells: dict[str, Any] = {"copy": copy} if len(stream.versions) > 1 else {}
                ending = f".{copy}" if cells else ""
                ending += f".{file_name(stem)}" if stream.separation else ""
                sound = Sound(version, separation=stream.separation, stem=stem)
                made = product(sound, f"{self.step}/{folder}{ending}")
                files = [f"{self.step}/{folder}{name}{ending}.{made.format}" for name in names]
                run.reserved.update(files)
                shelf = run.tracks.want(stream.dataset, made, [FILE], map(Extra, files, files))
                series.append(_Series(cells | {"stem": stem}, shelf))
        self._wanted.append((labels, stream.dataset, series))
        run.reserved.add(self.index)

    @property
    def index(self) -> str:
        return f"{self.step}/index.csv"

    def write_index(self, run: Run) -> None:
        if self._wanted:
            run.write_table(self.index, stack(self._block(run, *wanted) for wanted in self._wanted))

    def _block(
        self, run: Run, labels: Labels, dataset: Dataset, series: Sequence[_Series]
    ) -> Results:
        numbers = run.tracks.numbers(dataset)
        rows, which = np.nonzero(np.column_stack([s.shelf.has(numbers, [FILE]) for s in series]))
        shelves = [series[index].shelf for index in which.tolist()]
        infos = [s.info[s.slot[number]] for s, number in zip(shelves, numbers[rows], strict=True)]
        cells: dict[str, Any] = {
            **labels,
            "path": [info["file"].removeprefix(f"{self.step}/") for info in infos],
            "source_path": Picked([track.origin or track.name for track in dataset.tracks], rows),
        }
        for name in series[0].cells:
            cells[name] = Picked([str(s.cells[name]) for s in series], which)
        for name in dict.fromkeys(name for info in infos for name in info["cells"]):
            cells[name] = np.array([info["cells"].get(name, np.nan) for info in infos], float)
        if any("flags" in info for info in infos):
            cells["flags"] = ["; ".join(info.get("flags", ())) for info in infos]
        return block(cells | describing(dataset, rows, cells))
