"""Refuses, before any work, a model that cannot be fitted and tracks that it cannot read."""

from collections.abc import Sequence

from amuse_py.plugin import Classifier, Column, InvalidInputError, abridge
from amuse_py.steps.base import blaming
from amuse_py.steps.stream import Stream
from amuse_py.steps.trainer import Trainer, labelled, memberships
from amuse_py.taskfile.axes import PlacedError


def refuse_misfits(trainer: Trainer) -> None:
    """Raise what can be known of a model before it is fitted."""
    keys = trainer.keys
    with blaming("prepare"):
        trainer.learner.foresee(trainer.columns)
    if keys.classifier.takes_unlabelled and keys.unlabelled is None:
        cause = (
            f"{keys.classifier.name} learns from unlabelled tracks. "
            'Add "unlabelled" with the id of a dataset, or "test".'
        )
        raise PlacedError(("classifier",), cause)
    if keys.joint and keys.balance:
        cause = 'it draws tracks for one category at a time. With "joint", use "class_weights".'
        raise PlacedError(("balance",), cause)
    if keys.joint and not keys.classifier.takes_joint:
        classifiers = trainer.registry.of_kind(Classifier.kind)
        able = (plugin.name for plugin in classifiers if getattr(plugin, "takes_joint", False))
        cause = f"{keys.classifier.name} learns one category at a time. Use {abridge(able)}."
        raise PlacedError(("joint",), cause)


def readable(stream: Stream, columns: Sequence[Column], from_audio: bool) -> Stream:
    """Refuse tracks that a model of these columns cannot read."""
    features = stream.dataset.features
    if features is None:
        if from_audio:
            return stream
        raise InvalidInputError("the model was trained on ready vectors, so it cannot read audio")
    if lacking := sorted({column.name for column in columns} - set(features)):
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
