"""A trained model and its file: the whole recipe and the learned state, with no pickle."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from pydantic import Field, ValidationError

from amuse_py.cache.code_hash import versions
from amuse_py.cache.digests import digest
from amuse_py.data.dataset import LoadOptions
from amuse_py.models.estimator import Estimator
from amuse_py.models.targets import Target, sizes, targets_per_fit
from amuse_py.pipeline.audio_spec import Separation, SeparatorState
from amuse_py.pipeline.processing import Processing
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import (
    AmuseError,
    Column,
    Feature,
    Floats,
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
from amuse_py.plugin.errors import explain

FORMAT = 1


class _StoredSeparation(Parameters):
    method: Separator
    sources: tuple[str, ...] = Field(min_length=1)
    seed: int


class _StoredRecipe(Parameters):
    loading: LoadOptions
    separation: _StoredSeparation | None
    features: tuple[Feature, ...] = Field(min_length=1)
    processing: Processing


class _StoredModel(Parameters):
    recipe: _StoredRecipe | None
    columns: tuple[tuple[str, str], ...] = Field(min_length=1)
    learner: Estimator
    questions: tuple[Target, ...] = Field(min_length=1)


@dataclass(frozen=True, eq=False)
class Model:
    recipe: Recipe | None
    """None for a model of ready vectors."""
    columns: tuple[Column, ...]
    estimator: Estimator
    targets: Sequence[Target]
    states: Sequence[State]
    """One for each target, or one for all if the estimator is joint."""

    def scores(self, x: Floats) -> list[Floats]:
        """For each target, the score of each class for each row."""
        fits = zip(targets_per_fit(self.targets, self.estimator.joint), self.states, strict=True)
        return [s for asked, state in fits for s in self.estimator.scores(state, x, sizes(asked))]

    def write(self, file: IO[bytes]) -> None:
        separation = self.recipe and self.recipe.separation
        content = {
            "format": FORMAT,
            "versions": versions(),
            "model": {
                "recipe": self.recipe and _recipe_spec(self.recipe),
                "columns": self.columns,
                "learner": self.estimator.spec(),
                "questions": [target.spec() for target in self.targets],
            },
            "separator": separation and separation.fitted and separation.fitted.state,
            "states": self.states,
        }
        write_state(file, content)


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
    }


def read_model(path: Path, registry: Registry) -> Model:
    """Load a model. No code from the file runs, and every shape and index is checked."""
    try:
        return _checked(read_state(path), Scope(registry, path.parent))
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


def _checked(content: State, scope: Scope) -> Model:
    if content["format"] != FORMAT:
        raise StateError(
            f"it has format {content['format']}, but this version reads {FORMAT}. Upgrade amuse-py."
        )
    spec = _StoredModel.model_validate(content["model"], context=scope)
    columns = tuple(Column(*column) for column in spec.columns)
    recipe = None
    if given := spec.recipe:
        separation = _separation(given.separation, content["separator"])
        recipe = Recipe(given.loading, separation, given.features, given.processing)
        if recipe.columns != columns:
            raise StateError("the installed features give other columns than it was trained on")
    fits = targets_per_fit(spec.questions, spec.learner.joint)
    for questions, state in zip(fits, content["states"], strict=True):
        spec.learner.check(state, columns, sum(sizes(questions)))
    return Model(recipe, columns, spec.learner, spec.questions, content["states"])


def _separation(spec: _StoredSeparation | None, state: State | None) -> Separation | None:
    if spec is None:
        return None
    if state is not None:
        spec.method.check(state)
    learned = None if state is None else SeparatorState(digest(state), state)
    return Separation(spec.method, spec.sources, spec.seed, learned)
