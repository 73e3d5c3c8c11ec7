"""The tags of audio files, remembered by size and times so that each file is opened only once."""

from collections.abc import Sequence
from contextlib import suppress

from amuse_py.cache.code_hash import framework_code
from amuse_py.cache.file_hashes import SAVE_SECONDS, FileIndex, stat_signature
from amuse_py.cache.store import Store
from amuse_py.data.atomic import DiskError
from amuse_py.data.tags import Tags, read_tags


class TagIndex:
    def __init__(self, store: Store) -> None:
        self._index = FileIndex(store, f"tags-{framework_code(('data/tags.py',))}", "tags")
        self._of_file: dict[str, Tags] = {}

    def read(self, files: Sequence[str]) -> list[Tags]:
        """The tags of each file. What is new is saved every few seconds, so a stop loses little."""
        for file in (file for file in files if file not in self._of_file):
            self._of_file[file] = self._tags(file)
        self._save(0)
        return [self._of_file[file] for file in files]

    def _tags(self, file: str) -> Tags:
        try:
            signature = stat_signature(file)
        except (OSError, ValueError):
            return {}
        if (tags := self._index.get(file, signature)) is None:
            self._index.put(file, signature, tags := read_tags(file))
            self._save(SAVE_SECONDS)
        return tags

    def _save(self, every: float) -> None:
        with suppress(DiskError):  # A read-only cache only makes the next listing slow.
            self._index.save(every)
