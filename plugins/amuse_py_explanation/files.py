"""How well the labels follow from the way in which the tracks are stored, without any sound."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import amuse_py
from amuse_py.plugin import AmuseError, Floats, HeldOutTracks, Ints, Measure, Outcome
from amuse_py_explanation.importance import Importances

PROPERTIES = ("format", "bit rate", "sample rate", "channels", "length")
TOGETHER = "all together"
FOLDS, MIN_LEAF = 5, 3
MICROSECONDS = 1_000_000
OTHER_SETTING = 1.2
"""Mean bit rates with a gap of this factor between them come from different settings."""


class Storage(NamedTuple):
    """What a file's header says; 0 where it says nothing."""

    format: str
    nominal_bit_rate: int = 0
    mean_bit_rate: float = 0
    """Only for a lossy file without a nominal rate."""
    sample_rate: int = 0
    channels: int = 0
    seconds: float = 0


def storage(file: str) -> Storage:
    try:
        with amuse_py.open_container(file) as container:
            codec = container.streams.audio[0].codec_context
            seconds, stated = (container.duration or 0) / MICROSECONDS, codec.bit_rate or 0
            nominal, mean = 0, 0
            if codec.codec.lossy:
                is_nominal = stated and (stated % 1000 == 0 or codec.codec.name == "vorbis")
                nominal, mean = (stated, 0) if is_nominal else (0, stated or container.bit_rate)
            format = f"{container.format.name} {codec.codec.canonical_name}"
            return Storage(format, nominal, mean, codec.sample_rate, codec.channels, seconds)
    except (AmuseError, IndexError):  # Only libsndfile reads some formats.
        return Storage(Path(file).suffix.lower())


def properties(tracks: HeldOutTracks) -> Floats:
    """Each track's `PROPERTIES` as numbers. Only files that could be decoded are opened."""
    known = {file: storage(file) for file in {tracks.files[t] for t in tracks.rows.tracks} if file}
    stored = (known.get(file, Storage("")) for file in tracks.files)
    formats, nominal, mean, rates, channels, seconds = zip(*stored, strict=True)
    # Codecs pad a clip by a few milliseconds, and its exact length tells no model anything.
    lengths = [float(f"{value:.2g}") for value in seconds]
    bit_rates = np.array(nominal) - _settings(np.array(mean))
    codes = np.unique(formats, return_inverse=True)[1]
    return np.column_stack([codes, bit_rates, rates, channels, lengths])


def _settings(means: Floats) -> Ints:
    """A number from 1 for each cluster of mean bit rates, and 0 for none.

    A variable rate follows the music, so within a cluster it would give away a genre honestly.
    """
    ordered = np.unique(np.r_[0, means])
    return np.searchsorted(ordered[1:][ordered[1:] > OTHER_SETTING * ordered[:-1]], means, "right")


def file_importances(tracks: HeldOutTracks, measure: Measure, x: Floats, seed: int) -> Importances:
    """How much better than a constant answer a tree scores on the tracks' `properties`."""
    truths = tracks.predict(tracks.rows)
    folds = np.random.default_rng(seed).permutation(tracks.groups.max() + 1) % FOLDS
    parts = {name: x[:, [column]] for column, name in enumerate(PROPERTIES)} | {TOGETHER: x}
    constant = [_guessed(each, x[:, :0], folds) for each in truths]
    trees = ([_guessed(each, known, folds) for each in truths] for known in parts.values())
    gains = (gain for tree in trees for gain in tracks.losses(measure, tree, [constant]))
    return Importances.of(parts, gains)


def _guessed(outcome: Outcome, x: Floats, folds: Ints) -> Outcome:
    """Held-out predictions of the outcome's truth from `x`, with equal weight for each class."""
    x, folds = x[outcome.fact("track").astype(np.intp)], folds[outcome.blocks]
    y, weights = outcome.memberships, np.ones(len(x))
    if outcome.degrees is None:
        weights = 1 / np.bincount(outcome.truth)[outcome.truth]
    scores = np.tile(weights @ y / weights.sum(), (len(x), 1)).round(9)
    if (x != x[:1]).any() and np.ptp(folds):
        from sklearn.tree import DecisionTreeRegressor

        for test in folds == np.unique(folds)[:, None]:
            tree = DecisionTreeRegressor(min_samples_leaf=MIN_LEAF, max_depth=8, random_state=0)
            tree.fit(x[~test], y[~test], weights[~test])
            scores[test] = tree.predict(x[test]).reshape(-1, y.shape[1])
    return replace(outcome, scores=scores, predicted=scores.argmax(axis=1))
