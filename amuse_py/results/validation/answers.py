"""A validation's answers: its best score, with what a reader needs to judge it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from amuse_py.plugin import Answer, Estimate
from amuse_py.results.validation.view import Combination, ValidationView, only, without
from amuse_py.results.words import (
    MAX_ROWS,
    count,
    decimal,
    direction,
    joined,
    listed,
    named,
    seed_remarks,
    spoken,
    table_start,
    with_interval,
)


def validation_answers(views: Sequence[ValidationView]) -> Iterator[Answer]:
    if len(views) > 1:
        # A comparison of the configurations gives a table of all the data sets itself.
        if not any(axis in view.settings for view in views for axis in view.baselines):
            yield _of_datasets(views)
        return
    (view,) = views
    if view.score(view.best).value is None:
        cause = "The score is undefined, as when the test tracks are all of one class."
        yield Answer(f"No score for {spoken(view.measure.label)}", remarks=[cause], warning=True)
        return
    yield _best(view, view.best, _table(view))
    transductive = [combination for combination in view.ranking if combination.transductive]
    if transductive and transductive[0] is not view.best:
        yield _best(view, transductive[0], ())
    yield from _robustness(view)


def _of_datasets(views: Sequence[ValidationView]) -> Answer:
    datasets = list(dict.fromkeys(axis for view in views for axis in view.dataset))
    settings = list(dict.fromkeys(axis for view in views for axis in view.settings))
    rows = [
        [
            *view.best.on([*datasets, *settings]),
            direction(*view.measure),
            with_interval(view.score(view.best)),
        ]
        for view in views
    ]
    remarks = seed_remarks(len(views[0].best.variants))
    if settings:
        remarks.append("Each was picked on the test tracks, so it is somewhat optimistic.")
    return Answer(
        f"{'The best configuration' if settings else 'The score'} for each {joined(datasets)}",
        labels=without(views[0].reference, *datasets),
        remarks=remarks,
        table=[[*datasets, *settings, "measure", "score"], *table_start(rows, "scores.csv")],
    )


def _best(view: ValidationView, best: Combination, table: Sequence[Sequence[str]]) -> Answer:
    rivals = [rival for rival in view.ranking if rival.transductive == best.transductive]
    text = f"{direction(*view.measure)} on {count(best.tracks, 'track')}"
    remarks = [" ".join([_coverage(view, best), *seed_remarks(len(best.variants))])]
    if len(rivals) > 1:
        name = ", ".join(named(*pair) for pair in only(best.labels, view.settings).items())
        text = f"{name} has the best {text}, among {len(rivals):,} configurations"
        remarks.append(_rivals(view, best, rivals))
    if best.transductive:
        remarks.append("Transductive: the model saw the test tracks, without their labels.")
    labels = {**only(best.labels, view.settings), **without(best.labels, *view.settings)}
    return Answer(text, view.score(best), spoken(view.measure.label), labels, remarks, table)


def _table(view: ValidationView) -> list[Sequence[str]]:
    """All combinations if they are few, and otherwise the ranked configurations."""
    shown, axes = view.combinations, view.axes
    if len(shown) > MAX_ROWS and view.settings:
        shown, axes = view.ranking, view.settings
    if not axes or view.settings == list(view.baselines) == view.axes:
        return []  # A comparison of the only axis has this table itself.
    rows = [
        [*combination.on(axes), with_interval(view.score(combination))] for combination in shown
    ]
    if any(combination.states_extent(view.measure.label) for combination in shown):
        rows = [
            [*row, covered] for row, covered in zip(rows, map(view.covered, shown), strict=True)
        ]
    heading = spoken(view.measure.label)
    if shown is view.ranking and view.reference:
        heading += f" with {listed(view.reference)}"
    return [[*axes, heading], *table_start(rows, "scores.csv")]


def _coverage(view: ValidationView, combination: Combination) -> str:
    summary = combination.summary
    over = view.covered(combination) if combination.classes else "one target"
    names = {"holdout": "one test set", "no_training": "nothing was trained"}
    method = names.get(summary["method"]) or spoken(summary["method"])
    if summary["folds"] > 1:
        method += f" with {count(summary['folds'] // summary['repeats'], 'fold')}"
    if summary["repeats"] > 1:
        method += f" × {summary['repeats']} repeats"
    scored = f"{combination.tracks:,} of {count(summary['test_tracks'], 'track')}"
    return f"Covers {scored}; {over}; {method}. {view.guess(combination)}".strip()


def _rivals(view: ValidationView, best: Combination, rivals: list[Combination]) -> str:
    _, low, high = view.score(best)
    values = [view.score(rival).value for rival in rivals if rival is not best]
    close = 0
    if low is not None and high is not None:
        close = sum(value is not None and low <= value <= high for value in values)
    text = "Picked on the test tracks, so somewhat optimistic"
    if close:
        text += f"; {close:,} of the others {'lies' if close == 1 else 'lie'} within its interval"
    return f"{text}."


def _robustness(view: ValidationView) -> Iterator[Answer]:
    """The configuration with the best mean over the degraded test sets."""
    fixed = without(view.reference, *view.degrading)
    degraded: dict[tuple[str, ...], list[Combination]] = defaultdict(list)
    for combination in view.combinations:
        is_degraded = combination.agrees(fixed) and not combination.agrees(view.reference)
        if is_degraded and combination.transductive == view.best.transductive:
            degraded[combination.on(view.settings)].append(combination)
    if not degraded or (len(degraded) == 1 and view.baselines):  # A comparison says more.
        return
    tests = min(degraded.values(), key=lambda combinations: fmean(map(view.loss, combinations)))
    values = [value for test in tests if (value := view.score(test).value) is not None]
    if len(values) < len(tests):
        return
    worst, measure = max(tests, key=view.loss), spoken(view.measure.label)
    score, degradation = view.score(worst), listed(only(worst.labels, view.degrading))
    remark = f"With {degradation}."
    if len(tests) > 1:
        remark = f"The mean over {len(tests):,} test sets. "
        remark += f"The worst is {decimal(score.value)}, with {degradation}."
        score = Estimate(fmean(values))
    text = f"The best {measure}" if len(degraded) > 1 else measure
    text += " on degraded audio, transductive" if worst.transductive else " on degraded audio"
    yield Answer(text, score, measure, {**only(worst.labels, view.settings), **fixed}, [remark])
