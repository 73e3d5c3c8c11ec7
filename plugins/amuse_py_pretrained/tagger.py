"""The ready model behind `amuse-py classify musicnn`."""

from collections.abc import Mapping, Sequence

import numpy as np

from amuse_py.plugin import Frames, Signal, Tagger
from amuse_py_pretrained import download
from amuse_py_pretrained.network import RATE, network
from amuse_py_pretrained.patches import STEP, ConsecutivePatches, mono_of
from amuse_py_pretrained.tags import CATEGORIES, TAGS

MIN_LEVEL = 10 ** (-20 / 20)
"""The root mean square that quieter tracks are raised to, as the network learnt from loud ones."""
DITHER = 10 ** (-80 / 20)
"""A patch whose root mean square is below this gets no tags."""
OUTPUTS = [tag for tags in TAGS.values() for tag in tags]
COLUMNS = [OUTPUTS.index(tag) for tags in CATEGORIES.values() for tag in tags]
"""Where each tag is among the outputs of both models. One that both have comes from `msd`."""


class MusicnnTagger(Tagger):
    """Genre, mood and instrument tags from musicnn (Pons and Serra 2019), with no training."""

    name = "musicnn_tagger"
    seconds = STEP / RATE

    def prefetch(self) -> None:
        download.wheel()

    def categories(self) -> Mapping[str, Sequence[str]]:
        return {name: [tag.lower() for tag in tags] for name, tags in CATEGORIES.items()}

    def extract(self, signal: Signal) -> Frames:
        patches = ConsecutivePatches(mono_of(signal))
        levels = np.array([patch.std() for patch in patches.read(range(len(patches.times)))])
        scores = np.full((len(levels), len(COLUMNS)), np.nan)
        if len(audible := np.flatnonzero(levels > DITHER)):
            gain = max(MIN_LEVEL / float(np.sqrt(np.mean(levels[audible] ** 2))), 1)
            for number, patch in zip(audible, patches.read(audible), strict=True):
                both = [network(model)([patch * gain]).tags[0] for model in TAGS]
                scores[number] = np.concatenate(both)[COLUMNS]
        return Frames(scores, patches.times)
