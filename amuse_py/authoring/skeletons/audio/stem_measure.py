import numpy as np

from amuse_py.plugin import Audio, StemMeasure


class Skeleton(StemMeasure):
    """The cosine between a stem and its reference, in mono; undefined if either is silent."""

    name = "skeleton"

    def score(self, stem: Audio, reference: Audio, mixture: Audio) -> float:
        ours, true = (audio.mono().samples[0].astype(float) for audio in (stem, reference))
        scale = np.linalg.norm(ours) * np.linalg.norm(true)
        return float(ours @ true / scale) if scale else np.nan
