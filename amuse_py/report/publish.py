"""Writes a run's report into its output folder, unless the one that is there would not change."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from amuse_py.cache.digests import digest, hash_file
from amuse_py.data.atomic import DiskError
from amuse_py.data.dataset import OUTPUT_MARK
from amuse_py.jobs.output_folder import OutputFolder
from amuse_py.plugin import AmuseError, InvalidInputError
from amuse_py.results.reader import REPORT, open_results

MANIFEST = f"{OUTPUT_MARK}/report"
"""What the report was made from, and the hash of each of its files."""
VOLATILE = ("started", "timings", "work", "work_by_kind")


@contextmanager
def with_report(folder: OutputFolder) -> Iterator[None]:
    """Report on the run in the block. One that stops must not leave an older report."""
    try:
        yield
    except BaseException:
        with suppress(AmuseError):
            publish(folder)
        raise
    publish(folder)


def publish(folder: OutputFolder) -> None:
    results = open_results(folder.path)
    key, manifest = _key(folder, results.record), _manifest(folder)
    if manifest["key"] != key or _untouched(folder, manifest) != manifest["files"].keys():
        from amuse_py.report.page import report_files

        _replace(folder, key, report_files(results))


def _key(folder: OutputFolder, record: Mapping[str, Any]) -> str:
    previews = (step["preview"] for step in record["steps"] if "preview" in step)
    return digest(
        {name: value for name, value in record.items() if name not in VOLATILE},
        [_hash(folder, name) for name in (*record["tables"], *previews)],
        Path(__file__).parent,
    )


def _replace(folder: OutputFolder, key: str, files: Mapping[str, bytes]) -> None:
    """Write the files, and remove those of the last report that nobody has edited since."""
    try:
        folder.reserve(files)
    except InvalidInputError as error:  # Too late to say that nothing ran.
        raise AmuseError(f"the results are written, but not their report: {error}") from error
    for name in _untouched(folder, _manifest(folder)) - files.keys():
        try:
            (folder.path / name).unlink(missing_ok=True)
        except OSError as error:
            raise DiskError(f"{error.filename} cannot be removed: {error.strerror}") from error
    for name, content in files.items():
        with folder.open(name) as file:
            file.write(content)
    hashes = {name: _hash(folder, name) for name in files}
    with folder.open(MANIFEST) as file:
        file.write(json.dumps({"key": key, "files": hashes}).encode())
    folder.remove_temporary()


def _manifest(folder: OutputFolder) -> dict[str, Any]:
    try:
        return json.loads((folder.path / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return {"key": "", "files": {REPORT: ""}}


def _untouched(folder: OutputFolder, manifest: Mapping[str, Any]) -> set[str]:
    return {name for name, hash in manifest["files"].items() if _hash(folder, name) == hash}


def _hash(folder: OutputFolder, name: str) -> str | None:
    try:
        return hash_file(folder.path / name)
    except OSError:
        return None
