"""Makes the sounds of one track in memory: decoded once, then degraded and separated."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import xxhash

from amuse_py.data.audio import AudioError, Decoded, decode
from amuse_py.data.dataset import Track
from amuse_py.data.host import Files
from amuse_py.engine.contents import stamp
from amuse_py.engine.keys import generator
from amuse_py.engine.sound import Separation, Sound, Version
from amuse_py.plugin import ORIGINAL, AmuseError, Audio, Degradation, Drawn, Signal

T = TypeVar("T")

HOST = Files()
SLACK = 0.1
"""Seconds by which a segment may pass the end of its file without a word."""


class Heard(NamedTuple):
    """A version of a track."""

    audio: Audio
    drawn: list[Drawn]
    start: float
    """Where the track's first moment now lies in `audio`, in seconds."""
    end: float


def read_track(track: Track) -> Decoded:
    """A track's audio at its own rate and channels."""
    if track.made:
        parts = [HOST.read_audio(Path(file)) for file in track.files]
        source, recipe = track.made
        return Decoded(_sound(source.render(recipe, parts), source.name))
    file = track.files[0]
    if not track.is_segment:
        return decode(Path(file))
    whole, flags = _latest(file, stamp(file))
    audio = whole.cut(track.start, track.end)
    if not audio.length:
        raise AudioError(
            f"the segment from {track.start:g} s is empty; the audio ends at {whole.seconds:.2f} s"
        )
    if whole.seconds + SLACK < track.end < np.inf:
        flags += (f"the segment is cut short: the audio ends at {whole.seconds:.2f} s",)
    return Decoded(audio, flags)


@lru_cache(maxsize=1)
def _latest(file: str, stamp: str) -> Decoded:
    """The segments of a file usually follow each other."""
    return decode(Path(file))


def degrade(heard: Heard, chain: Iterable[Degradation], rng: np.random.Generator) -> Heard:
    audio, times, drawn = heard.audio, np.array([heard.start, heard.end]), list(heard.drawn)
    for link in chain:
        choices = link.draw(rng)
        times = np.asarray(link.move(times, audio.rate, choices, HOST), float)
        audio = _sound(link.apply(audio, choices, HOST), link.name)
        drawn.append({"name": link.name, **choices})
    return Heard(audio, drawn, *times.tolist())


def separate(audio: Audio, separation: Separation, sources: Iterable[str]) -> Mapping[str, Audio]:
    """The stems of `audio`. The draws ignore the content, so a file and an array give the same."""
    method, wanted = separation.method, sorted(set(sources) - {ORIGINAL})
    state = separation.learned.state if separation.learned else None
    stems = method.separate(audio, wanted, state, generator(separation.seed)) if wanted else {}
    for source in wanted:
        stem = stems.get(source)
        if stem is None or (stem.rate, stem.length) != (audio.rate, audio.length):
            raise AmuseError(f"{method.name} gave no {source} stem of the input's rate and length")
        _sound(stem, method.name)
    return {**stems, ORIGINAL: audio}


def _sound(audio: Audio, maker: str) -> Audio:
    # The extremes show any NaN or infinity, without a mask as long as the track.
    if not audio.length or not np.isfinite([audio.samples.min(), audio.samples.max()]).all():
        raise AmuseError(f"{maker} gave audio that is empty or not finite")
    return audio


class Ear:
    """The sounds of one track. Ask for them version by version: only the latest is kept."""

    def __init__(
        self, track: Track, identity: str, sounds: Iterable[Sound], decoded: Decoded | None = None
    ) -> None:
        self.track, self.identity = track, identity
        self.stems = [sound for sound in sounds if sound.separation]
        self.decoded, self.file_flags = decoded or read_track(track)
        hasher = xxhash.xxh3_128(self.decoded.samples.data, seed=self.decoded.rate)
        self.fingerprint = hasher.hexdigest()
        """Equal for equal samples, whatever the container and its tags."""
        self._version = ""
        self._memory: dict[Any, Any] = {}

    def heard(self, version: Version) -> Heard:
        if version.key != self._version:
            self._version, self._memory = version.key, {}
        return self._once("version", lambda: self._hear(version))

    def audio(self, sound: Sound) -> Audio:
        heard = self.heard(sound.version)
        mixture = self._once(sound.mixture_key, lambda: self._mixture(heard, sound))
        if (separation := sound.separation) is None or sound.stem == ORIGINAL:
            return mixture
        alike = (s for s in self.stems if s.separation and s.separation.key == separation.key)
        key = (sound.mixture_key, separation.key)
        stems = self._once(key, lambda: separate(mixture, separation, (s.stem for s in alike)))
        return stems[sound.stem]

    def signal(self, sound: Sound) -> Signal:
        audio = self.audio(sound)
        return self._once(("signal", sound.key), lambda: Signal(audio, audio.rate, 1, 1))

    def release(self, sound: Sound) -> None:
        """Forget the representations of a sound."""
        self._memory.pop(("signal", sound.key), None)

    def info(self, sound: Sound) -> dict[str, Any]:
        """What is recorded beside any result of a sound."""
        audio, heard = self.audio(sound), self.heard(sound.version)
        signal = self._memory.get(("signal", sound.key))
        flags = {*self.file_flags, *(signal.flags if signal else ())}
        if not (audio.samples[0, -1] or audio.samples.any()):
            flags.add("silent" if sound.stem == ORIGINAL else f"the {sound.stem} stem is silent")
        info = {"sound": self.fingerprint, "flags": sorted(flags), "drawn": heard.drawn}
        return {key: value for key, value in info.items() if value}

    def _hear(self, version: Version) -> Heard:
        audio = version.loading.apply(self.decoded)
        heard = Heard(audio, [], 0, audio.seconds)
        for stage, identity in zip(version.stages, version.identities, strict=True):
            heard = degrade(heard, stage.chain, generator(self.identity, identity))
        return heard

    def _mixture(self, heard: Heard, sound: Sound) -> Audio:
        """A segment's label holds only between its moved times."""
        moved = heard.audio.cut(heard.start, heard.end) if self.track.is_segment else heard.audio
        return sound.loading.apply(moved if moved.length else heard.audio)

    def _once(self, key: Any, make: Callable[[], T]) -> T:
        if key not in self._memory:
            self._memory[key] = make()
        return self._memory[key]
