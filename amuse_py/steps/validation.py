"""The `validation` step."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.data.export import Picked, Results, Row, block, from_rows, stack
from amuse_py.engine.fits import Selection
from amuse_py.engine.question import Question, strongest
from amuse_py.engine.sound import Version
from amuse_py.plugin import AmuseError, InvalidInputError, abridge
from amuse_py.steps.base import TRACKS, Reference, Step, blaming
from amuse_py.steps.run import Run
from amuse_py.steps.splits import Splitter, Trial
from amuse_py.steps.stream import Stream
from amuse_py.steps.tables import answering, naming
from amuse_py.steps.trainer import Trainer, labelled, memberships
from amuse_py.steps.training import readable
from amuse_py.steps.verdict import Answers, Resampling, Verdict, interval
from amuse_py.taskfile.axes import Labels
from amuse_py.taskfile.models import ValidationKeys


class _Asked(NamedTuple):
    """The predictions of one fold's model."""

    fold: int
    test: Selection
    key: str
    trained: int


class ValidationStep(Step[ValidationKeys, Trial]):
    takes = ("training", "separation")

    def references(self, keys: ValidationKeys) -> Iterable[Reference]:
        yield from super().references(keys)
        if keys.test:
            yield Reference("test", keys.test, TRACKS)

    def make(self, keys: ValidationKeys, inputs: Mapping[str, Any]) -> Trial:
        trainer: Trainer = inputs["input"]
        dataset = trainer.stream.dataset
        test = Stream(dataset, (Version(dataset.loading),))
        if keys.test:
            with blaming("test"):
                test = readable(inputs["test"], trainer.stream.columns, not trainer.stream.is_ready)
                test = labelled(test, trainer.targets)
                for question in trainer.questions:
                    memberships(test.dataset, question)
        with blaming("method"):
            for column in keys.method.columns():
                dataset.cells[column]
        return Trial(
            trainer,
            test,
            keys.method,
            keys.method.divides(bool(keys.test)),
            keys.measures,
            keys.seed,
        )

    @property
    def trials(self) -> list[Trial]:
        return [instance.value for instance in self.instances]

    def want_tracks(self, run: Run) -> None:
        for trial in self.trials:
            trial.trainer.want_tracks(run)
            trial.trainer.vectors(run, trial.test)
            if (
                trial.divides
                and not trial.trainer.stream.dataset.group
                and not trial.method.columns()
            ):
                run.journal.note(
                    f'{self.id}: the dataset has no "group", so one artist or source may be in '
                    "both training and test"
                )
            if trial.trainer.transductive:
                run.journal.note(
                    f"{self.id}: transductive models have seen the test tracks without their labels"
                )
        self.predictions = f"predictions.{self.instances[0].keys.write or 'csv'}"
        run.reserved |= {
            f"{self.id}/{name}"
            for name in (self.predictions, "scores.csv", "folds.csv", "confusion.csv")
        }

    def check(self, run: Run) -> None:
        self._split(run, {})

    def _split(self, run: Run, sounds: Mapping[int, str]) -> None:
        self.splitter = Splitter(run.tracks, self.trials, sounds)
        try:
            for trial in self.trials:
                self.splitter.folds(trial)
        except AmuseError as error:
            place = self.task.document.locate(self.text.place)
            raise InvalidInputError(*(f"{place}: {cause}" for cause in error.args)) from error

    def want_fits(self, run: Run) -> None:
        # Decoding may have shown that different files hold the same audio.
        self._split(run, run.tracks.sounds)
        self._asked = [
            [list(self._ask(run, trial, q)) for q in trial.trainer.questions]
            for trial in self.trials
        ]

    def _ask(self, run: Run, trial: Trial, question: Question) -> Iterator[_Asked]:
        groups, vectors = self.splitter.groups, trial.trainer.vectors(run, trial.test)
        known = memberships(trial.test.dataset, question)[vectors.track].any(axis=1)
        group = groups.of(trial.test.dataset)[vectors.track]
        for number, fold in enumerate(self.splitter.folds(trial)):
            test = Selection(vectors, np.flatnonzero(known & fold.held_out[group]))
            if len(test.items):
                fit = trial.trainer.fit(run, question, groups, fold.allowed, test)
                yield _Asked(number, test, fit.test(test), int(fit.lesson.tracks.max()) + 1)

    def write(self, run: Run) -> None:
        self.verdicts = [
            (labels, self._verdict(run, trial, asked))
            for (labels, _, trial), asked in zip(self.instances, self._asked, strict=True)
        ]
        resamplings: dict[tuple[Dataset, int], Resampling] = {}
        scores: list[Row] = []
        folds: list[Row] = []
        confusion: list[Row] = []
        for (labels, verdict), trial in zip(self.verdicts, self.trials, strict=True):
            key = trial.test.dataset, trial.seed
            if key not in resamplings:
                resamplings[key] = Resampling.of(self.splitter.groups.of(key[0]), trial.seed)
            scores += _scores(labels, verdict, trial, resamplings[key])
            confusion += _confusion(labels, verdict)
            for number in np.unique(np.concatenate([a.folds for a in verdict.answers])).tolist():
                fold = verdict.folds[number]
                where = {
                    **labels,
                    **({"repeat": fold.repeat} if verdict.folds[-1].repeat > 1 else {}),
                    "fold": fold.name,
                }
                folds += _scores(where, verdict.of_fold(number), trial, None)
        if undefined := [
            f"{row['measure']} of {row['class'] or 'all'}"
            for row in scores
            if np.isnan(row["value"])
        ]:
            run.journal.warn(
                f"{self.id}: some scores are undefined and stay empty, as when a class has no test "
                f"track: {abridge(dict.fromkeys(undefined))}"
            )
        for name, rows in (("scores", scores), ("folds", folds), ("confusion", confusion)):
            run.write_table(f"{self.id}/{name}.csv", from_rows(rows))
        blocks = (
            _predictions(labels, verdict, a)
            for labels, verdict in self.verdicts
            for a in verdict.answers
        )
        run.write_table(f"{self.id}/{self.predictions}", stack(blocks))

    def _verdict(self, run: Run, trial: Trial, asked: Sequence[Sequence[_Asked]]) -> Verdict:
        vectors, folds = trial.trainer.vectors(run, trial.test), self.splitter.folds(trial)
        answers = []
        for question, parts in zip(trial.trainer.questions, asked, strict=True):
            if not parts:
                raise AmuseError(
                    f"{self.id}: no track is left to score "
                    f"'{question.category or question.column}' on"
                )
            items = np.concatenate([part.test.items for part in parts])
            fold = np.concatenate([np.full(len(part.test.items), part.fold) for part in parts])
            predicted, scores = map(
                np.concatenate,
                zip(*(run.fits.predictions[part.key] for part in parts), strict=True),
            )
            tracks = vectors.track[items]
            truth = strongest(memberships(trial.test.dataset, question))[tracks]
            order = np.lexsort((items, np.array([f.repeat for f in folds])[fold]))
            answers.append(
                Answers(question, items, tracks, fold, truth, predicted, scores).only(order)
            )
        share = np.mean([len(np.unique(part.test.track)) / part.trained for part in asked[0]])
        return Verdict(vectors, folds, answers, float(share))


def _scores(
    where: Mapping[str, Any], verdict: Verdict, trial: Trial, resampling: Resampling | None
) -> Iterator[Row]:
    sizes = verdict.sizes()
    for measure, by_class in zip(
        trial.measures, verdict.scores(trial.measures, resampling), strict=True
    ):
        for name, values in by_class.items():
            value, low, high = interval(values)
            bounds = {"low": low, "high": high} if resampling else {}
            yield {
                **where,
                "measure": measure.name,
                "class": name,
                "value": value,
                **bounds,
                "n": int(sizes[name]),
            }


def _confusion(labels: Labels, verdict: Verdict) -> Iterator[Row]:
    for answers in verdict.answers:
        classes = answers.question.classes
        counts = np.bincount(
            answers.truth * len(classes) + answers.predicted, minlength=len(classes) ** 2
        )
        category = {"class": answers.question.category} if verdict.has_categories else {}
        for (truth, predicted), count in zip(
            product(classes, classes), counts.tolist(), strict=True
        ):
            yield {**labels, **category, "truth": truth, "predicted": predicted, "count": count}


def _predictions(labels: Labels, verdict: Verdict, answers: Answers) -> Results:
    cells = {**labels, **naming(verdict.vectors, answers.items)}
    if verdict.folds[-1].repeat > 1:
        cells["repeat"] = np.array([fold.repeat for fold in verdict.folds])[answers.folds]
    cells["fold"] = Picked([fold.name for fold in verdict.folds], answers.folds)
    return block(
        cells | answering(answers.question, answers.predicted, answers.scores, answers.truth)
    )
