"""Divides the tracks of a validation, the same way for every combination, and refuses any leak."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from amuse_py.data.dataset import Dataset, Track
from amuse_py.engine.groups import Groups, is_distinctive
from amuse_py.engine.tracks import TrackWork
from amuse_py.plugin import InvalidInputError, Measure, ValidationMethod, abridge
from amuse_py.steps.folds import Divider, Fold
from amuse_py.steps.stream import Stream
from amuse_py.steps.trainer import Trainer


@dataclass(frozen=True, eq=False)
class Trial:
    """One combination of a validation."""

    trainer: Trainer
    test: Stream
    method: ValidationMethod
    divides: bool
    measures: Sequence[Measure]
    seed: int


class Splitter(Divider):
    def __init__(self, work: TrackWork, trials: Sequence[Trial], sounds: Mapping[int, str]) -> None:
        datasets = [d for trial in trials for d in (*trial.trainer.datasets, trial.test.dataset)]
        # Published tables have some twins on both sides of their own splits, which must still run.
        self._drawn = all(trial.divides and not trial.method.columns() for trial in trials)
        super().__init__(Groups(work, datasets, sounds, twins=self._drawn))
        self._group_columns: dict[str, str | None] = {}
        self.trials = trials
        self._shared: dict[tuple[ValidationMethod, int], list[Fold]] = {}
        self._checked: dict[tuple[object, ...], list[Fold]] = {}

    def folds(self, trial: Trial) -> list[Fold]:
        train, test = trial.trainer.stream.dataset, trial.test.dataset
        key = (train, test, trial.trainer.stream.examples, trial.method, trial.seed, trial.divides)
        if key not in self._checked:
            if self._group_columns.setdefault(train.cells.source, train.group) != train.group:
                raise InvalidInputError(
                    'all combinations of a validation share their folds, so "group" cannot be an '
                    "axis. Give each group its own dataset, training and validation."
                )
            folds = self._divided(trial) if trial.divides else [self._given(train, test)]
            for fold in folds:
                self._refuse_shared_samples(train, test, fold)
            self._mind_twins(train, test, folds)
            refuse_seen_examples(self.work, trial.trainer.stream.examples, test)
            self._checked[key] = folds
        return self._checked[key]

    def _given(self, train: Dataset, test: Dataset) -> Fold:
        self._refuse_parted(
            self.work.numbers(train), self.work.numbers(test), "the training and the test set"
        )
        held_out = self._mask(self.work.numbers(test))
        return Fold("test", 1, ~held_out, held_out)

    def _divided(self, trial: Trial) -> list[Fold]:
        numbers = self.work.numbers
        train, test = numbers(trial.trainer.stream.dataset), numbers(trial.test.dataset)
        if strangers := self.groups.strangers(test, train):
            raise InvalidInputError(
                f"under {trial.method.name} the test tracks must derive from the training tracks, "
                f"but these do not: {abridge(self.work.tracks[n].name for n in strangers)}. "
                'For a separate test set, use "method": "holdout".'
            )
        if (way := (trial.method, trial.seed)) not in self._shared:
            alike = [t.trainer for t in self.trials if t.divides and (t.method, t.seed) == way]
            self._shared[way] = self.divide(alike, *way)
        return self._shared[way]

    def _mind_twins(self, train: Dataset, test: Dataset, folds: Sequence[Fold]) -> None:
        """Ready vectors have no audio by which a repeated track could be known."""
        if self._drawn or train.features is None or test.features is None:
            return
        keys, scored, twins = np.array(self.work.keys), 0, 0
        distinctive = np.array(list(map(is_distinctive, test.tracks)))
        for fold in folds:
            learned = keys[self.work.numbers(train)[fold.allowed[self.groups.of(train)]]]
            held = fold.held_out[self.groups.of(test)]
            scored += held.sum()
            twins += np.isin(keys[self.work.numbers(test)[held & distinctive]], learned).sum()
        cause = f"{twins:,} of {scored:,} test rows are identical to a training row"
        if 2 * twins > scored:
            raise InvalidInputError(f"{cause}. Remove the repeats from one side.")
        if twins:
            self.work.journal.warn(f"{cause}, which flatters the scores")

    def _refuse_shared_samples(self, train: Dataset, test: Dataset, fold: Fold) -> None:
        if not (train.tracks[0].made or test.tracks[0].made):
            return
        learned = compress(train.tracks, fold.allowed[self.groups.of(train)])
        scored = compress(test.tracks, fold.held_out[self.groups.of(test)])
        if shared := _shared_files(self.work, learned, scored):
            raise InvalidInputError(
                f"mixtures in training and in test share {len(shared):,} samples, "
                f"such as {shared[0]}. "
                'Divide them by their "split" column: "folds": "split", or "where" with "holdout".'
            )


def refuse_seen_examples(work: TrackWork, examples: Dataset | None, test: Dataset) -> None:
    if examples and (shared := _shared_files(work, examples.tracks, test.tracks)):
        raise InvalidInputError(
            f"the separator learns from {len(shared):,} files that are also scored, such as "
            f"{shared[0]}. Take them out of the examples."
        )


def _shared_files(work: TrackWork, learned: Iterable[Track], scored: Iterable[Track]) -> list[str]:
    """The files of the scored tracks whose content is also among those learned from."""

    def by_content(tracks: Iterable[Track]) -> dict[str, str]:
        return {work.contents.hashes.get(file, file): file for t in tracks for file in t.files}

    known = by_content(learned)
    return [file for content, file in by_content(scored).items() if content in known]
