"""Divides the tracks of a validation, the same way for every combination, and refuses any leak."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

from amuse_py.data.dataset import Dataset, Track
from amuse_py.engine.groups import Groups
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
        super().__init__(Groups(work, datasets, sounds))
        self.trials = trials
        self._shared: dict[tuple[ValidationMethod, int], list[Fold]] = {}
        self._checked: dict[tuple[object, ...], list[Fold]] = {}

    def folds(self, trial: Trial) -> list[Fold]:
        train, test = trial.trainer.stream.dataset, trial.test.dataset
        key = (train, test, trial.trainer.stream.examples, trial.method, trial.seed, trial.divides)
        if key not in self._checked:
            folds = self._divided(trial) if trial.divides else [self._given(train, test)]
            for fold in folds:
                self._refuse_shared_samples(train, test, fold)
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
        if strangers := self.groups.strangers(
            numbers(trial.test.dataset), numbers(trial.trainer.stream.dataset)
        ):
            raise InvalidInputError(
                f"under {trial.method.name} the test tracks must derive from the training tracks, "
                "but "
                f"these do not: {abridge(self.work.tracks[n].name for n in strangers)}. "
                'For a separate test set, use "method": "holdout".'
            )
        if (trial.method, trial.seed) not in self._shared:
            alike = [
                t
                for t in self.trials
                if t.divides and (t.method, t.seed) == (trial.method, trial.seed)
            ]
            trainers = [t.trainer for t in alike]
            self._shared[trial.method, trial.seed] = self.divide(trainers, trial.method, trial.seed)
        return self._shared[trial.method, trial.seed]

    def _refuse_shared_samples(self, train: Dataset, test: Dataset, fold: Fold) -> None:
        if not (train.tracks[0].made or test.tracks[0].made):
            return
        learned = _files(self.work, compress(train.tracks, fold.allowed[self.groups.of(train)]))
        scored = _files(self.work, compress(test.tracks, fold.held_out[self.groups.of(test)]))
        if shared := [file for content, file in scored.items() if content in learned]:
            raise InvalidInputError(
                f"mixtures in training and in test share {len(shared):,} samples, such as "
                f"{shared[0]}. "
                'Divide them by their "split" column: "folds": "split", or "where" with "holdout".'
            )


def refuse_seen_examples(work: TrackWork, examples: Dataset | None, test: Dataset) -> None:
    if examples:
        learned = _files(work, examples.tracks)
        if shared := [
            file for content, file in _files(work, test.tracks).items() if content in learned
        ]:
            raise InvalidInputError(
                f"the separator learns from {len(shared):,} files that are also scored, such as "
                f"{shared[0]}. Take them out of the examples."
            )


def _files(work: TrackWork, tracks: Iterable[Track]) -> dict[str, str]:
    """The files of tracks, by their content."""
    return {work.contents.hashes.get(file, file): file for track in tracks for file in track.files}
