"""Finds a model's files, on disk or on the Hugging Face Hub, and names their revision."""

import glob
import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo

from amuse_py.plugin import AmuseError, existing

TRUST = "AMUSE_TRUST_REMOTE_CODE"
"""The environment variable that lists the revisions whose own code may run."""
CONFIG = "config.json"
PREPROCESSOR = "*processor_config.json"
WEIGHTS = ("model.safetensors", "model-*-of-*.safetensors")
FILES = (CONFIG, PREPROCESSOR, *WEIGHTS, "*.py")
"""All that is ever downloaded or read of a model of the transformers library."""
RELATIVE_NAME = r"^\w[\w.-]*(/\w[\w.-]*)*$"
"""The pattern of a revision or a file name on the Hub."""

Lacking = Callable[[Path], str | None]
"""Says which necessary file a folder lacks, if any."""


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    revision: str
    """A commit on the Hub, or the SHA-256 of a folder's files."""

    @property
    def trusted(self) -> bool:
        """Whether its code may run. Only the environment grants this, not a task or model file."""
        return self.revision in os.environ.get(TRUST, "").replace(",", " ").split()

    def files(self, *patterns: str) -> list[Path]:
        return _files(self.folder, *patterns)


def path_or_id(value: Any, info: ValidationInfo) -> Any:
    """A path becomes absolute. Text that names none, and could be an id, stays as it is."""
    if not isinstance(value, str | Path) or not value:
        return value
    base = info.context.folder if info.context else Path()
    moved = base / Path(value).name
    if info.data.get("revision") and os.path.isabs(value) and not os.path.exists(value):
        # The folder may have moved with the model file; the revision proves it the same.
        value = moved.name if moved.exists() else value
    try:
        return str(existing(value, base))
    except ValueError:
        if isinstance(value, Path) or os.path.isabs(value):
            raise
        if value.startswith((".", "~")) or value.endswith(".onnx"):
            raise
        return value


def find(model: str, revision: str | None) -> Checkpoint:
    """The files of a model of the transformers library."""
    return find_files(model, revision, FILES, _lacking)


def find_onnx(model: str, file: str, revision: str | None) -> tuple[list[Path], str]:
    """An ONNX file followed by the file of its weights, if it has one, and their revision."""
    if os.path.isabs(model) and os.path.isfile(model):
        model, file = os.path.split(model)
    patterns = glob.escape(file), glob.escape(file) + "[._]data"

    def lacking(folder: Path) -> str | None:
        return None if (folder / file).is_file() else f"{file}. Name the network in `file`."

    found = find_files(model, revision, patterns, lacking)
    return found.files(*patterns), found.revision


def find_files(
    model: str, revision: str | None, patterns: Sequence[str], lacking: Lacking
) -> Checkpoint:
    """The files of `model`, which is an absolute folder or else an id on the Hub."""
    if os.path.isabs(model):
        if os.path.isfile(model):
            raise AmuseError(f"{model} is a file. Name the model's folder.")
        found = _local(Path(model), revision, patterns)
    else:
        found = _on_hub(model, revision, patterns, lacking)
    if lack := lacking(found.folder):
        raise AmuseError(f"{model} has no {lack}")
    return found


def _local(folder: Path, revision: str | None, patterns: Sequence[str]) -> Checkpoint:
    try:
        files = [(file, file.stat()) for file in _files(folder, *patterns)]
        content = _content(tuple((f, stat.st_size, stat.st_ctime_ns) for f, stat in files))
    except OSError as error:
        raise AmuseError(f"{error.filename} cannot be read ({error.strerror})") from None
    if revision not in (None, content):
        raise AmuseError(
            f"the files in {folder} have the revision {content}, not {revision}. "
            "Restore them, or train again with these."
        )
    return Checkpoint(folder, content)


@cache
def _content(stamps: tuple[tuple[Path, int, int], ...]) -> str:
    listing = hashlib.sha256()
    for path, *_ in stamps:
        with path.open("rb") as file:
            listing.update(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  ".encode())
        listing.update(os.fsencode(path.name) + b"\n")
    return listing.hexdigest()


def _on_hub(
    model: str, revision: str | None, patterns: Sequence[str], lacking: Lacking
) -> Checkpoint:
    """The cache comes first, so that a node without a network never waits for one."""
    from huggingface_hub import snapshot_download

    def snapshot(cached: bool) -> Checkpoint:
        folder = snapshot_download(
            model, revision=revision, allow_patterns=list(patterns), local_files_only=cached
        )
        return Checkpoint(Path(folder), Path(folder).name)

    try:
        with suppress(FileNotFoundError):
            if not lacking((found := snapshot(cached=True)).folder):
                return found
        return snapshot(cached=False)
    except Exception as error:  # The client passes on the errors of its HTTP library.
        wanted = f"'{model}' at revision {revision}" if revision else f"'{model}'"
        raise AmuseError(
            f"{wanted} is no folder or file, is not in the Hugging Face cache, and could not be "
            f"downloaded ({first_line(error)}). Check the name, or run `amuse-py check` once "
            "on a machine with a network and the same HF_HOME."
        ) from error


def _lacking(folder: Path) -> str | None:
    if not _files(folder, CONFIG):
        return f"{CONFIG}, so it is no model of the transformers library."
    if not _files(folder, *WEIGHTS):
        return (
            f"{WEIGHTS[0]}. Weights in other formats are never read, as pickles can run code. "
            "If a pull request on the Hub converts them, give refs/pr/NUMBER as the revision."
        )
    if not _files(folder, PREPROCESSOR):
        return "preprocessor_config.json, so it does not say how it takes audio."
    return None


def _files(folder: Path, *patterns: str) -> list[Path]:
    return sorted(file for pattern in patterns for file in folder.glob(pattern))


def first_line(error: Exception) -> str:
    line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {line}".rstrip(".: ")
