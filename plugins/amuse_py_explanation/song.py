"""Which stretches and which features of one song speak for and against a model's answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import amuse_py
from amuse_py.plugin import Floats, InvalidInputError, suggest
from amuse_py_explanation.features import columns_by_feature

SECONDS, MIN_SECONDS, MIN_WINDOWS = 5.0, 0.25, 4
"""The windows of a model that has none are 5 s long, and shorter in a clip of under 20 s."""
USUAL_WINDOWS = 48
"""Windows overlap by half, and less in a song that would then have more than so many."""
SHOULDER = 0.25
"""A stretch reaches as far as the weight keeps this share of its peak."""
PATHS, MAX_ROWS = 128, 8192


class Stretch(NamedTuple):
    """A part of the song between two times in seconds."""

    start: float
    end: float
    weight: float
    """The score that the part gets alone, less that of the song's median part."""


@dataclass(frozen=True)
class Explanation:
    """The reasons for one score. A positive weight raises it, and a negative one lowers it."""

    category: str
    answer: str
    """The class that is explained: the model's best guess, or the one that was asked for. It is
    empty for a number."""
    score: float
    """The probability of that class, or the number."""
    withheld: str
    """Why the model gives no answer for this song; empty if it gives one."""
    stretches: Sequence[Stretch]
    """The song's stretches do not overlap, and the strongest comes first."""
    features: Mapping[str, float]
    """Each feature's share of the difference from the training tracks' mean score (its Shapley
    value), the strongest first. It is empty for a model that keeps no training vectors."""


def explain(
    model: amuse_py.Model, song: Any, rate: float | None = None, *, of: str | None = None
) -> list[Explanation]:
    """An explanation for each category of the model, or only for the class or category `of`.

    `song` is what `read_audio` takes, or an array of samples with their `rate`.
    """
    if rate is None:
        if isinstance(song, np.ndarray):
            raise InvalidInputError("samples need their rate in Hz")
        song, rate = amuse_py.read_audio(song)
    vectors, answers = model.analyse(song, rate)
    chosen = _chosen(answers, of)
    windows = vectors
    if len(vectors.spans) == 1:
        length = np.ptp(vectors.spans)
        seconds = float(np.clip(length / MIN_WINDOWS, MIN_SECONDS, SECONDS))
        hop = float(np.clip(length / USUAL_WINDOWS, seconds / 2, seconds))
        windows = model.extract(song, rate, {"seconds": seconds, "hop_seconds": hop})
    window_scores, shares = model.scores(windows.values), _shapley_values(model, vectors.values)

    explanations = []
    for target, column in chosen:
        each = answers[target]
        has_guess = each.predicted[0] >= 0
        weights = {name: float(values[target][column]) for name, values in shares.items()}
        strongest = sorted(weights.items(), key=lambda item: -abs(item[1]))
        stretches = find_stretches(windows.spans, window_scores[target][:, column])
        explanation = Explanation(
            category=each.target.name,
            answer=str(each.classes[column]) if each.classes and has_guess else "",
            score=float(each.scores[0, column]) if has_guess else np.nan,
            withheld=(each.flags[0] or "no answer") if each.withheld[0] else "",
            stretches=stretches if has_guess else [],
            features=dict(strongest) if has_guess else {},
        )
        explanations.append(explanation)
    return explanations


def _chosen(answers: Sequence[amuse_py.Answers], of: str | None) -> list[tuple[int, int]]:
    """The targets to explain, each with a column of its scores. For a tag that is the yes."""
    usual = [
        (target, 1 if each.target.is_yes_or_no else max(0, int(each.predicted[0])))
        for target, each in enumerate(answers)
    ]
    if of is None:
        return usual
    named = {
        str(name): (target, column)
        for target, each in enumerate(answers)
        for column, name in enumerate(each.classes)
    }
    named |= {answers[target].target.name: (target, column) for target, column in usual}
    if of not in named:
        raise InvalidInputError(f"the model has no class '{of}'. {suggest(of, named)}")
    return [named[of]]


def find_stretches(spans: Floats, scores: Floats) -> list[Stretch]:
    """The peaks of the windows' weights over time, each with its shoulders."""
    spans, scores = spans[~np.isnan(scores)], scores[~np.isnan(scores)]
    if not len(scores):
        return []
    # Where windows overlap, only what they all say counts. That places a cue more exactly.
    times = np.unique(spans.round(3))
    lowest, highest = np.full((2, len(times)), np.nan)
    bounds = np.searchsorted(times, spans.round(3)).tolist()
    for (first, last), weight in zip(bounds, scores - np.median(scores), strict=True):
        lowest[first:last] = np.fmin(lowest[first:last], weight)
        highest[first:last] = np.fmax(highest[first:last], weight)
    weights = np.nan_to_num(lowest.clip(0) + highest.clip(None, 0)).round(9)

    stretches = []
    for peak in np.argsort(-np.abs(weights), kind="stable").tolist():
        if weight := float(weights[peak]):
            first = last = peak
            while first > 0 and weights[first - 1] / weight >= SHOULDER:
                first -= 1
            while weights[last + 1] / weight >= SHOULDER:  # The last weight is always 0.
                last += 1
            stretches.append(Stretch(float(times[first]), float(times[last + 1]), weight))
            weights[first : last + 1] = 0
    return stretches


def _shapley_values(model: amuse_py.Model, rows: Floats) -> dict[str, list[Floats]]:
    """For each feature and target, what the feature adds to each score (Štrumbelj and Kononenko).

    Each path turns a training vector into one of the song's, feature by feature in a random order.
    """
    if not len(background := model.background):
        return {}
    columns, rng = columns_by_feature(model.features), np.random.default_rng(0)
    owners = np.empty(len(model.features), np.intp)
    for feature, each in enumerate(columns.values()):
        owners[each] = feature
    count = int(np.clip(MAX_ROWS // (len(columns) + 1), 2, PATHS))
    starts = background[np.resize(rng.permutation(len(background)), count)]
    ends = rows[np.arange(count) * len(rows) // count]
    turns = rng.permuted(np.tile(np.arange(len(columns)), (count, 1)), axis=1)
    is_turned = turns[:, None, owners] < np.arange(len(columns) + 1)[:, None]
    paths = np.where(is_turned, ends[:, None], starts[:, None])
    shares = []
    for scores in model.scores(paths.reshape(-1, len(owners))):
        steps = np.diff(scores.reshape(count, len(columns) + 1, -1), axis=1)
        shares.append(np.take_along_axis(steps, turns[:, :, None], axis=1).mean(axis=0))
    return {name: [each[index] for each in shares] for index, name in enumerate(columns)}
