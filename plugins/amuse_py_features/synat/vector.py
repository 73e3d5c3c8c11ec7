"""The feature `synat`, which joins the 173 values of a track."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from amuse_py.plugin import Floats, Many, Signal, TrackFeature, shared, suggest
from amuse_py_features.synat.levels import levels
from amuse_py_features.synat.names import NAMES, ONE_STEM, TWO_STEMS, expand
from amuse_py_features.synat.spectral import spectral

RATE = 44_100


@shared
def _vector(signal: Signal, linear: bool) -> Floats:
    frame, hop = -(-signal.frame * signal.rate // RATE), signal.hop * signal.rate // RATE
    samples = signal.samples
    return np.hstack([spectral(samples, signal.rate, frame, hop, linear), levels(samples)])


class Synat(TrackFeature):
    """The 173 values per track of the SYNAT project, as used by Rosner and Kostek (2017).

    Means and variances over frames of the spectral centroid (Hz), of MPEG-7's spectrum envelope,
    centroid, spread (octaves) and flatness, and of 20 MFCCs; the temporal centroid (s); and 24
    rates and ratios that compare the samples with their RMS. The paper names these values without
    defining them, so they are not the authors' numbers; docs/appendix/synat.md defines each.

    Silence gives 0, except that each `ASE` is −1/√29, each `SFM` 1 and `MFCC1` −218.4. A track
    shorter than a frame is padded with zeros to one.
    """

    name = "synat"

    sample_rate: int = Field(RATE, ge=22_050, le=96_000)
    """The rate in Hz that the audio is brought to. 22,050 is faster and has the same bands, but
    the centroids see less of the spectrum and crossings per sample double."""
    frame: int = Field(1323, ge=1025, le=16_384)
    """The frame length in samples at 44,100 Hz (30 ms); other rates keep its duration."""
    hop: int = Field(441, ge=64, le=1024)
    """The step between frames in samples at 44,100 Hz (10 ms); other rates keep its duration."""
    subset: Many[str] = Field(("all",), min_length=1)
    """The values to give: `all`, the paper's `vop59`, or a list of their names."""
    envelope: Literal["normalised", "linear"] = "normalised"
    """The scale of `ASE`: decibels over their Euclidean norm in each frame, or power."""

    @field_validator("subset")
    @classmethod
    def _known(cls, subset: tuple[str, ...]) -> tuple[str, ...]:
        for item in subset:
            if item in TWO_STEMS:
                raise ValueError(
                    f"{item} spans two stems. Extract all of synat and give the training step "
                    f'"prepare": {{"name": "synat_subset", "subset": "{item}"}}'
                )
            if item not in ONE_STEM and item not in NAMES:
                hint = suggest(item, [*ONE_STEM, *NAMES])
                raise ValueError(f"no subset or value is called '{item}'. {hint}")
        return subset

    def columns(self) -> Sequence[str]:
        return expand(self.subset)

    def extract(self, signal: Signal) -> Floats:
        vector = _vector(signal, self.envelope == "linear")
        return vector[[NAMES.index(name) for name in self.columns()]]
