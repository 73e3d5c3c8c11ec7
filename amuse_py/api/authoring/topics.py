"""What there is to say about a plugin or a step, for `describe` and the reference pages."""

import inspect
import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pydantic import ValidationError

from amuse_py.api.authoring.parameters import (
    KIND,
    ONE_WILL_DO,
    Parameter,
    Schema,
    as_given,
    parameters,
)
from amuse_py.engine.recipe import Processing
from amuse_py.plugin import (
    AmuseError,
    EventFeature,
    Feature,
    FeatureOrSet,
    FeatureSet,
    Parameters,
    Plugin,
    Registry,
    TrackFeature,
)
from amuse_py.report.words import count
from amuse_py.taskfile.models import STEP_KEYS, ProcessingKeys, StemValidationKeys, StepKeys
from amuse_py.taskfile.task import defaults

STEP = "step"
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


def summary(model: type[Parameters]) -> str:
    return " ".join(paragraphs(model)[0].split())


def paragraphs(model: type[Parameters]) -> list[str]:
    return (inspect.getdoc(model) or "").split("\n\n")


def step_models() -> dict[str, list[type[StepKeys]]]:
    """The keys of each type of step. A validation has other keys after a separation."""
    models = defaultdict(list)
    every: list[type[StepKeys]] = [*STEP_KEYS, StemValidationKeys]
    for model in every:
        models[model.type].append(model)
    return dict(models)


def step_parameters(model: type[StepKeys]) -> list[Parameter]:
    """A step's own keys, then those of every step. The task supplies an id and a seed."""
    keys = [
        key._replace(required=False, default=None) if key.name in ("id", "seed") else key
        for key in parameters(model)
    ]
    return sorted(keys, key=lambda key: key.name in StepKeys.model_fields)


def step_topic(model: type[StepKeys]) -> Topic:
    return Topic(model.type, STEP, paragraphs(model), step_parameters(model))


def plugin_topic(plugin: type[Plugin], registry: Registry) -> Topic:
    texts = paragraphs(plugin)
    if issubclass(plugin, FeatureOrSet) and not plugin.loads:
        # Columns may depend on a required parameter, or on a plugin that is not installed.
        with suppress(ValidationError, AmuseError, ImportError):
            texts += _of_features(plugin(), registry)
    return Topic(plugin.name, plugin.kind, texts, parameters(plugin))


def _of_features(given: FeatureOrSet, registry: Registry) -> list[str]:
    statistics = defaults(ProcessingKeys, registry).statistics
    usual = Processing(apply=(), window=None, statistics=statistics, needed={})
    features = given.expanded()
    columns = [column for feature in features for column in usual.columns(feature)]
    ends = " … ".join(f"`{name}`" for name in dict.fromkeys(columns[:1] + columns[-1:]))
    vector = f"By default {count(len(columns), 'column')}: {ends}."
    if not isinstance(given, FeatureSet):
        return [f"{_extent(features[0])}. {vector}"]
    members = ", ".join(_member(feature) for feature in features)
    return [f"A set of {count(len(features), 'feature')}. {vector}", f"Members: {members}."]


def _extent(feature: Feature) -> str:
    values = count(len(feature.columns()), "value")
    if isinstance(feature, EventFeature):
        return f"Events with {values} each" if feature.columns() else "Events"
    return f"{values} per {'track' if isinstance(feature, TrackFeature) else 'frame'}"


def _member(feature: Feature) -> str:
    given = as_given(feature)
    changed = {} if isinstance(given, str) else given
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
