"""Chooses the tracks to label next. All functions take the rows of `unit_vectors`."""

import numpy as np

from amuse_py.plugin import Floats, Ints, Mask
from amuse_py_labelling.similarity import nearest, normalised

SAMPLE = 1500
"""From more tracks than this, a sample stands for the collection."""
NEIGHBOURS = 16
SHARPNESS = 4
"""The kernel is exp(SHARPNESS · (similarity − 1))."""
ENOUGH = 4
"""With fewer labels than this for each class, whole classes may still be undiscovered."""
RIDGE = 0.3
PRIOR = 0.25
"""The score of a track that resembles no labelled one, where a member has 1 and any other 0."""


def priorities(scores: Floats, labels: int) -> Floats:
    """How much to prefer each track, from a model's class `scores` and its number of labels.

    The smaller the margin between its two best classes, the more (Scheffer et al. 2001). That
    counts for nothing while labels are few, and for ever more as they grow.
    """
    per_class = labels / (ENOUGH * scores.shape[1])
    if scores.shape[1] < 2 or per_class < 1:
        return np.ones(len(scores))
    second, best = np.sort(scores, axis=1)[:, -2:].T
    doubts = second - best
    return (np.sort(doubts).searchsorted(doubts, "right") / len(doubts)) ** min(per_class, 10)


def covering(
    unit: Floats, asked: Mask, count: int, rng: np.random.Generator, priority: Floats | None = None
) -> Ints:
    """Tracks that stand for many others which resemble none of those already `asked` about.

    This is greedy facility location (Wei, Iyer and Bilmes 2015), with each track's gain multiplied
    by its `priority`. Tracks are first moved towards their neighbours, so that odd ones lose out.
    """
    open_rows = _sample(~asked, max(SAMPLE, 2 * count), rng)
    if not (size := len(open_rows)):
        return open_rows
    points = unit[np.r_[open_rows, _sample(asked, SAMPLE, rng)]]
    neighbours, _ = nearest(points, points, min(NEIGHBOURS, 1 + len(points) // 20))
    points = normalised(points + points[neighbours].mean(axis=1))
    kernel = _kernel(points, points[:size])
    covered, kernel = kernel[size:].max(axis=0, initial=0), kernel[:size]
    gains = np.maximum(kernel - covered, 0).sum(axis=1, dtype=np.float64)
    factors = np.ones(size) if priority is None else priority[open_rows]
    chosen: list[int] = []
    for _ in range(min(count, size)):
        worth = gains * factors
        worth[chosen] = -np.inf
        chosen.append(best := int(worth.argmax()))
        # Only the tracks that the new one covers better change any gain.
        better = np.flatnonzero(kernel[best] > covered)
        low, high = covered[better, None], kernel[best, better, None]
        gains -= (kernel[better].clip(low, high) - low).sum(axis=0)
        covered[better] = high[:, 0]
    return open_rows[chosen]


def likeliest(
    unit: Floats, members: Mask, others: Mask, asked: Mask, count: int, rng: np.random.Generator
) -> Ints:
    """The tracks most like the `members` of a category and least like the known `others`.

    Kernel ridge regression on the similarity needs no counter-example, which a classifier does.
    """
    known = np.r_[_sample(members, SAMPLE // 3, rng), _sample(others, SAMPLE // 3, rng)]
    gram = _kernel(unit[known], unit[known]) + RIDGE * np.eye(len(known))
    weights = np.linalg.solve(gram, members[known] - PRIOR).astype(np.float32)
    blocks = np.array_split(unit, 1 + len(unit) // 8192)
    scores = np.concatenate([_kernel(block, unit[known]) @ weights for block in blocks])
    open_rows = np.flatnonzero(~asked)
    return open_rows[np.argsort(-scores[open_rows], kind="stable")[:count]]


def _kernel(first: Floats, second: Floats) -> Floats:
    return np.exp(SHARPNESS * (first @ second.T - 1))


def _sample(rows: Mask, size: int, rng: np.random.Generator) -> Ints:
    return np.sort(rng.permutation(np.flatnonzero(rows))[:size])
