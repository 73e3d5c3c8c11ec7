"""The tags of audio files, remembered by size and times so that each file is opened only once."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from amuse_py.cache.code_hash import framework_code
from amuse_py.cache.file_hashes import SAVE_SECONDS, stat_signature
from amuse_py.cache.store import Store, touch
from amuse_py.data.atomic import DiskError
from amuse_py.data.tags import Tags, read_tags


class TagIndex:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._of_file: dict[str, Tags] = {}

    def read(self, files: Sequence[str]) -> list[Tags]:
        """The tags of each file. What is new is saved every few seconds, so a stop loses little."""
        unsaved: dict[str, Tags] = {}
        useful, saved = set(), time.monotonic()
        for file in (file for file in files if file not in self._of_file):
            try:
                entry = f"{stat_signature(file)} {file}"
            except (OSError, ValueError):
                self._of_file[file] = {}
                continue
            if known := self._index.get(entry):
                self._of_file[file], pack = known
                useful.add(pack)
                continue
            self._of_file[file] = unsaved[entry] = read_tags(file)
            if time.monotonic() - saved > SAVE_SECONDS:
                self._save(unsaved)
                unsaved, saved = {}, time.monotonic()
        self._save(unsaved)
        for pack in useful:
            touch(pack)
        return [self._of_file[file] for file in files]

    def _save(self, entries: dict[str, Tags]) -> None:
        with suppress(DiskError):  # A read-only cache only makes the next listing slow.
            if entries:
                self.store.add("index", self._key, {"tags": entries})

    @cached_property
    def _key(self) -> str:
        return f"tags-{framework_code(('data/tags.py',))}"

    @cached_property
    def _index(self) -> dict[str, tuple[Tags, Path]]:
        return {
            entry: (tags, path)
            for path, pack in self.store.packs("index", self._key)
            for entry, tags in pack["tags"].items()
        }
