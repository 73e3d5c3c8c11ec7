"""The `training` step."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from amuse_py.data.export import from_rows
from amuse_py.engine.question import questions_about
from amuse_py.plugin import AmuseError, Classifier, Column, InvalidInputError, abridge, suggest
from amuse_py.steps.base import TRACKS, Instance, Reference, Step, blaming
from amuse_py.steps.extraction import as_vectors
from amuse_py.steps.run import Run
from amuse_py.steps.stream import Stream
from amuse_py.steps.trainer import Trainer, labelled, memberships
from amuse_py.steps.tuning import Fitting
from amuse_py.taskfile.axes import Labels, PlacedError
from amuse_py.taskfile.models import OptimizationKeys, TrainingKeys

K = TypeVar("K", TrainingKeys, OptimizationKeys)

MODELS = ("training", "optimization")
TRANSDUCTIVE = "test"
LEARNING_AXIS = "learning"


def readable(stream: Stream, columns: Sequence[Column], from_audio: bool) -> Stream:
    """Refuse tracks that a model of these columns cannot read."""
    if not stream.is_ready:
        if not from_audio:
            raise InvalidInputError(
                "the model was trained on ready vectors, so it cannot read audio"
            )
    elif lacking := sorted(
        {column.name for column in columns} - set(stream.dataset.features or ())
    ):
        raise InvalidInputError(
            f"{stream.dataset.cells.source} lacks features that the model needs: {abridge(lacking)}"
        )
    return stream


def readable_by(stream: Stream, trainer: Trainer) -> Stream:
    """Refuse tracks that the model, in any form that it may take, cannot read."""
    if stream.is_ready and len({form.stream for form in trainer.forms}) > 1:
        raise InvalidInputError("the model searches among ways of processing, so it needs audio")
    return readable(stream, trainer.columns, not trainer.stream.is_ready)


def scorable(stream: Stream, trainer: Trainer) -> Stream:
    """The labelled tracks of a test set. Refuse classes that the model does not know."""
    stream = labelled(readable_by(stream, trainer), trainer.targets)
    for question in trainer.questions:
        memberships(stream.dataset, question)
    return stream


@contextmanager
def located(step: Step[Any, Any]) -> Iterator[None]:
    """Put an error that shows only after planning at this step."""
    try:
        yield
    except AmuseError as error:
        place = step.task.document.locate(step.text.place)
        raise InvalidInputError(*(f"{place}: {cause}" for cause in error.args)) from error


def refuse_misfits(trainer: Trainer) -> None:
    """Raise what can be known of a model before it is fitted."""
    keys = trainer.keys
    with blaming("prepare"):
        trainer.learner.foresee(trainer.columns)
    if keys.classifier.takes_unlabelled and keys.unlabelled is None:
        cause = (
            f'{keys.classifier.name} learns from unlabelled tracks. Add "unlabelled" with the '
            'id of a dataset, or "test".'
        )
        raise PlacedError(("classifier",), cause)
    if keys.joint and keys.balance:
        cause = 'it draws tracks for one category at a time. With "joint", use "class_weights".'
        raise PlacedError(("balance",), cause)
    if keys.joint and not keys.classifier.takes_joint:
        able = (
            plugin.name
            for plugin in trainer.registry.of_kind(Classifier.kind)
            if getattr(plugin, "takes_joint", False)
        )
        cause = f"{keys.classifier.name} learns one category at a time. Use {abridge(able)}."
        raise PlacedError(("joint",), cause)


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
            for question in trainer.questions:
                if question.fuzzy and not keys.fuzzy:
                    run.journal.note(
                        f"'{question.column}' is read as memberships from 0 to 1; \"fuzzy\": false "
                        "makes them classes"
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
