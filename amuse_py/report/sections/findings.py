"""The charts, sounds and text that a step has given to `Run.report`."""

from collections.abc import Iterator
from itertools import islice

from amuse_py.data.export import Row
from amuse_py.plugin import Estimate, Text, read_state
from amuse_py.report.blocks import Block, Figure, Players
from amuse_py.report.charts.dots import Dot, dots
from amuse_py.report.sections.previews import clip_players
from amuse_py.results.reader import Results
from amuse_py.results.words import decimal, first

MAX_VALUES = 40


def finding_blocks(step: Row, results: Results) -> Iterator[Block]:
    for finding in step.get("findings", ()):
        match finding["kind"]:
            case "chart" if finding["values"]:
                yield _chart(step["id"], finding)
            case "sounds":
                clips = read_state(results.output / finding["sounds"])
                limit = first(len(clips["titles"]), clips["total"], "sounds")
                yield Players(finding["title"], finding["caption"] + limit, clip_players(clips))
            case "text":
                yield Text(finding["title"], finding["text"], finding["caption"])


def _chart(step: str, chart: Row) -> Figure:
    shown = {name: Estimate(*value) for name, value in islice(chart["values"].items(), MAX_VALUES)}
    rows = [Dot([name], decimal(estimate.value), *estimate) for name, estimate in shown.items()]
    bars = all(row.low is None for row in rows)
    caption = chart["caption"] if bars else f"{chart['caption']} Lines are 95 % intervals."
    return Figure(
        f"{step}-{chart['title']}",
        chart["title"],
        caption + first(len(rows), len(chart["values"]), "values"),
        [dots([""], rows, chart["measure"], bars=bars)],
    )
