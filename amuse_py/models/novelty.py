"""Finds sound that is unlike anything a model was trained on, and says what is odd about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from amuse_py.models.batch import Batch
from amuse_py.pipeline.ragged import offsets
from amuse_py.pipeline.sound_profile import EDGES, KINDS
from amuse_py.plugin import Floats, Ints, Mask, State, StateError

SCORES = len(KINDS) + 2 * (len(EDGES) - 1)
LIMITS = {0.25: 0.5, 0.6: 0.85, 0.8: 0.93, 0.85: 1.0}
"""The limit of a score, by how high it gets in training. No score passes 1."""
EXCERPT_SECONDS = 9.0
"""From this length on, audio of any length has similar statistics."""
ESTIMATED_CONFIDENCE = 0.5
"""The least confidence where bands were estimated that most training tracks had."""
FEWEST_ROWS, MOST_ROWS = 30, 1000
"""Fewer rows say too little of the features' spread, and more of a class add nothing."""
NEAREST, FURTHER = 3.0, 1.5
"""A vector is far if it is so many standard deviations out, and so much further than training."""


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
    def fit(cls, batch: Batch, classes: Sequence[Ints]) -> Self:
        """`classes` are each class's rows, so that the sound of a rare one counts as known too."""
        x, profiles = batch.x, _profiles(batch)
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

    def reasons(self, batch: Batch) -> list[str]:
        """Why each row should get no label; empty where it should get one."""
        x, profiles = batch.x, _profiles(batch)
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

    def least_confidence(self, batch: Batch) -> Floats:
        """The confidence that each item needs if its features stand in for bands that it lacks."""
        estimated = _profiles(batch)[offsets(batch.counts), -1] > 0
        return ESTIMATED_CONFIDENCE * (estimated & (self.estimated_share < 0.25))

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


def _profiles(batch: Batch) -> Floats:
    """Vectors without audio get the profile of ordinary music, so that only distance counts."""
    if batch.profiles is not None:
        return batch.profiles
    return np.broadcast_to(np.r_[EXCERPT_SECONDS, np.zeros(SCORES + 1)], (len(batch.x), SCORES + 2))


def _distances(x: Floats, mean: Floats, scale: Floats) -> Floats:
    """The root mean square of the standard scores. No single one counts for more than 10."""
    varies = scale > 1e-6 * np.abs(mean)
    squares = np.square(
        np.minimum(np.abs(x[:, varies] - mean[varies]), 10 * scale[varies]) / scale[varies]
    )
    return np.sqrt(np.nansum(squares, axis=1) / max(1, np.count_nonzero(varies)))
