"""Units that change the level or bend the waveform, sample by sample."""

from typing import Annotated

import numpy as np
from pydantic import Field

from amuse_py.plugin import Audio, Degradation, Drawn, Floats, Host
from amuse_py_degradations.dsp import EPSILON, FULL_SCALE, amplitude, nearest, peak
from amuse_py_degradations.unit import Ranged, Unit


class Identity(Degradation):
    """The audio as it is: the baseline of a comparison."""

    name = "none"

    def apply(self, audio: Audio, drawn: Drawn, host: Host) -> Audio:
        return audio


class Gain(Unit):
    """Makes the audio louder or quieter. Nothing is clipped."""

    name = "gain"

    decibels: Annotated[float, Ranged(-120, 120)] = -6
    """The change of level in dB; the samples are multiplied by 10^(decibels / 20)."""

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        return audio.samples * float(amplitude(self.decibels))


class Normalise(Unit):
    """Scales the largest sample of all channels to a given size.

    The toolbox's `normalizeAudio`. It undoes any gain before it. Silence stays silence.
    """

    name = "normalise"

    peak: Annotated[float, Ranged(1e-6, 1)] = FULL_SCALE
    """The size of the largest sample, where full scale is 1."""

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        return audio.samples * (self.peak / max(peak(audio.samples), EPSILON))


class Clipping(Unit):
    """Amplifies the audio until a given share of its samples is clipped, at ±0.999.

    The toolbox's `applyClippingAlternative`. Silence stays silence.
    """

    name = "clipping"

    percent: Annotated[float, Ranged(1e-4, 100, log=True)] = 1
    """The share of the samples, over all channels, to clip."""
    count: int | None = Field(None, ge=1)
    """The number of samples to clip, in place of `percent`."""

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        sizes = np.abs(audio.samples).ravel()
        share = nearest((1 - self.percent / 100) * sizes.size) - 1
        rank = max(sizes.size - self.count if self.count else share, 0)
        threshold = max(_nth_largest(sizes, sizes.size - rank), EPSILON)
        clipped = np.clip(audio.samples, -threshold, threshold)
        clipped *= FULL_SCALE / threshold
        return clipped


def _nth_largest(values: Floats, n: int) -> float:
    """The nth largest among the maxima of groups is a lower bound, which few values pass."""
    if (group := len(values) // (4 * n)) > 2:
        maxima = values[: len(values) // group * group].reshape(group, -1).max(axis=0)
        values = values[values >= np.partition(maxima, -n)[-n]]
    return float(np.partition(values, -n)[-n])


class Overdrive(Unit):
    """Amplifies the audio in inverse proportion to its power, and clips it at ±0.99.

    The toolbox's `applyClipping`: 0.99 clip(x × 10^(drive / 20) / v), where v is the 95th
    percentile of x², averaged over the channels. As v is a power, quieter input is clipped harder.
    Silence stays silence.
    """

    name = "overdrive"

    drive: Annotated[float, Ranged(-120, 60)] = -5
    """The gain in dB on top of 1 / v."""

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        power = np.square(audio.samples, dtype=np.float64).mean(axis=0)
        loud = max(np.quantile(power, 0.95, method="hazen"), EPSILON)
        return 0.99 * np.clip(audio.samples * float(amplitude(self.drive) / loud), -1, 1)


class HarmonicDistortion(Unit):
    """Adds odd harmonics by replacing x with sin(πx / 2), several times over.

    The toolbox's `applyHarmonicDistortion`. Louder input is distorted more.
    """

    name = "harmonic_distortion"

    passes: Annotated[int, Ranged(1, 100)] = 3
    """How often the curve is applied."""

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        samples = audio.samples.copy()
        for _ in range(self.passes):
            samples *= np.pi / 2
            np.sin(samples, out=samples)
        return samples
