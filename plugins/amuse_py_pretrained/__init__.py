"""Features and tags from musicnn, a small network that was trained on music."""

from amuse_py.plugin import Plugin, Tagger, hookimpl
from amuse_py_pretrained import features
from amuse_py_pretrained.tagger import MusicnnTagger


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [features.Musicnn, features.MusicnnTags, features.Pretrained]


@hookimpl
def amuse_models() -> dict[str, Tagger]:
    return {"musicnn": MusicnnTagger()}
