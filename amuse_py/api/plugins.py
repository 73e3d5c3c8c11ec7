"""The plugins of a run: the installed ones, and any from local files or the caller's own code."""

import os
import sys
import traceback
from collections.abc import Iterable
from functools import cache
from importlib import import_module, invalidate_caches, metadata
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType

from amuse_py.cache.code_hash import forget_code, with_neighbours
from amuse_py.cache.file_hashes import stat_signature
from amuse_py.parallel.events import EventLog
from amuse_py.plugin import InvalidInputError, Plugin, Registry, abridge
from amuse_py.plugin.registry import GROUP

PathLike = str | os.PathLike[str]
PluginSource = PathLike | type[Plugin]

_signatures: dict[str, str] = {}
"""Of the source files of plugins, as this process loaded them."""


@cache
def installed() -> Registry:
    """For functions that are called too often to look for packages each time. Add nothing to it."""
    return load_registry()


def load_registry(plugins: Iterable[PluginSource] = (), log: EventLog | None = None) -> Registry:
    registry = Registry.installed()
    for package, reason in registry.broken.items():
        (log or EventLog()).warn(f"the plugin package {package} could not be loaded: {reason}")
    for source in [plugins] if isinstance(plugins, str | os.PathLike | type) else plugins:
        try:
            classes = _classes(Path(source)) if isinstance(source, str | os.PathLike) else [source]
            registry.add(*classes)
        except TypeError as error:
            raise InvalidInputError(f"{source}: {error}") from None
    _refuse_edited(registry)
    return registry


def _refuse_edited(registry: Registry) -> None:
    """Workers would run the new code, and store its results under the keys of the old."""
    entries = metadata.distribution("amuse-py").entry_points.select(group=GROUP)
    ours = {entry.module.partition(".")[0] for entry in entries}
    plugins = (plugin for kind in registry.kinds() for plugin in registry.of_kind(kind))
    packages = {plugin.__module__.partition(".")[0] for plugin in plugins} - ours - {"__main__"}
    modules = (m for name, m in list(sys.modules.items()) if name.partition(".")[0] in packages)
    if edited := _edited(getattr(module, "__file__", None) or "" for module in modules):
        raise InvalidInputError(
            f"{abridge(edited)} changed after Python loaded it. Restart Python."
        )


def _edited(files: Iterable[str]) -> list[str]:
    now = {file: stat_signature(file) for file in files if os.path.isfile(file)}
    return [file for file in now if _signatures.setdefault(file, now[file]) != now[file]]


def _classes(path: Path) -> list[type[Plugin]]:
    """The plugins that a file defines. A class without a name of its own is taken for a base."""
    module = _imported(path)
    classes = [
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Plugin)
        if value.__module__ == module.__name__ and "name" in vars(value)
    ]
    if not classes:
        raise InvalidInputError(
            f"{path} defines no plugin: a class with a kind such as FrameFeature as its base, "
            'and a line name = "..." without an annotation'
        )
    return classes


def _imported(path: Path) -> ModuleType:
    """Import a file by its name, so that worker processes can do the same."""
    if path.suffix != ".py" or not path.is_file():
        raise InvalidInputError(f"{path} is not a Python file")
    file = path.resolve()
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    _unload_if_edited([str(source) for source in with_neighbours({file})])
    invalidate_caches()
    try:
        module = import_module(file.stem)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = "".join([f":{f.lineno}" for f in frames if Path(f.filename).resolve() == file][-1:])
        raise InvalidInputError(
            f"{path}{place} cannot be imported: {type(error).__name__}: {error}"
        ) from error
    if file != Path(other := getattr(module, "__file__", None) or module.__name__).resolve():
        raise InvalidInputError(f"{path} has the name of another module ({other}). Rename it.")
    return module


def _unload_if_edited(files: list[str]) -> None:
    if not _edited(files):
        return
    for file in files:
        _signatures[file] = stat_signature(file)
        # Python takes bytecode for current if the size and the second of the last change agree.
        Path(cache_from_source(file)).unlink(missing_ok=True)
        if getattr(sys.modules.get(name := Path(file).stem), "__file__", None) == file:
            del sys.modules[name]
    forget_code()
