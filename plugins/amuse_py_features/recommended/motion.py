"""How partials last and glide, and how the leading pitch moves."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from amuse_py.plugin import Floats, FrameFeature, Signal, TrackFeature, kernel, shared
from amuse_py_features.recommended.partials import EPSILON, OCTAVE, PartialFeature, partials
from amuse_py_features.recommended.series import names, percentiles, upto

REGISTERS = (4, 60, 104, 140, 176)
"""The registers' bounds in steps: about 140 Hz, 400 Hz, 950 Hz, 1.9 kHz and 3.8 kHz."""


@shared
def changing_partials(signal: Signal) -> Floats:
    """`partials` less what is there both 93 ms before and after: mostly the leading voice."""
    return _without_sustained(partials(signal), 4)


@kernel
def _without_sustained(peaks: Floats, lag: int) -> Floats:
    steps, length = peaks.shape
    result, padded = np.empty((steps, length), np.float32), np.empty(length + 2 * lag, np.float32)
    middle, after = padded[lag:], padded[2 * lag :]
    for step in range(steps):
        for t in range(lag):
            padded[t], middle[length + t] = peaks[step, 0], peaks[step, length - 1]
        for t in range(length):
            middle[t] = peaks[step, t]
        for t in range(length):
            result[step, t] = max(middle[t] - min(padded[t], after[t]), np.float32(0))
    return result


@kernel
def _products(peaks: Floats, first: int, stop: int, lag: int, reach: int) -> Floats:
    """The inner product of each frame's steps `first` to `stop` with the frame `lag` before.

    There is a row for each shift of that earlier frame, from `reach` steps up to as many down.
    """
    length = peaks.shape[1]
    sums = np.zeros((2 * reach + 1, length), np.float32)
    for step in range(first, stop):
        for shift in range(len(sums)):
            before = peaks[step + shift - reach]
            for t in range(min(lag, length)):
                sums[shift, t] += peaks[step, t] * before[0]
            now, total = peaks[step, lag:], sums[shift, lag:]
            for t in range(len(now)):
                total[t] += now[t] * before[t]
    return sums


def _cosines(peaks: Floats, lags: Sequence[int], reach: int) -> Iterator[tuple[int, Floats]]:
    """Each lag and its normalised `_products`, register by register."""
    for first, stop in pairwise(REGISTERS):
        size = np.sqrt(_products(peaks, first, stop, 0, 0)) + EPSILON
        for lag in lags:
            earlier = size[0, np.maximum(np.arange(size.shape[1]) - lag, 0)]
            yield lag, _products(peaks, first, stop, lag, reach) / (size * earlier)


class PartialStability(PartialFeature, FrameFeature):
    """How much of the fine spectrum is still there after 46, 186 and 743 ms, in four registers.

    Partials are what stands out of the square root of the amplitude within ± 2 semitones, in steps
    of a third of a semitone from 131 Hz to 4.1 kHz. Each column is their cosine with those of an
    earlier frame, in a register that ends near 400 Hz, 950 Hz, 1.9 kHz or 3.8 kHz. Held notes give
    1, and silence 0.
    """

    name = "partial_stability"
    local = False

    def columns(self) -> Sequence[str]:
        return names(self.name, upto(4), ["46ms", "186ms", "743ms"])

    def extract(self, signal: Signal) -> Floats:
        return np.vstack([fits for _, fits in _cosines(partials(signal), (2, 8, 32), 0)]).T


class PitchGlide(PartialFeature, TrackFeature):
    """How partials bend in pitch, as those of a voice do and those of a keyboard do not.

    In each register of `partial_stability`, the partials that are not held are compared with those
    23 and 46 ms earlier, shifted by up to two steps (after Lehner, Widmer and Sonnleitner 2014).
    The glide is the cosine for a step up less that for a step down. `small` is ln(0.001 + its mean
    magnitude), `large` the same for two steps, `share` the share of frames in which a shift fits
    best, `smooth` the glide's autocorrelation, and `rise` its mean over its root mean square.
    Silence gives ln 0.001 for the first two and 0 elsewhere.
    """

    name = "pitch_glide"

    def columns(self) -> Sequence[str]:
        measures = ["small", "large", "share", "smooth", "rise"]
        return names(self.name, upto(4), ["23ms", "46ms"], measures)

    def extract(self, signal: Signal) -> Floats:
        rows = []
        for lag, fits in _cosines(changing_partials(signal), (1, 2), 2):
            glide, leap = fits[1] - fits[3], fits[0] - fits[4]
            count = len(glide)
            power = glide @ glide / count + 1e-6
            rows += [
                np.log(np.abs(glide).sum() / count + 1e-3),
                np.log(np.abs(leap).sum() / count + 1e-3),
                np.count_nonzero(fits.max(axis=0) > fits[2] + 1e-3) / count,
                glide[lag:] @ glide[:-lag] / (count * power),
                glide.sum() / (count * np.sqrt(power)),
            ]
        return np.array(rows)


class MelodicMotion(PartialFeature, TrackFeature):
    """The steps, register and prominence of the leading pitch.

    The leading pitch, from 131 to 715 Hz, has the highest sum over five harmonics of the partials
    that are not held (see `partial_stability`). `step` is the root of the share of frames in which
    it moves by 0, 1, 2, 3–4, 5–7, 8–15, 16–34, 35–37 (an octave) or more thirds of a semitone,
    `register` the same for six ranges of a fourth, and `salience` the 10th, 50th and 90th
    percentile of its sum over the mean of all pitches. Silence gives 1 for the first step and the
    first register, and 0 elsewhere.
    """

    name = "melodic_motion"

    def columns(self) -> Sequence[str]:
        sizes = {"step": 9, "register": 6, "salience": 3}
        return [name for key, size in sizes.items() for name in names(self.name, key, upto(size))]

    def extract(self, signal: Signal) -> Floats:
        peaks = changing_partials(signal)
        sums = peaks[:90].copy()
        for harmonic in range(2, 6):
            shift = round(OCTAVE * np.log2(harmonic))
            sums += 0.85 ** (harmonic - 1) * peaks[shift : shift + 90]
        pitch = sums.argmax(axis=0)
        steps = np.digitize(np.abs(np.diff(pitch, prepend=pitch[0])), [1, 2, 3, 5, 8, 16, 35, 38])
        counts = np.append(np.bincount(steps, minlength=9), np.bincount(pitch // 15, minlength=6))
        salience = sums.max(axis=0) / (sums.mean(axis=0) + EPSILON)
        return np.append(np.sqrt(counts / len(pitch)), percentiles(salience[None], [10, 50, 90]))
