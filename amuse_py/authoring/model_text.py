"""`amuse-py describe MODEL`: what a model file is, and what it was trained on."""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from amuse_py.models.model import file_hash, read_content, read_model, reading
from amuse_py.plugin import InvalidInputError, Registry, State

INDENT = 17
SHOWN = 30


def describe_model(path: Path, registry: Registry, width: int = 100) -> str:
    """A model file as text. A model that cannot run, as without its plugin, gets the reason."""
    with reading(path):
        entries = [("hash", file_hash(path)), *_entries(read_content(path))]
    try:
        read_model(path, registry)
    except InvalidInputError as error:
        entries.append(("not usable", str(error).partition("usable model: ")[2]))
    lines = (
        textwrap.fill(
            text,
            width,
            initial_indent=f"  {name} ".ljust(INDENT),
            subsequent_indent=" " * INDENT,
            break_long_words=False,
            break_on_hyphens=False,
        )
        for name, text in entries
        if text
    )
    return "\n".join([f"{path} (model)", "", *lines])


def _entries(content: State) -> Iterator[tuple[str, str]]:
    model, training = content["model"], content.get("training", {})
    counts = training.get("counts", [()] * len(model["targets"]))
    targets = list(map(_target, model["targets"], counts))
    yield "predicts", _some(targets)
    if training:
        grouped = f" (by {training['group']})" if training["group"] else ""
        size = f"{training['tracks']:,} tracks in {training['groups']:,} groups{grouped}"
        yield "trained on", f"{size} of {training['dataset']}, with the seed {training['seed']}"
        yield "degraded by", "; ".join(filter(None, map(_text, training["degradations"])))
        yield "data hash", training["hash"]
    else:
        yield "trained on", "the version that wrote it did not record this"
    if recipe := model["recipe"]:
        yield "loading", _text(recipe["loading"])
        yield "separation", _text(recipe["separation"])
        yield "features", _some([feature["name"] for feature in recipe["features"]])
        yield "processing", _text(recipe["processing"])
    yield "reads", f"{len(model['columns']):,} columns of {'audio' if recipe else 'ready vectors'}"
    yield from ((key, _text(value)) for key, value in model["estimator"].items())
    yield "files", ", ".join(content.get("files", ()))
    yield "versions", ", ".join(map(" ".join, content["versions"].items()))


def _target(target: State, counts: list[float]) -> str:
    name = target["category"] or target["column"]
    if not target["classes"]:
        return f"{name}: a number"
    sizes = [f" ({count:,.0f})" for count in counts] or [""] * len(target["classes"])
    return f"{name}: {', '.join(map(str.__add__, target['classes'], sizes))}"


def _some(items: list[str]) -> str:
    separator = "; " if ":" in items[0] else ", "
    shown = separator.join(items[:SHOWN])
    return f"{shown} and {len(items) - SHOWN} more" if len(items) > SHOWN else shown


def _text(value: Any) -> str:
    """Parameters in brief, without those that are not set."""
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if not isinstance(value, dict):
        return "" if value is None or value is False else json.dumps(value).strip('"')
    parameters = ((key, _text(item)) for key, item in value.items() if key != "name")
    inner = ", ".join(f"{key} {text}" for key, text in parameters if text)
    name = value.get("name", "")
    return f"{name} ({inner})" if name and inner else name or inner
