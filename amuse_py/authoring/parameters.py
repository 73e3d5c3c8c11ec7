"""The fields of a parameter model as a task file sees them."""

import ast
import inspect
import sys
from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

from pydantic import PydanticUserError, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from amuse_py.plugin import Many, Parameters, Plugin

Schema = dict[str, Any]

KIND = "kind"
"""In a schema of this module, `{"kind": "classifier"}` stands for any plugin of that kind."""
ONE_WILL_DO = "oneWillDo"
"""Marks an array in whose place a single item may stand."""


class Parameter(NamedTuple):
    name: str
    values: Schema
    required: bool
    default: Any
    description: str


def parameters(model: type[Parameters]) -> list[Parameter]:
    """A model's fields, the required ones first."""
    fields = [
        Parameter(
            field.alias or name,
            _values(field.annotation, *field.metadata),
            field.is_required(),
            None if field.is_required() else as_written(_default(field)),
            " ".join((field.description or _docstring(model, name)).split()),
        )
        for name, field in model.model_fields.items()
    ]
    return sorted(fields, key=lambda parameter: not parameter.required)


def as_written(value: Any) -> Any:
    """A value as one would write it in a task file, without the defaults of a plugin."""
    match value:
        case Parameters():
            fields = type(value).model_fields
            changed = {
                key: as_written(item) for key, item in value if item != _default(fields[key])
            }
            if not isinstance(value, Plugin):
                return changed
            return {"name": value.name, **changed} if changed else value.name
        case tuple() | list():
            return [as_written(item) for item in value]
        case Mapping():
            return {key: as_written(item) for key, item in value.items()}
    return to_jsonable_python(value, fallback=str)


def object_of(fields: list[Parameter]) -> Schema:
    """The schema of an object that has these keys and no other."""

    def described(field: Parameter) -> Schema:
        notes = {"description": field.description or None, "default": field.default}
        return {key: note for key, note in notes.items() if note is not None} | field.values

    required = [field.name for field in fields if field.required]
    return {
        "type": "object",
        "properties": {field.name: described(field) for field in fields},
        "additionalProperties": False,
    } | ({"required": required} if required else {})


def _default(field: FieldInfo) -> Any:
    return field.get_default(call_default_factory=True, validated_data={})


def _values(annotation: Any, *rules: Any) -> Schema:
    """pydantic's own schemas know neither plugins by name nor lists for which one item will do."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _values(*parts, *rules)
    for rule in rules:  # A validator may accept shorter forms than the type that it gives.
        if get_origin(input_type := getattr(rule, "json_schema_input_type", None)):
            return _values(input_type)
    if origin in (Union, UnionType):
        return {"anyOf": [_values(p) if p is NoneType else _values(p, *rules) for p in parts]}
    if origin is dict:
        return {"type": "object", "additionalProperties": _values(parts[1])}
    if origin is list or (origin is tuple and parts[-1] is ...):
        array = _plain(tuple[Any, ...], *rules) | {"items": _values(parts[0])}
        return array | ({ONE_WILL_DO: True} if get_args(Many)[1] in rules else {})
    if origin is None and isinstance(annotation, type) and issubclass(annotation, Parameters):
        if issubclass(annotation, Plugin) and not hasattr(annotation, "name"):
            return {KIND: annotation.kind}
        return object_of(parameters(annotation))
    if annotation is Path:
        return {"type": "string", "format": "path"}
    return _plain(annotation, *rules)


def _plain(annotation: Any, *rules: Any) -> Schema:
    """pydantic's schema; anything at all for a type that has none that stands alone."""
    try:
        adapter: TypeAdapter[Any] = TypeAdapter(Annotated[annotation, None, *rules])
        schema = adapter.json_schema()
    except PydanticUserError:
        return {}
    return {} if "$defs" in schema else schema


def _docstring(model: type[Parameters], field: str) -> str:
    """The docstring under a field, from the nearest class that has one."""
    texts = (_docstrings(base.__module__).get((base.__name__, field)) for base in model.__mro__)
    return next(filter(None, texts), "")


@cache
def _docstrings(module: str) -> dict[tuple[str, str], str]:
    """Python drops these, and pydantic would read them at every start."""
    try:
        tree = ast.parse(inspect.getsource(sys.modules[module]))
    except (KeyError, OSError, TypeError):
        return {}
    texts = {}
    for model in (node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)):
        for pair in pairwise(model.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=field)), ast.Expr(ast.Constant(str(text))):
                    texts[model.name, field] = text
    return texts
