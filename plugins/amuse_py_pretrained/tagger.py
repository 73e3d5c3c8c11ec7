"""The ready model behind `amuse-py classify musicnn`."""

from collections.abc import Mapping, Sequence

import numpy as np

from amuse_py.plugin import Frames, Signal, Tagger
from amuse_py_pretrained import download
from amuse_py_pretrained.network import RATE, network
from amuse_py_pretrained.patches import STEP, consecutive_patches
from amuse_py_pretrained.tags import CATEGORIES, TAGS

MIN_LEVEL = 10 ** (-20 / 20)
"""The root mean square that quieter tracks are raised to, as the network learnt from loud ones."""
DITHER = 10 ** (-80 / 20)
"""A patch whose root mean square is below this gets no tags."""


class MusicnnTagger(Tagger):
    """Genre, mood and instrument tags from musicnn (Pons and Serra 2019), with no training."""

    name = "musicnn_tagger"
    seconds = STEP / RATE

    def prefetch(self) -> None:
        download.wheel()

    def categories(self) -> Mapping[str, Sequence[str]]:
        return {name: [tag.lower() for tag in tags] for name, tags in CATEGORIES.items()}

    def extract(self, signal: Signal) -> Frames:
        patches, times = consecutive_patches(signal.at(RATE).samples)
        levels = np.array([patch.std() for patch in patches])
        audible = np.flatnonzero(levels > DITHER)
        scores = np.full((len(patches), len(self.columns())), np.nan)
        if len(audible):
            gain = max(MIN_LEVEL / float(np.sqrt(np.mean(levels[audible] ** 2))), 1)
            both = [network(model)(patches[n] * gain for n in audible).tags for model in TAGS]
            names = [tag for tags in TAGS.values() for tag in tags]
            columns = [names.index(tag) for tags in CATEGORIES.values() for tag in tags]
            scores[audible] = np.hstack(both)[:, columns]
        return Frames(scores, times)
