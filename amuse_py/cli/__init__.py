"""The `amuse-py` command. Each command imports what it needs, so that `--help` is instant."""

import io
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from amuse_py.cli import authoring, cache, running, verifying
from amuse_py.cli.common import say
from amuse_py.environment import ONE_THREAD, tune_memory


class Commands(TyperGroup):
    """Our commands, and those of each `typer.Typer` behind an entry point `amuse_py.commands`.

    Packages are looked for only when a name is none of ours, or when all commands are listed.
    """

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in self.commands:
            self.list_commands(ctx)
        return super().get_command(ctx, cmd_name)

    def list_commands(self, ctx: Any) -> list[str]:
        from importlib.metadata import entry_points

        for entry in entry_points(group="amuse_py.commands"):
            try:
                for name, command in typer.main.get_group(entry.load()).commands.items():
                    self.commands.setdefault(name, command)
            except Exception as error:
                say(f"warning: the commands of {entry.value} could not be loaded: {error}")
        return super().list_commands(ctx)


app = typer.Typer(
    cls=Commands,
    help="Music classification from task files. "
    "Start with: amuse-py init && amuse-py exec task.json",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(running.app)
app.add_typer(verifying.app)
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
    tune_memory()
    for stream in sys.stdout, sys.stderr:
        # Windows would write to a pipe or a file in a code page that lacks signs such as the minus.
        if isinstance(stream, io.TextIOWrapper):
            encoding = "utf-8" if os.name == "nt" else None
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    app(prog_name="amuse-py")
