"""Stores the findings of steps in `run.json`."""

import json
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from amuse_py.cache.digests import digest
from amuse_py.data.dataset import OUTPUT_MARK
from amuse_py.jobs.outputs.previews import encoded_clips
from amuse_py.plugin import Answer, Chart, Estimate, Finding, Sounds, write_state
from amuse_py.results.writer import ResultWriter

MAX_SOUNDS, MAX_SECONDS = 12, 30


def store_finding(writer: ResultWriter, step: str, finding: Finding) -> None:
    """Add a finding to its step in `run.json`. Sounds go to a file that the finding names."""
    stored = writer.summaries[step].setdefault("findings", [])
    fields = dict(vars(finding))
    match finding:
        case Answer(score=score) if score is not None:
            fields["score"] = _defined(score)
        case Chart(values=values):
            fields["values"] = {str(name): _defined(value) for name, value in values.items()}
        case Sounds(sounds=sounds):
            if not sounds:
                return
            kept = dict(islice(sounds.items(), MAX_SOUNDS))
            clips = encoded_clips([audio.cut(0, MAX_SECONDS) for audio in kept.values()])
            fields["sounds"] = f"{OUTPUT_MARK}/previews/{step}-{len(stored)}.zip"
            with writer.folder.open(fields["sounds"]) as file:
                about = {"titles": list(kept), "total": len(sounds)}
                write_state(file, about | clips, compress=False)
            fields["hash"] = digest(clips["levels"])  # Other sounds must renew the report.
    kind = type(finding).__name__.lower()
    stored.append(json.loads(json.dumps({"kind": kind, **fields}, default=_plain)))


def _defined(estimate: Sequence[float | None]) -> Estimate:
    return Estimate.of(Estimate(*estimate)._asdict())


def _plain(value: Any) -> Any:
    """Plugins often hold numpy's numbers and arrays, which JSON does not know."""
    return dict(value) if isinstance(value, Mapping) else value.tolist()
