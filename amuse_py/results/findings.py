"""Stores the findings of steps in `run.json`, and sets their answers as plain text."""

import json
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from amuse_py.cache.digests import digest
from amuse_py.data.dataset import OUTPUT_MARK
from amuse_py.jobs.outputs.previews import encoded_clips
from amuse_py.plugin import Answer, Chart, Estimate, Finding, Sounds, write_state
from amuse_py.results.words import aligned, listed, with_interval
from amuse_py.results.writer import ResultWriter

MAX_SOUNDS, MAX_SECONDS = 12, 30
WIDTH = 100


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


def answer_lines(step: str, answer: Answer) -> Iterator[str]:
    """An answer for the terminal. A table takes the place of the score, which it holds."""
    heading = f"warning: {step}" if answer.warning else step
    yield from _wrapped(f"{heading}: {answer.text}", "")
    if answer.table:
        rows = [list(map(str, row)) for row in answer.table]
        yield from (f"  {line}" for line in aligned(rows).splitlines())
    elif answer.score or answer.labels:
        score = with_interval(answer.score) if answer.score else ""
        measure = "" if answer.measure in answer.text else answer.measure
        yield "  " + "  ".join(filter(None, [measure, score, listed(answer.labels)]))
    for remark in answer.remarks:
        yield from _wrapped(remark, "  ")


def _wrapped(text: str, indent: str) -> list[str]:
    """Paths and labels stay whole, so that they can be copied."""
    wrapper = textwrap.TextWrapper(
        WIDTH, indent, "  ", break_long_words=False, break_on_hyphens=False
    )
    return wrapper.wrap(text)
