"""What a category's model says along one track."""

import math
from itertools import groupby
from typing import Any

import numpy as np

from amuse_py.plugin import Floats
from amuse_py_explanation.song import find_stretches
from amuse_py_workbench.fitting import CategoryFit, answer_text

REASONS = 5
WEAKEST_REASON = 0.25
"""A stretch is shown as a reason if it has this share of the strongest one's weight."""


def timeline(fit: CategoryFit, track: int, seconds: float) -> dict[str, Any]:
    """The answers along a track of so many seconds, and the reasons for the track's own answer.

    Equal neighbours are merged.
    """
    if fit.model is None:
        return {"stretches": [], "problem": "", "answer": "", "reasons": []}
    vectors = fit.library.windows_of(track, max(5, math.ceil(seconds / 60)))
    windows = fit.model.predict_vectors(vectors, windows=True).to_pylist()
    stretches, offset = [], fit.library.tracks[track].start
    for value, group in groupby(windows, lambda window: answer_text(window["predicted"])):
        same = list(group)
        span = same[0]["start"] - offset, same[-1]["end"] - offset
        confidence = np.mean([window.get("confidence") or 1 for window in same])
        if value:
            stretches.append({"span": span, "value": value, "confidence": confidence})
    # A track without an answer is explained by its best guess.
    classes, answer = list(fit.model.classes), fit.verdicts.predicted[track]
    column = (
        classes.index(answer) if answer in classes else int(fit.verdicts.scores[track].argmax())
    )
    scores = fit.model.scores(vectors.values)[0][:, column]
    return {
        "stretches": stretches,
        "problem": "" if stretches else windows[0]["flags"],
        "answer": classes[column] if classes else "",
        "reasons": _reasons(vectors.spans - offset, scores) if stretches else [],
    }


def _reasons(spans: Floats, scores: Floats) -> list[dict[str, Any]]:
    """The stretches that most raise or lower a score, with weights from −1 to 1."""
    stretches = find_stretches(spans, scores)[:REASONS]
    return [
        {"span": (start, end), "weight": weight / abs(stretches[0].weight)}
        for start, end, weight in stretches
        if abs(weight) >= WEAKEST_REASON * abs(stretches[0].weight)
    ]
