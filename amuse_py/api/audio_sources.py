"""Turns the paths, bytes and open files that a caller gives into a dataset."""

import functools
import io
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import Any

from amuse_py.audio.files import AudioSource
from amuse_py.data.dataset import Dataset, from_files, left_out, scan, with_cue_sheets
from amuse_py.data.formats.cue_sheets import is_cue_sheet
from amuse_py.plugin import InvalidInputError, abridge


def dataset_of_paths(paths: Sequence[Path]) -> Dataset:
    """The files, and the tracks in the folders, where a cue sheet divides its album."""
    others: list[str] = []
    files = [f for path in paths for f in (scan(path, others) if path.is_dir() else [str(path)])]
    # An inbox may be empty, but a folder of other files is probably the wrong one.
    if not files and any(map(os.path.isfile, others)):
        raise InvalidInputError(f"there are no audio files in {abridge(paths)}")
    dataset = from_files(files)
    if unused := list(filterfalse(is_cue_sheet, others)):
        dataset = dataset.with_metadata(dataset.metadata.with_notes(left_out(unused)))
    return with_cue_sheets(dataset, list(filter(is_cue_sheet, others)))


@contextmanager
def dataset_of_sources(sources: Sequence[AudioSource]) -> Iterator[Dataset]:
    """The tracks of paths, bytes and open files. Audio without a path gets a temporary file."""
    paths, names = [], {}
    with ExitStack() as stack:
        folder = functools.cache(
            lambda: stack.enter_context(tempfile.TemporaryDirectory(prefix="amuse-py-"))
        )
        for position, source in enumerate(sources):
            if isinstance(source, str | os.PathLike):
                paths.append(Path(source))
                continue
            paths.append(copy := Path(folder(), str(position)))
            name = getattr(source, "name", None)
            names[str(copy)] = name if isinstance(name, str) else f"<audio {position}>"
            with copy.open("wb") as file:
                shutil.copyfileobj(_readable(source), file)
        dataset = dataset_of_paths(paths)
        tracks = [replace(t, name=names.get(t.name, t.name)) for t in dataset.tracks]
        yield replace(dataset, tracks=tracks)


def _readable(source: Any) -> Any:
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if not hasattr(source, "read") or isinstance(source, io.TextIOBase):
        raise InvalidInputError(
            'predict takes paths, bytes and files opened with "rb". For an array, use '
            "predict_samples."
        )
    if getattr(source, "closed", False):
        raise InvalidInputError("predict was given a file that is already closed")
    return source
