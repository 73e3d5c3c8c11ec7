"""The one way from a track's audio to its vectors, for tasks, models and arrays alike."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from amuse_py.audio.decoding import DecodedAudio
from amuse_py.audio.limits import SECTIONED_SECONDS
from amuse_py.data.dataset import Track
from amuse_py.pipeline.audio_spec import AudioSpec
from amuse_py.pipeline.processing import Processing
from amuse_py.pipeline.recipe import Recipe
from amuse_py.pipeline.render import TrackRenderer
from amuse_py.pipeline.sections import sections
from amuse_py.pipeline.silence import SILENT, Silence, find_silence, no_silence
from amuse_py.plugin import AmuseError, Audio, Feature, Floats, Signal
from amuse_py.plugin.errors import one_line


class Vectorized(NamedTuple):
    spans: Floats
    """The start and end of each window in the seconds of the file."""
    blocks: list[Floats | None]
    """Each feature's values, shape (windows, columns); None where it failed."""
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

    def fill(indices: list[int], rows: slice, signal: Signal, section_spans: Floats) -> None:
        timeline = processing.timeline(signal)
        for index in (index for index in indices if index not in errors):
            feature = wanted[index][0]
            try:
                values = processing.vectors(feature, timeline, section_spans).astype(np.float32)
                if values.shape != blocks[index][rows].shape or np.isinf(values).any():
                    raise AmuseError("its processing gave infinite values or the wrong columns")
                blocks[index][rows] = values
            except Exception as error:
                reason = one_line(error).removeprefix(f"{feature.name} ")
                errors[index] = f"{feature.name}: {reason}"

    is_whole = len(spans) == 1 and spans[0, 1] - spans[0, 0] >= track.seconds
    anew = [i for i, (f, _) in enumerate(wanted) if not is_whole and processing.per_window(f)]
    shared = [i for i in range(len(wanted)) if i not in anew]
    # Processors may look at all the frames of a track, so they rule out sections.
    in_sections = not (is_whole or processing.apply) and track.seconds > SECTIONED_SECONDS
    local = [i for i in shared if in_sections and wanted[i][0].local]
    fill([i for i in shared if i not in local], slice(0, len(spans)), track.signal, spans)
    parts = sections(track.signal, spans, [wanted[i][0] for i in local]) if local else None
    for rows, signal, section_spans in parts or [(slice(0, len(spans)), track.signal, spans)]:
        fill(local, rows, signal, section_spans)
        # Windows are the outer loop, so that the features of each share its spectra.
        for row, window in enumerate(_excerpts(signal, section_spans) if anew else (), rows.start):
            fill(anew, slice(row, row + 1), window, np.array([[0, window.seconds]]))
    return Vectorized(
        silence.restored(spans) + renderer.loaded(audio_spec.copy_spec).start,
        [None if index in errors else block for index, block in enumerate(blocks)],
        list(errors.values()),
    )


def renderer_of(audio: Audio, recipe: Recipe) -> TrackRenderer:
    """The renderer of audio that is in memory."""
    return TrackRenderer(Track("the samples"), "", recipe.undegraded, DecodedAudio(audio))


def vectorize_recipe(renderer: TrackRenderer, recipe: Recipe) -> tuple[Floats, Floats]:
    """The spans of a track's windows and all the recipe's columns, or else every error."""
    features = list(zip(recipe.features, map(len, recipe.feature_columns), strict=True))
    stems = [vectorize(renderer, spec, recipe.processing, features) for spec in recipe.undegraded]
    if errors := [error for stem in stems for error in stem.errors]:
        raise AmuseError(*errors)
    blocks = [block for stem in stems for block in stem.blocks if block is not None]
    return stems[0].spans, np.hstack(blocks)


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
        mixture.flags.add(SILENT)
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
