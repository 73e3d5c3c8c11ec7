"""Decodes with libsndfile, which is exact and quick on uncompressed audio and on FLAC."""

import math
from collections.abc import Callable

from soundfile import LibsndfileError, SoundFile

from amuse_py.audio.blocks import Blocks, between
from amuse_py.audio.files import AudioError, FileView
from amuse_py.audio.streams import BLOCK, AudioStream, as_audio

UNKNOWN_LENGTH = 1 << 62


class _SoundFile(SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """False, or soundfile would follow every read with a seek, which is slow in FLAC."""
        return False


class SndfileStream(AudioStream):
    """A stream read by libsndfile. Where that gives up, as at any damage, `other` goes on."""

    def __init__(self, view: FileView, flags: list[str], other: Callable[[], AudioStream]) -> None:
        super().__init__(flags)
        self.view, self.other = view, other
        with SoundFile(view.part()) as file:
            self.format, self.codec, self.seeks = file.format, file.subtype, file.seekable()
            self.seconds = file.frames / file.samplerate if file.frames < UNKNOWN_LENGTH else 0

    def blocks(self, start: float) -> Blocks:
        position, view = 0, self.view.part()
        with _SoundFile(view) as file:
            rate, kind = file.samplerate, "int16" if self.codec == "PCM_16" else "float32"
            first = int(min(start * rate, file.frames - 1)) if self.seeks else 0
            try:
                if first > BLOCK:
                    file.seek(1)  # This fails for a FLAC stream whose clock starts late.
                    file.seek(0)
                while len(samples := file.read(BLOCK, kind, always_2d=True)):
                    yield position, as_audio(samples.T, rate)
                    position += len(samples)
                    if position < first:
                        position = file.seek(first)
                # Such files may go on past the length that they state.
                more = (self.format == "FLAC" or view.size >> 32) and view.tell() < view.size
                if 0 < position == file.frames and not more:
                    return
            except LibsndfileError:
                pass
        try:
            blocks = self.other().blocks(start)
        except AudioError:
            return self.check_length(position / rate, self.seconds)
        for at, block in blocks:
            if at + block.length > position:
                yield max(at, position), between(at, block, position, math.inf)
