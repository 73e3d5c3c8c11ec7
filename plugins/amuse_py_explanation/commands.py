"""The command `explain`. It imports what it needs when it runs, so that `--help` is instant."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import amuse_py

if TYPE_CHECKING:
    from amuse_py_explanation.song import Explanation

app = typer.Typer(rich_markup_mode=None)


@app.command()
def explain(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A model file, or a ready model's name.")
    ],
    song: Annotated[Path, typer.Argument(metavar="SONG", help="An audio file.")],
    of: Annotated[
        str | None,
        typer.Option("--class", metavar="NAME", help="Explain this class. Default: the answer."),
    ] = None,
    count: Annotated[
        int, typer.Option("--count", "-n", min=1, metavar="N", help="Reasons on each side.")
    ] = 3,
    plugin: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE.py", help="Also load the plugins in this file. May be repeated."
        ),
    ] = None,
) -> None:
    """Say which stretches and features of a song speak for and against a model's answer."""
    with amuse_py.exit_on_error():
        from amuse_py_explanation.song import explain

        explanations = explain(amuse_py.load_model(model, plugins=plugin or ()), song, of=of)
    print("\n\n".join("\n".join(_lines(each, count)) for each in explanations))


def _lines(found: "Explanation", count: int) -> Iterator[str]:
    if math.isnan(found.score):
        yield f"{found.category}: no answer ({found.withheld})"
        return
    if found.answer:
        yield f"{found.category}: {found.answer}, with a score of {found.score:.2f}"
    else:
        yield f"{found.category}: {found.score:.4g}"
    if found.withheld:
        yield f"  This is only a guess, as the model gives no answer: {found.withheld}."
    sides = (f"for {found.answer}", f"against {found.answer}") if found.answer else ("up", "down")
    stretches = [(f"{_clock(start)} to {_clock(end)}", w) for start, end, w in found.stretches]
    yield "  Stretches, by how their score differs from that of the song's median stretch:"
    yield from _reasons(stretches, sides, count)
    if found.features:
        yield "  Features, by what they add to the mean score of the training tracks:"
        yield from _reasons(list(found.features.items()), sides, count)


def _reasons(
    weights: Sequence[tuple[str, float]], sides: Sequence[str], count: int
) -> Iterator[str]:
    """The strongest on each side, with two digits of the strongest of all."""
    strongest = max((abs(weight) for _, weight in weights), default=0) or 1
    digits = min(max(0, 1 - math.floor(math.log10(strongest))), 6)
    width = max(map(len, sides))
    for side, sign in zip(sides, (1, -1), strict=True):
        shown = [(name, weight) for name, weight in weights if round(sign * weight, digits) > 0]
        lines = [f"{weight:+.{digits}f}  {name}" for name, weight in shown[:count]] or ["none"]
        for number, line in enumerate(lines):
            yield f"    {'' if number else side:{width}}  {line}"


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 1), 60)
    return f"{minutes:.0f}:{rest:04.1f}"
