"""Which code and libraries a cached result depends on, as hashes."""

import re
import sys
import uuid
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from amuse_py.cache.digests import digest, files_in
from amuse_py.plugin import Plugin
from amuse_py.plugin.registry import GROUP

LIBRARIES = (
    "av",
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
"""Those whose versions can change a number."""


TRACK_CODE = (
    "audio",
    "cache/digests.py",
    "data/arff.py",
    "data/dataset.py",
    "data/export.py",
    "data/host.py",
    "jobs/outputs",
    "jobs/separator_fits.py",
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
)
"""The further code that can change a fit or a search."""
IMPORT = re.compile(rb"^\s*(?:from|import) (amuse_py_\w+)", re.MULTILINE)


@cache
def versions() -> dict[str, str]:
    """The installed versions of the framework and of the libraries that it computes with."""
    found = {}
    for name in ("amuse-py", *LIBRARIES):
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


@cache
def framework_code(paths: tuple[str, ...] = TRACK_CODE + FIT_CODE) -> str:
    """Our own version number is left out, since a release that changes no value needs no work."""
    libraries = {name: version for name, version in versions().items() if name in LIBRARIES}
    return digest(libraries, [Path(__file__).parents[1] / path for path in paths])


@cache
def code_of(plugin: type[Plugin]) -> str:
    """A fingerprint of the packages that a plugin class is written in."""
    packages = {
        base.__module__.partition(".")[0] for base in plugin.__mro__ if issubclass(base, Plugin)
    }
    code = {name: _package_code(name) for name in _with_siblings(packages - {"amuse_py"})}
    # Code typed into a notebook has no file, so its results are never taken for another's.
    return digest({name: text or uuid.uuid4().hex for name, text in code.items()})


def _with_siblings(packages: set[str]) -> set[str]:
    more = packages.union(*map(_imported_siblings, packages))
    return packages if more == packages else _with_siblings(more)


def _location(package: str) -> Path | None:
    if (module := sys.modules.get(package)) is None:
        return None
    place = next(iter(getattr(module, "__path__", [])), getattr(module, "__file__", None))
    return Path(place) if place and Path(place).exists() else None


@cache
def _imported_siblings(package: str) -> set[str]:
    if (place := _location(package)) is None:
        return set()
    sources = (file for file in files_in(place) if file.suffix == ".py")
    names = {name.decode() for file in sources for name in IMPORT.findall(file.read_bytes())}
    return {name for name in names if name in sys.modules}


@cache
def _package_code(package: str) -> str | None:
    if (place := _location(package)) is None:
        return None
    owners = (entry.dist for entry in _entries() if entry.module.partition(".")[0] == package)
    files = [place] if place.is_dir() else sorted(with_neighbours({place}))
    return digest(files, sorted(_release(owner) for owner in owners if owner))


def with_neighbours(files: set[Path]) -> set[Path]:
    """Python files that are in no package, and those beside them that they import."""
    more = files | {
        neighbour
        for file in files
        for line in re.findall(rb"^\s*(?:from|import) (.+)", file.read_bytes(), re.MULTILINE)
        for word in re.findall(rb"\w+", line)
        if (neighbour := file.with_name(f"{word.decode()}.py")).is_file()
    }
    return files if more == files else with_neighbours(more)


def forget_code() -> None:
    """Take the fingerprints of plugins anew, after some were imported again."""
    for remembered in (code_of, _imported_siblings, _package_code):
        remembered.cache_clear()


@cache
def _entries() -> metadata.EntryPoints:
    return metadata.entry_points(group=GROUP)


def _release(distribution: metadata.Distribution) -> list[str]:
    """The version of a third party's plugin package, and those of the libraries that it needs."""
    if distribution.name == "amuse-py":
        return []
    names = (re.split(r"[^\w.-]", need)[0] for need in distribution.requires or [])
    installed = (found for name in names for found in metadata.distributions(name=name))
    return [distribution.version, *(found.version for found in installed)]


def plugin_versions() -> dict[str, str]:
    """The version of each distribution that offers plugins."""
    return {entry.dist.name: entry.dist.version for entry in _entries() if entry.dist}
