"""The `training` step."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from amuse_py.data.export import from_rows
from amuse_py.engine.question import questions_about
from amuse_py.plugin import suggest
from amuse_py.steps.base import TRACKS, Instance, Reference, Step, blaming
from amuse_py.steps.extraction import as_vectors
from amuse_py.steps.misfits import readable_by, refuse_misfits
from amuse_py.steps.run import Run
from amuse_py.steps.stream import Stream
from amuse_py.steps.trainer import Trainer, labelled, memberships
from amuse_py.steps.tuning import Fitting
from amuse_py.taskfile.axes import Labels, PlacedError
from amuse_py.taskfile.models import OptimizationKeys, TrainingKeys

K = TypeVar("K", TrainingKeys, OptimizationKeys)

TRANSDUCTIVE = "test"
LEARNING_AXIS = "learning"


class ModelStep(Step[K, Trainer]):
    """A step that makes a model, and writes its file."""

    def want_tracks(self, run: Run) -> None:
        # A transductive model exists only for the tracks that it predicts, so it has no file.
        self.saved: dict[str, Instance[K, Trainer]] = {
            f"{self.id}/{folder}model.amuse": instance
            for instance, folder in zip(self.instances, self.folders(), strict=True)
            if (self.format(instance.keys, "amuse") or not instance.labels)
            and not instance.value.transductive
        }
        for _, _, trainer in self.saved.values():
            trainer.want_tracks(run)
        run.reserved |= {*self.saved, f"{self.id}/models.csv"}

    def want_fits(self, run: Run) -> None:
        self.fittings = {name: Fitting(run, i.value) for name, i in self.saved.items()}

    def write(self, run: Run) -> None:
        for name, fitting in self.fittings.items():
            with run.output.open(name) as file:
                fitting.model().write(file)
        listed = [
            {**i.labels, "file": name.removeprefix(f"{self.id}/")}
            for name, i in self.saved.items()
            if i.labels
        ]
        if listed:
            run.write_table(f"{self.id}/models.csv", from_rows(listed))


class TrainingStep(ModelStep[TrainingKeys]):
    takes = (*TRACKS, "separation", "extraction", "processing")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.completed: dict[Stream, Stream] = {}

    def references(self, keys: TrainingKeys) -> Iterable[Reference]:
        yield from super().references(keys)
        if keys.unlabelled not in (None, TRANSDUCTIVE):
            yield Reference("unlabelled", keys.unlabelled, TRACKS)

    def make(self, keys: TrainingKeys, inputs: Mapping[str, Any]) -> Trainer:
        given: Stream = inputs["input"]
        columns = _targets(keys, given)
        if given not in self.completed:
            self.completed[given] = as_vectors(given, self.task.registry)
        with blaming("target"):
            stream = labelled(self.completed[given], columns)
            questions = questions_about(
                stream.dataset, columns, keys.one_vs_rest, keys.list_separator, keys.fuzzy
            )
            for question in questions:
                memberships(stream.dataset, question)
        trainer = Trainer(stream, questions, keys, self.task.registry)
        if keys.unlabelled in (None, TRANSDUCTIVE) or not keys.classifier.takes_unlabelled:
            transductive = keys.classifier.takes_unlabelled and keys.unlabelled == TRANSDUCTIVE
            return replace(trainer, transductive=transductive)
        with blaming("unlabelled"):
            return replace(trainer, unlabelled=readable_by(inputs["unlabelled"], trainer))

    def faults(self, keys: TrainingKeys, value: Trainer) -> None:
        refuse_misfits(value)

    def branch(self, value: Trainer) -> Iterable[tuple[Labels, Trainer]]:
        """A transductive score always has the plain classifier's beside it."""
        if not value.transductive:
            return super().branch(value)
        branches = {"transductive": value}
        if plain := value.keys.classifier.supervised():
            keys = value.keys.model_copy(update={"classifier": plain})
            branches = {"plain": replace(value, keys=keys, transductive=False), **branches}
        self.task.axes.add(LEARNING_AXIS, ("plain", "transductive"), self.text.place)
        return [({LEARNING_AXIS: label}, trainer) for label, trainer in branches.items()]

    def build(self) -> None:
        super().build()
        keys = [instance.keys for instance in self.instances]
        if any(k.unlabelled for k in keys) and not any(k.classifier.takes_unlabelled for k in keys):
            cause = (
                "no classifier here learns from unlabelled tracks. Use one such as self_training."
            )
            self.task.problems.append(((*self.text.place, "unlabelled"), cause))

    def want_tracks(self, run: Run) -> None:
        super().want_tracks(run)
        for _, keys, trainer in self.instances:
            if trainer.transductive:
                run.journal.note(
                    f"{self.id}: a transductive model exists only for its test tracks and has no "
                    "file"
                )
            for question in trainer.questions:
                if question.fuzzy and not keys.fuzzy:
                    run.journal.note(
                        f"'{question.column}' is read as memberships from 0 to 1; "
                        '"fuzzy": false makes them classes'
                    )


def _targets(keys: TrainingKeys, stream: Stream) -> list[str]:
    cells = stream.dataset.cells
    if unknown := [name for name in keys.target if not cells.matching(name)]:
        causes = (
            f"{cells.source} has no column '{name}'. {suggest(name, cells.columns)}"
            for name in unknown
        )
        raise PlacedError(("target",), *causes)
    return list(dict.fromkeys(column for name in keys.target for column in cells.matching(name)))
