"""The plugins of a run: the installed ones, and any from local files or the caller's own code."""

import os
import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from types import ModuleType

from amuse_py.engine.journal import Journal
from amuse_py.engine.track_job import cause
from amuse_py.plugin import InvalidInputError, Plugin, Registry

PluginSource = str | os.PathLike[str] | type[Plugin]


def load_registry(plugins: Iterable[PluginSource] = (), journal: Journal | None = None) -> Registry:
    registry = Registry.installed()
    for package, reason in registry.broken.items():
        (journal or Journal()).warn(f"the plugin package {package} could not be loaded: {reason}")
    for source in plugins:
        if isinstance(source, type):
            registry.add(source)
            continue
        module = _imported(Path(source))
        own = (
            v
            for v in vars(module).values()
            if isinstance(v, type) and v.__module__ == module.__name__
        )
        classes = [
            plugin for plugin in own if issubclass(plugin, Plugin) and "name" in vars(plugin)
        ]
        if not classes:
            raise InvalidInputError(
                f"{source} defines no plugin: a class with a kind as its base, and a name"
            )
        registry.add(*classes)
    return registry


def _imported(path: Path) -> ModuleType:
    """Import a file by its name, so that worker processes can do the same."""
    if path.suffix != ".py" or not path.is_file():
        raise InvalidInputError(f"{path} is not a Python file")
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    try:
        module = import_module(path.stem)
    except Exception as error:
        raise InvalidInputError(f"{path} cannot be imported: {cause(error)}") from error
    if not path.samefile(getattr(module, "__file__", None) or folder):
        raise InvalidInputError(f"{path} has the name of an installed module. Rename it.")
    return module
