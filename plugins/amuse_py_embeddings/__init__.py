"""Features from pretrained audio encoders. PyTorch is imported only when a task names one."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_embeddings import features


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [features.Embedding, features.EmbeddingFrames]
