"""The command `label`. It imports what it needs when it runs, so that `--help` is instant."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from amuse_py import exit_on_error

app = typer.Typer()


@app.command()
def label(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="A folder of audio, or a task with a dataset.")
    ],
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Default: a file in your folder of program data."),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="Default: any that is free.")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, where there is a screen.")] = True,
    features: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Default: the task's, or pretrained. May be repeated."),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs", "-j", min=1, metavar="N", help="Worker processes. Default: the CPUs granted."
        ),
    ] = None,
    cache: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Default: .amuse-cache, unless that lies among the audio."
        ),
    ] = None,
    plugin: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE.py", help="Also load the plugins in this file. May be repeated."
        ),
    ] = None,
) -> None:
    """Open the workbench: listen, label, and take away a model."""
    with exit_on_error(), suppress(KeyboardInterrupt):
        from amuse_py_labelling.source import CollectionSource
        from amuse_py_workbench.label_file import table_path
        from amuse_py_workbench.server import serve
        from amuse_py_workbench.workbench import Workbench

        source = CollectionSource(folder, features or (), cache, plugin or ())
        with Workbench(source, table_path(source, labels), jobs) as workbench:
            serve(workbench, port, browser)
    typer.echo("Stopped. Every label is saved.", err=True)
