"""The `validation` step."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.data.export import Row, from_rows, stack
from amuse_py.engine.answers import Answers, Sheet
from amuse_py.engine.question import Question
from amuse_py.plugin import AmuseError, Measure, abridge
from amuse_py.steps.base import MODELS, TRACKS, Reference, Step, blaming
from amuse_py.steps.misfits import scorable
from amuse_py.steps.run import Run
from amuse_py.steps.score_tables import confusion_rows, fold_cells, prediction_rows, score_rows
from amuse_py.steps.splits import Splitter, Trial
from amuse_py.steps.trainer import Trainer, needs, sheet
from amuse_py.steps.tuning import Settled, inner_folds, settle
from amuse_py.steps.verdict import Resampling, Verdict
from amuse_py.taskfile.models import ValidationKeys


class _Asked(NamedTuple):
    """The predictions of one fit, for tracks or for windows."""

    sheet: Sheet
    by_window: bool
    key: str
    trained: int


class ValidationStep(Step[ValidationKeys, Trial]):
    takes = (*MODELS, "separation")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.compared: list[Measure] = []
        """The measures that later steps take from its verdicts."""

    def references(self, keys: ValidationKeys) -> Iterable[Reference]:
        yield from super().references(keys)
        if keys.test:
            yield Reference("test", keys.test, TRACKS)

    def make(self, keys: ValidationKeys, inputs: Mapping[str, Any]) -> Trial:
        trainer: Trainer = inputs["input"]
        with blaming("test"):
            test = scorable(inputs["test"], trainer) if keys.test else trainer.clean
        with blaming("method"):
            trainer.stream.dataset.cells.require(*keys.method.columns())
        divides = keys.method.divides(bool(keys.test))
        return Trial(trainer, test, keys.method, divides, keys.measures, keys.seed)

    def headings(self) -> set[str]:
        searches = any(trial.trainer.quests for trial in self.trials)
        return {"membership", "step", "columns"} if searches else {"membership"}

    @property
    def trials(self) -> list[Trial]:
        return [instance.value for instance in self.instances]

    def want_tracks(self, run: Run) -> None:
        for trial in self.trials:
            trial.trainer.want_tracks(run)
            trial.trainer.want_test(run, trial.test, needs([*trial.measures, *self.compared]))
            grouped = trial.trainer.stream.dataset.group or trial.method.columns()
            if trial.divides and not grouped:
                run.journal.note(
                    f'{self.id}: the dataset has no "group", so one artist or source may be in '
                    "both training and test"
                )
            if trial.trainer.transductive:
                run.journal.note(
                    f"{self.id}: transductive models have seen the test tracks without their labels"
                )
        names = f"predictions.{self.extension}", "scores.csv", "folds.csv", "confusion.csv"
        run.reserved |= {f"{self.id}/{name}" for name in names}
        if any(trial.trainer.quests for trial in self.trials):
            run.reserved.add(f"{self.id}/choices.csv")

    def check(self, run: Run) -> None:
        self._split(run, {})

    def _split(self, run: Run, sounds: Mapping[int, str]) -> None:
        self.splitter = Splitter(run.tracks, self.trials, sounds)
        with self.located():
            for trial in self.trials:
                for fold in self.splitter.folds(trial):
                    for quest in trial.trainer.quests:
                        inner_folds(self.splitter, trial.trainer, quest, fold.allowed)

    def want_fits(self, run: Run) -> None:
        # Decoding may have shown that different files hold the same audio.
        self._split(run, run.tracks.sounds)
        folds = [self.splitter.folds(trial) for trial in self.trials]
        pairs = zip(self.trials, folds, strict=True)
        sides = [(trial.trainer, fold.allowed) for trial, own in pairs for fold in own]
        settled = iter(settle(run, self.splitter.groups, sides))
        self._settled = [[next(settled) for _ in own] for own in folds]
        self._asked = [
            list(self._ask(run, trial, own))
            for trial, own in zip(self.trials, self._settled, strict=True)
        ]

    def _ask(self, run: Run, trial: Trial, settled: Sequence[Settled]) -> Iterator[_Asked]:
        groups, measures = self.splitter.groups, [*trial.measures, *self.compared]
        levels = {False} | {measure.level == "window" for measure in measures}
        for questions in trial.trainer.together:
            for number, fold in enumerate(self.splitter.folds(trial)):
                trainer = settled[number].trainer
                held_out = fold.held_out[groups.of(trial.test.dataset)]
                test = trainer.held_out(run, questions, trial.test, held_out)
                if not len(test.items):
                    continue
                fit = run.fits.want(trainer.course(run, questions, groups, fold.allowed, test))
                trained = int(fit.course.lesson.tracks.max()) + 1
                for units in (replace(test, by_window=level) for level in levels):
                    asked = sheet(run, questions, units, number, needs(measures))
                    yield _Asked(asked, units.by_window, fit.test(units), trained)

    def write(self, run: Run) -> None:
        done = zip(self.instances, self._settled, self._asked, strict=True)
        self.verdicts = [
            (labels, self._verdict(run, trial, settled[0].trainer, asked))
            for (labels, _, trial), settled, asked in done
        ]

        @lru_cache(maxsize=16)
        def resampling(dataset: Dataset, seed: int) -> Resampling:
            return Resampling.of(self.splitter.groups.of(dataset), seed)

        scores: list[Row] = []
        folds: list[Row] = []
        confusion: list[Row] = []
        for (labels, verdict), trial in zip(self.verdicts, self.trials, strict=True):
            scores += score_rows(labels, verdict, trial, resampling(trial.test.dataset, trial.seed))
            confusion += confusion_rows(labels, verdict)
            for number in np.unique(np.concatenate([a.folds for a in verdict.answers])).tolist():
                where = {**labels, **fold_cells(verdict, verdict.folds[number])}
                folds += score_rows(where, verdict.of_fold(number), trial, None)
        if undefined := [row for row in scores if np.isnan(row["value"])]:
            which = dict.fromkeys(f"{r['measure']} of {r['class'] or 'all'}" for r in undefined)
            run.journal.warn(
                f"{self.id}: some scores are undefined and stay empty, as when a class has no test "
                f"track: {abridge(which)}"
            )
        for name, rows in (("scores", scores), ("folds", folds), ("confusion", confusion)):
            run.write_table(f"{self.id}/{name}.csv", from_rows(rows))
        blocks = (
            prediction_rows(labels, verdict, a)
            for labels, verdict in self.verdicts
            for a in verdict.answers
        )
        run.write_table(f"{self.id}/predictions.{self.extension}", stack(blocks))
        if choices := list(self._choices()):
            run.write_table(f"{self.id}/choices.csv", from_rows(choices))

    def _choices(self) -> Iterator[Row]:
        """What the searches chose in each fold."""
        for (labels, verdict), settled in zip(self.verdicts, self._settled, strict=True):
            for fold, (_, fronts) in zip(verdict.folds, settled, strict=True):
                for front in fronts:
                    where = {**labels, **fold_cells(verdict, fold), "step": front.quest.keys.id}
                    yield where | front.scores(front.chosen) | front.description(front.chosen)

    def _verdict(
        self, run: Run, trial: Trial, trainer: Trainer, asked: Sequence[_Asked]
    ) -> Verdict:
        folds = self.splitter.folds(trial)
        repeats = np.array([fold.repeat for fold in folds])
        parts: dict[tuple[bool, Question], list[Answers]] = defaultdict(list)
        for part in asked:
            for answers in part.sheet.answers(run.fits.predictions[part.key]):
                if len(answers.tracks):
                    parts[part.by_window, answers.question].append(answers)
        for question in trainer.questions:
            if (False, question) not in parts:
                raise AmuseError(f"{self.id}: no track is left to score '{question.subject}' on")

        def pooled(by_window: bool) -> list[Answers]:
            found = (parts.get((by_window, question)) for question in trainer.questions)
            joined = map(Answers.joined, filter(None, found))
            return [a.only(np.lexsort((a.copies, a.tracks, repeats[a.folds]))) for a in joined]

        first = (p for p in asked if p.sheet.questions == trainer.together[0] and not p.by_window)
        share = np.mean([len(np.unique(part.sheet.tracks)) / part.trained for part in first])
        vectors = trainer.vectors(run, trial.test)
        return Verdict(vectors, folds, pooled(False), pooled(True), float(share))
