"""`amuse-py new-plugin`: a package around the working plugin in `skeletons/*/<kind>.py`."""

import keyword
import re
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Any

from amuse_py.authoring.templates import create
from amuse_py.plugin import InvalidInputError, Registry, Step, suggest
from amuse_py.taskfile.document import as_text

SKELETONS = {path.stem: path for path in Path(__file__).parent.glob("skeletons/*/*.py")}
NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([._-][A-Za-z0-9]+)*")
MAX_NAME_LENGTH = 60

PROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "$distribution"
version = "0.1.0"
description = "The $kind $name for amuse-py."
requires-python = ">=3.11"
dependencies = ["amuse-py"]

[project.optional-dependencies]
test = ["pytest"]

[project.entry-points.amuse_py]
$package = "$package"

[tool.pytest.ini_options]
pythonpath = ["."]
"""

HOOK = '''\
"""The plugins of this package."""

from amuse_py.plugin import Plugin, hookimpl
from $package.$kind import $title


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [$title]
'''

TEST = """\
import pytest

from amuse_py.testing import check_plugin
from $package import amuse_plugins


@pytest.mark.parametrize("plugin", amuse_plugins())
def test_contract(plugin):
    check_plugin(plugin())
"""


def kinds() -> list[str]:
    """The kinds of plugin that have a skeleton."""
    return sorted(SKELETONS)


def new_plugin(name: str, kind: str, registry: Registry, parent: Path = Path()) -> list[Path]:
    """Write the package into the new folder `parent / name`, and return its files."""
    if kind not in kinds():
        raise InvalidInputError(f"no kind of plugin is called '{kind}'. {suggest(kind, kinds())}")
    if not NAME.fullmatch(name) or len(name) > MAX_NAME_LENGTH:
        raise InvalidInputError(
            f"'{name}' cannot name a plugin. Begin with a letter, and use up to {MAX_NAME_LENGTH} "
            "letters and digits, with single _, - or . between them."
        )
    words = re.split(r"[._-]", name)
    package, folder = "_".join(["amuse_py", *words]).lower(), parent / name
    if folder.exists():
        raise InvalidInputError(f"{folder} already exists. Remove it, or choose another name.")
    if any(plugin.name == name for plugin in registry.of_kind(kind)):
        raise InvalidInputError(f"there is already a {kind} '{name}'. Choose another name.")
    if find_spec(package):
        raise InvalidInputError(f"a package {package} is installed. Choose another name.")
    files = _files(name, kind, package, "".join(word[0].upper() + word[1:] for word in words))
    create({folder / path: text for path, text in files.items()})
    return [folder / path for path in files]


def _files(name: str, kind: str, package: str, title: str) -> dict[str, str]:
    """The text of each file. The plugin's own comes first."""
    code = SKELETONS[kind].read_text(encoding="utf-8")
    if keyword.iskeyword(title) or re.search(rf"\b{title}\b", code + HOOK):
        title += "Plugin"
    code = code.replace("class Skeleton(", f"class {title}(").replace('"skeleton"', f'"{name}"')
    words = {"name": name, "kind": kind, "package": package, "title": title}
    words["distribution"] = package.replace("_", "-")
    files = {
        f"{package}/{kind}.py": code,
        f"{package}/__init__.py": Template(HOOK).substitute(words),
        f"tests/test_{package}.py": Template(TEST).substitute(words),
        "pyproject.toml": Template(PROJECT).substitute(words),
    }
    if steps := _example_steps(name, kind):
        task = {"description": f"Tries the {kind} {name} on tracks that need no download."}
        files["task.json"] = as_text({**task, "steps": steps}, ".json")
    return files


def _example_steps(name: str, kind: str) -> list[dict[str, Any]]:
    """Steps that use the plugin; none for the kinds that need the user's own reference stems."""
    with_and_without = {"each": ["mfcc", ["mfcc", name]]}
    uses: dict[str, dict[str, dict[str, Any]]] = {
        "source": {"dataset": {"source": name}, "training": {"target": "label"}},
        "degradation": {"degradation": {"apply": {"each": ["none", name], "as": "degradation"}}},
        "separator": {"separation": {"method": name, "sources": ["low", "high"]}},
        "feature": {"extraction": {"features": with_and_without}},
        "processor": {"processing": {"apply": name}},
        "window": {"processing": {"window": name}},
        "statistic": {"processing": {"statistics": ["mean", name]}},
        "transform": {"training": {"prepare": name}},
        "classifier": {"training": {"classifier": {"each": ["naive_bayes", name]}}},
        "regressor": {
            "dataset": {"source": {"name": "mixtures", "count": 200}},
            "training": {"target": "piano", "target_type": "number", "regressor": name},
            "validation": {"method": {"folds": "split"}, "measures": "absolute_error"},
        },
        "optimizer": {"optimization": {"method": name}},
        "validation": {"validation": {"method": name}},
        "measure": {"validation": {"measures": ["accuracy", name]}},
        "test": {
            "extraction": {"features": {"each": ["rms", "mfcc"]}},
            "comparison": {"axis": "features", "test": name},
        },
    }
    if kind == Step.kind:
        features = {"type": "extraction", "features": "mfcc"}
        return [{"type": "dataset", "source": "notes"}, features, {"type": name}]
    if kind not in uses:
        return []
    usual: dict[str, dict[str, Any] | None] = {
        "dataset": {"source": "notes"},
        "degradation": None,
        "separation": None,
        "extraction": {"features": "mfcc"},
        "processing": None,
        "training": {"target": "instrument", "classifier": "naive_bayes"},
        "optimization": None,
        "validation": {},
        "comparison": None,
    }
    if kind == "regressor":
        usual["training"] = {}
    return [
        {"type": type, **(keys or {}), **uses[kind].get(type, {})}
        for type, keys in usual.items()
        if keys is not None or type in uses[kind]
    ]
