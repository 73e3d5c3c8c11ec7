"""What there is to say about a plugin, for `describe` and the reference pages."""

import inspect
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import ValidationError

from amuse_py.authoring.parameters import (
    KIND,
    ONE_WILL_DO,
    Parameter,
    Schema,
    as_written,
    parameters,
)
from amuse_py.pipeline.options import ProcessingOptions
from amuse_py.pipeline.processing import Processing
from amuse_py.plugin import (
    AmuseError,
    EventFeature,
    Feature,
    FeatureOrSet,
    FeatureSet,
    Parameters,
    Plugin,
    Registry,
    Step,
    TrackFeature,
)
from amuse_py.results.words import count

NOUNS = {"integer": "a whole number", "number": "a number", "boolean": "`true` or `false`"}
BOUNDS = {
    "minimum": "from",
    "exclusiveMinimum": "above",
    "maximum": "up to",
    "exclusiveMaximum": "below",
    "multipleOf": "in steps of",
}


class Topic(NamedTuple):
    name: str
    kind: str
    paragraphs: Sequence[str]
    parameters: Sequence[Parameter]


def paragraphs(model: type[Parameters]) -> list[str]:
    return (inspect.getdoc(model) or "").split("\n\n")


def task_parameters(plugin: type[Plugin]) -> list[Parameter]:
    """A plugin's keys. Those of every step come last, and the task supplies an id and a seed."""
    if not issubclass(plugin, Step):
        return parameters(plugin)
    keys = [
        key._replace(default=None) if key.name in ("id", "seed") else key
        for key in parameters(plugin)
    ]
    return sorted(keys, key=lambda key: key.name in Step.model_fields)


def _of_step(step: type[Step[Any]]) -> list[str]:
    tables = "\n".join(f"- `{name}`: {content}" for name, content in step.tables.items())
    flow = f"It takes {', or '.join(step.takes)}, and makes {step.makes}."
    return [f"{flow} Its tables:", tables] if tables else [flow]


def plugin_topic(plugin: type[Plugin], registry: Registry) -> Topic:
    texts = paragraphs(plugin)
    if issubclass(plugin, FeatureOrSet) and not plugin.loads:
        # Columns may depend on a required parameter, or on a plugin that is not installed.
        with suppress(ValidationError, AmuseError, ImportError):
            texts += _of_features(plugin(), registry)
    if issubclass(plugin, Step):
        texts += _of_step(plugin)
    return Topic(plugin.name, plugin.kind, texts, task_parameters(plugin))


def _of_features(plugin: FeatureOrSet, registry: Registry) -> list[str]:
    statistics = registry.parameters(ProcessingOptions).statistics
    usual = Processing(apply=(), window=None, statistics=statistics, needed={})
    features = plugin.expanded()
    columns = [column for feature in features for column in usual.columns(feature)]
    ends = " … ".join(f"`{name}`" for name in dict.fromkeys(columns[:1] + columns[-1:]))
    vector = f"By default {count(len(columns), 'column')}: {ends}."
    if not isinstance(plugin, FeatureSet):
        return [f"{_extent(features[0])}. {vector}"]
    members = ", ".join(_member(feature) for feature in features)
    return [f"A set of {count(len(features), 'feature')}. {vector}", f"Members: {members}."]


def _extent(feature: Feature) -> str:
    values = count(len(feature.columns()), "value")
    if isinstance(feature, EventFeature):
        return f"Events with {values} each" if feature.columns() else "Events"
    return f"{values} per {'track' if isinstance(feature, TrackFeature) else 'frame'}"


def _member(feature: Feature) -> str:
    spec = as_written(feature)
    changed = {} if isinstance(spec, str) else spec
    words = [f"{key} {json.dumps(value)}" for key, value in changed.items() if key != "name"]
    return f"`{feature.name}`" + (f" ({', '.join(words)})" if words else "")


def default_in_words(parameter: Parameter) -> str:
    """Empty where the default is to give nothing."""
    if parameter.required:
        return "required"
    if parameter.default in (None, "", [], {}):
        return ""
    return f"`{json.dumps(parameter.default, ensure_ascii=False)}`"


def values_in_words(schema: Schema) -> str:
    """What a schema of `parameters` allows."""
    match schema:
        case {"anyOf": [number, {"items": item, "minItems": 2, "maxItems": 2}]} if number == item:
            return f"{values_in_words(number)}, or a range `[low, high]`"
        case {"anyOf": options}:
            return ", or ".join(values_in_words(o) for o in options if o != {"type": "null"})
        case {"const": only}:
            return f"only `{only}`"
        case {"enum": choices}:
            return "one of " + ", ".join(f"`{choice}`" for choice in choices)
        case {"type": "array", "items": item}:
            shape = "one or a list" if ONE_WILL_DO in schema else "a list"
            return f"{shape}, each {values_in_words(item)}"
        case {"type": "object", "properties": keys}:
            inner = (f"`{key}` ({values_in_words(values)})" for key, values in keys.items())
            return f"an object with {', '.join(inner)}"
        case {"type": "string"}:
            return "a path" if schema.get("format") == "path" else "text"
        case {"minimum": least, "maximum": most} if least == most:
            return f"only `{least}`"
        case {"type": str(type)} if type in NOUNS:
            bounds = (f"{BOUNDS[key]} {schema[key]:,.12g}" for key in BOUNDS if key in schema)
            return " ".join([NOUNS[type], *bounds])
        case {"type": "array" | "object" as type}:
            return "a list" if type == "array" else "an object"
    return f"any `{schema[KIND]}` plugin" if KIND in schema else "any value"
