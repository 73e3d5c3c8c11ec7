"""What it takes to repeat a run: its task, plugin files, versions, and the hashes of its inputs."""

import glob
import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution
from pathlib import Path
from typing import Any

from amuse_py.cache.code_hash import (
    built_in,
    code_of,
    framework_code,
    packages_of,
    source_files,
    with_helpers,
)
from amuse_py.cache.digests import digest
from amuse_py.plugin import Plugin, Registry
from amuse_py.plugin.paths import CommandLineText, existing
from amuse_py.steps.context import RunContext
from amuse_py.taskfile.document import as_text
from amuse_py.taskfile.editing import map_texts
from amuse_py.taskfile.task import Task

TASK = "provenance/task.json"
REQUIREMENTS = "provenance/requirements.txt"
HASHES = "provenance/hashes.json"
PLUGINS = "provenance/plugins"


class Provenance:
    """The provenance of a run. It reads the task's files at once, as the run finds them."""

    def __init__(self, task: Task, run: RunContext) -> None:
        self.task, self.run = task, run
        self.paths = task.paths()
        self.plugin_files = _plugin_files(task.registry)
        self.copies = {f"{PLUGINS}/{n}": file.read_bytes() for n, file in self.plugin_files.items()}
        self.plugin_hashes = [(name, digest(file)) for name, file in self.plugin_files.items()]
        run.tracks.hashes.update_files(str(path) for path in self.paths if path.is_file())
        run.reserve(TASK, REQUIREMENTS, HASHES, *self.copies)

    def write(self) -> None:
        texts = {
            TASK: as_text(map_texts(self.task.document.value, self._from_task_folder), ".json"),
            REQUIREMENTS: "".join(f"{line}\n" for line in _requirements()),
            HASHES: json.dumps(self._hashes(), indent=1) + "\n",
        }
        for name, content in (self.copies | {n: t.encode() for n, t in texts.items()}).items():
            with self.run.writer.folder.open(name) as file:
                file.write(content)

    def _from_task_folder(self, text: str) -> str:
        """A text as a task file would hold it: a path from `--set` is made relative to that."""
        if not isinstance(text, CommandLineText):
            return text
        files = glob.glob(text) if "*" in text else filter(os.path.exists, [text])
        if any(existing(file, Path()) in self.paths for file in files):
            return text if os.path.isabs(text) else relative_path(Path(text), self.task.folder)
        return text

    def _hashes(self) -> dict[str, Any]:
        """The hashes by kind of input and by name. Several datasets may have the same names."""
        steps = [variant.params for step in self.task.steps for variant in step.variants]
        plugins = {type(p) for step in steps for p in step.parts() if isinstance(p, Plugin)}
        packages = {package for plugin in plugins for package in packages_of(plugin)} - built_in()
        packages -= {Path(name).stem for name in self.plugin_files}
        of_file = self.run.tracks.hashes.of_file
        tracks = {t.files[0]: t.name for t in self.run.tracks.tracks if t.files and not t.generated}
        # Labels may come from many files, such as one with the regions of each track.
        patterns = {"label", "start", "end", *(name for step in steps for name in step.columns())}
        columns = {
            (name, dataset.metadata)
            for dataset in self.run.datasets
            for pattern in patterns - {"path", "source_path"}
            for name in dataset.metadata.matching(pattern)
        }
        kinds = {
            "track": [(tracks[file], of_file[file]) for file in of_file if file in tracks],
            "file": [(Path(file).name, of_file[file]) for file in of_file if file not in tracks],
            "column": [(name, digest(*table.coded(name))) for name, table in columns],
            "plugin": [*self.plugin_hashes, *((p, digest(source_files(p))) for p in packages)],
        }
        ours = sorted({code_of(plugin) for plugin in plugins if packages_of(plugin) <= built_in()})
        inputs = {kind: _by_name(pairs) for kind, pairs in kinds.items()}
        return {"code": digest(framework_code(), ours), "inputs": inputs}


def relative_path(path: Path, start: Path) -> str:
    """The way from a folder to a path, with forward slashes. It is absolute on another drive."""
    path, start = path.parent.resolve() / path.name, start.resolve()
    return Path(os.path.relpath(path, start) if path.drive == start.drive else path).as_posix()


def _by_name(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    hashes = defaultdict(list)
    for name, hashed in sorted(set(pairs)):
        hashes[name].append(hashed)
    return hashes


def _plugin_files(registry: Registry) -> dict[str, Path]:
    """The single files that define plugins, and the modules beside them that they import."""
    files = {}
    for module in {plugin.__module__ for plugin in registry.loaded()} - {"__main__"}:
        sources = [] if "." in module or module in built_in() else source_files(module)
        if [file.stem for file in sources] != [module]:
            continue
        folder = sources[0].parent
        for helper in with_helpers({module}):
            for file in source_files(helper):
                if file.is_relative_to(folder / helper) or file == folder / f"{helper}.py":
                    files[file.relative_to(folder).as_posix()] = file
    return dict(sorted(files.items()))


def _requirements() -> Iterator[str]:
    """What `pip freeze` lists. Reading the folders' names is far quicker than their metadata."""
    yield f"# Python {sys.version.split()[0]} on {sys.platform}"
    installed: dict[str, Path] = {}
    for entry in sys.path:
        for folder in Path(entry).glob("*.dist-info"):
            installed.setdefault(folder.name.partition("-")[0].lower(), folder)
    for name, folder in sorted(installed.items()):
        version = folder.stem.partition("-")[2].partition("+")[0]  # An index has no local builds.
        # An index may offer a stranger's package under the name of one that came from elsewhere.
        if (folder / "direct_url.json").exists() and "conda" not in _installer(folder):
            yield f"# {name}=={version} came from a folder or an address. Install it from there."
        else:
            yield f"{name}=={version}"


def _installer(folder: Path) -> str:
    return Distribution.at(folder).read_text("INSTALLER") or ""
