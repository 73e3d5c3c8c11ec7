"""Finds a model by its file or by its name, and treats trained models and taggers alike."""

from pathlib import Path

from amuse_py.models.model import Model, read_model
from amuse_py.pipeline.options import ExtractionOptions, ProcessingOptions, make_recipe
from amuse_py.pipeline.recipe import Recipe
from amuse_py.plugin import InvalidInputError, Registry, Tagger, suggest


def find_model(path: Path, registry: Registry) -> Model | Tagger:
    """The model in a file, or else the ready model of that name."""
    ready = {} if path.is_file() else registry.models()
    if str(path) in ready:
        return ready_model(str(path), registry)
    if ready and path.name == str(path) and not path.suffix and not path.exists():
        raise InvalidInputError(
            f"{path} is no file and no ready model. {suggest(path.name, ready)}"
        )
    return read_model(path, registry)


def ready_model(name: str, registry: Registry) -> Model | Tagger:
    found = registry.models()[name]
    return found if isinstance(found, Tagger) else read_model(found, registry)


def recipe_of_model(model: Model | Tagger) -> Recipe | None:
    """None for a model of ready vectors."""
    if isinstance(model, Model):
        return model.recipe
    registry = Registry.installed()
    window = {"seconds": model.seconds}
    return make_recipe(
        registry,
        extraction=registry.parameters(ExtractionOptions, features=model),
        processing=registry.parameters(ProcessingOptions, window=window, statistics="mean"),
    )
