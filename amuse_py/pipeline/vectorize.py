"""The one way from a track's audio to its vectors, for tasks, models and arrays alike."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from amuse_py.pipeline.audio_spec import AudioSpec
from amuse_py.pipeline.processing import Processing
from amuse_py.pipeline.render import TrackRenderer
from amuse_py.pipeline.silence import Silence, find_silence, no_silence
from amuse_py.plugin import AmuseError, Feature, Floats, Signal, Timeline
from amuse_py.plugin.errors import one_line


class Vectorized(NamedTuple):
    spans: Floats
    """The start and end of each window in the seconds of the file."""
    blocks: list[Floats | None]
    """For each feature, shape (windows, columns); None where it failed."""
    errors: list[str]


def vectorize(
    renderer: TrackRenderer,
    audio_spec: AudioSpec,
    processing: Processing,
    features: Iterable[tuple[Feature, int]],
) -> Vectorized:
    """The vectors of one stem for features with so many columns. Each feature fails alone."""
    # Stems are joined side by side, so they all take their silence and windows from the mixture.
    mixture, silence = audible(renderer, audio_spec.mixture, processing)
    spans = processing.spans(processing.timeline(mixture))
    track = processing.timeline(audible(renderer, audio_spec, processing)[0])
    wanted = list(features)
    blocks = [np.empty((len(spans), width), np.float32) for _, width in wanted]
    errors: dict[int, str] = {}

    def fill(index: int, rows: slice, timeline: Timeline, own_spans: Floats) -> None:
        feature = wanted[index][0]
        try:
            values = processing.vectors(feature, timeline, own_spans).astype(np.float32)
            if values.shape != blocks[index][rows].shape or np.isinf(values).any():
                raise AmuseError("its processing gave infinite values or the wrong columns")
            blocks[index][rows] = values
        except Exception as error:
            errors[index] = f"{feature.name}: {one_line(error).removeprefix(f'{feature.name} ')}"

    is_whole = len(spans) == 1 and spans[0, 1] - spans[0, 0] >= track.seconds
    anew = [i for i, (f, _) in enumerate(wanted) if not is_whole and processing.per_window(f)]
    for index in range(len(wanted)):
        if index not in anew:
            fill(index, slice(None), track, spans)
    # Windows are the outer loop, so that the features of each share its spectra.
    for row, window in enumerate(_excerpts(track.signal, spans) if anew else ()):
        timeline, whole = processing.timeline(window), np.array([[0, window.seconds]])
        for index in anew:
            if index not in errors:
                fill(index, slice(row, row + 1), timeline, whole)
    return Vectorized(
        silence.restored(spans) + renderer.loaded(audio_spec.copy_spec).start,
        [None if index in errors else block for index, block in enumerate(blocks)],
        list(errors.values()),
    )


def audible(
    renderer: TrackRenderer, audio_spec: AudioSpec, processing: Processing
) -> tuple[Signal, Silence]:
    """The signal that features get, and the silence of the mixture that it lacks."""
    signal, mixture = renderer.signal(audio_spec), renderer.signal(audio_spec.mixture)
    if processing.keep_silence:
        return signal, no_silence(signal.audio)
    if find_silence not in mixture.memory:
        mixture.memory[find_silence] = find_silence(mixture.audio)
    silence = mixture.memory[find_silence]
    if silence.total:
        mixture.flags.add("silent")
    if not len(silence.gaps):
        return signal, silence
    if silence not in signal.memory:
        audio = silence.removed_from(signal.audio)
        signal.memory[silence] = Signal(audio, audio.rate, 1, 1, flags=signal.flags)
    return signal.memory[silence], silence


def _excerpts(signal: Signal, spans: Floats) -> Iterator[Signal]:
    """Each span as a track of its own, of at least one sample."""
    step = 1 / signal.audio.rate
    for start, end in spans.tolist():
        first = min(start, signal.seconds - step)
        audio = signal.audio.cut(first, max(end, first + 1.5 * step))
        yield Signal(audio, audio.rate, 1, 1, flags=signal.flags)
