"""Commands that help to write tasks and plugins."""

from pathlib import Path
from typing import Annotated

import typer

from amuse_py.cli.shell import Plugins, aligned, reporting, say

app = typer.Typer()


@app.command()
def init(
    template: Annotated[str, typer.Argument(help="The template's name.")] = "demo",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: task.json.")
    ] = None,
    show: Annotated[bool, typer.Option("--list", help="List the templates.")] = False,
) -> None:
    """Write a task file from a template; by default the demo, which needs no audio of yours."""
    with reporting():
        from amuse_py.api.templates import describe_template, templates, write_template

        if show:
            print(aligned([[name, describe_template(path)] for name, path in templates().items()]))
            return
        target, needs_data = write_template(template, output)
    first = "Point its dataset at your files, then run" if needs_data else "Run it with"
    say(
        f"Wrote {target}. {first}: amuse-py exec {target}\nOther templates: "
        f"{', '.join(templates())}"
    )


@app.command()
def convert(
    source: Annotated[Path, typer.Argument(metavar="IN")],
    target: Annotated[Path, typer.Argument(metavar="OUT")],
) -> None:
    """Convert a task file between JSON and XML."""
    with reporting():
        from amuse_py.api import templates

        templates.convert(source, target)


@app.command("list")
def list_plugins(
    kind: Annotated[
        str | None, typer.Argument(help="Such as feature or classifier. Default: all.")
    ] = None,
    plugin: Plugins = None,
) -> None:
    """List the installed plugins."""
    with reporting():
        from amuse_py.api.plugins import load_registry
        from amuse_py.plugin import InvalidInputError, suggest

        registry = load_registry(plugin or ())
        kinds = [name for name in registry.kinds() if kind in (None, name, f"{name}s")]
        if not kinds:
            raise InvalidInputError(
                f"no kind of plugin is called '{kind}'. {suggest(str(kind), registry.kinds())}"
            )
    for name in kinds:
        rows = [
            [f"  {p.name}", "(not available here) " * bool(p.unavailable()) + p.summary()]
            for p in registry.of_kind(name)
        ]
        print(f"{name}\n{aligned(rows)}\n")
