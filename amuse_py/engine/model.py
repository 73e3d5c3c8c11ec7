"""A trained model and its file: the whole recipe and the learned state, with no pickle."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from pydantic import Field, ValidationError

from amuse_py.data.dataset import Loading
from amuse_py.engine.keys import digest, versions
from amuse_py.engine.learner import Learner
from amuse_py.engine.question import Question, fitted_together, sizes
from amuse_py.engine.recipe import Processing, Recipe
from amuse_py.engine.sound import Learned, Separation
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
from amuse_py.taskfile.task import explain

FORMAT = 1


class _SeparationSpec(Parameters):
    method: Separator
    sources: tuple[str, ...] = Field(min_length=1)
    seed: int


class _RecipeSpec(Parameters):
    loading: Loading
    separation: _SeparationSpec | None
    features: tuple[Feature, ...] = Field(min_length=1)
    processing: Processing


class _ModelSpec(Parameters):
    recipe: _RecipeSpec | None
    columns: tuple[tuple[str, str], ...] = Field(min_length=1)
    learner: Learner
    questions: tuple[Question, ...] = Field(min_length=1)


@dataclass(frozen=True, eq=False)
class Model:
    recipe: Recipe | None
    """None for a model of ready vectors."""
    columns: tuple[Column, ...]
    learner: Learner
    questions: Sequence[Question]
    states: Sequence[State]
    """One for each question, or one for all if the learner is joint."""

    def scores(self, x: Floats) -> list[Floats]:
        """For each question, the score of each class for each row."""
        fits = zip(fitted_together(self.questions, self.learner.joint), self.states, strict=True)
        return [s for asked, state in fits for s in self.learner.scores(state, x, sizes(asked))]

    def write(self, file: IO[bytes]) -> None:
        separation = self.recipe and self.recipe.separation
        content = {
            "format": FORMAT,
            "versions": versions(),
            "model": {
                "recipe": self.recipe and _recipe_spec(self.recipe),
                "columns": self.columns,
                "learner": self.learner.spec(),
                "questions": [question.spec() for question in self.questions],
            },
            "separator": separation and separation.learned and separation.learned.state,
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
    spec = _ModelSpec.model_validate(content["model"], context=scope)
    columns = tuple(Column(*column) for column in spec.columns)
    recipe = None
    if given := spec.recipe:
        separation = _separation(given.separation, content["separator"])
        recipe = Recipe(given.loading, separation, given.features, given.processing)
        if recipe.columns != columns:
            raise StateError("the installed features give other columns than it was trained on")
    fits = fitted_together(spec.questions, spec.learner.joint)
    for questions, state in zip(fits, content["states"], strict=True):
        spec.learner.check(state, columns, sum(sizes(questions)))
    return Model(recipe, columns, spec.learner, spec.questions, content["states"])


def _separation(spec: _SeparationSpec | None, state: State | None) -> Separation | None:
    if spec is None:
        return None
    if state is not None:
        spec.method.check(state)
    learned = None if state is None else Learned(digest(state), state)
    return Separation(spec.method, spec.sources, spec.seed, learned)
