"""Scores what needs no training: a saved model, or a table of predictions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.evaluation.given_predictions import GivenPredictions
from amuse_py.evaluation.result import ValidationResult
from amuse_py.evaluation.specs import ScoringSpec, scoring_groups
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.jobs.screening import Flags, request_screening
from amuse_py.models.model import Model
from amuse_py.models.predictions import Predictions
from amuse_py.plugin import AmuseError, InvalidInputError, Mask, Measure, abridge
from amuse_py.splits.folds import Fold
from amuse_py.splits.groups import Groups
from amuse_py.splits.published import COLUMN, SplitPart, parts_of
from amuse_py.training.seen import shared_groups, trained_on
from amuse_py.training.test_sets import TestTracks, facts_for, levels_for


class ExistingScores:
    """The counterpart of `CrossValidation`, with the same methods."""

    def __init__(self, work: Schedulers, specs: Sequence[ScoringSpec]) -> None:
        self.work, self.specs = work, specs
        self.measures: list[Measure] = []

    def request_tracks(self, *measures: Measure) -> None:
        self.measures += measures
        for spec in self.specs:
            if isinstance(spec.model, Model):
                self.work.tracks.request_duplicates(spec.test.dataset, spec.model.targets)
                self._tests(spec, spec.model)
                request_screening(self.work, spec.test, spec.model.recipe, spec.model.columns)

    def request_fits(self) -> None:
        """Nothing is fitted here."""

    @cached_property
    def results(self) -> list[ValidationResult]:
        groups = scoring_groups(self.work.tracks, self.specs)
        return [self._result(groups[spec], spec) for spec in self.specs]

    def _tests(self, spec: ScoringSpec, model: Model) -> list[TestTracks]:
        measures = [*spec.measures, *self.measures]
        reading = model.recipe, model.columns, facts_for(measures)
        return [TestTracks(self.work, spec.test, level, *reading) for level in levels_for(measures)]

    def _result(self, groups: Groups, spec: ScoringSpec) -> ValidationResult:
        model, dataset, none = spec.model, spec.test.dataset, np.zeros(len(groups.group), bool)
        levels: Mapping[str, Sequence[Predictions]] = {}
        names: Sequence[tuple[int, str]] = [(1, "test")]
        flags: Flags = {}
        if isinstance(model, GivenPredictions):
            levels, names = model.levels, model.folds
        elif isinstance(model, Model):
            new = self._unseen(groups, model, dataset, spec.method.published() or COLUMN)
            levels = {t.level: t.predicted_by(model, new, 0) for t in self._tests(spec, model)}
            screening = request_screening(self.work, spec.test, model.recipe, model.columns)
            flags = screening.flags(model.novelty, np.arange(len(screening.vectors.track)), 0)
        if len(levels["track"]) < len(spec.targets):
            raise AmuseError("no track is left to score one of the targets on")
        folds = [Fold(name or "test", repeat, none, ~none) for repeat, name in names]
        copies = 1 + max(int(part.copies.max()) for part in levels["track"])
        share = 1 / max(1, len(folds) / folds[-1].repeat - 1)
        searches = [()] * len(folds)
        result = ValidationResult(
            dataset, copies, groups.of(dataset), folds, levels, share, searches, flags
        )
        if isinstance(model, GivenPredictions) and len(missing := np.flatnonzero(~result.scored())):
            unscored = abridge([dataset.tracks[row].name for row in missing.tolist()], 3)
            self.work.log.warn(
                f"{model.source} has no prediction for {len(missing):,} of {len(dataset):,} "
                f"tracks, which are not scored: {unscored}"
            )
        return result

    def _unseen(self, groups: Groups, model: Model, dataset: Dataset, split: str) -> Mask:
        """The tracks to score: all but the training tracks and others of their groups."""
        seen = trained_on(self.work.tracks, model, dataset)
        recordings = groups.recording[self.work.tracks.numbers(dataset)]
        seen = np.isin(recordings, recordings[seen])
        if seen.all():
            raise InvalidInputError(
                "the model was trained on all these tracks, so their scores would say nothing. "
                "Score other tracks, or validate its training step."
            )
        shared, doubtful = shared_groups(model, dataset, seen)
        related = (np.array(shared) != "") & ~seen
        if doubtful.any():
            self.work.log.warn(
                f"{doubtful.sum():,} of {len(seen):,} tracks have the id of a group that trained "
                "the model. They are scored, since two tables may give one id to different groups. "
                "If these are the same groups, the scores are too good"
            )
        published = (parts_of(dataset, split) == SplitPart.TEST).all()
        if related.any() and (published or (seen | related).all()):
            why = "they belong to a published split" if published else "no others are left"
            self.work.log.warn(
                f"{related.sum():,} of {len(seen):,} tracks share a group with the model's "
                f"training, which flatters the scores. They are scored, as {why}"
            )
            related[:] = False
        if seen.any():
            self.work.log.warn(
                f"{seen.sum():,} of {len(seen):,} tracks trained the model or are copies of such "
                "tracks, and are not scored"
            )
        if related.any():
            names = (name for name, _ in Counter(compress(shared, related)).most_common())
            self.work.log.warn(
                f"{related.sum():,} of {len(seen):,} tracks share a group with the model's "
                f"training ({abridge(names, 3)}), and are not scored. To score them, give the "
                'dataset "group": false'
            )
        return ~seen & ~related
