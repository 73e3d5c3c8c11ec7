"""Applies an optimizer's setting, such as `{"window.seconds": 4}`, to the keys of a model."""

import json
from dataclasses import replace
from typing import Any, TypeVar

from amuse_py.plugin import InvalidInputError, Registry, Setting, suggest
from amuse_py.steps.extraction import as_vectors
from amuse_py.steps.stream import Stream
from amuse_py.taskfile.models import ProcessingKeys, TrainingKeys
from amuse_py.taskfile.places import replaced
from amuse_py.taskfile.task import defaults

K = TypeVar("K", TrainingKeys, ProcessingKeys)

OF_TRAINING = ("classifier", "prepare", "class_weights", "balance", "combine")
OF_PROCESSING = ("apply", "window", "statistics")


class Adjuster:
    def __init__(self, keys: TrainingKeys, stream: Stream, registry: Registry) -> None:
        self.keys, self.stream, self.registry = keys, stream, registry
        self._streams = {"{}": stream}

    def adjusted(self, setting: Setting) -> tuple[TrainingKeys, Stream]:
        """Settings with the same processing get the same stream."""
        for path in setting:
            if (top := _top(path)) not in OF_TRAINING + OF_PROCESSING:
                hint = suggest(top, OF_TRAINING + OF_PROCESSING)
                raise InvalidInputError(f"'{path}' is no key that a search can change. {hint}")
        training, processing = (
            {path: value for path, value in setting.items() if _top(path) in tops}
            for tops in (OF_TRAINING, OF_PROCESSING)
        )
        if (key := json.dumps(processing)) not in self._streams:
            self._streams[key] = self._processed(processing)
        return self._changed(self.keys, training), self._streams[key]

    def _processed(self, changes: Setting) -> Stream:
        if not (recipe := self.stream.recipe):
            raise InvalidInputError(f"'{min(changes)}' needs audio, but the input is ready vectors")
        given: dict[str, Any] = {key: getattr(recipe.processing, key) for key in OF_PROCESSING}
        keys = self._changed(ProcessingKeys.model_construct(id="", **given), changes)
        return as_vectors(replace(self.stream, recipe=None), self.registry, keys)

    def _changed(self, keys: K, changes: Setting) -> K:
        if not changes:
            return keys
        spec = keys.spec()
        values = {_top(path): spec[_top(path)] for path in changes}
        for path in sorted(changes):  # A whole value comes before its parts.
            try:
                values = replaced(values, path.split("."), changes[path])
            except IndexError as error:
                raise InvalidInputError(f"in '{path}', {error}") from None
        try:
            valid = defaults(type(keys), self.registry, **values)
        except InvalidInputError as error:
            given = json.dumps(changes)
            raise InvalidInputError(*(f"with {given}, {cause}" for cause in error.args)) from None
        return keys.model_copy(update={key: getattr(valid, key) for key in values})


def _top(path: str) -> str:
    return path.partition(".")[0]
