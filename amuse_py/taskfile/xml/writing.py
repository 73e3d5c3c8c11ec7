"""Plain values to the XML that reads back as exactly those values."""

import json
import re
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from amuse_py.plugin import InvalidInputError
from amuse_py.taskfile.xml.reading import VALUE_TAGS, scalar

NAME = re.compile(r"(?!xml)[A-Za-z_][A-Za-z0-9_.-]*")
UNWRITABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write(task: Any) -> str:
    steps = task.get("steps") if isinstance(task, dict) else None
    if not isinstance(steps, list) or not all(
        isinstance(step, dict) and _is_tag(step.get("type")) for step in steps
    ):
        raise InvalidInputError('a task needs a list of "steps", each with a "type"')
    root = Element("task")
    _keys(root, task, without="steps")
    for setting in root:  # Only so can it be told from a step.
        if setting.tag != "entry":
            setting.attrib, setting.tag = {"key": setting.tag, **setting.attrib}, "entry"
    for step in steps:
        _keys(SubElement(root, step["type"]), step, without="type")
    indent(root)
    text = tostring(root, encoding="unicode").replace(" />", "/>").replace("\r", "&#13;")
    if match := UNWRITABLE.search(text):
        raise InvalidInputError(f"XML cannot hold the character {match[0]!r}")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _is_tag(name: Any) -> bool:
    reserved = {*VALUE_TAGS, "entry", "option", "key", "label"}
    return isinstance(name, str) and bool(NAME.fullmatch(name)) and name not in reserved


def _attribute(value: Any) -> str | None:
    """The text that reads back as this value, if there is one."""
    if isinstance(value, dict | list):
        return None
    text = value if isinstance(value, str) else json.dumps(value)
    return text if type(scalar(text)) is type(value) else None


def _is_each(value: dict[str, Any]) -> bool:
    options = value.get("each")
    plain = value.keys() <= {"each", "as"} and isinstance(value.get("as", ""), str)
    return plain and (isinstance(options, list) or (isinstance(options, dict) and bool(options)))


def _is_plugin(value: dict[str, Any]) -> bool:
    return len(value) > 1 and _is_tag(value.get("name"))


def _keys(element: Element, mapping: dict[str, Any], without: str | None = None) -> None:
    for key, value in mapping.items():
        if key == without:
            continue
        if not _is_tag(key):
            _content(SubElement(element, "entry", key=key), value)
        elif (text := _attribute(value)) is not None:
            element.set(key, text)
        else:
            _content(SubElement(element, key), value)


def _content(key: Element, value: Any) -> None:
    """Fill a key element in the shortest form that is not ambiguous."""
    if isinstance(value, list) and len(value) > 1:
        for item in value:
            _value(key, item)
    elif (
        isinstance(value, dict)
        and not (_is_each(value) or _is_plugin(value))
        and any(_is_tag(name) and _attribute(item) is not None for name, item in value.items())
    ):
        _keys(key, value)
    else:
        _value(key, value)


def _value(parent: Element, value: Any) -> None:
    if isinstance(value, list):
        element = SubElement(parent, "list")
        for item in value:
            _value(element, item)
    elif isinstance(value, dict) and _is_each(value):
        element = SubElement(parent, "each", {"as": value["as"]} if "as" in value else {})
        for option in value["each"]:
            if isinstance(value["each"], dict):
                _content(SubElement(element, "option", label=option), value["each"][option])
            else:
                _value(element, option)
    elif isinstance(value, dict) and _is_plugin(value):
        _keys(SubElement(parent, value["name"]), value, without="name")
    elif isinstance(value, dict):
        _keys(SubElement(parent, "object"), value)
    elif _is_tag(value):
        SubElement(parent, value)
    elif (text := _attribute(value)) and text == text.strip():
        SubElement(parent, "value").text = text
    elif isinstance(value, str):
        SubElement(parent, "string").text = value
    else:
        raise InvalidInputError(f"XML cannot hold the number {value}")
