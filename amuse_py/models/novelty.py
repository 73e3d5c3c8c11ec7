"""Finds sound that is unlike anything a model was trained on, and says what is odd about it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from amuse_py.pipeline.ragged import offsets
from amuse_py.pipeline.sound_profile import EDGES, KINDS
from amuse_py.plugin import Floats, Ints, Mask, State, StateError

SCORES = len(KINDS) + 2 * (len(EDGES) - 1)
LIMITS = {0.25: 0.5, 0.6: 0.85, 0.8: 0.93, 0.85: 1.0}
"""The limit of a score, by how high it gets in training. No score passes 1."""
EXCERPT_SECONDS = 9.0
"""From this length on, audio of any length has similar statistics."""
FEWEST_ROWS, MOST_ROWS = 30, 1000
"""Fewer rows say too little of the features' spread, and more of a class add nothing."""
NEAREST, FURTHER = 3.0, 1.5
"""A vector is far if it is so many standard deviations out, and so much further than training."""


class Screened(NamedTuple):
    """Rows to predict, with all that may be said against them."""

    x: Floats
    spans: Floats
    counts: Ints
    """Each item's number of rows."""
    reasons: Sequence[str]
    """Why each row should get no label; empty where it should."""
    faults: Sequence[str]
    """What is odd about each item's file or audio."""
    silence: Sequence[Sequence[Sequence[float]]]
    """For each item, the start and end of each silence in seconds. Its stems may repeat them."""
    estimated: Mask
    """For each item, whether its features stand in for bands that its file lacks."""


@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    """The limits of the training rows. One that was never fitted finds nothing but silence."""

    limits: Floats = field(default_factory=lambda: np.r_[0.5, np.ones(SCORES - 1)])
    """For each score of `SoundProfile`."""
    seconds: Floats = field(default_factory=lambda: np.array([0, EXCERPT_SECONDS]))
    """The length of the shortest rows, and the usual length in the class of the longest."""
    mean: Floats = field(default_factory=lambda: np.empty(0))
    scale: Floats = field(default_factory=lambda: np.empty(0))
    distance: float = 0
    estimated_share: float = 0
    """The share of the rows whose highest bands were estimated."""

    @classmethod
    def fit(cls, profiles: Floats, x: Floats, classes: Sequence[Ints]) -> Self:
        """`classes` are each class's rows, so that the sound of a rare one counts as known too."""
        measured = (rows[~np.isnan(profiles[rows, 0])] for rows in classes)
        samples = [rows[:: 1 + len(rows) // MOST_ROWS] for rows in measured if len(rows)]
        if not samples:
            return cls()
        usual = np.max(
            [np.quantile(profiles[rows, 1:-1], 0.99, axis=0) for rows in samples], axis=0
        )
        limits = np.interp(usual, list(LIMITS), list(LIMITS.values()))
        lengths = np.array([np.quantile(profiles[rows, 0], [0.01, 0.5]) for rows in samples])
        seconds = np.array([lengths[:, 0].min(), lengths[:, 1].max()])
        every = np.unique(np.concatenate(samples))
        share = float(profiles[every, -1].mean())
        if len(every) < FEWEST_ROWS:
            return cls(limits, seconds, estimated_share=share)
        known = np.ma.masked_invalid(x[every[:: 1 + len(every) // (4 * MOST_ROWS)]].astype(float))
        mean, scale = (each.filled(0).astype(np.float32) for each in (known.mean(0), known.std(0)))
        distances = np.zeros(len(x))
        distances[every] = _distances(x[every], mean, scale)
        furthest = max(float(np.quantile(distances[rows], 0.99)) for rows in samples)
        return cls(limits, seconds, mean, scale, max(NEAREST, FURTHER * furthest), share)

    def reasons(self, profiles: Floats, x: Floats) -> list[str]:
        """For each row, why it should get no label; empty where it should."""
        over = profiles[:, 1:-1] > self.limits
        seconds, (shortest, longest) = profiles[:, 0], self.seconds
        odd_length = seconds < min(0.3 * shortest, EXCERPT_SECONDS)
        if longest < EXCERPT_SECONDS:
            odd_length |= seconds > max(5 * longest, 2 * EXCERPT_SECONDS)
        far = np.zeros(len(x), bool)
        if len(self.mean):
            far = _distances(x, self.mean, self.scale) > self.distance
        reasons = [""] * len(x)
        for row in np.flatnonzero(over.any(axis=1) | odd_length | far).tolist():
            reasons[row] = self._reason(over[row], odd_length[row], seconds[row])
        return reasons

    def _reason(self, over: Mask, odd_length: bool, seconds: float) -> str:
        if over[0]:
            return KINDS[0]
        if odd_length:
            is_long = int(seconds > self.seconds[0])
            word, usual = ("short", "long")[is_long], round(self.seconds[is_long], 2)
            heard = f"{round(float(seconds), 2):g} s of sound"
            return f"too {word}: {heard}, but the model learnt from {usual:g} s"
        bands = np.flatnonzero(over[len(KINDS) :].reshape(2, -1).any(axis=0))
        if over[: len(KINDS)].any():
            what = KINDS[over.argmax()]
        elif len(bands):
            low, high = (float(f"{hz:.2g}") for hz in EDGES[[bands[0], bands[-1] + 1]])
            what = f"a band is missing from about {low:.0f} to {high:.0f} Hz"
        else:
            what = "its features are far from theirs"
        return f"unlike the training tracks: {what}"

    @classmethod
    def from_state(cls, state: State, columns: int) -> Self:
        detector = cls(**state)
        shapes = [np.shape(value) for value in vars(detector).values()]
        if shapes not in ([(SCORES,), (2,), (size,), (size,), (), ()] for size in (0, columns)):
            raise StateError("its limits of known sound have the wrong shape")
        if not all(np.isfinite(value).all() for value in vars(detector).values()):
            raise StateError("its limits of known sound are not finite")
        return detector


def is_given(reasons: Sequence[str]) -> Mask:
    return np.fromiter(map(bool, reasons), bool, len(reasons))


def pooled_reasons(reasons: Sequence[str], counts: Ints) -> list[str]:
    """For each item of `counts` rows: if most have a reason, the commonest one."""
    pooled = []
    for first, count in zip(offsets(counts).tolist(), counts.tolist(), strict=True):
        given = list(filter(None, reasons[first : first + count]))
        pooled.append(Counter(given).most_common(1)[0][0] if 2 * len(given) > count else "")
    return pooled


def joined_flags(*columns: Iterable[str]) -> list[str]:
    """For each row, its flags from all the columns as one text."""
    rows = ("; ".join(filter(None, row)) for row in zip(*columns, strict=True))
    return ["; ".join(dict.fromkeys(row.split("; "))) if row else "" for row in rows]


def _distances(x: Floats, mean: Floats, scale: Floats) -> Floats:
    """The root mean square of the standard scores. No single one counts for more than 10."""
    varies = scale > 1e-6 * np.abs(mean)
    squares = np.square(
        np.minimum(np.abs(x[:, varies] - mean[varies]), 10 * scale[varies]) / scale[varies]
    )
    return np.sqrt(np.nansum(squares, axis=1) / max(1, np.count_nonzero(varies)))
