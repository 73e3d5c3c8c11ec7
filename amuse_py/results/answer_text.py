"""Sets a step's answer as plain text, for the terminal and for notebooks."""

import textwrap
from collections.abc import Iterator

from amuse_py.plugin import Answer
from amuse_py.results.words import aligned, listed, with_interval

WIDTH = 100


def answer_lines(step: str, answer: Answer) -> Iterator[str]:
    """The lines of an answer. A table takes the place of the score, which it holds."""
    heading = f"warning: {step}" if answer.warning else step
    yield from _wrapped(f"{heading}: {answer.text}", "")
    if answer.score and not answer.table:
        measure = "" if answer.measure in answer.text else answer.measure
        cells = measure, with_interval(answer.score), listed(answer.labels)
        yield "  " + "  ".join(filter(None, cells))
    elif answer.labels and not answer.score:
        yield f"  For {listed(answer.labels)}{':' if answer.table else '.'}"
    rows = [list(map(str, row)) for row in answer.table]
    yield from (f"  {line}" for line in aligned(rows).splitlines())
    for remark in answer.remarks:
        yield from _wrapped(remark, "  ")


def _wrapped(text: str, indent: str) -> list[str]:
    """Paths and labels stay whole, so that they can be copied."""
    wrapper = textwrap.TextWrapper(
        WIDTH, indent, "  ", break_long_words=False, break_on_hyphens=False
    )
    return wrapper.wrap(text)
