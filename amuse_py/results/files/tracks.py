"""Names and requests a file for each track, copy and stem, and the `index.csv` that lists them."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.data.export import ArrowTable, Categorical, concat, table_of
from amuse_py.jobs.dataset_plan import AudioPlan
from amuse_py.jobs.output_folder import file_name, unique_names
from amuse_py.jobs.outputs.base import TrackArgument
from amuse_py.jobs.outputs.files import FILE, FileOutput
from amuse_py.jobs.track_cache import TrackCache
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.pipeline.audio_spec import AudioSpec
from amuse_py.plugin import ORIGINAL, AxisValues
from amuse_py.results.columns import metadata_columns
from amuse_py.results.writer import ResultWriter


def track_names(dataset: Dataset) -> list[str]:
    """A relative name without extension for each track, in folders like those of the audio."""
    paths = [
        [group for group in re.split(r"[/\\]", track.name) if group.strip(".")] or ["_"]
        for track in dataset.tracks
    ]
    shared = len(os.path.commonprefix([path[:-1] for path in paths]))
    names = []
    for track, path in zip(dataset.tracks, paths, strict=True):
        stem = path[-1] if track.generated else os.path.splitext(path[-1])[0]
        segment = f"@{track.start:g}" if track.is_segment else ""
        names.append("/".join(map(file_name, [*path[shared:-1], stem + segment])))
    return unique_names(names)


class _Series(NamedTuple):
    """The files of one copy and stem."""

    cells: dict[str, Any]
    cache: TrackCache


@dataclass
class TrackFiles:
    step: str
    tracks: TrackScheduler
    writer: ResultWriter
    _requested: list[tuple[AxisValues, Dataset, list[_Series]]] = field(default_factory=list)

    def request(
        self,
        axes: AxisValues,
        folder: str,
        plan: AudioPlan,
        output: Callable[..., FileOutput],
    ) -> None:
        """Request a plan's files. `output` takes an `AudioSpec` and the folder of its files."""
        names = track_names(plan.dataset)
        stems = plan.separation.sources if plan.separation else (ORIGINAL,)
        series = []
        for copy, copy_spec in enumerate(plan.copy_specs):
            for stem in stems:
                cells: dict[str, Any] = {"copy": copy} if len(plan.copy_specs) > 1 else {}
                ending = f".{copy}" if cells else ""
                ending += f".{file_name(stem)}" if plan.separation else ""
                audio_spec = AudioSpec(copy_spec, separation=plan.separation, stem=stem)
                written = output(audio_spec, f"{self.step}/{folder}{ending}")
                files = [f"{self.step}/{folder}{name}{ending}.{written.format}" for name in names]
                self.writer.reserved.update(files)
                cache = self.tracks.request(
                    plan.dataset, written, [FILE], map(TrackArgument, files, files)
                )
                series.append(_Series(cells | {"stem": stem}, cache))
        self._requested.append((axes, plan.dataset, series))
        self.writer.reserved.add(self.index)

    @property
    def index(self) -> str:
        return f"{self.step}/index.csv"

    def write_index(self) -> None:
        if self._requested:
            self.writer.write_table(
                self.index, concat(self._block(*requested) for requested in self._requested)
            )

    def _block(self, axes: AxisValues, dataset: Dataset, series: Sequence[_Series]) -> ArrowTable:
        numbers = self.tracks.numbers(dataset)
        rows, which = np.nonzero(np.column_stack([s.cache.has(numbers, [FILE]) for s in series]))
        caches = [series[index].cache for index in which.tolist()]
        infos = [s.info[s.slot[number]] for s, number in zip(caches, numbers[rows], strict=True)]
        cells: dict[str, Any] = {
            **axes,
            "path": [info["file"].removeprefix(f"{self.step}/") for info in infos],
            "source_path": Categorical(
                [track.origin or track.name for track in dataset.tracks], rows
            ),
        }
        for name in series[0].cells:
            cells[name] = Categorical([str(s.cells[name]) for s in series], which)
        for name in dict.fromkeys(name for info in infos for name in info["cells"]):
            cells[name] = np.array([info["cells"].get(name, np.nan) for info in infos], float)
        if any("flags" in info for info in infos):
            cells["flags"] = ["; ".join(info.get("flags", ())) for info in infos]
        return table_of(cells | metadata_columns(dataset, rows, cells))
