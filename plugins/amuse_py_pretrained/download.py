"""Fetches the wheel that holds musicnn's weights, checks it and keeps it in the user's cache.

The wheel is only ever read as an archive. Nothing in it is installed or run.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from amuse_py.plugin import AmuseError

WHEEL = "musicnn-0.1.0-py3-none-any.whl"
SHA256 = "f38a4890c648c1ddbb141c5d96d2b0a8cfcd36746002d896989f7b88beb65cfa"
MAX_BYTES = 32 << 20
"""More than the wheel has, so that a wrongly named file is never read whole."""
# A source archive would run its own code to tell pip its name, so only a wheel will do.
PIP_ARGUMENTS = ("download", "--no-deps", "--only-binary=:all:", "musicnn==0.1.0")
TIMEOUT = 900


def cached_path() -> Path:
    """Where the wheel is kept: in the folder `AMUSE_WEIGHTS`, or else in the user's cache."""
    usual = platformdirs.user_cache_path("amuse-py") / "weights"
    return Path(os.environ.get("AMUSE_WEIGHTS") or usual, WHEEL).expanduser()


def wheel(source: Path | None = None) -> bytes:
    """The checked content of the wheel. If the cache lacks it, it comes from `source` or pip."""
    import filelock

    path = cached_path()
    with suppress(AmuseError):
        return checked(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(path.with_suffix(".lock")):
            with suppress(AmuseError):
                return checked(path)  # Another process fetched it while this one waited.
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                content = checked(source or _download(Path(folder)))
                Path(folder, "checked").write_bytes(content)
                Path(folder, "checked").replace(path)
    except OSError as error:
        raise AmuseError(
            f"musicnn's weights cannot be kept in {path.parent} ({error.strerror}). "
            "Set AMUSE_WEIGHTS to a folder that you can write to."
        ) from None
    return content


def checked(path: Path) -> bytes:
    """The content of a file, which must have the pinned hash."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES)
    except OSError as error:
        raise AmuseError(f"{path} cannot be read ({error.strerror})") from None
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise AmuseError(f"{path} is not the published {WHEEL}, whose SHA-256 is {SHA256}")
    return content


def _pip_commands() -> dict[str, list[str]]:
    """Each way to run pip, by name. An environment that uv made has no pip of its own."""
    commands = {}
    if find_spec("pip"):
        commands["python -m pip"] = [sys.executable, "-P", "-m", "pip"]
    if program := shutil.which("pip") or shutil.which("pip3"):
        commands["pip"] = [program]
    if program := shutil.which("uv"):
        commands["uv"] = [program, "tool", "run", "pip"]
    return commands


def _download(folder: Path) -> Path:
    """Try each pip in turn, since one may be broken or lack the settings that another has."""
    if not (commands := _pip_commands()):
        raise _unavailable("neither pip nor uv is installed")
    print(f"Fetching musicnn's weights (29 MB) with pip, into {folder.parent}", file=sys.stderr)
    causes: dict[str, str] = {}
    for name, pip in commands.items():
        command = [*pip, *PIP_ARGUMENTS, "-vv", "--no-input", "--dest", str(folder)]
        try:
            done = subprocess.run(command, capture_output=True, timeout=TIMEOUT, check=False)
        except subprocess.TimeoutExpired:
            raise _unavailable(f"{name} did not finish in {TIMEOUT} s") from None
        except OSError as error:
            causes.setdefault(f"it cannot be run: {error.strerror}", name)
            continue
        if not done.returncode:
            return folder / WHEEL
        causes.setdefault(_cause((done.stdout + done.stderr).decode(errors="replace")), name)
    raise _unavailable("; ".join(f"{name}: {cause}" for cause, name in causes.items()))


def _cause(output: str) -> str:
    """Why pip failed. Its own error for an index out of reach says only that it found nothing."""
    for pattern in (r"Could not fetch URL (.*) - skipping", r"^ERROR: (.*)", r"^(.*\S)"):
        if found := re.findall(pattern, output, re.MULTILINE):
            return str(found[-1]).strip()
    return "it failed"


def _unavailable(cause: str) -> AmuseError:
    path = cached_path()
    state = f"{path} is damaged, and " if path.exists() else ""
    return AmuseError(
        f"{state}musicnn's weights could not be fetched ({cause}). On a machine with a network, "
        f"run `pip {' '.join(PIP_ARGUMENTS)}`, and put {WHEEL} (29 MB) into {path.parent}."
    )
