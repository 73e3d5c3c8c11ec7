"""Validation methods, measures and significance tests."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_evaluation import degrees, events, measures, methods, reduction, significance


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    modules = methods, measures, degrees, events, reduction, significance
    return [plugin for module in modules for plugin in module.PLUGINS]
