"""The file readers that plugins are handed."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from amuse_py.audio.decoding import decode
from amuse_py.audio.files import AudioError
from amuse_py.data.dataset import from_table
from amuse_py.plugin import Audio


class Files:
    """The `Host` of `amuse_py.plugin`."""

    def read_audio(self, path: Path) -> Audio:
        status = path.stat()
        return _remembered(path, status.st_size, status.st_mtime_ns)

    def read_dataset(self, table: Path) -> Sequence[tuple[Path, Mapping[str, str]]]:
        dataset = from_table(table)
        columns = dataset.metadata.columns
        return [
            (Path(track.files[0]), {name: cells[row] for name, cells in columns.items()})
            for row, track in enumerate(dataset.tracks)
        ]


@lru_cache(maxsize=8)
def _remembered(path: Path, size: int, modified: int) -> Audio:
    try:
        return decode(path).audio
    except AudioError as error:
        raise AudioError(f"{path}: {error}") from error
