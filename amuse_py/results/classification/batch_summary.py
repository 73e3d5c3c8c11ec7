"""Says how many tracks of a classification got no answer, and how they compare with training."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from amuse_py.models.answers import Answers
from amuse_py.models.model import Model
from amuse_py.plugin import Answer, AxisValues, Chart, Estimate, Floats, abridge
from amuse_py.results.words import count, given

THESE, HELD_OUT = "these tracks", "held-out training tracks"
FEWEST_TRACKS = 10
"""Fewer tracks say nothing of a batch as a whole."""
CAPTIONS = {
    "confidence": "The chance that an answer is right.",
    "distance": "The distance from the nearest training tracks. Above 1, a track gets no answer.",
}


def batch_findings(
    model: Model, answers: Sequence[Answers], labels: AxisValues | None = None
) -> Iterator[Answer | Chart]:
    """A sentence with a table, and then a chart for each of its rows."""
    if not (total := len(answers[0])):
        return
    distances = np.full(total, np.nan) if answers[0].distance is None else answers[0].distance
    usual = model.novelty.neighbourhood.held_out
    held_out = [np.array(decision.confidences) for decision in model.decisions.values()]
    compared = {
        "confidence": (np.concatenate([a.confidence for a in answers]), np.concatenate(held_out)),
        "distance": (distances, usual),
    }
    ranges = {
        name: {THESE: _range(ours), HELD_OUT: _range(theirs)}
        for name, (ours, theirs) in compared.items()
        if len(theirs) and not np.isnan(ours).all()
    }
    remarks = list(chance_remarks(model))
    # The upper quartile is raised by the standard error of a median's rank.
    is_batch = "distance" in ranges and total >= FEWEST_TRACKS
    if is_batch and np.nanmedian(distances) > np.quantile(usual, 0.75 + 0.5 / np.sqrt(total)):
        remarks.append(
            "As a whole, these tracks are unlike the training tracks, so their answers may be "
            "right less often than the confidence says."
        )
    table = [["median (95 % of tracks)", THESE, HELD_OUT]]
    for name, pair in ranges.items():
        table.append([name, *("{:.2f} ({:.2f} to {:.2f})".format(*each) for each in pair.values())])
    yield Answer(
        _unanswered(answers) + given(labels or {}),
        remarks=remarks,
        table=table if ranges else (),
        warning=bool(remarks),
    )
    for name, pair in ranges.items():
        caption = f"{CAPTIONS[name]} A dot is the median of the tracks.{given(labels or {})}"
        yield Chart(f"The {name} beside that of held-out training tracks", pair, name, caption)


def chance_remarks(model: Model) -> Iterator[str]:
    names = [f"'{t.name}'" for t, decision in model.decisions.items() if not decision.beats_chance]
    if names:
        yield (
            f"For {abridge(names)}, the model does not clearly beat chance on held-out training "
            "tracks. It needs more examples, or the labels cannot be heard in these features."
        )


def _range(values: Floats) -> Estimate:
    return Estimate(*np.nanquantile(values, [0.5, 0.025, 0.975]).tolist())


def _unanswered(answers: Sequence[Answers]) -> str:
    """A track counts once, with the first reason that any of its categories gives."""
    reasons: dict[int, str] = {}
    for each in reversed(answers):
        texts, indices = each.flag_column
        for item in np.flatnonzero(each.withheld).tolist():
            reasons[item] = texts[indices[item]].split(";")[0].split(":")[0] or "no guess"
    tracks = count(len(answers[0]), "track")
    if not reasons:
        return f"{len(answers[0]):,} of {tracks} got an answer."
    causes = ", ".join(f"{n:,} {cause}" for cause, n in Counter(reasons.values()).most_common())
    text = f"{len(reasons):,} of {tracks} got no answer"
    if answers[1:]:
        text += " in some category"
    if answers[0].best_guess:
        text += ", or only a best guess"
    return f"{text}: {causes}."
