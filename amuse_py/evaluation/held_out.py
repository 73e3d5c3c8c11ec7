"""Gives a step the models of a validation's folds, to predict whichever rows it makes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from amuse_py.cache.digests import digest
from amuse_py.cache.keys import fit_key_of
from amuse_py.data.atomic import DiskError
from amuse_py.evaluation.bootstrap import Resampling, interval
from amuse_py.evaluation.measures import check_suits
from amuse_py.evaluation.outer_folds import outer_folds
from amuse_py.evaluation.specs import ValidationSpec, scoring_groups
from amuse_py.jobs.dataset_plan import audio_recipe
from amuse_py.jobs.outputs.base import TrackArgument
from amuse_py.jobs.outputs.changed import ChangedOutput
from amuse_py.jobs.track_cache import TrackCache
from amuse_py.models.model import Model
from amuse_py.models.predictions import by_class
from amuse_py.models.targets import hard_labels, memberships_of
from amuse_py.pipeline.ragged import offsets, ragged_indices
from amuse_py.plugin import (
    AmuseError,
    Audio,
    AudioChange,
    Estimate,
    Floats,
    Ints,
    Measure,
    Outcome,
    State,
    TrackRows,
)
from amuse_py.plugin.kinds.learning import Predictor
from amuse_py.search.nested import request_final_fit, tune
from amuse_py.search.scheduler import SearchScheduler
from amuse_py.training.training_sets import fit_job


class FoldModels:
    """The `HeldOutTracks` of the plugin API. Making one requests the tracks that it needs."""

    def __init__(self, searches: SearchScheduler, spec: ValidationSpec) -> None:
        model = spec.model
        if model.transductive or len({each.plan for each in model.all_candidates}) > 1:
            raise AmuseError(
                "it needs a model whose folds all read the same vectors, and so none that is "
                "transductive or that searches among ways of processing"
            )
        self.searches, self.work, self.spec = searches, searches.work, spec
        self.dataset, self.columns = spec.test.dataset, model.columns
        self.paths = [track.name for track in self.dataset.tracks]
        self.files = [
            track.files[0] if track.files and not track.generated and model.plan.recipe else ""
            for track in self.dataset.tracks
        ]
        features = model.plan.recipe.features if model.plan.recipe else ()
        self.rate = max((feature.sample_rate for feature in features), default=0)
        model.request_tracks(self.work)
        self.work.tracks.request_duplicates(self.dataset, model.targets)
        self.plan = spec.test.undegraded()
        self.vectors = model.vectors(self.work, self.plan)
        self.copies = model.vectors(self.work, spec.test)

    @cached_property
    def features(self) -> Sequence[str]:
        if (recipe := self.spec.model.plan.recipe) is None:
            return [column.name for column in self.columns]
        return recipe.column_features

    def measure(self, stated: Measure | None) -> Measure:
        usual = "r2" if all(target.is_graded for target in self.spec.targets) else "balanced_error"
        measure = stated or self.spec.model.registry.make(Measure, usual)
        if measure.is_cost or measure.scored_at != "track":
            raise AmuseError(f"{measure.label} is no score of whole tracks. Choose one that is.")
        check_suits(measure, self.spec.targets)
        return measure

    def request_changed(
        self, change: AudioChange, partners: Sequence[int] | None = None
    ) -> Callable[[], Sequence[TrackRows]]:
        plan, hashes = self.plan.audio("changing the audio"), self.work.tracks.hashes
        output = ChangedOutput(
            plan.copy_specs[0], audio_recipe(self.spec.model.plan.recipe), change
        )
        others = [] if partners is None else [self.dataset.tracks[index] for index in partners]
        hashes.update(others)
        arguments = [TrackArgument(hashes.key(track), track) for track in others]
        # An output has one argument for each track, so other partners need another output.
        output.key = digest(output.key, [argument.key for argument in arguments])
        cache = self.work.tracks.request(self.dataset, output, [output.group], arguments)
        return partial(self._changed_rows, cache, output)

    def audio(self, track: int) -> Audio:
        return self.plan.audio().signal(self.work.tracks, track, self.spec.model.plan.recipe).audio

    @cached_property
    def rows(self) -> TrackRows:
        rows = TrackRows(self.vectors.matrix(), self.vectors.counts, self.vectors.track)
        return rows.take(np.flatnonzero(self.folds[rows.tracks] >= 0))

    @cached_property
    def degraded(self) -> TrackRows | None:
        if not any(self.copies.degraded):
            return None
        return self._held_out(self.copies.matrix(), self.copies.counts, self.copies.track)

    @property
    def folds(self) -> Ints:
        return self._fitted[0]

    @cached_property
    def groups(self) -> Ints:
        groups = scoring_groups(self.work.tracks, [self.spec])[self.spec]
        return np.unique(groups.of(self.dataset), return_inverse=True)[1]

    def predict(self, rows: TrackRows) -> Sequence[Outcome]:
        folds, models, _ = self._fitted
        targets, starts = self.spec.targets, offsets(rows.counts)
        predicted = np.zeros((len(targets), len(rows.counts)), np.intp)
        scores = [np.zeros((len(rows.counts), len(target.outputs))) for target in targets]
        for fold, model in enumerate(models):
            if len(items := np.flatnonzero(folds[rows.tracks] == fold)):
                x = rows.x[ragged_indices(starts[items], rows.counts[items])]
                for index, each in enumerate(model.decide(model.outputs(x), rows.counts[items])):
                    predicted[index, items], scores[index][items] = each.predicted, each.scores
        outcomes, weights = [], np.ones((1, self.groups.max() + 1))
        for index, target in enumerate(targets):
            truth = memberships_of(self.dataset, target)[rows.tracks]
            kept = target.known(truth) & (folds[rows.tracks] >= 0)
            outcome = Outcome(
                truth=hard_labels(truth[kept]).clip(0),
                predicted=predicted[index, kept],
                scores=scores[index][kept],
                blocks=self.groups[rows.tracks[kept]],
                weights=weights,
                degrees=truth[kept] if target.is_graded else None,
                facts={"track": rows.tracks[kept] * 1.0, "fold": folds[rows.tracks[kept]] * 1.0},
            )
            outcomes.append(outcome)
        return outcomes

    def scores(self, measure: Measure, outcomes: Sequence[Outcome]) -> Mapping[str, Floats]:
        return by_class(measure, self.spec.targets, outcomes)

    def losses(
        self, measure: Measure, before: Sequence[Outcome], versions: Iterable[Sequence[Outcome]]
    ) -> Iterator[Mapping[str, Estimate]]:
        # A chance likeness of two tracks counts twice where each trains the other's model.
        inflation = 2 if self.folds.max() > 0 else 1
        drawn = Resampling.bootstrap(self.groups[self.rows.tracks], self.spec.seed, inflation)
        weights = np.vstack([np.ones(drawn.weights.shape[1]), drawn.weights])
        sign = 1 if measure.lower_is_better else -1

        def resampled(outcomes: Sequence[Outcome]) -> Mapping[str, Floats]:
            weighted = [replace(o, blocks=drawn.of(o.blocks), weights=weights) for o in outcomes]
            return self.scores(measure, weighted)

        base = resampled(before)
        for scores in map(resampled, versions):
            losses = {name: (sign * (scores[name] - base[name])).round(9) + 0 for name in base}
            yield {name: Estimate(x[0], *interval(x[0], x[1:])) for name, x in losses.items()}

    def rules(self) -> Sequence[str]:
        if type(self.spec.model.estimator.predictor).rules is Predictor.rules:
            return []
        final = request_final_fit(self.searches, self.spec.model)
        self.work.fits.run()
        model, rules = final(), []
        for state, targets in zip(model.states, model.fits, strict=True):
            if "constant" not in state:
                columns, predictor = model.columns, model.estimator.predictor
                for step, fitted in zip(model.estimator.prepare, state["prepare"], strict=True):
                    columns = step.columns(fitted, columns)
                classes = [
                    f"{target.category}: {name}" if target.category else name
                    for target in targets
                    for name in target.classes
                ]
                rules += predictor.rules(state[predictor.kind], columns, classes)
        return rules

    def cached(self, compute: Callable[[], State], *key: Any) -> State:
        folds, _, fits = self._fitted
        truth = [memberships_of(self.dataset, target) for target in self.spec.targets]
        tracks = self.vectors.key(np.arange(len(self.vectors.counts)))
        name = fit_key_of(key, fits, folds, self.groups, tracks, truth, Path(__file__))
        if (state := self.work.store.get("predictions", name)) is None:
            state = compute()
            with suppress(DiskError):  # A read-only cache only costs time.
                self.work.store.put("predictions", name, state)
        return state

    @cached_property
    def _fitted(self) -> tuple[Ints, list[Model], list[str]]:
        """Each track's fold, each fold's model, and the fits' keys. Validations share the fits."""
        groups, (every,) = outer_folds(self.work.tracks, [self.spec])
        splits = [fold for fold in every if fold.repeat == 1]
        tuned = tune(self.searches, groups, [(self.spec.model, fold.searched) for fold in splits])
        folds, requested = np.full(len(self.paths), -1), []
        for number, (fold, (spec, _)) in enumerate(zip(splits, tuned, strict=True)):
            folds[fold.test[groups.of(self.dataset)]] = number
            jobs = (
                fit_job(self.work, spec, fit, groups, fold.train) for fit in spec.targets_per_fit
            )
            requested.append((spec, list(map(self.work.fits.request, jobs))))
        self.work.fits.run()
        models = []
        for spec, fits in requested:
            parts = spec.columns, spec.estimator, spec.targets, spec.targets_per_fit
            models.append(Model(None, *parts, list(map(self.work.fits.state, fits))))
        return folds, models, [job.key for _, fits in requested for job in fits]

    def _held_out(self, x: Floats, counts: Ints, tracks: Ints) -> TrackRows:
        return TrackRows(x, counts, tracks).take(np.flatnonzero(np.isin(tracks, self.rows.tracks)))

    def _changed_rows(self, cache: TrackCache, output: ChangedOutput) -> list[TrackRows]:
        numbers = self.work.tracks.numbers(self.dataset)
        tracks = np.flatnonzero(cache.has(numbers, [output.group]))
        x = cache.take(numbers[tracks], [output.group])
        counts = np.array([cache.info[slot]["counts"] for slot in cache.slot[numbers[tracks]]])
        starts = offsets(counts.ravel()).reshape(counts.shape)
        return [
            self._held_out(x[ragged_indices(firsts, sizes)], sizes, tracks)
            for firsts, sizes in zip(starts.T, counts.T, strict=True)
        ]
