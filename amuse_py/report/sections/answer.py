"""The best configuration of a validation, with what a reader needs to judge its score."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

import numpy as np

from amuse_py.engine.answers import OVERALL, Answers
from amuse_py.report.parts import Answer, Estimate
from amuse_py.report.study import Entry, Study, only, without
from amuse_py.report.words import count, decimal, listed, spoken


def answers(study: Study) -> Iterator[Answer]:
    if study.score(study.best).value is None:
        cause = "The score is undefined, as when the test tracks are all of one class."
        yield Answer("No score", Estimate(), spoken(study.measure.label), {}, [cause])
        return
    yield _answer(study, study.best)
    transductive = [entry for entry in study.ranking if entry.trial.trainer.transductive]
    if transductive and transductive[0] is not study.best:
        yield _answer(study, transductive[0])


def _answer(study: Study, entry: Entry) -> Answer:
    transductive = entry.trial.trainer.transductive
    rivals = [e for e in study.ranking if e.trial.trainer.transductive == transductive]
    kind = "transductive " * transductive
    title = f"{kind}score".capitalize()
    if rivals[1:]:
        title = f"Best of {len(rivals):,} {kind}configurations"
    remarks = [_coverage(study, entry)]
    if transductive:
        remarks.append("Transductive: the model saw the test tracks, without their labels.")
    if rivals[1:]:
        remarks.append(_rivals(study, entry, rivals))
    remarks += _spread(study, entry)
    labels = {**only(entry.labels, study.settings), **only(entry.labels, study.conditions)}
    return Answer(title, study.score(entry), spoken(study.measure.label), labels, remarks)


def _coverage(study: Study, entry: Entry) -> str:
    verdict, trial = entry.verdict, entry.trial
    classes = len(entry.classes)
    over = f"mean of {classes:,} categories" if verdict.has_categories else f"{classes:,} classes"
    repeats = verdict.folds[-1].repeat
    folds = count(len(verdict.folds) // repeats, "fold") + f" × {repeats} repeats" * (repeats > 1)
    method = spoken(trial.method.name) + f" with {folds}" * (len(verdict.folds) > 1)
    scored = f"{entry.tracks:,} of {count(len(trial.test.dataset), 'test track')}"
    answers, windows = (list(map(_commonest, side)) for side in (verdict.answers, verdict.windows))
    guessed = replace(verdict, answers=answers, windows=windows)
    chance = float(guessed.scores([study.measure])[0][OVERALL][0])
    coverage = f"Covers {scored}; {over}; {method}."
    if np.isnan(chance):
        return coverage
    return f"{coverage} Always giving the commonest answer scores {decimal(chance)}."


def _commonest(answers: Answers) -> Answers:
    predicted = np.full_like(answers.truth, np.bincount(answers.truth).argmax())
    scores = np.eye(len(answers.question.classes))[predicted]
    return replace(answers, predicted=predicted, scores=scores)


def _rivals(study: Study, entry: Entry, rivals: list[Entry]) -> str:
    _, low, high = study.score(entry)
    values = [study.score(rival).value for rival in rivals if rival is not entry]
    close = 0
    if low is not None and high is not None:
        close = sum(value is not None and low <= value <= high for value in values)
    within = f"; {close:,} of the others {'lies' if close == 1 else 'lie'} within its interval"
    return f"Picked on the test tracks, so somewhat optimistic{within * bool(close)}."


def _spread(study: Study, entry: Entry) -> Iterator[str]:
    """The score is that of one seed, target or dataset; say what the others gave."""
    if axes := [axis for axis in study.conditions if axis not in study.degrading]:
        fixed = without(entry.labels, *axes)
        alike = (study.score(other).value for other in study.entries if other.agrees(fixed))
        if len(values := [value for value in alike if value is not None]) > 1:
            yield (
                f"Over every {' and '.join(axes)} it scores {decimal(min(values))} to "
                f"{decimal(max(values))}, and {decimal(fmean(values))} on average."
            )


def robustness(study: Study) -> Answer | None:
    """The configuration with the best mean over the degraded test sets."""
    fixed = without(study.reference, *study.degrading)
    plain = not study.best.trial.trainer.transductive
    degraded: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
    for entry in study.entries:
        if (
            entry.agrees(fixed)
            and not entry.agrees(study.reference)
            and entry.trial.trainer.transductive != plain
        ):
            degraded[entry.on(study.settings)].append(entry)
    if not degraded:
        return None
    entries = min(degraded.values(), key=lambda entries: fmean(map(study.loss, entries)))
    values = [value for entry in entries if (value := study.score(entry).value) is not None]
    if len(values) < len(entries):
        return None
    worst = max(entries, key=study.loss)
    lowest = decimal(study.score(worst).value)
    mean = f"The mean over {len(entries):,} test sets. The worst is {lowest}, with"
    remark = mean if entries[1:] else "With"
    title = "Best on degraded audio" if len(degraded) > 1 else "On degraded audio"
    return Answer(
        title if plain else f"{title}, transductive",
        Estimate(fmean(values)) if entries[1:] else study.score(worst),
        spoken(study.measure.label),
        {**only(worst.labels, study.settings), **fixed},
        [f"{remark} {listed(only(worst.labels, study.degrading))}."],
    )
