"""Features and tags from musicnn, a small network that was trained on music."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_pretrained import features


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [features.Musicnn, features.MusicnnTags, features.Pretrained]
