"""Features and ready models with fitted weights: musicnn's embedding and tags, tempo and key."""

from amuse_py.plugin import Plugin, Tagger, hookimpl
from amuse_py_pretrained import features
from amuse_py_pretrained.key import KeyEstimate
from amuse_py_pretrained.tagger import MusicnnTagger
from amuse_py_pretrained.tempo import TempoEstimate


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [features.Musicnn, features.MusicnnTags, features.Pretrained, TempoEstimate, KeyEstimate]


@hookimpl
def amuse_models() -> dict[str, Tagger]:
    return {"musicnn": MusicnnTagger()}
