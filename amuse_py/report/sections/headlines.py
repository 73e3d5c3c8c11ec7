"""The headlines of a validation: its best score, with what a reader needs to judge it."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from amuse_py.plugin import Estimate
from amuse_py.report.blocks import Headline
from amuse_py.results.validation_view import Combination, ValidationView, only, without
from amuse_py.results.words import count, decimal, listed, spoken


def headlines(view: ValidationView) -> Iterator[Headline]:
    if view.score(view.best).value is None:
        cause = "The score is undefined, as when the test tracks are all of one class."
        yield Headline("No score", Estimate(), spoken(view.measure.label), {}, [cause])
        return
    yield _headline(view, view.best)
    transductive = [combination for combination in view.ranking if combination.transductive]
    if transductive and transductive[0] is not view.best:
        yield _headline(view, transductive[0])


def _headline(view: ValidationView, combination: Combination) -> Headline:
    transductive = combination.transductive
    rivals = [e for e in view.ranking if e.transductive == transductive]
    kind = "transductive " * transductive
    title = f"{kind}score".capitalize()
    if rivals[1:]:
        title = f"Best of {len(rivals):,} {kind}configurations"
    remarks = [_coverage(view, combination)]
    if transductive:
        remarks.append("Transductive: the model saw the test tracks, without their labels.")
    if rivals[1:]:
        remarks.append(_rivals(view, combination, rivals))
    remarks += _spread(view, combination)
    labels = {
        **only(combination.labels, view.settings),
        **only(combination.labels, view.conditions),
    }
    return Headline(title, view.score(combination), spoken(view.measure.label), labels, remarks)


def _coverage(view: ValidationView, combination: Combination) -> str:
    summary = combination.summary
    over = view.covered(combination) if combination.classes else "one target"
    repeats = summary["repeats"]
    folds = count(summary["folds"] // repeats, "fold") + f" × {repeats} repeats" * (repeats > 1)
    method = spoken(summary["method"]) + f" with {folds}" * (summary["folds"] > 1)
    method = method.replace("holdout", "one test set").replace("no training", "nothing was trained")
    scored = f"{combination.tracks:,} of {count(summary['test_tracks'], 'track')}"
    return f"Covers {scored}; {over}; {method}. {view.guess(combination)}".strip()


def _rivals(view: ValidationView, combination: Combination, rivals: list[Combination]) -> str:
    _, low, high = view.score(combination)
    values = [view.score(rival).value for rival in rivals if rival is not combination]
    close = 0
    if low is not None and high is not None:
        close = sum(value is not None and low <= value <= high for value in values)
    within = f"; {close:,} of the others {'lies' if close == 1 else 'lie'} within its interval"
    return f"Picked on the test tracks, so somewhat optimistic{within * bool(close)}."


def _spread(view: ValidationView, combination: Combination) -> Iterator[str]:
    """The score is that of one seed, target or dataset; say what the others gave."""
    if axes := [axis for axis in view.conditions if axis not in view.degrading]:
        fixed = without(combination.labels, *axes)
        alike = (view.score(other).value for other in view.combinations if other.agrees(fixed))
        if len(values := [value for value in alike if value is not None]) > 1:
            yield (
                f"Over every {' and '.join(axes)} it scores {decimal(min(values))} to "
                f"{decimal(max(values))}, and {decimal(fmean(values))} on average."
            )


def robustness(view: ValidationView) -> Headline | None:
    """The configuration with the best mean over the degraded test sets."""
    fixed = without(view.reference, *view.degrading)
    plain = not view.best.transductive
    degraded: dict[tuple[str, ...], list[Combination]] = defaultdict(list)
    for combination in view.combinations:
        if (
            combination.agrees(fixed)
            and not combination.agrees(view.reference)
            and combination.transductive != plain
        ):
            degraded[combination.on(view.settings)].append(combination)
    if not degraded:
        return None
    combinations = min(
        degraded.values(), key=lambda combinations: fmean(map(view.loss, combinations))
    )
    values = [
        value
        for combination in combinations
        if (value := view.score(combination).value) is not None
    ]
    if len(values) < len(combinations):
        return None
    worst = max(combinations, key=view.loss)
    lowest = decimal(view.score(worst).value)
    mean = f"The mean over {len(combinations):,} test sets. The worst is {lowest}, with"
    remark = mean if combinations[1:] else "With"
    title = "Best on degraded audio" if len(degraded) > 1 else "On degraded audio"
    return Headline(
        title if plain else f"{title}, transductive",
        Estimate(fmean(values)) if combinations[1:] else view.score(worst),
        spoken(view.measure.label),
        {**only(worst.labels, view.settings), **fixed},
        [f"{remark} {listed(only(worst.labels, view.degrading))}."],
    )
