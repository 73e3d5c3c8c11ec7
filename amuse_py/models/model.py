"""A trained model and its file: the whole recipe and the learned state, with no pickle."""

import hashlib
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Annotated, Any

import numpy as np
from pydantic import Field, StrictBool, StrictFloat, StrictInt, ValidationError

from amuse_py.audio.fingerprints import Fingerprint, packed, unpacked
from amuse_py.cache.code_hash import plugin_versions, versions
from amuse_py.cache.digests import digest
from amuse_py.data.dataset import LoadOptions
from amuse_py.data.export import Categorical
from amuse_py.data.formats.cells import coded
from amuse_py.models.answers import (
    LOW_CONFIDENCE,
    Answers,
    has_text,
    joined_flags,
    pooled_distances,
    pooled_reasons,
)
from amuse_py.models.batch import Batch
from amuse_py.models.decisions import Decision, Prediction
from amuse_py.models.estimator import Estimator, decisions_of
from amuse_py.models.input_files import hashes_of, relocated
from amuse_py.models.migrations import FORMAT, migrated_model, with_former_defaults
from amuse_py.models.novelty import NoveltyDetector
from amuse_py.models.probe import check_outputs, check_recipe, foreign
from amuse_py.models.targets import Target, widths
from amuse_py.parallel.threads import one_thread
from amuse_py.pipeline.audio_spec import Separation
from amuse_py.pipeline.processing import Processing
from amuse_py.pipeline.ragged import offsets
from amuse_py.pipeline.recipe import Recipe
from amuse_py.pipeline.silence import SILENT
from amuse_py.plugin import (
    AmuseError,
    Column,
    Feature,
    Floats,
    Ints,
    InvalidInputError,
    Parameters,
    Registry,
    Scope,
    Separator,
    State,
    StateError,
    read_state,
    write_state,
)
from amuse_py.plugin.base import prefetch_all
from amuse_py.plugin.errors import explain
from amuse_py.plugin.kinds.features import LearnedFeature
from amuse_py.plugin.state import Fitted

HASH_DIGITS = 16


class _StoredSeparation(Parameters):
    method: Separator
    sources: tuple[str, ...] = Field(min_length=1)
    seed: int


class _StoredRecipe(Parameters):
    loading: LoadOptions
    separation: _StoredSeparation | None
    features: tuple[Feature, ...] = Field(min_length=1)
    processing: Processing
    sound_checks: tuple[Feature, ...]


class _StoredModel(Parameters):
    recipe: _StoredRecipe | None
    columns: tuple[tuple[str, str], ...] = Field(min_length=1)
    estimator: Estimator
    targets: tuple[Target, ...] = Field(min_length=1)
    fits: tuple[Annotated[tuple[int, ...], Field(min_length=1)], ...]
    class_values: tuple[StrictBool | StrictInt | StrictFloat, ...] = ()
    silent_classes: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted model, whether a task, `fit` or a plugin package made it."""

    recipe: Recipe | None
    """None for a model of ready vectors."""
    columns: tuple[Column, ...]
    estimator: Estimator
    targets: Sequence[Target]
    fits: Sequence[Sequence[Target]]
    """The targets, divided among the fits that predict them."""
    states: Sequence[State]
    """One for each fit."""
    novelty: NoveltyDetector = field(default_factory=NoveltyDetector)
    seen: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """Hashes of its training tracks and of their groups. A model of format 1 has none."""
    training: State = field(default_factory=dict)
    """What it was trained on, for people to read."""
    probes: State = field(default_factory=dict)
    """What its `recipe` and its `estimator` computed in training; see `models.probe`."""
    class_values: Sequence[Any] = ()
    """The classes of its one target as Python gave them, if they were not text."""
    silent_classes: Sequence[int] = ()
    """The class that silence gets, or -1, for each target. Older models have none."""
    fingerprints: Sequence[Fingerprint] = ()
    """Compact fingerprints of its training tracks, by which their copies are recognised."""
    stored_hash: str = ""
    truth: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """After a fit in this process: each row's label, as `Target.memberships` gives it."""
    held_out: Answers | None = None
    """After a fit in this process: each row's answer from a fit without the row's group."""
    gives_tags: bool = False
    """Whether it is a ready model of which several classes of a category may hold, or none."""
    least_confidence: float = 0
    """For a ready model: the confidence below which it never answers."""
    timeline: "Model | None" = None
    """For a ready model: the model that reads every window of a track."""

    @cached_property
    def hash(self) -> str:
        """The first digits of the SHA-256 of its file."""
        if self.stored_hash:
            return self.stored_hash
        self.write(file := io.BytesIO())
        return hashlib.sha256(file.getbuffer()).hexdigest()[:HASH_DIGITS]

    def parts(self) -> list[Any]:
        """Every plugin and value among its parameters."""
        return [*(self.recipe.parts() if self.recipe else ()), *self.estimator.parts()]

    @property
    def classes(self) -> Sequence[Any]:
        """The classes of its first target; empty for a number."""
        return self.class_values or self.targets[0].classes

    @property
    def is_calibrated(self) -> bool:
        return all(map(self.estimator.is_calibrated, self.states))

    def check_confidence(self, min_confidence: float) -> None:
        check_min_confidence(min_confidence, self.is_calibrated)

    @cached_property
    def decisions(self) -> dict[Target, Decision]:
        """What each target has learnt from its held-out outputs."""
        found: dict[Target, Decision] = {}
        for state, targets in zip(self.states, self.fits, strict=True):
            found |= zip(targets, decisions_of(state, targets), strict=True)
        return found

    def answers(
        self, batch: Batch, min_confidence: float = 0, best_guess: bool = False
    ) -> list[Answers]:
        """The answers for each target. Every way of using a model ends in this function.

        Unfamiliar windows do not vote, and an item that has mostly such windows gets no answer.
        """
        self.check_confidence(min_confidence)
        min_confidence = max(min_confidence, self.least_confidence)
        row_reasons, distances = self.novelty.check(batch)
        absent, counts = has_text(batch.absences), batch.counts
        pairs = zip(batch.absences, pooled_reasons(row_reasons, counts), strict=True)
        reasons = [absence or reason for absence, reason in pairs]
        unfamiliar = has_text(reasons)
        voting = ~has_text(row_reasons) | unfamiliar.repeat(counts)
        outputs = self.outputs(batch.x if voting.all() else batch.x[voting])
        voters = np.add.reduceat(voting, offsets(counts), dtype=np.intp)
        predictions = self.decide(outputs, voters)

        silent, distance = np.array(reasons, object) == SILENT, None
        if len(self.novelty.neighbourhood.points):
            distance = np.where(absent | silent, np.nan, pooled_distances(distances, counts))
        flags, flag_indices = coded(joined_flags(reasons, batch.flags))
        texts = [*flags, *joined_flags([LOW_CONFIDENCE] * len(flags), flags)]
        answers = []
        for target, prediction in zip(self.targets, predictions, strict=True):
            predicted = np.where(absent | silent, -1, prediction.predicted)
            unsure = ~unfamiliar & ((prediction.confidence < min_confidence) | (predicted < 0))
            answers.append(
                Answers(
                    target=target,
                    classes=self.class_values or target.classes,
                    predicted=predicted,
                    scores=np.where(absent[:, None], np.nan, prediction.scores),
                    confidence=np.where(unfamiliar, np.nan, prediction.confidence),
                    withheld=unfamiliar | unsure,
                    flag_column=Categorical(texts, flag_indices + len(flags) * unsure),
                    has_confidence=bool(target.classes) or self.is_calibrated,
                    distance=distance,
                    interval=self.decisions[target].interval(prediction.scores, voters),
                    best_guess=best_guess,
                )
            )
        for position, index in enumerate(self.silent_classes):
            if index >= 0:
                answers[position] = answers[position].with_class(index, silent | batch.silent)
        return answers

    def predict(self, x: Floats) -> Answers:
        """The answers for the rows of a matrix, from a model of one target."""
        return self.answers(Batch.of_matrix(x))[0]

    def outputs(self, x: Floats) -> list[list[Floats]]:
        """What each fit gives for each row, for `decide`."""
        fits = zip(self.states, self.fits, strict=True)
        return [self.estimator.outputs(state, x, targets) for state, targets in fits]

    def joined_outputs(self, x: Floats) -> Floats:
        return np.hstack([each for fit in self.outputs(x) for each in fit])

    def decide(self, outputs: Sequence[Sequence[Floats]], counts: Ints) -> list[Prediction]:
        """For each target, the prediction of each item from the outputs for its `counts` rows."""
        found: dict[Target, Prediction] = {}
        for state, targets, part in zip(self.states, self.fits, outputs, strict=True):
            found |= zip(targets, self.estimator.decide(state, targets, part, counts), strict=True)
        return [found[target] for target in self.targets]

    def write(self, file: IO[bytes]) -> None:
        separation = self.recipe and self.recipe.separation
        features = self.recipe.features if self.recipe else ()
        content = {
            "format": FORMAT,
            "versions": versions() | plugin_versions(),
            "training": self.training,
            "files": hashes_of(self.parts()),
            "probes": self.probes,
            "model": {
                "recipe": self.recipe and _recipe_spec(self.recipe),
                "columns": self.columns,
                "estimator": self.estimator.spec(),
                "targets": [target.spec() for target in self.targets],
                "fits": [list(map(self.targets.index, targets)) for targets in self.fits],
                "class_values": self.class_values,
                "silent_classes": self.silent_classes,
            },
            "separator": separation and separation.fitted and separation.fitted.state,
            "feature_states": [feature.fitted and feature.fitted.state for feature in features],
            "states": self.states,
            "seen": self.seen,
            "fingerprints": packed(self.fingerprints),
            "novelty": self.novelty.state(),
        }
        write_state(file, content)


def check_min_confidence(min_confidence: float, calibrated: bool) -> None:
    if not 0 <= min_confidence <= 1:
        raise InvalidInputError(f"a confidence is from 0 to 1, but {min_confidence:g} was given")
    if min_confidence and not calibrated:
        raise InvalidInputError(
            'the model gives no confidence: it predicts numbers, has "decision": '
            '"uncalibrated", or was trained by an earlier version'
        )


def _recipe_spec(recipe: Recipe) -> dict[str, Any]:
    separation = recipe.separation and {
        "method": recipe.separation.method.spec(),
        "sources": recipe.separation.sources,
        "seed": recipe.separation.seed,
    }
    return {
        "loading": recipe.loading.spec(),
        "separation": separation,
        "features": [feature.spec() for feature in recipe.features],
        "processing": recipe.processing.spec(),
        "sound_checks": [check.spec() for check in recipe.sound_checks],
    }


def read_model(path: Path, registry: Registry, *, probe: bool = True) -> Model:
    """Load a model. No code from the file runs, and every shape and index is checked.

    With `probe`, its plugins must also give the values that they gave in training.
    """
    with reading(path):
        model = _checked(read_content(path), Scope(registry, path.parent, typed=False))
        model = replace(model, stored_hash=file_hash(path))
        if probe:
            _check_probes(model)
        return model


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:HASH_DIGITS]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever is wrong with a model file into one error that names it."""
    try:
        yield
        return
    except OSError as error:
        reason = f"it cannot be read ({error.strerror})"
    except ValidationError as error:
        first = error.errors()[0]
        reason = f"{'.'.join(map(str, first['loc']))}: {explain(first)}"
    except AmuseError as error:
        reason = str(error)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        reason = f"it is damaged ({type(error).__name__}: {error})"
    raise InvalidInputError(f"{path} is not a usable model: {reason}")


def read_content(path: Path) -> State:
    """A model file in the current format, as yet unchecked."""
    return migrated_model(read_state(path))


@one_thread()
def _check_probes(model: Model) -> None:
    if model.recipe and "recipe" in model.probes:
        prefetch_all(model.recipe.features)
        check_recipe(model.recipe, model.probes["recipe"])
    if "estimator" in model.probes:
        names = [plugin.name for plugin in foreign(model.estimator.parts())]
        check_outputs(model.joined_outputs, model.probes["estimator"], names)


def _checked(content: State, scope: Scope) -> Model:
    stored = relocated(content["model"], content["files"], scope.folder)
    spec = _StoredModel.model_validate(stored, context=scope)
    columns = tuple(Column(*column) for column in spec.columns)
    recipe = None
    if stored_recipe := spec.recipe:
        separation = _separation(stored_recipe.separation, content["separator"])
        pairs = zip(stored_recipe.features, content["feature_states"], strict=True)
        features = tuple(_with_state(with_former_defaults(f), state) for f, state in pairs)
        processing, checks = stored_recipe.processing, stored_recipe.sound_checks
        recipe = Recipe(stored_recipe.loading, separation, features, processing, checks)
        if recipe.columns != columns:
            raise StateError("the installed features give other columns than it was trained on")
    if sorted(index for fit in spec.fits for index in fit) != list(range(len(spec.targets))):
        raise StateError("its fits do not predict each target once")
    fits = [[spec.targets[index] for index in fit] for fit in spec.fits]
    for targets, state in zip(fits, content["states"], strict=True):
        spec.estimator.check(state, columns, targets)
    novelty = NoveltyDetector.from_state(content["novelty"], len(columns))
    learned = content["states"], novelty, np.asarray(content["seen"], np.int64)
    if spec.class_values and [len(spec.class_values)] != widths(spec.targets):
        raise StateError("its class values do not match its classes")
    recorded = content["training"], content["probes"], spec.class_values
    silent = spec.silent_classes
    if silent and any(i >= len(t.classes) for i, t in zip(silent, spec.targets, strict=True)):
        raise StateError("its class of silence is none of its classes")
    model = Model(recipe, columns, spec.estimator, spec.targets, fits, *learned, *recorded)
    fingerprints = unpacked(content["fingerprints"])
    return replace(model, silent_classes=silent, fingerprints=fingerprints)


def _with_state(feature: Feature, state: State | None) -> Feature:
    if isinstance(feature, LearnedFeature):
        feature.check(state or {})
    return feature if state is None else feature.with_fitted(Fitted(digest(state), dict(state)))


def _separation(spec: _StoredSeparation | None, state: State | None) -> Separation | None:
    if spec is None:
        return None
    if state is not None:
        spec.method.check(state)
    learned = None if state is None else Fitted(digest(state), state)
    return Separation(spec.method, spec.sources, spec.seed, learned)
