"""The reference pages: one for each kind of plugin, their checks, and the cluster file."""

import re
from collections.abc import Iterable, Sequence

from amuse_py.authoring.parameters import Parameter, parameters
from amuse_py.authoring.topics import (
    Topic,
    default_in_words,
    plugin_topic,
    task_parameters,
    values_in_words,
)
from amuse_py.parallel.dask.config import ClusterFile
from amuse_py.plugin import Plugin, Registry, Step
from amuse_py.plugin.checks import CONTRACTS
from amuse_py.taskfile.task import Settings

NOTICE = "<!-- Generated from the docstrings by `make reference`. Edit those, not this page. -->"
TITLES = {"test": "significance tests", "validation": "validation methods"}
CODE = re.compile(r"(`[^`]*`|^    .*$)", re.MULTILINE)


def pages(registry: Registry) -> dict[str, str]:
    """Markdown by file name. It does not depend on which plugins can run here."""
    chapters = {}
    for kind in registry.kinds():
        plugins = registry.of_kind(kind)
        base = next(base for base in plugins[0].__mro__ if "kind" in vars(base))
        title = TITLES.get(kind, f"{kind.replace('_', ' ')}s")
        topics = [plugin_topic(plugin, registry) for plugin in plugins]
        chapters[title] = _page(title, topics, task_parameters(base), _usage(plugins[0]))
    chapters |= {"plugin checks": _checks_page(), "cluster file": _cluster_page()}
    files = {title: f"{title.replace(' ', '_')}.md" for title in chapters}
    index = "\n".join(f"- [{title.capitalize()}]({file})" for title, file in files.items())
    return {files[title]: text for title, text in chapters.items()} | {
        "README.md": f"{NOTICE}\n\n# Reference\n\n{index}\n"
    }


def _checks_page() -> str:
    opening = "`amuse_py.testing.check_plugin` runs these checks, by the plugin's base class."
    rows = (
        [f"`{base.__name__}`", ", ".join(f"`{check}`" for check in contract.checks())]
        for base, contract in CONTRACTS.items()
    )
    return "\n\n".join([NOTICE, "# Plugin checks", opening, _rows(["Base", "Checks"], rows)]) + "\n"


def _cluster_page() -> str:
    opening = "The file that `--cluster` names is a JSON object with these keys:"
    return "\n\n".join([NOTICE, "# Cluster file", opening, _table(parameters(ClusterFile))]) + "\n"


def _usage(plugin: type[Plugin]) -> str:
    if plugin.kind == Step.kind:
        return f"The top level of a task file:\n\n{_table(parameters(Settings))}"
    implied = f" Parameters without a name mean `{plugin.implied}`." if plugin.implied else ""
    return (
        f'A task names one as `"name"`, or with parameters as `{{"name": "name", ...}}`.{implied}\n'
        f"`amuse-py list {plugin.kind}` lists those installed, and `amuse-py describe NAME` "
        "shows one."
    )


def _page(title: str, topics: Sequence[Topic], common: Sequence[Parameter], opening: str) -> str:
    blocks = [NOTICE, f"# {title.capitalize()}", opening]
    if common:
        blocks += [f"All {title} take these, unless their own table differs:", _table(common)]
    blocks.append(
        _rows(["Name", "Summary"], ([_link(t.name), _escaped(t.paragraphs[0])] for t in topics))
    )
    for topic in topics:
        blocks += [f"## `{topic.name}`", *map(_escaped, topic.paragraphs)]
        if specific := [parameter for parameter in topic.parameters if parameter not in common]:
            blocks.append(_table(specific))
    return "\n\n".join(blocks) + "\n"


def _link(name: str) -> str:
    return f"[`{name}`](#{name.lower().replace('.', '')})"


def _table(keys: Iterable[Parameter]) -> str:
    rows = (
        [f"`{k.name}`", default_in_words(k), values_in_words(k.values), _escaped(k.description)]
        for k in keys
    )
    return _rows(["Key", "Default", "Takes", "Meaning"], rows)


def _rows(head: list[str], rows: Iterable[list[str]]) -> str:
    cells = (
        [" ".join(cell.split()).replace("|", r"\|") for cell in row]
        for row in (head, ["---"] * len(head), *rows)
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _escaped(text: str) -> str:
    """Signs in formulas must not be read as emphasis or tags."""
    parts = CODE.split(text)
    parts[::2] = [re.sub(r"\*|<(?=\w)", r"\\\g<0>", part) for part in parts[::2]]
    return "".join(parts)
