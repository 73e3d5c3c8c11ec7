"""Which code and libraries a cached result depends on, as hashes."""

import os
import re
import sys
import uuid
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from amuse_py.cache.digests import digest, files_in
from amuse_py.plugin import Plugin
from amuse_py.plugin.registry import GROUP

LIBRARIES = (
    "av",
    "demucs",
    "essentia",
    "librosa",
    "numba",
    "numpy",
    "scikit-learn",
    "scipy",
    "soundfile",
    "soxr",
    "torch",
    "transformers",
)
"""The libraries whose versions can change a number."""


TRACK_CODE = (
    "audio",
    "cache/digests.py",
    "data/arff.py",
    "data/dataset.py",
    "data/export.py",
    "data/host.py",
    "jobs/outputs",
    "jobs/example_fits.py",
    "jobs/track_cache.py",
    "jobs/track_worker.py",
    "pipeline",
    "plugin/audio.py",
    "plugin/base.py",
    "plugin/compiled.py",
    "plugin/kinds/degradations.py",
    "plugin/kinds/features.py",
    "plugin/kinds/processing.py",
    "plugin/kinds/separation.py",
    "plugin/kinds/sources.py",
    "plugin/state.py",
)
"""The framework's code that can change a per-track result. A test traces a worker to check it."""
FIT_CODE = (
    "jobs/fit_job.py",
    "jobs/fits.py",
    "jobs/vectors.py",
    "models",
    "plugin/kinds/evaluation.py",
    "plugin/kinds/learning.py",
    "plugin/kinds/optimization.py",
    "search/candidates.py",
    "search/search.py",
    "training/final_model.py",
)
"""The further code that can change a fit or a search."""
SIBLING = re.compile(r"(?:from|import) (amuse_py_\w+)")
IMPORT = re.compile(
    r"""(?:^|[:;])[ \t]*(?:from +(\w+)\S* +import\b|import +([\w., ]+))|import_module\(["'](\w+)""",
    re.MULTILINE,
)


@cache
def versions() -> dict[str, str]:
    """The installed versions of the framework and of the libraries that it computes with."""
    installed = {}
    for name in ("amuse-py", *LIBRARIES):
        with suppress(metadata.PackageNotFoundError):
            installed[name] = metadata.version(name)
    return installed


@cache
def framework_code(paths: tuple[str, ...] = TRACK_CODE + FIT_CODE) -> str:
    """A hash of the core's code and libraries. A release that changes neither keeps the cache."""
    libraries = {name: version for name, version in versions().items() if name in LIBRARIES}
    return digest(libraries, [Path(__file__).parents[1] / path for path in paths])


@cache
def code_of(plugin: type[Plugin]) -> str:
    """A fingerprint of the packages that a plugin class is written in, and of what they import."""
    # Code typed into a notebook has no file, so its results are never taken for another's.
    modules = with_helpers(packages_of(plugin))
    return digest({name: _module_code(name) or uuid.uuid4().hex for name in modules})


def packages_of(plugin: type[Plugin]) -> set[str]:
    bases = (base for base in plugin.__mro__ if issubclass(base, Plugin))
    return {base.__module__.partition(".")[0] for base in bases} - {"amuse_py"}


@cache
def built_in() -> set[str]:
    """The plugin packages that come with the framework."""
    entries = metadata.distribution("amuse-py").entry_points.select(group=GROUP)
    return {entry.module.partition(".")[0] for entry in entries}


def with_helpers(modules: set[str]) -> set[str]:
    """These top-level modules and all that they import, even inside a function."""
    more = modules.union(*map(_imported_by, modules))
    return modules if more == modules else with_helpers(more)


def source_files(module: str) -> list[Path]:
    """The Python files of a top-level module. A library has none that we follow."""
    return [file for file in _files(module) if file.suffix == ".py"]


@cache
def _imported_by(module: str) -> set[str]:
    text = "\n".join(file.read_text("latin-1") for file in source_files(module))
    if module in built_in():  # Their libraries are in `LIBRARIES`.
        names = set(SIBLING.findall(text))
    else:
        lists = ("".join(groups).split(",") for groups in IMPORT.findall(text))
        names = {re.split(r"\W", name.strip())[0] for names in lists for name in names}
    return set(filter(_places, names - sys.stdlib_module_names - {"", "amuse_py", "__main__"}))


def _places(module: str) -> list[Path]:
    """The file or the folders of a top-level module, which is not imported for this."""
    if loaded := sys.modules.get(module):
        folders, file = vars(loaded).get("__path__"), vars(loaded).get("__file__")
    elif module.isidentifier() and (spec := find_spec(module)):
        folders, file = spec.submodule_search_locations, spec.origin
    else:
        return []
    return [Path(place) for place in folders or [file] if place and os.path.exists(place)]


@cache
def _files(module: str) -> list[Path]:
    """A module's code and data files. An installed library has a version instead."""
    is_plugin = module.startswith("amuse_py_") or module in _owners()
    files: list[Path] = []
    for place in _places(module):
        if not is_plugin and place.parent.name in ("site-packages", "dist-packages"):
            continue
        # Any folder can be imported, but only a package is sure to hold no audio or results.
        is_package = is_plugin or place.is_file() or (place / "__init__.py").exists()
        files += files_in(place) if is_package else sorted(place.rglob("*.py"))
    return files


@cache
def _module_code(module: str) -> str | None:
    if not _places(module):
        return None
    if files := _files(module):
        return digest(files, sorted(map(_release, _owners().get(module, []))))
    packages = list(metadata.distributions(name=module)) or [
        metadata.distribution(name) for name in _distributions().get(module, [])
    ]
    # The list of an installation's files has their hashes, which show an edit without a release.
    sources = re.compile(rf"^{module}\b.*\.py,.*", re.MULTILINE)
    listed = [
        (package.version, sources.findall(package.read_text("RECORD") or ""))
        for package in packages[:1]
    ]
    return digest(listed or _places(module))


def forget_code() -> None:
    """Take the fingerprints of plugins anew, after some were imported again."""
    for remembered in (code_of, _imported_by, _files, _module_code):
        remembered.cache_clear()


_distributions = cache(metadata.packages_distributions)


@cache
def _owners() -> dict[str, list[metadata.Distribution]]:
    """The installed plugin packages, with the distributions that offer them."""
    owners: dict[str, list[metadata.Distribution]] = {}
    for entry in _entries():
        owners.setdefault(entry.module.partition(".")[0], []).extend(filter(None, [entry.dist]))
    return owners


@cache
def _entries() -> metadata.EntryPoints:
    return metadata.entry_points(group=GROUP)


def _release(distribution: metadata.Distribution) -> list[str]:
    """The version of a third party's plugin package, and those of the libraries that it needs."""
    if distribution.name == "amuse-py":
        return []
    names = (re.split(r"[^\w.-]", need)[0] for need in distribution.requires or [])
    installed = (package for name in names for package in metadata.distributions(name=name))
    return [distribution.version, *(package.version for package in installed)]


def plugin_versions() -> dict[str, str]:
    """The version of each distribution that offers plugins."""
    return {entry.dist.name: entry.dist.version for entry in _entries() if entry.dist}
