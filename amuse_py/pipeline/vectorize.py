"""The one way from a track's audio to its vectors, for tasks, models and arrays alike."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from amuse_py.pipeline.audio_spec import AudioSpec
from amuse_py.pipeline.processing import Processing
from amuse_py.pipeline.render import TrackRenderer
from amuse_py.plugin import AmuseError, Feature, Floats
from amuse_py.plugin.errors import one_line


class Vectorized(NamedTuple):
    spans: Floats
    """The start and end of each window in seconds."""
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
    # Stems are joined side by side, so they all take their windows from the mixture.
    spans = processing.spans(processing.timeline(renderer.signal(audio_spec.mixture)))
    timeline = processing.timeline(renderer.signal(audio_spec))
    result = Vectorized(spans + renderer.loaded(audio_spec.copy_spec).start, [], [])
    for feature, width in features:
        try:
            block = processing.vectors(feature, timeline, spans).astype(np.float32)
            if block.shape != (len(spans), width) or np.isinf(block).any():
                raise AmuseError("its processing gave infinite values or the wrong columns")
            result.blocks.append(block)
        except Exception as error:
            reason = one_line(error).removeprefix(f"{feature.name} ")
            result.blocks.append(None)
            result.errors.append(f"{feature.name}: {reason}")
    return result
