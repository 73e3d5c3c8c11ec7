"""Writes a run's report into its output folder, unless the one that is there would not change."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from amuse_py.cache.digests import digest, hash_file
from amuse_py.data.dataset import OUTPUT_MARK
from amuse_py.jobs.output_folder import OutputFolder
from amuse_py.plugin import AmuseError, InvalidInputError
from amuse_py.results.reader import open_results

MANIFEST = f"{OUTPUT_MARK}/report"
"""What the report was made from, and the names of its files."""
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
    if manifest["key"] != key or not all((folder.path / n).exists() for n in manifest["files"]):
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
    folder.remove([name for name in _manifest(folder)["files"] if name not in files])
    for name, content in files.items():
        with folder.open(name) as file:
            file.write(content)
    with folder.open(MANIFEST) as file:
        file.write(json.dumps({"key": key, "files": list(files)}).encode())
    folder.remove_temporary()


def _manifest(folder: OutputFolder) -> dict[str, Any]:
    try:
        return json.loads((folder.path / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return {"key": "", "files": []}


def _hash(folder: OutputFolder, name: str) -> str | None:
    try:
        return hash_file(folder.path / name)
    except OSError:
        return None
