"""The plugins of a run: the installed ones, and any from local files or the caller's own code."""

import os
import sys
import traceback
from collections.abc import Iterable
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType

from amuse_py.cache.code_hash import built_in, forget_code, source_files, with_helpers
from amuse_py.cache.digests import hash_file
from amuse_py.parallel.events import EventLog
from amuse_py.plugin import InvalidInputError, Plugin, Registry, abridge

PathLike = str | os.PathLike[str]
PluginSource = PathLike | type[Plugin]

_hashes: dict[Path, str] = {}
"""The hash of each source file of a plugin, as this process loaded it."""


@cache
def installed() -> Registry:
    """The registry of the installed plugins, made only once. Add nothing to it."""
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
    """Refuse edited plugins, whose new code workers would run under the keys of the old."""
    packages = {plugin.__module__.partition(".")[0] for plugin in registry.loaded()} - {"amuse_py"}
    helpers = with_helpers(packages - built_in()) - built_in() - {"__main__"}
    if edited := _edited(file for module in helpers for file in source_files(module)):
        raise InvalidInputError(
            f"{abridge(edited)} changed after Python loaded it. Restart Python."
        )


def _edited(files: Iterable[Path]) -> list[Path]:
    now = {file: hash_file(file) for file in files if file.is_file()}
    return [file for file in now if _hashes.setdefault(file, now[file]) != now[file]]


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
    invalidate_caches()
    _unload_if_edited(file)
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


def _unload_if_edited(plugin: Path) -> None:
    """Have Python read a plugin file again, and the modules and packages beside it."""
    sources = {module: source_files(module) for module in with_helpers({plugin.stem}) - built_in()}
    local = {
        module: files
        for module, files in sources.items()
        if any(file.is_relative_to(plugin.parent / module) for file in files)
        or files == [plugin.with_stem(module)]
    }
    if not _edited(files := [file for module_files in local.values() for file in module_files]):
        return
    for file in files:
        _hashes.pop(file, None)
        # Python takes bytecode for current if the size and the second of the last change agree.
        Path(cache_from_source(str(file))).unlink(missing_ok=True)
    for name in [name for name in sys.modules if name.partition(".")[0] in local]:
        del sys.modules[name]
    forget_code()
