"""Measures the band that a recording holds, and estimates what lies outside it.

Without the estimate, the empty bands of an old record or a telephone call would put hundreds of
columns far outside anything that a model has learnt from.
"""

import numpy as np
import scipy

from amuse_py.plugin import Audio, Feature, Floats, Frames, Signal, rfft, shared
from amuse_py_features.recommended.series import enabled

RATE, FRAME, FRAMES = 22050, 2048, 24
HZ = np.fft.rfftfreq(FRAME, 1 / RATE)
TOP = 8000
"""In Hz. What lies above says more about the codec than about the music."""
LOWEST_EDGE, HIGHEST_EDGE = 3000, 7300
"""In Hz. Too little is left below the first, and files of 16 kHz reach the second."""
SLOPE, FALL = 24, 22
"""A spectrum is cut off where it drops by `FALL` dB more than `SLOPE` dB an octave explain."""
BASS_DEPTH = 35
"""Narrow-band sound lacks its bass too if all below 55 Hz is so many dB under the peak."""
FLAG = "narrow-band, so the missing bands are estimated"


class FullBandFeature(Feature):
    """A feature of the signal with its missing bands filled in."""

    def _frames(self, signal: Signal) -> Frames:
        if enabled(self, "measure_bandwidth"):
            filled = _filled(signal.at(frame=1, hop=1))
            signal = (filled or signal).at(frame=self.frame, hop=self.hop)
        elif enabled(self, "extrapolate"):  # A stored model still goes by the sample rate.
            signal = _filled_by_rate(signal) or signal
        return super()._frames(signal)  # type: ignore[safe-super]


def measured_band(samples: Floats) -> tuple[float, float] | None:
    """The lowest and highest frequency of narrow-band sound in Hz; None for any other."""
    count = len(samples) // FRAME
    frames = samples[: count * FRAME].reshape(count, FRAME)[:: 1 + count // FRAMES]
    if not frames.any():
        return None
    window = np.hanning(FRAME).astype(np.float32) / np.abs(frames).max()
    power = np.square(np.abs(rfft(frames * window))).sum(axis=0) + 1e-20
    levels = 10 * np.log10(power / power.max() + 1e-9)
    inside = (HZ >= LOWEST_EDGE) & (HZ <= HIGHEST_EDGE)
    highest_above = np.maximum.accumulate(levels[::-1])[::-1][inside]
    tilted = highest_above + SLOPE * np.log2(HZ[inside])
    fall = np.maximum.accumulate(tilted) - tilted
    deepest = int(fall.argmax())
    if fall[deepest] < FALL:
        return None
    high = 0.96 * float(HZ[inside][np.flatnonzero(fall[:deepest] < 8)[-1]])
    # The last partial of a single note is no edge, so the whole octave below must be filled.
    if np.median(levels[(high / 2 < HZ) & (high > HZ)]) < highest_above[deepest] + FALL:
        return None
    if levels[HZ < 55].max() > -BASS_DEPTH:
        return 0, high
    bass = levels[HZ < 500]
    return float(HZ[np.argmax(bass > bass.max() - 15)]), high


@shared
def _filled(signal: Signal) -> Signal | None:
    """The signal with its missing bands estimated, or None if no band is missing.

    Returning the signal itself would put it into its own memory, where it is freed only late.
    """
    band = measured_band(signal.samples)
    return _extended(signal, *band) if band else None


@shared
def _filled_by_rate(signal: Signal) -> Signal | None:
    if TOP <= signal.audio.rate < 2 * TOP:
        return _extended(signal, 0, 0.45 * signal.audio.rate)
    return None


def _extended(signal: Signal, low: float, high: float) -> Signal:
    """The signal with copies of its outermost bands beyond its edges.

    This is spectral band replication (Dietz et al. 2002). The top quarter of the band is copied
    upwards, fading as the spectrum does, and the lowest octave downwards.
    """
    signal.flags.add(FLAG)
    samples, size = signal.samples, scipy.fft.next_fast_len(len(signal.samples) + 64, real=True)
    spectrum = scipy.fft.rfft(samples, size)
    edge = int(high / RATE * size)
    width = edge // 4
    lower, upper = (
        np.linalg.norm(spectrum[end - width : end]) + 1e-20 for end in (edge - width, edge)
    )
    # The fall between two narrow bands is an unsure guide, so it is drawn towards the usual one.
    slope = np.clip(np.log(upper / lower) / np.log(7 / 5), -3, 0) / 2 - 0.7
    bins = np.arange(edge, len(spectrum))
    sources = edge - width + (bins - edge) % width
    spectrum[edge:] = spectrum[sources] * (bins / sources) ** slope
    # The spectrum of most music rises towards its bass, and fades below 55 Hz.
    squares = np.square(np.arange(int(low / RATE * size)) * RATE / size)
    octave = spectrum[len(squares) : 2 * len(squares)]
    spectrum[: len(squares)] += max(1, low / 70) * octave * (squares / (squares + 55**2) + 0.03)
    audio = Audio(scipy.fft.irfft(spectrum, size)[: len(samples)], RATE)
    return Signal(audio, RATE, signal.frame, signal.hop)
