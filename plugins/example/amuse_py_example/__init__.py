"""The plugins of this package."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_example.classifier import Lda
from amuse_py_example.feature import SpectralEntropy
from amuse_py_example.step import Medoids


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [SpectralEntropy, Lda, Medoids]
