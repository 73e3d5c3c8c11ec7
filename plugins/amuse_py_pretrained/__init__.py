"""Features and ready models with fitted weights: musicnn's embedding and tags, tempo and key."""

from amuse_py.plugin import Plugin, ReadyModel, hookimpl
from amuse_py_pretrained.features import Musicnn, MusicnnTags, Pretrained
from amuse_py_pretrained.key import KeyEstimate
from amuse_py_pretrained.ready_models import KeyModel, MusicnnModel, TempoModel
from amuse_py_pretrained.tempo import TempoEstimate


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [Musicnn, MusicnnTags, Pretrained, TempoEstimate, KeyEstimate]


@hookimpl
def amuse_models() -> dict[str, ReadyModel]:
    return {model.name: model for model in (MusicnnModel(), TempoModel(), KeyModel())}
