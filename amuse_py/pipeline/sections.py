"""Groups the windows of a long track into sections, of which one at a time is in memory."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np

from amuse_py.plugin import Feature, Floats, Signal

SECTION = 60.0
MARGIN = 5.0
"""Seconds of audio on either side of a section's windows, for the frames at their edges."""


def sections(
    signal: Signal, spans: Floats, features: Iterable[Feature]
) -> Iterator[tuple[slice, Signal, Floats]]:
    """The rows of some windows, a signal that holds them, and their spans in its seconds.

    A section begins on the features' frame grids, so its frames are those of the whole track. It
    begins as near as those allow to an earlier window, for features that have a row a window.
    """
    period = _period(features)
    groups = np.flatnonzero(np.diff(spans[:, 0] // SECTION, prepend=-1, append=-1))
    for rows in map(slice, groups[:-1].tolist(), groups[1:].tolist()):
        latest = spans[rows, 0].min() - MARGIN
        earlier = [time for time in spans[: rows.start, 0] if latest - SECTION < time <= latest]
        start = math.floor(max(earlier, default=max(latest, 0)) / period + 1e-6) * period
        audio = signal.audio.cut(start, spans[rows, 1].max() + MARGIN)
        yield rows, Signal(audio, audio.rate, 1, 1, flags=signal.flags), spans[rows] - start


def _period(features: Iterable[Feature]) -> float:
    """The seconds after which all frame grids meet again, if that is within a section."""
    hops = [Fraction(feature.hop, feature.sample_rate) for feature in features] or [Fraction(1)]
    period = math.lcm(*(h.numerator for h in hops)) / math.gcd(*(h.denominator for h in hops))
    return period if period <= SECTION else float(hops[0])
