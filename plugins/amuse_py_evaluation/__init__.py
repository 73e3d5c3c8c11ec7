"""Validation methods, measures and significance tests."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_evaluation import measures, methods, significance


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [*methods.PLUGINS, *measures.PLUGINS, *significance.PLUGINS]
