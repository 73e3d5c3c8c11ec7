"""Writes a dataset's `duplicates.csv`: each further copy of a recording beside the first."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from amuse_py.data.dataset import Dataset, Track
from amuse_py.data.export import Row, table_of, texts
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.plugin import abridge
from amuse_py.results.writer import ResultWriter


class _Listed(NamedTuple):
    track: Track
    dataset: Dataset
    row: int

    def cell(self, column: str) -> str:
        return self.dataset.metadata[column][self.row] if column in self.dataset.metadata else ""


def write_duplicates(
    writer: ResultWriter, file: str, scheduler: TrackScheduler, datasets: Iterable[Dataset]
) -> None:
    """Write the pairs that have a track of these datasets, if any of them was searched."""
    tracks = {track for dataset in datasets for track in dataset.tracks}
    searched = [dataset for dataset in scheduler.searched if not tracks.isdisjoint(dataset.tracks)]
    if not searched:
        return
    targets = {target for dataset in searched for target in scheduler.searched[dataset]}
    shown = {target.column for target in targets} or {"label"}
    labels = list(dict.fromkeys(c for d in searched for c in d.metadata.columns if c in shown))
    pairs = [(a, b) for a, b in _pairs(scheduler) if a.track in tracks or b.track in tracks]
    columns: Row = {
        "path": texts(copy.track.name for copy, _ in pairs),
        "duplicate_of": texts(first.track.name for _, first in pairs),
    }
    if any(listed.track.is_segment for pair in pairs for listed in pair):
        columns["start"] = [copy.track.start for copy, _ in pairs]
        columns["duplicate_start"] = [first.track.start for _, first in pairs]
    for name in labels:
        columns.setdefault(name, texts(copy.cell(name) for copy, _ in pairs))
        columns.setdefault(f"duplicate_{name}", texts(first.cell(name) for _, first in pairs))
    writer.write_table(file, table_of(columns))
    if pairs:
        what = f"{len(pairs):,} copies of other tracks" if pairs[1:] else "a copy of another track"
        apart = ". No track is scored after training on its copy" if targets else ""
        scheduler.log.note(f"{file} lists {what}{apart}")
    # Two ratings of one recording are expected to differ.
    classes = {target.column for target in targets if not target.is_graded}
    if disputed := [
        f"{copy.track.name} and {first.track.name}"
        for copy, first in pairs
        if any(len({copy.cell(name), first.cell(name)} - {""}) > 1 for name in classes)
    ]:
        scheduler.log.warn(f"the same recording has two labels: {abridge(disputed, 3)}")


def _pairs(scheduler: TrackScheduler) -> Iterator[tuple[_Listed, _Listed]]:
    wanted = {*scheduler.duplicates, *scheduler.duplicates.values()}
    listed = {
        number: _Listed(dataset.tracks[row], dataset, row)
        for dataset in scheduler.searched
        for row, number in enumerate(scheduler.numbers(dataset).tolist())
        if number in wanted
    }
    return ((listed[number], listed[first]) for number, first in scheduler.duplicates.items())
