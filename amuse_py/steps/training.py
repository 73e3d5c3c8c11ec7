"""The `training` step."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from amuse_py.data.export import from_rows
from amuse_py.engine.learner import Learner
from amuse_py.engine.question import questions_about
from amuse_py.plugin import Column, InvalidInputError, abridge, suggest
from amuse_py.steps.base import TRACKS, Reference, Step, blaming
from amuse_py.steps.extraction import as_vectors
from amuse_py.steps.run import Run
from amuse_py.steps.stream import Stream
from amuse_py.steps.trainer import Trainer, labelled, memberships
from amuse_py.taskfile.axes import Labels, PlacedError
from amuse_py.taskfile.models import TrainingKeys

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


class TrainingStep(Step[TrainingKeys, Trainer]):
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
        learner = Learner(
            prepare=keys.prepare,
            classifier=keys.classifier,
            combine=keys.combine,
            class_weights=keys.class_weights,
        )
        trainer = Trainer(
            stream, questions, learner.completed(self.task.registry), keys.balance, keys.seed
        )
        if not keys.classifier.takes_unlabelled:
            return trainer
        if keys.unlabelled is None:
            cause = (
                f'{keys.classifier.name} learns from unlabelled tracks. Add "unlabelled" with the '
                'id of a dataset, or "test".'
            )
            raise PlacedError(("classifier",), cause)
        if keys.unlabelled == TRANSDUCTIVE:
            return replace(trainer, transductive=True)
        with blaming("unlabelled"):
            return replace(
                trainer,
                unlabelled=readable(inputs["unlabelled"], stream.columns, not stream.is_ready),
            )

    def branch(self, value: Trainer) -> Iterable[tuple[Labels, Trainer]]:
        """A transductive score always has the plain classifier's beside it."""
        if not value.transductive:
            return super().branch(value)
        branches = {"transductive": value}
        if plain := value.learner.classifier.supervised():
            learner = value.learner.model_copy(update={"classifier": plain})
            branches = {"plain": replace(value, learner=learner, transductive=False), **branches}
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
        # A transductive model exists only for the tracks that it predicts, so it has no file.
        self.saved = {
            f"{self.id}/{folder}model.amuse": instance
            for instance, folder in zip(self.instances, self.folders(), strict=True)
            if (self.format(instance.keys, "amuse") or not instance.labels)
            and not instance.value.transductive
        }
        for _, _, trainer in self.saved.values():
            trainer.want_tracks(run)
        run.reserved |= {*self.saved, f"{self.id}/models.csv"}
        for _, keys, trainer in self.instances:
            for question in trainer.questions:
                if question.fuzzy and not keys.fuzzy:
                    run.journal.note(
                        f"'{question.column}' is read as memberships from 0 to 1; \"fuzzy\": false "
                        "makes them classes"
                    )

    def want_fits(self, run: Run) -> None:
        self.fits = {name: instance.value.fit_all(run) for name, instance in self.saved.items()}

    def write(self, run: Run) -> None:
        for name, (_, _, trainer) in self.saved.items():
            with run.output.open(name) as file:
                trainer.model(run, self.fits[name]).write(file)
        listed = [
            {**i.labels, "file": name.removeprefix(f"{self.id}/")}
            for name, i in self.saved.items()
            if i.labels
        ]
        if listed:
            run.write_table(f"{self.id}/models.csv", from_rows(listed))


def _targets(keys: TrainingKeys, stream: Stream) -> list[str]:
    cells = stream.dataset.cells
    if unknown := [name for name in keys.target if not cells.matching(name)]:
        causes = (
            f"{cells.source} has no column '{name}'. {suggest(name, cells.columns)}"
            for name in unknown
        )
        raise PlacedError(("target",), *causes)
    return list(dict.fromkeys(column for name in keys.target for column in cells.matching(name)))
