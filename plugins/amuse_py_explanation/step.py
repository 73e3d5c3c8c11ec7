"""The step `explanation`."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from amuse_py.plugin import (
    TRACKS,
    AmuseError,
    AxisValues,
    DataType,
    Input,
    LocatedError,
    Many,
    Measure,
    Phase,
    PlannedStep,
    Planning,
    Run,
    Separator,
    Step,
    ValidationMethod,
    error_at,
    named,
    suggest,
)
from amuse_py_explanation import findings
from amuse_py_explanation.audio import BandSwap, StemSwap, SwappedAudio
from amuse_py_explanation.features import degradation_effects, feature_importances
from amuse_py_explanation.files import file_importances, properties
from amuse_py_explanation.findings import Effect, Result
from amuse_py_explanation.importance import Importances


class ExplanationStep(Step[Run]):
    """What a model listens to: the loss in held-out score when a part comes from another track.

    It follows a training step, or a validation, whose folds and test tracks it then takes.
    """

    name = "explanation"
    takes = (DataType.MODEL, DataType.VALIDATION)
    tables: ClassVar = {
        "importance": "The loss in held-out score when each part is swapped, overall and by "
        "class, with its 95 % interval. For `files`, the gain over a constant answer.",
        "degradation": "For degraded test tracks: how many standard deviations each feature "
        "moves, its importance, and the loss when it alone is degraded.",
    }
    essential = ("test",)

    by: Many[Literal["features", "bands", "stems", "files"]] = ()
    """The parts: each feature, each octave, each stem, or the properties of the files. Default:
    `features`, and for audio files also `files`."""
    measure: Measure | None = None
    """The score. Default: `balanced_error` for classes, and `r2` for numbers and memberships."""
    method: ValidationMethod | None = None
    """How tracks are divided into training and test, as in a validation."""
    test: str | None = None
    """The id of the tracks to score. For degraded tracks it also says why the degradation hurts."""
    repeats: int | None = Field(None, ge=1, le=100)
    """How often each track's features are swapped. Default: up to 10, and fewer for many tracks."""
    separator: Separator = named("learned_mask")
    """The separator for `stems`."""
    sources: Many[str] = ()
    """The stems to swap. Default: all that the separator gives."""

    def columns(self) -> Sequence[str]:
        return self.method.columns() if self.method else ()

    def inputs(self, planning: Planning) -> Iterable[Input]:
        yield from super().inputs(planning)
        if self.test:
            yield Input(("test",), self.test, TRACKS)

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> Mapping[str, Any]:
        offered = self.separator.sources(None)
        for index, source in enumerate(self.sources):
            if source not in offered:
                cause = f"{self.separator.name} cannot separate '{source}'."
                raise LocatedError(("sources", index), f"{cause} {suggest(source, offered)}")
        return inputs

    @classmethod
    def headings(cls, step: PlannedStep[Self, Any]) -> Collection[str]:
        return {"by", "part", "importance", "feature", "shift", "loss"}

    @classmethod
    def run(cls, step: PlannedStep[Self, Mapping[str, Any]], run: Run) -> Iterator[Phase]:
        variants = [Variant(*variant, run) for variant in step.variants]
        run.reserve(*(f"{step.id}/{name}.csv" for name in cls.tables))
        yield Phase.FITS
        results = [variant.result(by) for variant in variants for by in variant.by]
        run.write_columns(f"{step.id}/importance.csv", map(Result.columns, results))
        effects = [effect for variant in variants if (effect := variant.effect())]
        if effects:
            run.write_columns(f"{step.id}/degradation.csv", map(Effect.columns, effects))
        rules = ((variant.axes, variant.tracks.rules()) for variant in variants)
        run.report(step.id, *findings.of_parts(results), *findings.of_degradations(effects))
        run.report(step.id, *findings.of_rules(rules))


class Variant:
    """The work for one combination of the axes. Making one requests it."""

    def __init__(
        self, axes: AxisValues, params: ExplanationStep, inputs: Mapping[str, Any], run: Run
    ) -> None:
        self.axes, self.params, seed = axes, params, params.seed
        with error_at("input"):
            tracks = run.request_held_out(inputs["input"], inputs.get("test"), params.method, seed)
        with error_at("measure"):
            self.tracks, self.measure = tracks, tracks.measure(params.measure)
        usual = ("features", "files") if any(tracks.files) else ("features",)
        self.by = list(dict.fromkeys(params.by or usual))
        with error_at("by"):
            for by in self.by:
                if by != "features" and not tracks.rate:
                    raise AmuseError(f"'{by}' needs audio, but the model reads ready vectors")
        sources = tuple(dict.fromkeys(params.sources or params.separator.sources(None)))
        swaps: dict[str, BandSwap | StemSwap] = {
            "bands": BandSwap(rate=tracks.rate),
            "stems": StemSwap(separator=params.separator, sources=sources, seed=seed),
        }
        self.swapped = {by: SwappedAudio(tracks, swaps[by], seed) for by in self.by if by in swaps}

    def result(self, by: str) -> Result:
        tracks, measure, params, seed = self.tracks, self.measure, self.params, self.params.seed
        if swapped := self.swapped.get(by):
            return Result(self.axes, by, measure, *swapped.importances(measure))
        compute, x = partial(feature_importances, tracks, measure, params.repeats, seed), None
        if by == "files":  # The warning's threshold is one of the usual measure.
            measure, x = tracks.measure(None), properties(tracks)
            compute = partial(file_importances, tracks, measure, x, seed)
        state = tracks.cached(lambda: compute()._asdict(), params, x)
        return Result(self.axes, by, measure, Importances(**state))

    def effect(self) -> Effect | None:
        """Why the degradation of the test tracks hurts, if they have one."""
        if (degraded := self.tracks.degraded) is None:
            return None
        compute = partial(degradation_effects, self.tracks, self.measure, degraded)
        state = self.tracks.cached(compute, self.params, *degraded)
        return Effect(self.axes, self.measure, self.result("features").found, **state)
