"""XML to plain values.

Elements alternate between keys and values: `<features>` is a key, and `<mfcc/>` in it a value.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any
from xml.sax import SAXParseException
from xml.sax.handler import ContentHandler

from amuse_py.plugin import InvalidInputError
from amuse_py.plugin.errors import Location

VALUE_TAGS = frozenset({"value", "item", "string", "list", "object", "each"})
LITERAL = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?(e[+-][0-9]+)?")


def scalar(text: str) -> Any:
    """A number, truth value or null if that is exactly how JSON would write it; else the text."""
    if LITERAL.fullmatch(text) and json.dumps(value := json.loads(text)) == text:
        return value
    return text


@dataclass
class Element:
    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)
    text: str = ""

    @property
    def is_key(self) -> bool:
        """Whether its content shows that it is a key, although it stands where a value may."""
        holds_values = any(child.tag in VALUE_TAGS for child in self.children)
        return self.tag not in VALUE_TAGS and (
            self.tag == "entry" or holds_values or bool(self.text.strip())
        )


def read(data: bytes, name: str, deepest: int) -> tuple[Any, dict[Location, int]]:
    """The task in an XML file, and the line of each value."""
    import defusedxml.sax

    tree = _Tree(name, deepest)
    try:
        defusedxml.sax.parseString(data, tree)
    except SAXParseException as error:
        place = f"{name}:{error.getLineNumber()}:{(error.getColumnNumber() or 0) + 1}"
        last = tree.open[-1]
        inside = f" inside <{last.tag}> of line {last.line}" if last.tag else ""
        raise InvalidInputError(
            f"{place}: not valid XML ({error.getMessage()}){inside}. Close every element, "
            "put attribute values in quotes, and write & as &amp;."
        ) from None
    except defusedxml.DefusedXmlException:
        raise InvalidInputError(f"{name}: entities are not allowed. Remove the DOCTYPE.") from None
    except (LookupError, ValueError) as error:
        raise InvalidInputError(f"{name}:1: {error}. Save the file as UTF-8.") from None
    reader = _Reader(name)
    return reader.task(tree.open[0].children[0]), reader.lines


class _Tree(ContentHandler):
    def __init__(self, name: str, deepest: int) -> None:
        super().__init__()
        self.name, self.deepest = name, deepest
        self.open = [Element("", {}, 0)]

    def setDocumentLocator(self, locator: Any) -> None:  # noqa: N802
        self.locator = locator

    def startElement(self, name: str, attrs: Any) -> None:  # noqa: N802
        attributes = {
            key: text for key, text in attrs.items() if not key.startswith(("xmlns", "xsi:"))
        }
        element = Element(name, attributes, self.locator.getLineNumber())
        self.open[-1].children.append(element)
        self.open.append(element)
        if len(self.open) > 2 * self.deepest:
            cause = f"values are nested deeper than the limit of {self.deepest}"
            raise InvalidInputError(f"{self.name}:{element.line}: {cause}")

    def endElement(self, name: str) -> None:  # noqa: N802
        self.open.pop()

    def characters(self, content: str) -> None:
        self.open[-1].text += content


class _Reader:
    def __init__(self, name: str) -> None:
        self.name = name
        self.lines: dict[Location, int] = {}

    def refuse(self, element: Element, cause: str) -> InvalidInputError:
        return InvalidInputError(f"{self.name}:{element.line}: <{element.tag}> {cause}")

    def task(self, root: Element) -> dict[str, Any]:
        if root.tag != "task":
            raise self.refuse(root, "cannot be the outermost element. Use <task>.")
        settings = {"entry", "version", "seed", "max_failures", "description"}
        steps = [child for child in root.children if child.tag not in settings]
        root.children = [child for child in root.children if child.tag in settings]
        top = self.mapping(root, ())
        listed = [self.mapping(step, ("steps", n), type=step.tag) for n, step in enumerate(steps)]
        return top | {"steps": listed}

    def refuse_text(self, element: Element) -> None:
        if text := element.text.strip():
            raise self.refuse(element, f"holds stray text: '{text[:40]}'")

    def mapping(self, element: Element, place: Location, **first: str) -> dict[str, Any]:
        """An element whose attributes and children are keys."""
        self.lines.setdefault(place, element.line)
        self.refuse_text(element)
        result: dict[str, Any] = dict(first)
        pairs = [(key, scalar(text)) for key, text in element.attributes.items()]
        for child in element.children:
            key = child.attributes.pop("key", "") if child.tag == "entry" else child.tag
            pairs.append((key, self.content(child, (*place, key))))
        for key, value in pairs:
            if key in result:
                raise self.refuse(element, f"gives '{key}' twice. Remove one.")
            result[key] = value
        return result

    def content(self, key: Element, place: Location) -> Any:
        """What a key element holds."""
        self.lines[place] = key.line
        if key.attributes or any(child.is_key for child in key.children):
            return self.mapping(key, place)
        if not key.children:
            return scalar(key.text.strip()) if key.text.strip() else []
        if len(key.children) == 1 and not key.text.strip():
            return self.value(key.children[0], place)
        return self.values(key, place)

    def values(self, element: Element, place: Location) -> list[Any]:
        self.refuse_text(element)
        return [self.value(child, (*place, index)) for index, child in enumerate(element.children)]

    def value(self, element: Element, place: Location) -> Any:
        self.lines[place] = element.line
        match element.tag:
            case "string" | "list" if element.attributes:
                raise self.refuse(element, "takes no attributes")
            case "string" if element.children:
                raise self.refuse(element, "holds only text")
            case "string":
                return element.text
            case "value" | "item":
                return self.content(element, place)
            case "list":
                return self.values(element, place)
            case "object":
                return self.mapping(element, place)
            case "each":
                return {"each": self.options(element, (*place, "each")), **element.attributes}
        plugin = self.mapping(element, place, name=element.tag)
        return plugin if len(plugin) > 1 else element.tag

    def options(self, each: Element, place: Location) -> Any:
        if not any(child.tag == "option" for child in each.children):
            return self.values(each, place)
        options = {}
        for child in each.children:
            label = child.attributes.pop("label", None)
            if child.tag != "option" or label is None or label in options:
                cause = 'should be an <option label="..."> with a label of its own'
                raise self.refuse(child, cause)
            options[label] = self.content(child, (*place, label))
        return options
