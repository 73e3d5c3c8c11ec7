"""Onsets and tempo, with librosa's values."""

import math

import numpy as np

from amuse_py.plugin import EventFeature, Floats, FrameFeature, Signal, TrackFeature
from amuse_py_features.representations import hann, onset_envelope, ratio


class OnsetStrength(FrameFeature):
    """How much new sound a frame brings, in dB.

    The mean rise of 128 log-mel bands since the previous frame, delayed by half a frame (Böck and
    Widmer 2013; librosa's values). The first frames and silence give 0.
    """

    name = "onset_strength"

    def extract(self, signal: Signal) -> Floats:
        return onset_envelope(signal)


class Onsets(EventFeature):
    """The times at which notes begin.

    With `onset_strength` scaled to a maximum of 1, an onset is the highest value of the last
    30 ms, lies 0.07 above the mean of 100 ms on either side, and comes more than 30 ms after the
    previous one (Böck, Krebs and Schedl 2012; librosa's values). Silence has none.
    """

    name = "onsets"
    local = False

    def extract(self, signal: Signal) -> Floats:
        strength = onset_envelope(signal)
        strength = ratio(strength, strength.max())
        wait, reach = (int(seconds * signal.rate // signal.hop) for seconds in (0.03, 0.1))
        index = np.arange(signal.count)
        first, stop = np.maximum(index - reach, 0), np.minimum(index + reach + 1, signal.count)
        sums = np.concatenate([[0], np.cumsum(strength, dtype=np.float64)])
        peak = strength >= (sums[stop] - sums[first]) / (stop - first) + 0.07
        for back in range(1, wait + 1):
            peak[back:] &= strength[back:] >= strength[:-back]
        onsets: list[int] = []
        for frame in np.flatnonzero(peak).tolist():
            if not onsets or frame > onsets[-1] + wait:
                onsets.append(frame)
        return signal.times[onsets]


class Tempo(TrackFeature):
    """The tempo in beats per minute.

    The lag, below 320 BPM, that is highest in the mean normalised autocorrelation of 8 s windows
    of `onset_strength`, under a log-normal prior at 120 BPM that is one octave wide (Ellis 2007;
    librosa's values). Lags are whole hops, so a shorter hop gives a finer tempo. Silence gives 0,
    and so does a clip in which nothing recurs. `tempo_estimate` is more accurate and much finer.
    """

    name = "tempo"

    def extract(self, signal: Signal) -> float:
        envelope, length = onset_envelope(signal), 8 * signal.rate // signal.hop
        if length < 2 or not envelope.any():
            return 0
        padded = np.pad(envelope, length // 2, "linear_ramp")[: signal.count + length - 1]
        window = hann(length)
        energy = np.correlate(padded**2, window**2)
        weights = ratio(np.full_like(energy, 1 / signal.count), energy)

        lags = np.arange(int(60 * signal.rate / (320 * signal.hop)) + 1, length)
        bpm = 60 * signal.rate / (signal.hop * lags)
        priors = -0.5 * np.log2(bpm / 120) ** 2
        best, tempo = -math.inf, 0.0
        for i in np.argsort(-priors, kind="stable").tolist():
            if math.log1p(1e6) + priors[i] < best:
                break  # Not even a perfect correlation could make up for the prior from here on.
            lag = lags[i]
            products = np.correlate(padded[:-lag] * padded[lag:], weights)
            strength = products @ (window[:-lag] * window[lag:])
            if strength > 1e-6 and (score := math.log1p(1e6 * strength) + priors[i]) > best:
                best, tempo = score, bpm[i]
        return tempo
