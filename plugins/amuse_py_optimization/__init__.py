"""Optimizers: feature selection and parameter search."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_optimization.grid import ParameterSearch
from amuse_py_optimization.selection import EvolutionarySelection


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [EvolutionarySelection, ParameterSearch]
