"""The `amuse-py` command. Each command imports what it needs, so that `--help` is instant."""

import os
from typing import Annotated

import typer

from amuse_py.cli import authoring, cache, running
from amuse_py.environment import ONE_THREAD, collect_rarely

app = typer.Typer(
    help="Music classification from task files. "
    "Start with: amuse-py init && amuse-py exec task.json",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(running.app)
app.add_typer(authoring.app)
app.add_typer(cache.app, name="cache")


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"amuse-py {version('amuse-py')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    os.environ.update(ONE_THREAD)
    collect_rarely()
    app(prog_name="amuse-py")
