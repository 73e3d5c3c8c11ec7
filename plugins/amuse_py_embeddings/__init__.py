"""Features and stems from networks that users name. Their libraries are imported only then."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_embeddings import demucs_separator, features, onnx_feature


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [
        features.Embedding,
        features.EmbeddingFrames,
        onnx_feature.Onnx,
        demucs_separator.Demucs,
    ]
