"""The contracts of features, and of what turns their frames into vectors."""

from collections.abc import Sequence
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np

from amuse_py.plugin import (
    Audio,
    Feature,
    FeatureOrSet,
    Floats,
    Frames,
    LearnedFeature,
    Plugin,
    Processor,
    Signal,
    State,
    Statistic,
    Timeline,
    Window,
    abridge,
)
from amuse_py.plugin.checks.contract import (
    RATE,
    AudioContract,
    Contract,
    content,
    melody,
    require,
    require_damage_refused,
    require_shape,
    rng,
    saved,
)
from amuse_py.plugin.kinds.processing import Timed
from amuse_py.plugin.state import Fitted

P = TypeVar("P", bound=Plugin)

NAMES = ("a", "b", "c")
"""The columns of the frames that processors and statistics are given."""


class FeatureContract(AudioContract[FeatureOrSet]):
    @cached_property
    def features(self) -> list[Feature]:
        return _fitted_members(self.plugin)

    @property
    def learners(self) -> list[LearnedFeature]:
        return [feature for feature in self.features if isinstance(feature, LearnedFeature)]

    def run(self, audio: Audio) -> list[Frames]:
        return _extracted(self.features, audio)

    def check_distinct_columns(self) -> None:
        for feature in self.plugin.expanded():
            _require_distinct(feature.columns())

    def check_other_grid(self) -> None:
        """A step's rate, frame and hop reach every feature that does not declare its own."""
        grid = SimpleNamespace(sample_rate=16_000, frame=1001, hop=333)
        _extracted(_fitted_members(self.plugin.on_grid(grid)), melody(0.5))

    def check_saved_state(self) -> None:
        for feature in self.learners:
            feature.check(loaded := saved(feature.state))
            require(
                _values(feature, loaded) == _values(feature, feature.state),
                "its values change when its state is saved and read again",
            )

    def check_damaged_state(self) -> None:
        for feature in self.learners:
            require_damage_refused(saved(feature.state), feature.check, partial(_values, feature))


def _fitted_members(plugin: FeatureOrSet) -> list[Feature]:
    """The single features, after those that learn have seen a few melodies."""
    features = list(plugin.expanded())
    for index, feature in enumerate(features):
        if isinstance(feature, LearnedFeature):
            examples = [("ab"[seed % 2], melody(2, seed=seed)) for seed in range(4)]
            features[index] = feature.with_fitted(Fitted(state=feature.learn(examples, rng())))
    return features


def _values(feature: Feature, state: State) -> Any:
    return content(feature.with_fitted(Fitted(state=state)).of(melody(0.3)))


def _extracted(features: Sequence[Feature], audio: Audio) -> list[Frames]:
    require(features, "the set has no members")
    signal = Signal(audio, features[0].sample_rate, features[0].frame, features[0].hop)
    results = [feature.of(signal) for feature in features]
    for frames in results:
        _require_rising(frames.times)
    return results


class FramesContract(AudioContract[P]):
    """A kind that is given some feature's frames, with the track that they come from."""

    def made_of(self, audio: Audio) -> tuple[Frames, Audio]:
        signal = Signal(audio, RATE, 2048, 512)
        values = np.resize(signal.samples[::97], (signal.count, len(NAMES)))
        return Frames(values, signal.times), audio

    def timeline(self, plugin: Timed, audio: Audio) -> Timeline:
        needed = {name: self.fixtures.registry.make(Feature, name) for name in plugin.needs()}
        return Timeline(Signal(audio, RATE, 2048, 512), needed)

    def with_gaps(self) -> tuple[Frames, Audio]:
        frames, audio = self.made_of(melody(1))
        frames.values[::3, 0] = frames.values[:, 1] = np.nan
        return frames, audio


class ProcessorContract(FramesContract[Processor]):
    def run(self, case: tuple[Frames, Audio]) -> Any:
        frames, audio = case
        timeline = self.timeline(self.plugin, audio)
        result = self.plugin.apply(frames, timeline)
        require_shape("its values", result.values, len(result), len(self.plugin.columns(NAMES)))
        require(
            len(result) or result.values.shape[1] == len(NAMES),
            "it changed the columns and left no frame",
        )
        _require_rising(result.times)
        _require_finite(result.values, frames)
        span = self.plugin.span(0, audio.seconds, timeline)
        _require_spans(np.array([span]), audio)
        return result, span

    def check_distinct_columns(self) -> None:
        _require_distinct(self.plugin.columns(NAMES))

    def check_missing_values(self) -> None:
        self.run(self.with_gaps())


class WindowContract(FramesContract[Window]):
    def run(self, case: tuple[Frames, Audio]) -> Floats:
        _, audio = case
        spans = self.plugin.spans(0, audio.seconds, self.timeline(self.plugin, audio))
        require(len(spans), "it gave no window")
        _require_spans(np.asarray(spans), audio)
        return spans


class StatisticContract(FramesContract[Statistic]):
    def run(self, case: tuple[Frames, Audio]) -> Floats:
        frames, _ = case
        values = self.plugin.summarise(frames)
        require_shape("its values", values, len(self.plugin.columns(NAMES)))
        _require_finite(values, frames)
        return values

    def check_distinct_columns(self) -> None:
        _require_distinct(self.plugin.columns(NAMES))

    def check_missing_values(self) -> None:
        self.run(self.with_gaps())

    def check_windows_independent(self) -> None:
        frames, _ = self.ordinary(0)
        bounds = np.array([[0, 20], [10, 11], [10, len(frames)]])
        alone = [self.plugin.summarise(frames[first:stop]) for first, stop in bounds]
        together = self.plugin.over(frames, bounds)
        require_shape("the values of `over`", together, *np.shape(alone))
        require(
            np.allclose(together, alone, rtol=1e-4, atol=1e-6),
            "`over` differs from `summarise` on each window",
        )


def _require_distinct(columns: Sequence[str]) -> None:
    require(len(set(columns)) == len(columns), f"it repeats a column among {abridge(columns)}")


def _require_rising(times: Floats) -> None:
    require((times >= 0).all() and (np.diff(times) >= 0).all(), "its times do not rise from 0")


def _require_finite(values: Floats, source: Frames) -> None:
    """NaN may come out only where NaN went in."""
    faulty = np.isinf(values) if np.isnan(source.values).any() else ~np.isfinite(values)
    require(not faulty.any(), "it gave a value that is not finite")


def _require_spans(spans: Floats, audio: Audio) -> None:
    require_shape("its spans", spans, len(spans), 2)
    edges = np.column_stack([np.zeros(len(spans)), spans, np.full(len(spans), audio.seconds)])
    require((np.diff(edges) > -1e-6).all(), "a span runs backwards or lies outside the track")


CONTRACTS: dict[type[Plugin], type[Contract[Any]]] = {
    FeatureOrSet: FeatureContract,
    Processor: ProcessorContract,
    Window: WindowContract,
    Statistic: StatisticContract,
}
