"""The `optimization` step."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from amuse_py.data.export import Row, from_rows
from amuse_py.engine.groups import Groups
from amuse_py.engine.keys import generator
from amuse_py.plugin import AmuseError, InvalidInputError, Measure, abridge
from amuse_py.steps.base import MODELS, TRACKS, Reference, blaming, refuse_repeats
from amuse_py.steps.folds import Divider
from amuse_py.steps.misfits import readable_by, refuse_misfits, scorable
from amuse_py.steps.run import Run
from amuse_py.steps.trainer import Objective, Quest, Trainer
from amuse_py.steps.training import ModelStep
from amuse_py.steps.tuning import all_groups, inner_folds, settle
from amuse_py.taskfile.axes import PlacedError
from amuse_py.taskfile.models import OptimizationKeys, Robustness

MOST_SETTINGS = 2000


class OptimizationStep(ModelStep[OptimizationKeys]):
    takes = MODELS

    def references(self, keys: OptimizationKeys) -> Iterable[Reference]:
        yield from super().references(keys)
        for index, objective in enumerate(keys.objectives):
            if isinstance(objective, Robustness):
                yield Reference(f"objectives.{index}", objective.test, TRACKS)

    def resolve(self, reference: Reference) -> Any:
        try:
            return super().resolve(reference)
        except PlacedError as error:
            key, _, index = reference.key.partition(".")
            place = (key, int(index), "test") if index else error.place
            raise PlacedError(place, *error.causes) from None

    def make(self, keys: OptimizationKeys, inputs: Mapping[str, Any]) -> Trainer:
        given: Trainer = inputs["input"]
        with blaming("validation"):
            given.stream.dataset.cells.require(*keys.validation.columns())
        objectives = list(self._objectives(keys, inputs))
        refuse_repeats("objectives", (objective.label for objective in objectives))
        with blaming("method"):
            settings = keys.method.settings(generator(keys.seed))
            earlier = math.prod(len(quest.settings) for quest in given.quests)
            if not 0 < (count := len(settings) * earlier) <= MOST_SETTINGS:
                raise AmuseError(f"it has {count:,} settings, but the limit is {MOST_SETTINGS:,}")
            trainer = replace(given, quests=(*given.quests, Quest(keys, settings, objectives)))
            _refuse_misfits(trainer, given)
        return trainer

    def _objectives(self, keys: OptimizationKeys, inputs: Mapping[str, Any]) -> Iterator[Objective]:
        trainer: Trainer = inputs["input"]
        clean, axes = trainer.clean, self.task.axes.known
        usual = [self.task.registry.make(Measure, name) for name in keys.method.objectives]
        for index, objective in enumerate(keys.objectives or usual):
            if isinstance(objective, Robustness):
                with blaming("objectives", index, "test"):
                    test = scorable(inputs[f"objectives.{index}"], trainer)
                label, measure = f"{objective.test}_{objective.measure.label}", objective.measure
            else:
                label, measure, test = objective.label, objective, clean
            # `features` is both the usual objective and the usual axis.
            yield Objective(f"inner_{label}" if label in axes else label, measure, test)

    def headings(self) -> set[str]:
        return {"chosen", "on_front", "columns"}

    def want_tracks(self, run: Run) -> None:
        super().want_tracks(run)
        for _, _, trainer in self.instances:
            trainer.want_tracks(run)
        run.reserved |= {f"{self.id}/front.csv", f"{self.id}/candidates.csv"}
        run.journal.note(
            f"{self.id}: the scores in front.csv guided the search, so they flatter; a validation "
            "of this step gives fair ones"
        )

    def check(self, run: Run) -> None:
        numbers = run.tracks.numbers
        trainers = [instance.value for instance in self.instances]
        groups = Groups(run.tracks, [d for trainer in trainers for d in trainer.datasets], {})
        with self.located():
            for trainer in trainers:
                inner_folds(Divider(groups), trainer, trainer.quests[-1], None)
                for label, _, test in trainer.quests[-1].objectives:
                    known = numbers(trainer.stream.dataset)
                    if strangers := groups.strangers(numbers(test.dataset), known):
                        raise InvalidInputError(
                            f"{label} is measured on copies of the training tracks, but these are "
                            f"none: {abridge(run.tracks.tracks[n].name for n in strangers)}"
                        )

    def want_fits(self, run: Run) -> None:
        trainers = [instance.value for instance in self.instances]
        self.settled = settle(run, all_groups(run, trainers), [(t, None) for t in trainers])
        super().want_fits(run)

    def write(self, run: Run) -> None:
        super().write(run)
        best: list[Row] = []
        tried: list[Row] = []
        for (labels, _, _), (_, (*_, front)) in zip(self.instances, self.settled, strict=True):
            rows = [
                {**labels, **front.scores(index), "chosen": index == front.chosen}
                for index in range(len(front.found.candidates))
            ]
            best += (rows[index] for index in front.best)
            tried += (
                row | {"on_front": index in front.best} | front.description(index)
                for index, row in enumerate(rows)
            )
        run.write_table(f"{self.id}/front.csv", from_rows(best))
        run.write_table(f"{self.id}/candidates.csv", from_rows(tried))


def _refuse_misfits(trainer: Trainer, given: Trainer) -> None:
    """Every setting has to make a model that a training step would accept."""
    for form in trainer.forms:
        try:
            refuse_misfits(form)
        except PlacedError as error:
            raise InvalidInputError(*error.causes) from None
        if form.keys.classifier.takes_unlabelled and not (given.unlabelled or given.transductive):
            raise InvalidInputError(
                f"{form.keys.classifier.name} learns from unlabelled tracks, so the training "
                "step's classifier has to as well"
            )
    tests = (objective.test for quest in trainer.quests for objective in quest.objectives)
    for stream in filter(None, (given.unlabelled, *tests)):
        readable_by(stream, trainer)
