"""`verify`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from amuse_py.cli.common import NOT_MET, Plugins, exit_on_error
from amuse_py.cli.running import Jobs, Set

app = typer.Typer()


@app.command()
def verify(
    output: Annotated[Path, typer.Argument(metavar="OUTPUT", help="The output folder of a run.")],
    jobs: Jobs = None,
    set: Set = None,
    plugin: Plugins = None,
    cache: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Trust this cache. Default: compute everything anew."),
    ] = None,
) -> None:
    """Repeat a run, and say which of its inputs, code and results differ."""
    # Importing the copy of a plugin would leave its bytecode in the output folder.
    if plugin:
        sys.dont_write_bytecode = True
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    with exit_on_error():
        from amuse_py.api.verify import verify
        from amuse_py.parallel.events import printable
        from amuse_py.parallel.local import LocalPool

        verification = verify(output, set or (), plugin or (), LocalPool(jobs), cache)
    if verification.differences:
        lines = [
            f"The repeat differs from {output}:",
            *(f"  {d}" for d in verification.differences),
        ]
    else:
        lines = [
            f"The repeat agrees with {output}: the inputs and plugins are the same, and so are "
            f"all {verification.tables:,} tables, from {verification.tracks:,} tracks."
        ]
    print(printable("\n".join([*lines, *(f"Note: {note}." for note in verification.notes)])))
    if verification.differences:
        raise typer.Exit(NOT_MET)
