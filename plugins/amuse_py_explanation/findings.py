"""Turns the measured losses into sentences, charts and sounds."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from amuse_py.plugin import (
    Answer,
    Audio,
    AxisValues,
    Chart,
    Columns,
    Estimate,
    Finding,
    Floats,
    Measure,
    Sounds,
    Text,
    abridge,
)
from amuse_py_explanation.features import JOINER
from amuse_py_explanation.files import PROPERTIES, TOGETHER
from amuse_py_explanation.importance import Importances

T = TypeVar("T")

NAMED, MAX_ROWS, MAX_CHARTS, MAX_DOTS, MAX_RULES = 3, 12, 4, 20, 200
NOUNS = {"features": "feature", "bands": "octave", "stems": "stem"}
CAPTIONS = {
    "features": "Each is swapped with another track's, and those that say the same also together.",
    "bands": "Each octave of a held-out track is swapped with that of another track.",
    "stems": "Each stem of a held-out track is swapped with that of another track.",
    "files": "How much better than a constant answer a tree scores that knows only this.",
    "rules": "The leaves of a tree of all training tracks, each with the share of its class.",
}
GIVES_AWAY = 0.1
"""The files give a class away if they gain at least this much of the score over a guess."""


class Result(NamedTuple):
    """The importances of one kind of part, for one combination."""

    axes: AxisValues
    by: str
    measure: Measure
    found: Importances
    example: Callable[[], dict[str, Audio]] | None = None

    def columns(self) -> Columns:
        parts, classes, values = self.found
        order = np.argsort(-values[:, 0, 0], kind="stable")
        loss, low, high = values[order].transpose(2, 1, 0).reshape(3, -1).round(6)
        names = {"by": self.by, "part": [parts[index] for index in order] * len(classes)}
        names["class"] = [name for name in classes for _ in parts]
        return {**self.axes, **names, "importance": loss, "low": low, "high": high}


class Effect(NamedTuple):
    """The result of `degradation_effects`, beside the features' importances on clean tracks."""

    axes: AxisValues
    measure: Measure
    found: Importances
    before: float
    after: float
    features: Sequence[str]
    shift: Floats
    loss: Floats

    def culprits(self) -> list[int]:
        """The features that clearly matter, alone or in a set, by falling shift."""
        relied_on = {name for part in self.found.clear() for name in (part, *part.split(JOINER))}
        order = np.argsort(-self.shift, kind="stable").tolist()
        return [i for i in order if self.features[i] in relied_on and self.shift[i] > 0]

    def columns(self) -> Columns:
        order = list(dict.fromkeys([*self.culprits(), *np.argsort(-self.shift).tolist()]))
        names, ranked = [self.features[index] for index in order], self.found.ranked()
        loss, low, high = self.loss[order].T.round(6)
        cells = {"feature": names, "shift": self.shift[order].round(6)}
        cells["importance"] = [round(ranked[name].value or 0, 6) for name in names]
        return {**self.axes, **cells, "loss": loss, "low": low, "high": high}


def of_parts(results: Sequence[Result]) -> Iterator[Finding]:
    for by in dict.fromkeys(result.by for result in results):
        pairs = ((result.axes, result) for result in results if result.by == by)
        distinct = _distinct(pairs, lambda result: result.found.values.tobytes())
        if by == "files":
            yield from _of_files(distinct)
            continue
        yield _sentence(distinct[0][1]) if len(distinct) == 1 else _overview(distinct)
        for axes, result in distinct[:MAX_CHARTS]:
            ranked = result.found.ranked()
            parts = result.found.parts if by == "bands" else list(ranked)[:MAX_DOTS]
            values = {_short(part): ranked[part] for part in parts}
            title = _titled(f"The {NOUNS[by]}s that the model relies on", axes)
            yield Chart(title, values, _loss(result.measure), CAPTIONS[by])
    audible = (result for result in results if result.example and result.found.clear())
    best = max(audible, key=lambda result: result.found.values[:, 0, 0].max(), default=None)
    if best and best.example:
        caption = f"The track whose scores suffer most when this {NOUNS[best.by]} is swapped."
        yield Sounds(_titled("The most telling swap", best.axes), best.example(), caption)


def _sentence(result: Result) -> Answer:
    found, noun, ranked = result.found, NOUNS[result.by], result.found.ranked()
    if not (clear := found.clear()):
        causes = f"The tracks are too few, the model has learnt little, or several {noun}s agree."
        return Answer(f"No single {noun} clearly matters.", remarks=[causes])
    table = [[noun, f"{_loss(result.measure)} if swapped", "matters most for"]]
    for part in clear[:NAMED]:
        losses = found.values[found.parts.index(part), 1:]
        classes = [found.classes[1 + n] for n in np.argsort(-losses[:, 0]) if losses[n, 1] > 0]
        table.append([_short(part), _estimate(ranked[part]), ", ".join(classes[:NAMED])])
    if len(found.classes) < 4:  # Of two classes, each is the other's absence.
        table = [row[:2] for row in table]
    return Answer(f"The model relies most on {_short(clear[0])}.", table=table)


def _overview(results: Sequence[tuple[AxisValues, Result]]) -> Answer:
    noun = NOUNS[results[0][1].by]
    table = [["model", noun, "loss if swapped"]]
    for axes, result in results[:MAX_ROWS]:
        part, loss = next(iter(result.found.ranked().items()))
        table.append([", ".join(axes.values()), _short(part), _estimate(loss)])
    others = ["importance.csv has the other models."] * (len(results) > MAX_ROWS)
    return Answer(f"The {noun} that each model relies on most:", table=table, remarks=others)


def _of_files(results: Sequence[tuple[AxisValues, Result]]) -> Iterator[Finding]:
    warned = False
    for axes, (_, _, measure, found, *_) in results:
        telling = (found.values[:, :, 0] >= GIVES_AWAY) & (found.values[:, :, 1] > 0)
        if not (telling[-1] & (found.values[-1, 0, 1] > 0)).any():
            continue
        warned, ranked = True, found.ranked()
        causes = [name for name, row in zip(PROPERTIES, telling, strict=False) if row.any()]
        classes = [name for name, tells in zip(found.classes, telling[-1], strict=True) if tells]
        yield Answer(
            "The classes seem to come from different sources: the label follows from the files' "
            f"{', '.join(causes or PROPERTIES)} alone"
            + (f", for {abridge(filter(None, classes))}." if any(classes) else "."),
            labels=axes,
            remarks=[
                f"Without any sound, {_name(measure)} is {_estimate(ranked[TOGETHER])} better than "
                "by guessing. The model may hear the source and not the music, so its scores may "
                "not hold for new files. Collect all classes in the same way."
            ],
            warning=True,
        )
        title = _titled("What the files give away", axes)
        yield Chart(title, ranked, f"gain in {_name(measure)}", CAPTIONS["files"])
    if not warned:
        yield Answer(
            "The files do not give the label away by their format, rates, channels or length."
        )


def of_degradations(effects: Sequence[Effect]) -> Iterator[Finding]:
    def harm(effect: Effect) -> float:
        return (effect.after - effect.before) * (1 if effect.measure.lower_is_better else -1)

    harmful = sorted((e for e in effects if harm(e) > 0 and e.culprits()), key=harm, reverse=True)
    if not harmful:
        return
    worst = harmful[0]
    table = [["feature", "moves by", f"{_loss(worst.measure)} if it alone is degraded"]]
    for index in worst.culprits()[:NAMED]:
        loss = _estimate(Estimate(*worst.loss[index]))
        table.append([worst.features[index], f"{worst.shift[index]:.1f} SD", loss])
    yield Answer(
        _titled("Degraded tracks", worst.axes)
        + f" take {_name(worst.measure)} from {worst.before:.3f} to {worst.after:.3f}. Of the "
        f"features that the model relies on, {table[1][0]} moves most.",
        table=table,
        remarks=["degradation.csv also has the milder cases."] * (len(effects) > 1),
    )
    for effect in harmful[:MAX_CHARTS]:
        shifts = {effect.features[i]: Estimate(effect.shift[i]) for i in effect.culprits()}
        title = _titled("How far the degradation moves the features that matter", effect.axes)
        yield Chart(title, shifts, "standard deviations of the clean tracks")


def of_rules(models: Iterable[tuple[AxisValues, Sequence[str]]]) -> Iterator[Text]:
    for axes, rules in _distinct((pair for pair in models if pair[1]), tuple)[:MAX_CHARTS]:
        more = [f"and {len(rules) - MAX_RULES:,} more"] * (len(rules) > MAX_RULES)
        text = "\n".join([*rules[:MAX_RULES], *more])
        yield Text(_titled("The model as rules", axes), text, CAPTIONS["rules"])


def _distinct(
    pairs: Iterable[tuple[AxisValues, T]], key: Callable[[T], Hashable]
) -> list[tuple[AxisValues, T]]:
    """Each different result once, with the labels that all its combinations share."""
    distinct: dict[Hashable, tuple[AxisValues, T]] = {}
    for axes, result in pairs:
        shared, _ = distinct.get(key(result), (axes, result))
        distinct[key(result)] = {k: v for k, v in axes.items() if shared.get(k) == v}, result
    return list(distinct.values())


def _titled(title: str, axes: AxisValues) -> str:
    return f"{title} ({', '.join(axes.values())})" if axes else title


def _short(part: str) -> str:
    first, *others = part.split(JOINER)
    return part if len(others) < 3 else f"{first} and {len(others)} like it"


def _loss(measure: Measure) -> str:
    return f"{'rise' if measure.lower_is_better else 'fall'} in {_name(measure)}"


def _name(measure: Measure) -> str:
    return measure.label.replace("_", " ")


def _estimate(estimate: Estimate) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(*estimate)
