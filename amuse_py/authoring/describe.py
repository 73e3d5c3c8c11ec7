"""`amuse-py describe`: everything of one name, as plain text."""

import re
import textwrap

from amuse_py.authoring.topics import Topic, default_in_words, plugin_topic, values_in_words
from amuse_py.plugin import InvalidInputError, Registry, Step, suggest

LAID_OUT = re.compile(r"^(\s|[-*|] )", re.MULTILINE)
"""A paragraph with a list, a table or a formula keeps its lines."""


def names(registry: Registry) -> list[str]:
    """Whatever can be described."""
    plugins = (plugin.name for kind in registry.kinds() for plugin in registry.of_kind(kind))
    return sorted(set(plugins))


def describe(name: str, registry: Registry, width: int = 100) -> str:
    """The plugins of any kind, steps first, that are called `name`."""
    topics = []
    kinds = sorted(registry.kinds(), key=lambda kind: kind != Step.kind)
    for plugin in (p for kind in kinds for p in registry.of_kind(kind)):
        if plugin.name == name:
            topic = plugin_topic(plugin, registry)
            if reason := plugin.unavailable():
                topic = topic._replace(paragraphs=[*topic.paragraphs, f"Not available: {reason}"])
            topics.append(topic)
    if name in registry.kinds() and not topics:
        raise InvalidInputError(f"'{name}' is a kind of plugin. Run: amuse-py list {name}")
    if not topics:
        raise InvalidInputError(
            f"no plugin or step is called '{name}'. {suggest(name, names(registry))}"
        )
    return "\n\n".join(_text(topic, width) for topic in topics)


def _text(topic: Topic, width: int) -> str:
    def wrapped(text: str, first: str = "  ", rest: str = "  ") -> str:
        if LAID_OUT.search(text):
            return textwrap.indent(text, rest)
        return textwrap.fill(
            text, width, initial_indent=first, subsequent_indent=rest, break_long_words=False
        )

    keys = []
    for key in topic.parameters:
        default = default_in_words(key).strip("`")
        head = f"{key.name} (required)" if key.required else f"{key.name} = {default}"
        values = values_in_words(key.values).replace("`", "")
        keys.append(f"  {head.removesuffix(' = ')}")
        keys.append(wrapped(f"{key.description} Takes {values}.".lstrip(), " " * 6, " " * 6))
    blocks = [f"{topic.name} ({topic.kind})", *map(wrapped, topic.paragraphs)]
    return "\n\n".join([*blocks, "\n".join(keys) or "  It takes no parameters."])
