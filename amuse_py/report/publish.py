"""Writes the report when its content would differ from the one that is there."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from amuse_py.data.atomic import DiskError
from amuse_py.data.dataset import OUTPUT_MARK
from amuse_py.engine.keys import hash_file, key_of
from amuse_py.engine.output import Output
from amuse_py.plugin import AmuseError, InvalidInputError
from amuse_py.steps.execution import REPORT, Execution

RECEIPT = f"{OUTPUT_MARK}/report"
"""What the report was made from, and the hash of each of its files."""
VOLATILE = ("started", "timings", "work", "work_by_kind")


@contextmanager
def reporting(execution: Execution) -> Iterator[None]:
    """Report on the execution in the block. One that stops must not leave an older answer."""
    if execution.options.shard:
        yield
        return
    try:
        yield
    except BaseException as error:
        with suppress(AmuseError):
            from amuse_py.report.page import stopped

            _replace(execution.run.output, "", stopped(execution, str(error) or "Interrupted."))
        raise
    publish(execution)


def publish(execution: Execution) -> None:
    output, key = execution.run.output, _key(execution)
    receipt = _receipt(output)
    if receipt["key"] != key or _untouched(output, receipt) != receipt["files"].keys():
        from amuse_py.report.page import finished

        _replace(output, key, finished(execution))


def _key(execution: Execution) -> str:
    run = execution.run
    tables = sorted(name for name in run.reserved if name.rpartition(".")[0] in run.tables)
    return key_of(
        {name: value for name, value in execution.record.items() if name not in VOLATILE},
        execution.task.document.name,
        {name: _hash(run.output, name) for name in tables},
        sorted(run.fits.fits),
        [gallery.key for gallery in execution.galleries],
        Path(__file__).parent,
    )


def _replace(output: Output, key: str, files: Mapping[str, bytes]) -> None:
    """Write the files, and remove those of the last report that nobody has edited since."""
    try:
        output.claim(files)
    except InvalidInputError as error:  # Too late to say that nothing ran.
        raise AmuseError(f"the results are written, but not their report: {error}") from error
    for name in _untouched(output, _receipt(output)) - files.keys():
        try:
            (output.folder / name).unlink(missing_ok=True)
        except OSError as error:
            raise DiskError(f"{error.filename} cannot be removed: {error.strerror}") from error
    for name, content in files.items():
        with output.open(name) as file:
            file.write(content)
    hashes = {name: _hash(output, name) for name in files}
    with output.open(RECEIPT) as file:
        file.write(json.dumps({"key": key, "files": hashes}).encode())
    output.sweep()


def _receipt(output: Output) -> dict[str, Any]:
    try:
        return json.loads((output.folder / RECEIPT).read_bytes())
    except (OSError, ValueError):
        return {"key": "", "files": {REPORT: ""}}


def _untouched(output: Output, receipt: Mapping[str, Any]) -> set[str]:
    return {name for name, hash in receipt["files"].items() if _hash(output, name) == hash}


def _hash(output: Output, name: str) -> str | None:
    try:
        return hash_file(output.folder / name)
    except OSError:
        return None
