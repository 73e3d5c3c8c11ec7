"""Features of the spectral peaks: the local maxima within 40 dB of the frame's highest."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, FrameFeature, Ints, Signal, kernel
from amuse_py_features.peaks import peaks
from amuse_py_features.representations import framewise, ratio, spectrum

# Sethares's curve is tabulated as far as it exceeds 0.1 % of its maximum.
_CURVE_STEPS, _CURVE_END = 2048, 2.5


class SpectralPeaks(FrameFeature):
    """Amplitude, frequency and width of the strongest spectral peaks, the strongest first.

    Amplitude (full scale 1) and frequency (Hz) are those of the sinusoid that would cause the peak.
    The width in Hz is taken at half the peak's height, or at a valley above that; a steady tone
    has about two bins. Peaks more than 40 dB below the highest are left out. Where peaks run out,
    as in silence, all three are 0.
    """

    name = "spectral_peaks"

    count: int = Field(5, ge=1, le=100)
    """The number of peaks."""

    def columns(self) -> Sequence[str]:
        parts = ("amplitude", "frequency", "width")
        return [f"{peak}_{part}" for peak in self.numbered(self.count) for part in parts]

    @framewise
    def extract(self, signal: Signal) -> Floats:
        step = signal.rate / signal.frame
        strongest = _strongest(*peaks(signal), spectrum(signal), step, self.count)
        return strongest.reshape(signal.count, -1)


@kernel
def _strongest(
    hz: Floats, amplitude: Floats, starts: Ints, magnitudes: Floats, step: float, count: int
) -> Floats:
    result = np.zeros((len(magnitudes), count, 3), np.float32)
    for t in range(len(magnitudes)):
        best, row = result[t], magnitudes[t]
        for i in range(starts[t], starts[t + 1]):
            rank = count
            while rank and amplitude[i] > best[rank - 1, 0]:
                rank -= 1
            if rank < count:
                for later in range(count - 1, rank, -1):
                    best[later, 0], best[later, 1] = best[later - 1, 0], best[later - 1, 1]
                best[rank, 0], best[rank, 1] = amplitude[i], hz[i]
        for rank in range(min(count, starts[t + 1] - starts[t])):
            below = min(int(best[rank, 1] / step), len(row) - 2)
            top = below + 1 if row[below + 1] > row[below] else below
            half = row[top] / 2
            for side in (-1, 1):
                k = top
                while 0 <= k + side < len(row) and half < row[k] and row[k + side] <= row[k]:
                    k += side
                overshoot = (half - row[k]) / (row[k - side] - row[k]) if row[k] < half else 0
                best[rank, 2] += step * (abs(k - top) - overshoot)
    return result


class SpectralIrregularity(FrameFeature):
    """How much neighbouring spectral peaks differ in amplitude, from 0 to 2.

    Σ (a_i − a_i+1)² / Σ a_i² over the peaks within 40 dB of the highest, in order of frequency,
    with 0 after the last (Jensen 1999). A single tone gives 1 and silence 0.
    """

    name = "spectral_irregularity"

    @framewise
    def extract(self, signal: Signal) -> Floats:
        found = peaks(signal)
        following = np.append(found.amplitude, np.float32(0))
        following[found.starts] = 0
        steps = found.amplitude - following[1:]
        return ratio(found.sums(steps**2), found.sums(found.amplitude**2))


class Roughness(FrameFeature):
    """Sensory roughness: the beating of spectral peaks that share a critical band.

    Σ a_i a_j (exp(−3.51 s d) − exp(−5.75 s d)) over pairs of peaks within 40 dB of the highest,
    d Hz apart, with s = 0.24 / (0.0207 f + 18.96) at the lower frequency f (Sethares 1993). It
    grows with the square of the level. A single tone and silence give 0.
    """

    name = "roughness"

    @framewise
    def extract(self, signal: Signal) -> Floats:
        distance = (np.arange(_CURVE_STEPS) + 0.5) * (_CURVE_END / _CURVE_STEPS)
        return _pair_sums(*peaks(signal), np.exp(-3.51 * distance) - np.exp(-5.75 * distance))


@kernel
def _pair_sums(hz: Floats, amplitude: Floats, starts: Ints, curve: Floats) -> Floats:
    result = np.zeros(len(starts) - 1)
    for t in range(len(result)):
        f, a = hz[starts[t] : starts[t + 1]], amplitude[starts[t] : starts[t + 1]]
        for i in range(len(f)):
            scale = 0.24 / (0.0207 * f[i] + 18.96) * (_CURVE_STEPS / _CURVE_END)
            total = 0.0
            for j in range(i + 1, len(f)):
                place = int((f[j] - f[i]) * scale)
                if place >= _CURVE_STEPS:
                    break
                total += a[j] * curve[place]
            result[t] += a[i] * total
    return result
