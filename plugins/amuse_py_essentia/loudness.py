"""Loudness by EBU R128."""

from collections.abc import Sequence

import numpy as np

from amuse_py.plugin import Floats, FrameFeature, Frames, Signal, TrackFeature
from amuse_py_essentia.library import Essentia, algorithms, stereo

GATE = -70.0
STEP = 0.1


def _measured(signal: Signal, centred: bool) -> tuple[Floats, Floats, float, float]:
    channels = stereo(signal)
    # The standard counts mono as one channel; copying it to both would add 3 LU.
    pair = np.pad(channels, ((0, 0), (0, 2 - channels.shape[1])))
    with algorithms() as standard:
        return standard.LoudnessEBUR128(hopSize=STEP, startAtZero=centred)(pair)


class Loudness(Essentia, TrackFeature):
    """The track's `integrated` loudness in LUFS and its loudness `range` in LU, by EBU R128.

    It is measured on the original one or two channels; more are mixed to one and the track is
    flagged. Silence gives −70 and 0. A clip shorter than 0.4 s counts as padded with silence, and
    one shorter than 3 s has a range of 0.
    """

    name = "essentia.loudness"

    def columns(self) -> Sequence[str]:
        return [f"{self.name}_integrated", f"{self.name}_range"]

    def extract(self, signal: Signal) -> list[float]:
        _, _, integrated, spread = _measured(signal, False)
        return [max(integrated, GATE), spread]


class LoudnessCurve(Essentia, FrameFeature):
    """The `momentary` (0.4 s) and `short_term` (3 s) loudness in LUFS by EBU R128, every 0.1 s.

    Channels count as in `essentia.loudness`. Windows are centred and padded with silence at the
    ends. Silence gives −70, the lowest value.
    """

    name = "essentia.loudness_curve"

    def columns(self) -> Sequence[str]:
        return [f"{self.name}_momentary", f"{self.name}_short_term"]

    def extract(self, signal: Signal) -> Frames:
        momentary, short_term, _, _ = _measured(signal, True)
        count = min(len(momentary), len(short_term), 1 + int(signal.seconds / STEP))
        values = np.column_stack([momentary[:count], short_term[:count]])
        return Frames(np.maximum(values, GATE), STEP * np.arange(count))
