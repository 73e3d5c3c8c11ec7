"""Finds a model's files, in a folder or on the Hugging Face Hub, and names their revision."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from amuse_py.plugin import AmuseError

TRUST = "AMUSE_TRUST_REMOTE_CODE"
"""The environment variable that lists the revisions whose own code may run."""
CONFIG = "config.json"
PREPROCESSOR = "*processor_config.json"
WEIGHTS = ("model.safetensors", "model-*-of-*.safetensors")
FILES = (CONFIG, PREPROCESSOR, *WEIGHTS, "*.py")
"""All that is ever downloaded or read."""


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    revision: str
    """A commit on the Hub, or the SHA-256 of a folder's files."""

    @property
    def trusted(self) -> bool:
        """Only the environment grants this, so that no task or model file can."""
        return self.revision in os.environ.get(TRUST, "").replace(",", " ").split()

    @property
    def weights(self) -> list[Path]:
        return _files(self.folder, *WEIGHTS)


def find(model: str, revision: str | None) -> Checkpoint:
    """The files of `model`, which is an absolute folder or else an id on the Hub."""
    found = _local(Path(model), revision) if os.path.isabs(model) else _on_hub(model, revision)
    if lack := _lacking(found.folder):
        raise AmuseError(f"{model} has no {lack}")
    return found


def _local(folder: Path, revision: str | None) -> Checkpoint:
    try:
        files = [(file, file.stat()) for file in _files(folder, *FILES)]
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


def _on_hub(model: str, revision: str | None) -> Checkpoint:
    """The cache comes first, so that a node without a network never waits for one."""
    from huggingface_hub import snapshot_download

    def snapshot(cached: bool) -> Checkpoint:
        folder = snapshot_download(
            model, revision=revision, allow_patterns=list(FILES), local_files_only=cached
        )
        return Checkpoint(Path(folder), Path(folder).name)

    try:
        with suppress(FileNotFoundError):
            if not _lacking((found := snapshot(cached=True)).folder):
                return found
        return snapshot(cached=False)
    except Exception as error:  # The client passes on the errors of its HTTP library.
        wanted = f"'{model}' at revision {revision}" if revision else f"'{model}'"
        raise AmuseError(
            f"{wanted} is no folder, is not in the Hugging Face cache, and could not be "
            f"downloaded ({first_line(error)}). Check the name, or run `amuse-py check` once "
            "on a machine with a network and the same HF_HOME."
        ) from error


def _lacking(folder: Path) -> str | None:
    if not _files(folder, CONFIG):
        return f"{CONFIG}, so it is no model of the transformers library."
    if not _files(folder, *WEIGHTS):
        return f"{WEIGHTS[0]}. Weights in other formats are never read, as pickles can run code."
    if not _files(folder, PREPROCESSOR):
        return "preprocessor_config.json, so it does not say how it takes audio."
    return None


def _files(folder: Path, *patterns: str) -> list[Path]:
    return sorted(file for pattern in patterns for file in folder.glob(pattern))


def first_line(error: Exception) -> str:
    line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {line}".rstrip(".: ")
