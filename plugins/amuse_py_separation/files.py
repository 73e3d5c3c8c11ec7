"""The separator `files`, whose stems another tool has written."""

from pathlib import Path
from string import Formatter
from typing import Any

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from amuse_py.plugin import AmuseError, Audio, StemReader, suggest, written_in

FIELDS = ("source", "stem", "parent", "folder")
CHECKED_SECONDS = 3
CHECKED_ENERGY = 0.03
"""In shorter audio, or with less of its track's energy, a stem's gain is too much by chance."""
MIN_GAIN = 0.4
"""A track holds its own stems with a gain of about 1, and those of other music with about 0."""


class Files(StemReader):
    """Stems that another tool has written, found by a path template.

    A stem must last as long as its track's whole file. It gets the track's segment, excerpt, rate
    and channels, and its content is part of the cache key. A saved model looks for the stems of
    new tracks by the same template.
    """

    name = "files"

    path: str = Field("separated/{stem}/{source}.wav", validate_default=True)
    """Where each stem lies, relative to the task file. `{source}` is the source. For the track
    `/music/song/mix.wav`, `{stem}` is `mix`, `{parent}` is `song` and `{folder}` is
    `/music/song`."""
    check_content: bool = True
    """Refuse a loud stem whose waveform is not part of its track's. Turn this off for a tool that
    raises the level of its stems or synthesises them anew."""

    @field_validator("path", mode="before")
    @classmethod
    def _absolute(cls, path: Any, info: ValidationInfo) -> str:
        if not isinstance(path, str):
            raise ValueError("a template is given as text")
        used = {field for _, field, _, _ in Formatter().parse(path) if field is not None}
        if unknown := sorted(used.difference(FIELDS)):
            raise ValueError(f"{{{unknown[0]}}} is no placeholder. {suggest(unknown[0], FIELDS)}")
        if "source" not in used or len(used) < 2:
            raise ValueError("it needs {source}, and {stem}, {parent} or {folder} for the track.")
        if path.startswith("{folder}"):
            return str(path)
        base = str(written_in(path, info.context.folder if info.context else Path()).resolve())
        return str(Path(base.replace("{", "{{").replace("}", "}}"), Path(path).expanduser()))

    def file(self, track: Path, source: str) -> str:
        folder = track.parent
        return self.path.format(source=source, stem=track.stem, parent=folder.name, folder=folder)

    def check_stem(self, stem: Audio, track: Audio) -> None:
        if not self.check_content or track.seconds < CHECKED_SECONDS:
            return
        energy = _product(stem, stem)
        is_loud = energy > CHECKED_ENERGY * _product(track, track)
        if is_loud and _product(stem, track) < MIN_GAIN * energy:
            raise AmuseError(
                "it is no part of this track, so it is of other music or shifted in time. If its "
                'tool raises the level or synthesises stems anew, give "check_content": false.'
            )


def _product(first: Audio, second: Audio) -> float:
    return float(np.einsum("ct,ct->", first.samples, second.samples, dtype=np.float64))
