"""Commands that help to write tasks and plugins."""

import json
import shutil
from pathlib import Path
from typing import Annotated

import typer

from amuse_py.cli.common import INVALID, Plugins, exit_on_error, say
from amuse_py.results.words import aligned

app = typer.Typer()

WIDEST = 100


def _templates() -> list[str]:
    from amuse_py.authoring.templates import templates

    return list(templates())


def _kinds() -> list[str]:
    from amuse_py.plugin import Registry

    return Registry.installed().kinds()


def _names() -> list[str]:
    from amuse_py.authoring.describe import names
    from amuse_py.plugin import Registry

    return names(Registry.installed())


def _skeletons() -> list[str]:
    from amuse_py.authoring.scaffold import kinds

    return kinds()


@app.command()
def init(
    template: Annotated[
        str, typer.Argument(help="The template's name.", autocompletion=_templates)
    ] = "demo",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: task.json.")
    ] = None,
    show: Annotated[bool, typer.Option("--list", help="List the templates.")] = False,
) -> None:
    """Write a task file from a template; by default the demo, which needs no audio of yours."""
    with exit_on_error():
        from amuse_py.authoring.templates import describe_template, templates, write_template

        if show:
            print(aligned([[name, describe_template(path)] for name, path in templates().items()]))
            return
        target, needs = write_template(template, output)
    if needs:
        say("\n  ".join([f"Wrote {target}. It needs these beside it (or edit its paths):", *needs]))
    else:
        say(f"Wrote {target}. It runs on audio that comes with amuse-py.")
    say(f"Run it with: amuse-py exec {target}\nSee the other templates with: amuse-py init --list")


@app.command()
def convert(
    source: Annotated[Path, typer.Argument(metavar="IN")],
    target: Annotated[Path, typer.Argument(metavar="OUT")],
) -> None:
    """Convert a task file between JSON and XML."""
    with exit_on_error():
        from amuse_py.authoring import templates

        templates.convert(source, target)


@app.command("list")
def list_plugins(
    kind: Annotated[
        str | None,
        typer.Argument(help="Such as feature or classifier. Default: all.", autocompletion=_kinds),
    ] = None,
    plugin: Plugins = None,
) -> None:
    """List the installed plugins and ready models."""
    with exit_on_error():
        from amuse_py.api.plugins import load_registry
        from amuse_py.plugin import InvalidInputError, suggest

        registry = load_registry(plugin or ())
        known = [*registry.kinds(), "model"]
        kinds = [name for name in known if kind in (None, name, f"{name}s")]
        if not kinds:
            raise InvalidInputError(
                f"no kind of plugin is called '{kind}'. {suggest(str(kind), known)}"
            )
    for name in kinds:
        rows = []
        for known_plugin in registry.of_kind(name):
            remark = "(not available here) " if known_plugin.unavailable() else ""
            rows.append([f"  {known_plugin.name}", remark + known_plugin.summary()])
        if name == "model":
            rows = [
                [f"  {ready}", "A trained model." if isinstance(model, Path) else model.summary()]
                for ready, model in registry.models().items()
            ]
        print(f"{name}\n{aligned(rows)}\n")


@app.command()
def describe(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="A plugin, a set, a type of step or a model file.",
            autocompletion=_names,
        ),
    ],
    plugin: Plugins = None,
) -> None:
    """Show what a plugin or a step does and its parameters, or what a model was trained on."""
    with exit_on_error():
        from amuse_py.api.plugins import load_registry
        from amuse_py.authoring.describe import describe, names

        width = min(max(shutil.get_terminal_size().columns, 40), WIDEST)
        registry = load_registry(plugin or ())
        if name not in names(registry) and (Path(name).is_file() or name.endswith(".amuse")):
            from amuse_py.authoring.model_text import describe_model

            print(describe_model(Path(name), registry, width))
        else:
            print(describe(name, registry, width))


@app.command()
def schema(plugin: Plugins = None) -> None:
    """Print the JSON Schema of task files, for editors.

    Save it with: amuse-py schema > schema.json

    Then begin a task with "$schema": "./schema.json" to have names and parameters completed.
    """
    with exit_on_error():
        from amuse_py.api.plugins import load_registry
        from amuse_py.authoring.schema import task_schema

        print(json.dumps(task_schema(load_registry(plugin or ())), separators=(",", ":")))


@app.command()
def new_plugin(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What task files will call it.")],
    kind: Annotated[
        str, typer.Option(help="Such as classifier or degradation.", autocompletion=_skeletons)
    ] = "feature",
) -> None:
    """Write a package with a working plugin and its tests into a new folder."""
    with exit_on_error():
        from amuse_py.api.plugins import load_registry
        from amuse_py.authoring import scaffold

        code, *others = scaffold.new_plugin(name, kind, load_registry())
    commands = [f'pip install -e "./{name}[test]"', f"pytest {name}"]
    commands += [f"amuse-py exec {path}" for path in others if path.suffix == ".json"]
    say("\n  ".join([f"Wrote {name}/. The {kind} is in {code}. Next:", *commands]))


def _roots(options: list[str]) -> dict[str, Path]:
    pairs = [option.partition("=") for option in options]
    for old, _, new in pairs:
        if not (new and Path(new).expanduser().is_dir()):
            raise typer.BadParameter(
                f"write {old}=NEW, where NEW is a folder here", param_hint="--reroot"
            )
    return {old: Path(new).expanduser() for old, _, new in pairs}


@app.command()
def import_amuse(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="A task file of Java AMUSE, or a folder of them.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where the task files go.")
    ] = Path(),
    reroot: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Where a folder has moved. May be repeated."),
    ] = None,
    categories: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="AMUSE's multipleTracksAnnotationTable.arff."),
    ] = None,
) -> None:
    """Turn Java AMUSE's task files into ours, and name whatever has no counterpart."""
    with exit_on_error():
        from amuse_py.api.plugins import load_registry
        from amuse_py.java_import.tasks import import_tasks

        imported = import_tasks(path, load_registry(), output, _roots(reroot or []), categories)
    for source, target, remarks in imported:
        say(f"Wrote {target} from {source}." if target else f"Wrote nothing from {source}.")
        for kind, texts in (("warning", remarks.gaps), ("note", remarks.notes)):
            for text in texts:
                say(f"  {kind}: {text}")
    if not any(task.target for task in imported):
        raise typer.Exit(INVALID)
