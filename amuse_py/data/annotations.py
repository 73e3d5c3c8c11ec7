"""Turns the regions in each track's annotation file into segments."""

import os
from dataclasses import replace
from pathlib import Path

from amuse_py.data.dataset import Dataset
from amuse_py.data.layout.templates import WILDCARD, Wildcards, filled
from amuse_py.data.regions import read_regions
from amuse_py.plugin import InvalidInputError, abridge


def annotated(
    dataset: Dataset, template: str, namespace: str | None, folder: Path, code_page: str | None
) -> Dataset:
    """A segment for each region, with its `label`. `folder` is the task's."""
    if not all(track.files and not track.generated for track in dataset.tracks):
        raise InvalidInputError("annotations describe audio files, but these tracks are none")
    table, files = dataset.metadata, _files(dataset, template, folder)
    rows, tracks, labels, points = [], [], [], 0
    for row, (track, file) in enumerate(zip(dataset.tracks, files, strict=True)):
        for region in read_regions(Path(file), namespace, code_page) if file else ():
            start, end = max(region.start, track.start), min(region.end, track.end)
            points += region.start == region.end
            if start < end:
                rows.append(row)
                tracks.append(replace(track, start=start, end=end))
                labels.append(region.label)
    if not tracks:
        raise InvalidInputError(
            f"no annotation file has a region: {abridge(filter(None, files), 3)}"
        )
    table = table.take(rows)
    columns = {"source_label": table["label"]} if "label" in table else {}
    columns["label"] = labels
    if any(track.is_segment for track in tracks):
        columns["start"] = [repr(track.start) for track in tracks]
        columns["end"] = [repr(track.end).replace("inf", "") for track in tracks]
    notes = [f"left out {points:,} labels that mark a point and no region"] if points else []
    if lacking := sorted(set(range(len(dataset))) - set(rows)):
        names = abridge((dataset.tracks[row].name for row in lacking), 3)
        notes.append(f"left out {len(lacking):,} tracks without an annotated region: {names}")
    metadata = table.with_columns(columns).with_notes(*notes)
    return replace(dataset, tracks=tracks, metadata=metadata, whole=None)


def _files(dataset: Dataset, template: str, folder: Path) -> list[str]:
    """Each track's file: beside its audio, its table or the task. Empty if there is none."""
    stems = [Path(track.files[0]).stem for track in dataset.tracks]
    folders = [os.path.dirname(track.name) or "." for track in dataset.tracks]
    fields = {"stem": stems, "folder": folders}
    table = dataset.metadata
    names = filled(
        template, table.with_columns({n: c for n, c in fields.items() if n not in table})
    )
    shared = [Wildcards(table.folder), Wildcards(str(folder.absolute()))]
    files = []
    for track, name in zip(dataset.tracks, names, strict=True):
        places = Wildcards(os.path.dirname(track.files[0])), *shared
        candidates = (os.path.join(place.folder, place.resolved(name)) for place in places)
        files.append(next(filter(os.path.isfile, candidates), ""))
    if not any(files):
        raise InvalidInputError(
            f"no track has an annotation file, such as {names[0].replace(WILDCARD, '*')}, "
            "beside its audio, its table or the task."
        )
    return files
