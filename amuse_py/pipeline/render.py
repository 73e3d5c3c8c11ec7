"""Makes a track's audio in memory: decoded once, then degraded and separated."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from amuse_py.audio.decoding import AudioFile, DecodedAudio
from amuse_py.audio.files import EmptySegmentError
from amuse_py.audio.lazy import LazyAudio
from amuse_py.audio.loading import Excerpt, LoadedAudio, from_memory, has_sound, load
from amuse_py.cache.digests import seeded_rng
from amuse_py.cache.file_hashes import stat_signature
from amuse_py.data.dataset import NO_SEGMENTS, Track
from amuse_py.data.host import Files
from amuse_py.pipeline.audio_spec import AudioSpec, CopySpec, Separation
from amuse_py.pipeline.silence import SILENT, find_silence, may_be_silence
from amuse_py.plugin import ORIGINAL, AmuseError, Audio, Degradation, Drawn, Signal
from amuse_py.plugin.audio import CANCELLED_FLAG

T = TypeVar("T")

HOST = Files()
SLACK = 0.1
"""Seconds by which a stem's length may differ from its mixture's, as after a codec."""


class DegradedAudio(NamedTuple):
    """A degraded copy of a track, with the random choices that made it."""

    audio: Audio
    drawn: list[Drawn]
    start: float
    """Where the track's first moment now lies in `audio`, in seconds."""
    end: float


def read_track(track: Track, excerpt: Excerpt | None = None, lazy: bool = False) -> LoadedAudio:
    """A track's audio at its own rate and channels. If `lazy`, a long one stays in its file."""
    if track.generated:
        parts = [HOST.read_audio(Path(file)) for file in track.files]
        source, recipe = track.generated
        return _from_samples(
            DecodedAudio(_checked(source.render(recipe, parts), source.name)), excerpt
        )
    path = track.files[0]
    file = AudioFile(path)
    if track.is_segment and not file.seeks:
        file = _sequential(path, stat_signature(path))
    try:
        middle = load(file, track.start, track.end, excerpt, lazy)
    except EmptySegmentError as error:
        raise EmptySegmentError(f"{error}. {NO_SEGMENTS}") from None
    if excerpt and middle.start > track.start and may_be_silence(middle.audio):
        return _middle_of_sound(load(file, track.start, track.end), excerpt, lazy) or middle
    return middle


def _from_samples(decoded: DecodedAudio, excerpt: Excerpt | None) -> LoadedAudio:
    middle = from_memory(decoded, excerpt)
    if excerpt and middle.start and may_be_silence(middle.audio):
        return _middle_of_sound(from_memory(decoded), excerpt) or middle
    return middle


def _middle_of_sound(
    whole: LoadedAudio, excerpt: Excerpt, lazy: bool = False
) -> LoadedAudio | None:
    """The excerpt that the track would have without its silence, if it has any."""
    silence = find_silence(whole.audio)
    if not len(silence.gaps):
        return None
    seconds = whole.audio.seconds - np.diff(silence.gaps).sum() / silence.rate
    start, end = silence.restored(np.array(excerpt.span(0, seconds) or (0, seconds))).tolist()
    part = whole.audio.cut(start, end)
    audio = part if lazy else Audio(part.samples, part.rate)
    return from_memory(DecodedAudio(audio, whole.flags), start=whole.start + start)


@lru_cache(maxsize=1)
def _sequential(path: str, signature: str) -> AudioFile:
    """The segments of a file usually follow each other."""
    file = AudioFile(path)
    file.expect_segments()
    return file


def close_files() -> None:
    """Let go of the file that is kept open for its next segment."""
    _sequential.cache_clear()


def degrade(
    degraded: DegradedAudio, chain: Sequence[Degradation], rng: np.random.Generator
) -> DegradedAudio:
    audio, drawn = degraded.audio, list(degraded.drawn)
    times = np.array([degraded.start, degraded.end])
    # Added noise would hide that the channels cancel, and the mix would hold the noise alone.
    if chain and audio.cancels:
        audio = Audio(audio.mono().samples.repeat(audio.channels, axis=0), audio.rate)
    for degradation in chain:
        choices = degradation.draw(rng)
        times = np.asarray(degradation.move(times, audio.rate, choices, HOST), float)
        audio = _checked(degradation.apply(audio, choices, HOST), degradation.name)
        drawn.append({"name": degradation.name, **choices})
    return DegradedAudio(audio, drawn, *times.tolist())


def separate(audio: Audio, separation: Separation, sources: Iterable[str]) -> Mapping[str, Audio]:
    """The stems of `audio`. The draws ignore the content, so a file and an array give the same."""
    method, wanted = separation.method, sorted(set(sources) - {ORIGINAL})
    state = separation.fitted.state if separation.fitted else None
    stems = method.separate(audio, wanted, state, seeded_rng(separation.seed)) if wanted else {}
    for source in wanted:
        stem = stems.get(source)
        if stem is None or (stem.rate, stem.length) != (audio.rate, audio.length):
            raise AmuseError(f"{method.name} gave no {source} stem of the input's rate and length")
        _checked(stem, method.name)
    return {**stems, ORIGINAL: audio}


def _checked(audio: Audio, maker: str) -> Audio:
    # The extremes show any NaN or infinity, without a mask as long as the track.
    if not audio.length or not np.isfinite([audio.samples.min(), audio.samples.max()]).all():
        raise AmuseError(f"{maker} gave audio that is empty or not finite")
    return audio


def aligned(stem: Audio, mixture: Audio) -> Audio:
    """A stem with the mixture's rate, channels and length."""
    _check_length(stem.seconds, mixture.seconds)
    if stem.channels != mixture.channels:
        stem = stem.mono()
    samples = np.zeros_like(mixture.samples)
    resampled = stem.resampled(mixture.rate).samples[:, : mixture.length]
    samples[:, : resampled.shape[1]] = resampled
    return Audio(samples, mixture.rate)


def _check_length(stem: float, mixture: float) -> None:
    if abs(stem - mixture) > SLACK:
        raise AmuseError(f"it lasts {stem:.2f} s, but the mixture {mixture:.2f} s")


@lru_cache(maxsize=16)
def _seconds(path: str, signature: str) -> float:
    return AudioFile(path).seconds


class TrackRenderer:
    """Gives one track's audio for any `AudioSpec`. Only the latest copy is kept in memory."""

    def __init__(
        self,
        track: Track,
        seed_key: str,
        audio_specs: Iterable[AudioSpec],
        decoded: DecodedAudio | None = None,
    ) -> None:
        self.track, self.seed_key, self._given = track, seed_key, decoded
        specs = list(audio_specs)
        self.stems = [audio_spec for audio_spec in specs if audio_spec.separation]
        self._lazy = not (self.stems or any(spec.copy_spec.chains for spec in specs))
        self._copy_key = ""
        self._memory: dict[Any, Any] = {}
        self._loaded: dict[Excerpt | None, LoadedAudio] = {}
        if specs:
            self.loaded(specs[0].copy_spec)

    def loaded(self, copy_spec: CopySpec) -> LoadedAudio:
        """The audio as it was read, with its place in the file and its hash."""
        if (excerpt := copy_spec.loading.excerpt) not in self._loaded:
            self._loaded[excerpt] = (
                _from_samples(self._given, excerpt)
                if self._given
                else read_track(self.track, excerpt, self._lazy)
            )
        return self._loaded[excerpt]

    def degraded(self, copy_spec: CopySpec) -> DegradedAudio:
        if copy_spec.key != self._copy_key:
            self._copy_key, self._memory = copy_spec.key, {}
        return self._once("degraded", lambda: self._degrade(copy_spec))

    def audio(self, audio_spec: AudioSpec) -> Audio:
        degraded = self.degraded(audio_spec.copy_spec)
        mixture = self._once(audio_spec.mixture_key, lambda: self._mixture(degraded, audio_spec))
        if (separation := audio_spec.separation) is None or audio_spec.stem == ORIGINAL:
            return mixture
        if file := audio_spec.stem_file(self.track):
            return self._once(audio_spec.key, lambda: self._stem_in(file, audio_spec))
        alike = (s for s in self.stems if s.separation and s.separation.key == separation.key)
        key = (audio_spec.mixture_key, separation.key)
        stems = self._once(key, lambda: separate(mixture, separation, (s.stem for s in alike)))
        return stems[audio_spec.stem]

    def read_stem(self, stem: Track, audio_spec: AudioSpec) -> Audio:
        """A stem from a file, cut where the mixture's excerpt lies, even if it is silent there."""
        excerpt = audio_spec.copy_spec.loading.excerpt
        audio = read_track(stem, lazy=bool(excerpt)).audio
        if excerpt:
            loaded = self.loaded(audio_spec.copy_spec)
            start = loaded.start - self.track.start
            audio = audio.cut(start, start + loaded.audio.seconds)
        return aligned(audio, self.audio(audio_spec.mixture))

    def signal(self, audio_spec: AudioSpec) -> Signal:
        audio = self.audio(audio_spec)
        return self._once(("signal", audio_spec.key), lambda: Signal(audio, audio.rate, 1, 1))

    def release(self, audio_spec: AudioSpec) -> None:
        """Free the spectra and other shared results of this audio."""
        self._memory.pop(("signal", audio_spec.key), None)

    def flags(self, audio_spec: AudioSpec) -> list[str]:
        """What is odd about this audio, as far as its file and its features have shown."""
        audio, copy_spec = self.audio(audio_spec), audio_spec.copy_spec
        loaded, signal = self.loaded(copy_spec), self._memory.get(("signal", audio_spec.key))
        flags = {*loaded.flags, *(signal.flags if signal else ())}
        mixed_early = copy_spec.chains or copy_spec.loading.mono or audio_spec.loading.mono
        if mixed_early and loaded.audio.cancels:
            flags.add(CANCELLED_FLAG)
        blocks = (audio.mono() if isinstance(audio, LazyAudio) else audio).blocks()
        if not any(map(has_sound, blocks)):
            flags.add(
                SILENT if audio_spec.stem == ORIGINAL else f"the {audio_spec.stem} stem is silent"
            )
        return sorted(flags)

    def info(self, audio_spec: AudioSpec) -> dict[str, Any]:
        """What is recorded with any result of this audio."""
        info = {
            "audio_hash": self.loaded(audio_spec.copy_spec).hash(),
            "flags": self.flags(audio_spec),
            "drawn": self.degraded(audio_spec.copy_spec).drawn,
        }
        return {key: value for key, value in info.items() if value}

    def _degrade(self, copy_spec: CopySpec) -> DegradedAudio:
        audio = copy_spec.loading.apply(self.loaded(copy_spec).audio)
        degraded = DegradedAudio(audio, [], 0, audio.seconds)
        for chain, draws in zip(copy_spec.chains, copy_spec.seed_keys, strict=True):
            degraded = degrade(degraded, chain.degradations, seeded_rng(self.seed_key, draws))
        return degraded

    def _mixture(self, degraded: DegradedAudio, audio_spec: AudioSpec) -> Audio:
        """A segment's label holds only between its moved times."""
        moved = (
            degraded.audio.cut(degraded.start, degraded.end)
            if self.track.is_segment
            else degraded.audio
        )
        return audio_spec.loading.apply(moved if moved.length else degraded.audio)

    def _stem_in(self, file: str, audio_spec: AudioSpec) -> Audio:
        track = self.track
        try:
            if track.is_segment or audio_spec.copy_spec.loading.excerpt:
                # The part would fit even if the stem were of another cut of the recording.
                _check_length(*(_seconds(f, stat_signature(f)) for f in (file, track.files[0])))
            stem = self.read_stem(Track(file, (file,), track.start, track.end), audio_spec)
            if audio_spec.reader:
                audio_spec.reader.check_stem(stem, self.audio(audio_spec.mixture))
        except AmuseError as error:
            raise AmuseError(f"its stem {file}: {error}") from error
        return stem

    def _once(self, key: Any, make: Callable[[], T]) -> T:
        if key not in self._memory:
            self._memory[key] = make()
        return self._memory[key]
