from collections.abc import Mapping

import numpy as np

from amuse_py.plugin import Audio, Oracle


class Skeleton(Oracle):
    """The mixture, turned down to the level of each true stem."""

    name = "skeleton"

    def separate(
        self, audio: Audio, references: Mapping[str, Audio], rng: np.random.Generator
    ) -> Mapping[str, Audio]:
        level = max(float(audio.samples.std()), 1e-12)
        return {
            source: Audio(audio.samples * (reference.samples.std() / level), audio.rate)
            for source, reference in references.items()
        }
