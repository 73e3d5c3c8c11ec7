"""Keeps the results of an earlier run from passing for those of a later one.

A run first renames them to `NAME.outdated`, and removes only those that it has written anew.
"""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime

from amuse_py.cache.digests import hash_file
from amuse_py.data.dataset import OUTPUT_MARK
from amuse_py.jobs.output_folder import OUTDATED, OutputFolder
from amuse_py.parallel.events import EventLog
from amuse_py.plugin import abridge
from amuse_py.results.reader import RECORD, REPORT

LOG = re.compile(r"log[-\w]*\.jsonl|run-\d+-of-\d+\.json")
"""The logs and the records of shards, which are no results."""


def make_room(folder: OutputFolder, names: Collection[str], log: EventLog) -> None:
    """Reserve files that are about to be replaced, and say where any edited ones went."""
    if kept := folder.reserve([name for name in names if not LOG.fullmatch(name)]):
        log.warn(f"files in the output were changed after their run, and are kept: {abridge(kept)}")


def set_aside(folder: OutputFolder, names: Collection[str], log: EventLog) -> None:
    """Rename files to `NAME.outdated`, or to `NAME.edited` if they were edited."""
    if names:
        make_room(folder, [*names, *(name + OUTDATED for name in names)], log)
        folder.rename({name: name + OUTDATED for name in names})


def earlier_results(folder: OutputFolder) -> list[str]:
    """The earlier results, without a failure's record and report, which must displace none."""
    names = [n for n in folder.files() if not (n.endswith(OUTDATED) or LOG.fullmatch(n))]
    with suppress(OSError, ValueError, LookupError, TypeError):
        if json.loads((folder.path / RECORD).read_bytes())["error"]:
            return [name for name in names if not (name == RECORD or _is_report(name))]
    return names


def remove_replaced(folder: OutputFolder, earlier: Collection[str]) -> None:
    """Remove the outdated files that a successful run has written anew."""
    # The report is made anew only if its content has changed.
    folder.rename({name + OUTDATED: name for name in earlier if _is_report(name)})
    files = set(folder.files())
    outdated = (name.removesuffix(OUTDATED) for name in files if name.endswith(OUTDATED))
    replaced = (name for name in outdated if name in files or name == RECORD or _is_report(name))
    folder.remove([name + OUTDATED for name in replaced])


def _is_report(name: str) -> bool:
    return name == REPORT or name.startswith("report/")


def record_missing_hashes(folder: OutputFolder) -> None:
    """Take over a folder of an earlier release, which kept the hashes of its report alone.

    Any other file counts as edited if it was changed after the run had ended.
    """
    unknown = [name for name, hashes in folder.hashes().items() if not hashes]
    if not unknown:
        return
    ends = []
    for record in folder.path.glob(f"{RECORD}*"):
        with suppress(OSError, ValueError, LookupError, TypeError):
            run = json.loads(record.read_bytes())
            # The stated end is exact to a second, and holds where copying changed the files' times.
            stated = datetime.fromisoformat(run["started"]).timestamp() + run["timings"]["total"]
            ends.append(min(record.stat().st_mtime, stated + 2))
    hashes = dict.fromkeys(unknown, "")
    for name in unknown:
        with suppress(OSError):
            unchanged = (folder.path / name).stat().st_mtime <= min(ends, default=0)
            if unchanged or name.removesuffix(OUTDATED) == RECORD:
                hashes[name] = hash_file(folder.path / name)
    with suppress(OSError, ValueError, LookupError, TypeError):
        report = json.loads((folder.path / OUTPUT_MARK / "report").read_bytes())["files"]
        hashes |= {name: report.get(name.removesuffix(OUTDATED), hashes[name]) for name in unknown}
    folder.record({name: [hashed] for name, hashed in hashes.items()})
