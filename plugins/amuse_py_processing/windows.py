"""Windows: the stretches of a track that each give one vector."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Timeline, Window

# Codecs add or drop up to a few frames, which must not change the number of windows.
SLACK_SECONDS = 0.1
SLACK_SHARE = 0.1


class Sliding(Window):
    """Windows of one length at even steps.

    Only whole windows count, so 30 s at 4 s with a hop of 2 s give 14. The last may fall short by
    a tenth of the window or hop, at most 0.1 s. A track shorter than a window gives one window
    that ends where the track does.
    """

    name = "sliding"

    seconds: float = Field(ge=0.01, le=86_400)
    """The length of a window."""
    hop_seconds: float | None = Field(None, ge=0.01, le=86_400)
    """The step between windows; by default their length."""

    def spans(self, start: float, end: float, timeline: Timeline) -> Floats:
        hop = self.hop_seconds or self.seconds
        slack = min(SLACK_SECONDS, SLACK_SHARE * min(hop, self.seconds))
        count = 1 + max(math.floor((end - start + slack - self.seconds) / hop), 0)
        starts = start + hop * np.arange(count)
        # Rounded, so that a hop of 0.1 s reads as 0.3 in the results.
        return np.minimum(np.column_stack([starts, starts + self.seconds]).round(9), end)


class NoteWindows(Window):
    """One window for each note, from the start of its attack to the end of its release.

    A track without a note gives one window and is flagged.
    """

    name = "notes"

    def needs(self) -> Sequence[str]:
        return ["attack_starts", "release_ends"]

    def spans(self, start: float, end: float, timeline: Timeline) -> Floats:
        spans = np.column_stack([timeline[name].times for name in self.needs()]).clip(start, end)
        spans = spans[spans[:, 0] < spans[:, 1]]
        if len(spans):
            return spans
        timeline.flag("no note found; one window covers the track")
        return np.array([[start, end]])
