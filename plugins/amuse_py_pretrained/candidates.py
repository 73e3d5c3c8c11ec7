"""What the estimators of tempo and key share: excerpts of a track, and a choice among candidates.

`python -m scripts.fit_ready_models` fits their weights.
"""

from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from amuse_py.plugin import Feature, Floats, Signal, State, read_state, rfft, shared
from amuse_py_features.representations import batches, hann
from amuse_py_pretrained.patches import mono_of

RATE = 11025
EXCERPT_SECONDS, MAX_EXCERPTS = 32, 4
WEIGHTS_FOLDER = Path(__file__).parent / "weights"


class FittedFeature(Feature):
    """A feature with fitted weights, which hold only for the grid that they were fitted on."""

    sample_rate: Literal[11025] = 11025
    """The rate in Hz that the audio is brought to; fixed."""


def excerpts(signal: Signal) -> list[Floats]:
    """The track in equal parts, each with a peak of 1. Of a long track only some are read."""
    return _excerpts(signal.at(RATE, 1, 1))  # Features on any grid share the result.


@shared
def _excerpts(signal: Signal) -> list[Floats]:
    mono = mono_of(signal)
    count = min(int(np.ceil(mono.seconds / EXCERPT_SECONDS)), MAX_EXCERPTS)
    size = min(mono.length // count, EXCERPT_SECONDS * mono.rate)
    starts = ((np.arange(count) + 0.5) * mono.length / count - size / 2).astype(int)
    parts = (mono.take(np.array([[start, start + size]])).resampled(RATE) for start in starts)
    return [part.samples[0] / (np.abs(part.samples).max() or 1) for part in parts]


def magnitudes(samples: Floats, frame: int, hop: int) -> Floats:
    """The spectra of the frames that lie within the samples, or of one padded frame."""
    padded = np.pad(samples, (0, max(frame - len(samples), 0)))
    frames = sliding_window_view(padded, frame)[::hop]
    return np.concatenate([np.abs(rfft(batch * hann(frame))) for batch in batches(frames)])


@cache
def bundled_weights(name: str) -> State:
    return read_state(WEIGHTS_FOLDER / f"{name}.zip")


def probabilities(weights: State, inputs: Floats) -> Floats:
    """The chance of each candidate, from inputs of shape (..., candidates, columns).

    The chances sum to less than 1, since none of the candidates may be right.
    """
    hidden = np.maximum(inputs @ weights["hidden"] + weights["hidden_bias"], 0)
    scores = inputs @ weights["linear"] + hidden @ weights["output"] + weights["bias"]
    total = np.logaddexp.reduce(scores, axis=-1, keepdims=True, initial=0)
    return np.exp(scores - total)
