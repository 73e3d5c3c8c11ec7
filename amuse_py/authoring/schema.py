"""The JSON Schema of task files. It keeps to draft 7, which editors support best."""

import json
from collections import defaultdict

from amuse_py.authoring.parameters import KIND, ONE_WILL_DO, Schema, object_of, parameters
from amuse_py.authoring.topics import task_parameters
from amuse_py.plugin import Plugin, Registry
from amuse_py.taskfile.task import Settings, step_types

EACH: Schema = {
    "type": "object",
    "required": ["each"],
    "additionalProperties": False,
    "properties": {
        "each": {
            "description": "Values to try one by one, as a list or by label. They make an axis.",
            "type": ["array", "object"],
            "minItems": 1,
            "minProperties": 1,
        },
        "as": {"description": "The axis's name. Axes of one name move together.", "type": "string"},
    },
}


def task_schema(registry: Registry) -> Schema:
    """What a task may hold with these plugins. It knows nothing of files, columns or ids."""
    builder = _SchemaBuilder(registry)
    task = object_of(parameters(Settings))
    keys = task["properties"]
    keys["$schema"] = {"description": "The file that `amuse-py schema` wrote.", "type": "string"}
    keys["seed"] = builder.varied(keys["seed"], "seed")
    keys["steps"]["items"] = builder.step()
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "An amuse-py task"}
    return head | task | {"definitions": builder.definitions}


class _SchemaBuilder:
    """Defines each distinct value once, so that its `each` can refer back to it."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.definitions: dict[str, Schema] = {"each": EACH}
        self.names: dict[str, str] = {}

    def step(self) -> Schema:
        types, rules = [], []
        for type in dict.fromkeys(step.name for step in step_types(self.registry)):
            options, namesakes = [], step_types(self.registry, type)
            for step in namesakes:
                keys = self._inside(object_of(task_parameters(step)), type)
                keys["properties"]["type"] = True
                options.append(keys)
            types.append({"const": type, "description": namesakes[0].summary()})
            rules.append({"if": _has("type", [type]), "then": {"anyOf": options}})
        return {
            "type": "object",
            "required": ["type"],
            "properties": {"type": {"anyOf": types}},
            "allOf": rules,
        }

    def varied(self, schema: Schema, name: str) -> Schema:
        """A reference to `schema`, in which `each` may replace the whole and any part."""
        text = json.dumps(schema)
        if text not in self.names:
            definition_name = self.names[text] = f"{name}-{len(self.names)}"
            notes = {key: schema[key] for key in ("description", "default") if key in schema}
            bare = {key: value for key, value in schema.items() if key not in notes}
            options = {
                "items": _reference(definition_name),
                "additionalProperties": _reference(definition_name),
            }
            each = {"allOf": [_reference("each")], "properties": {"each": options}}
            self.definitions[definition_name] = notes | {"anyOf": [*self._forms(bare, name), each]}
        return _reference(self.names[text])

    def _forms(self, schema: Schema, name: str) -> list[Schema]:
        if KIND in schema:
            return [self._kind(schema[KIND])]
        if schema == {"type": "string"}:  # A label such as 1 or true needs no quotes.
            return [{"type": ["string", "number", "boolean"]}]
        if "anyOf" in schema:
            return [form for option in schema["anyOf"] for form in self._forms(option, name)]
        whole = self._inside({key: schema[key] for key in schema if key != ONE_WILL_DO}, name)
        return [whole["items"], whole] if ONE_WILL_DO in schema else [whole]

    def _inside(self, schema: Schema, name: str) -> Schema:
        """`schema` with its parts varied."""
        result = dict(schema)
        if tuple_items := result.pop("prefixItems", None):
            result["items"] = [self.varied(item, name) for item in tuple_items]
        if "items" in schema:
            result["items"] = self.varied(schema["items"], name)
        if isinstance(values := schema.get("additionalProperties"), dict):
            result["additionalProperties"] = self.varied(values, name)
            result["not"] = {"required": ["each"]}
        if "properties" in schema:
            keys = schema["properties"].items()
            result["properties"] = {key: self.varied(value, key) for key, value in keys}
        return result

    def _kind(self, kind: str) -> Schema:
        if kind not in self.definitions:
            self.definitions[kind] = {}  # A plugin's parameters may name plugins of its own kind.
            self.definitions[kind] = self._plugins(kind, self.registry.of_kind(kind))
        return _reference(kind)

    def _plugins(self, kind: str, plugins: list[type[Plugin]]) -> Schema:
        if not plugins:
            return {"not": {}}
        listed = [{"const": plugin.name, "description": plugin.summary()} for plugin in plugins]
        name = self.varied({"anyOf": listed}, f"{kind}_name")
        alike: dict[str, list[str]] = defaultdict(list)
        for plugin in plugins:
            keys = self._inside(object_of(parameters(plugin)), plugin.name)
            keys["properties"]["name"] = True
            alike[json.dumps(keys)].append(plugin.name)
        implied = plugins[0].implied
        rules = [
            {"if": _has("name", names, or_absent=implied in names), "then": json.loads(keys)}
            for keys, names in alike.items()
        ]
        needy = [p.name for p in plugins if any(f.is_required() for f in p.model_fields.values())]
        bare = {"type": "string", "allOf": [name]} | ({"not": {"enum": needy}} if needy else {})
        full = {"type": "object", "properties": {"name": name}, "allOf": rules}
        return {"anyOf": [bare, full if implied else full | {"required": ["name"]}]}


def _has(key: str, values: list[str], *, or_absent: bool = False) -> Schema:
    return {"properties": {key: {"enum": values}}} | ({} if or_absent else {"required": [key]})


def _reference(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}
