"""Features from networks that users name. PyTorch and ONNX Runtime are imported only then."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_embeddings import features, onnx_feature


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [features.Embedding, features.EmbeddingFrames, onnx_feature.Onnx]
