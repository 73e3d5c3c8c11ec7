"""The features `musicnn` and `musicnn_tags`, and the set `pretrained`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo

from amuse_py.plugin import (
    AmuseError,
    Feature,
    FeatureSet,
    Floats,
    FrameFeature,
    Frames,
    Many,
    Parameters,
    Signal,
    TrackFeature,
    existing,
    shared,
)
from amuse_py_pretrained import download
from amuse_py_pretrained.network import LayerOutputs, network
from amuse_py_pretrained.patches import ConsecutivePatches, mono_of, normalised_patches
from amuse_py_pretrained.tags import TAGS

Layer = Literal["dense", "max", "mean"]

UNITS = 200
CHANNELS = {"msd": 212, "mtt": 362}
"""How many of the 753 channels are not constant, so that columns are known without the weights."""
WEIGHTS = f"sha256:{download.SHA256}"


def _as_hash(value: Any, info: ValidationInfo) -> Any:
    """A named file goes into the cache, so that model files and cache keys hold only its hash."""
    if value == WEIGHTS:
        return value
    if str(value).startswith("sha256:"):
        raise ValueError(f"this version knows only the weights {WEIGHTS}")
    path = existing(str(value), info.context.folder if info.context else Path())
    try:
        download.checked(path)
        download.wheel(path)
    except AmuseError as error:
        raise ValueError(str(error)) from None
    return WEIGHTS


class Weights(Parameters):
    """The parameters that choose musicnn's weights."""

    model: Literal["msd", "mtt"] = "msd"
    """What it was trained on: the Million Song Dataset or MagnaTagATune."""
    weights: Annotated[str, BeforeValidator(_as_hash)] = WEIGHTS
    """The makers' wheel, `musicnn-0.1.0-py3-none-any.whl`, if you have it as a file. Otherwise pip
    fetches it once. Models record its hash."""


class MusicnnFeature(Weights, Feature):
    """A feature that musicnn computes, on the grid that it was trained on."""

    sample_rate: Literal[16000] = 16000
    """The rate in Hz that the audio is brought to; fixed."""
    frame: Literal[512] = 512
    """The frame length in samples; fixed."""
    hop: Literal[256] = 256
    """The step between frames in samples; fixed."""

    def prefetch(self) -> None:
        download.wheel()


@shared
def _layers(signal: Signal, model: str, limit: int | None, level: float, /) -> LayerOutputs:
    return network(model)(normalised_patches(mono_of(signal), limit, level))


class Musicnn(MusicnnFeature, TrackFeature):
    """The embedding of musicnn (Pons and Serra 2019), a small network trained to tag music.

    It is the mean over patches of 3 s that overlap by half. The level is normalised, so gain does
    not change the values. The weights (ISC licence) are fetched at the first use.
    """

    name = "musicnn"

    layers: Many[Layer] = Field(("dense",), min_length=1)
    """`dense` is the 200 units before the last ReLU. `max` and `mean` pool the convolutional
    channels over each patch, without the constant ones: 212 columns each, or 362 for `mtt`."""
    patches: int | None = Field(20, ge=1)
    """The most patches that are heard, spread evenly over the track. null hears all of it."""
    level: float = Field(-15, ge=-60, le=0)
    """The level in dBFS that the patches are brought to. `msd` was trained on clips this loud."""

    def columns(self) -> Sequence[str]:
        return [
            f"{self.name}_{layer}_{number + 1}"
            for layer in self.layers
            for number in range(UNITS if layer == "dense" else CHANNELS[self.model])
        ]

    def extract(self, signal: Signal) -> Floats:
        layers = _layers(signal, self.model, self.patches, self.level)
        return np.hstack([getattr(layers, name) for name in self.layers]).mean(0, np.float64)


class MusicnnTags(MusicnnFeature, FrameFeature):
    """Scores from 0 to 1 for musicnn's 50 tags of genre, mood and instruments, for each 3 s.

    They are what the network's makers compute, from the audio at its own level. A remainder of
    less than 3 s is left out, and a shorter track is repeated to that length.
    """

    name = "musicnn_tags"

    patches: int | None = Field(None, ge=1)
    """The most patches that are heard, spread evenly over the track. null hears all of it."""

    def columns(self) -> Sequence[str]:
        return [f"{self.name}_{tag.lower().replace(' ', '_')}" for tag in TAGS[self.model]]

    def extract(self, signal: Signal) -> Frames:
        patches = ConsecutivePatches(mono_of(signal))
        total = len(patches.times)
        count = min(self.patches or total, total)
        chosen = ((np.arange(count) + 0.5) * total / count).astype(int)
        model = network(self.model)
        return Frames(model.tags(model(patches.read(chosen)).dense), patches.times[chosen])


class Pretrained(Weights, FeatureSet):
    """What musicnn, a network trained to tag music, hears in a track: the best set for few labels.

    It holds the embedding and both poolings of `musicnn`, 624 columns. None depends on the track's
    level or on anything above 8 kHz. The weights are fetched at the first use.
    """

    name = "pretrained"

    patches: int | None = Field(20, ge=1)
    """The most patches of 3 s that are heard, spread evenly over the track. null hears all."""

    def members(self) -> Sequence[Feature]:
        return [Musicnn(model=self.model, layers=("dense", "max", "mean"), patches=self.patches)]
