"""Features of the samples and of their level over time."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, FrameFeature, Signal, TrackFeature, kernel
from amuse_py_features.common.waveform import NEGATIVE
from amuse_py_features.representations import frame_bounds, framed, framewise, ratio, rms


class Duration(TrackFeature):
    """The length of the decoded track in seconds."""

    name = "duration"

    def extract(self, signal: Signal) -> float:
        return signal.seconds


class ZeroCrossingDistance(FrameFeature):
    """The average and the standard deviation of the time between changes of sign, in seconds.

    A tone gives half its period. A frame with fewer than two crossings, such as silence, gives 0.
    """

    name = "zero_crossing_distance"

    def columns(self) -> Sequence[str]:
        return [f"{self.name}_average", f"{self.name}_deviation"]

    @framewise
    def extract(self, signal: Signal) -> Floats:
        negative = signal.samples < NEGATIVE
        # The added place is for frames that lie after the last crossing.
        places = np.append(np.flatnonzero(negative[1:] != negative[:-1]), len(negative))
        start, end = frame_bounds(signal)
        first, stop = places.searchsorted(start), places.searchsorted(end - 1)
        squares = np.concatenate([[0], np.cumsum(np.diff(places) ** 2)])
        last = np.maximum(stop - 1, first)
        gaps = np.maximum(last - first, 1)
        mean = (places[last] - places[first]) / gaps
        variance = np.maximum((squares[last] - squares[first]) / gaps - mean**2, 0)
        return np.column_stack([mean, np.sqrt(variance)]) / signal.rate


class LowEnergy(FrameFeature):
    """The share of the surrounding frames whose RMS lies below their mean.

    It is high where short loud sounds alternate with pauses (Tzanetakis and Cook 2002). The
    window is centred on the frame and ends where the track does. Silence gives 0.
    """

    name = "low_energy"

    seconds: float = Field(2.3, gt=0, le=600)
    """The length of the window."""

    def extract(self, signal: Signal) -> Floats:
        reach = max(1, round(self.seconds / 2 * signal.rate / signal.hop))
        return _share_below_mean(rms(signal), reach)


@kernel
def _share_below_mean(values: Floats, reach: int) -> Floats:
    shares = np.empty(len(values))
    for t in range(len(values)):
        window, total, below = values[max(t - reach, 0) : t + reach + 1], 0.0, 0
        for i in range(len(window)):
            total += window[i]
        for i in range(len(window)):
            below += window[i] * len(window) < total
        shares[t] = below / len(window)
    return shares


class RmsPeaks(FrameFeature):
    """Peaks of the RMS curve per second: all, and those above half of the track's highest RMS.

    The window is centred on the frame and ends where the track does. The curve has 23 ms frames
    on any task's grid, since a finer curve has more peaks. Silence gives 0.
    """

    name = "rms_peaks"
    local = False

    sample_rate: int = Field(22050, ge=1000, le=384_000)
    """The rate in Hz that the audio is brought to."""
    frame: int = Field(512, ge=16, le=1 << 22)
    """The length in samples over which each RMS is taken."""
    hop: int = Field(512, ge=1, le=1 << 22)
    """The step between frames in samples."""
    seconds: float = Field(3, gt=0, le=600)
    """The length of the window."""

    def columns(self) -> Sequence[str]:
        return [self.name, f"{self.name}_above_half"]

    def extract(self, signal: Signal) -> Floats:
        level = rms(signal)
        peak = (np.diff(level, prepend=0) > 0) & (np.diff(level, append=0) <= 0)
        reach, index = round(self.seconds / 2 * signal.rate / signal.hop), np.arange(signal.count)
        first, stop = np.maximum(index - reach, 0), np.minimum(index + reach + 1, signal.count)
        kinds = (np.flatnonzero(peak), np.flatnonzero(peak & (level > level.max() / 2)))
        counts = np.array([kind.searchsorted(stop) - kind.searchsorted(first) for kind in kinds])
        return (counts / (stop - first)).T * (signal.rate / signal.hop)


class PhaseDomainDistance(FrameFeature):
    """The mean step between consecutive points (x[n], x[n + 1]), where full scale is 1.

    Percussive and noisy sounds take long steps (Mierswa and Morik 2005). Silence gives 0.
    """

    name = "phase_domain_distance"

    @framewise
    def extract(self, signal: Signal) -> Floats:
        return _frame_means(signal, _steps(signal.samples))


class PhaseDomainAngle(FrameFeature):
    """The mean angle in radians at the corners of the path through the points (x[n], x[n + 1]).

    A straight path has π, so a low tone comes near π and noise gives about 1.1 (Mierswa and Morik
    2005). A corner with a side of no length counts as 0, and so silence gives 0.
    """

    name = "phase_domain_angle"

    @framewise
    def extract(self, signal: Signal) -> Floats:
        cosines = _corner_cosines(signal.samples)
        return _frame_means(signal, np.arccos(cosines, out=cosines))


def _frame_means(signal: Signal, values: Floats) -> Floats:
    first, stop = frame_bounds(signal)
    sums = np.vecdot(framed(signal, values), np.ones(signal.frame, np.float32))
    return ratio(sums, (stop - first).astype(np.float32))


@kernel
def _steps(x: Floats) -> Floats:
    steps = np.zeros(len(x), np.float32)
    for n in range(len(x) - 2):
        a, b = x[n + 1] - x[n], x[n + 2] - x[n + 1]
        steps[n + 1] = np.sqrt(a * a + b * b)
    return steps


@kernel
def _corner_cosines(x: Floats) -> Floats:
    cosines, one = np.ones(len(x), np.float32), np.float32(1)
    for n in range(len(x) - 3):
        a, b, c = x[n + 1] - x[n], x[n + 2] - x[n + 1], x[n + 3] - x[n + 2]
        sides = np.sqrt(a * a + b * b) * np.sqrt(b * b + c * c)
        cosine = min(max(-b * (a + c) / sides, -one), one)
        cosines[n + 1] = cosine if sides > 1e-30 else one
    return cosines
