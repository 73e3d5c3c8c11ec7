"""`each`: one value in the file stands for several, and makes an axis of the results."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from amuse_py.data.table import escaped
from amuse_py.plugin import abridge
from amuse_py.taskfile.places import Place

T = TypeVar("T")
U = TypeVar("U")

Labels = Mapping[str, str]
"""A combination: the label on each of its axes."""

MOST_COMBINATIONS = 20_000
TOO_MANY = f"the axes make more than the limit of {MOST_COMBINATIONS:,} combinations"
RESULT_COLUMNS = frozenset(
    {"path", "source_path", "stem", "start", "end", "row", "copy", "fold", "repeat", "predicted"}
    | {"truth", "measure", "class", "value", "low", "high", "n", "count", "baseline", "ratio"}
    | {"difference", "p_value", "p_holm", "flags", "file"}
)


class PlacedError(Exception):
    """A problem at a place in the task."""

    def __init__(self, place: Place, *causes: str) -> None:
        self.place, self.causes = place, causes


class Axis(NamedTuple):
    labels: tuple[str, ...]
    explicit: bool
    place: Place


@dataclass(frozen=True)
class Variant:
    """A value with one option chosen at every `each`."""

    value: Any
    labels: Labels = field(default_factory=dict)
    chosen: Mapping[Place, str | int] = field(default_factory=dict)
    """The option taken at the place of each `each`."""

    def place(self, start: Place, keys: Iterable[str | int]) -> Place:
        """Where the file has what `keys` lead to in the value, which itself stands at `start`."""
        place, value = start, self.value
        for key in (*keys, None):
            while place in self.chosen:
                place = (*place, "each", self.chosen[place])
            if isinstance(value, dict) and isinstance(key, str):
                place, value = (*place, key), value.get(key)
            elif isinstance(value, list) and isinstance(key, int) and key < len(value):
                place, value = (*place, key), value[key]
        return place


def join(
    left: Iterable[tuple[Labels, T]], right: Sequence[tuple[Labels, U]]
) -> list[tuple[Labels, T, U]]:
    """Every pair that agrees on the axes that both have."""
    pairs: list[tuple[Labels, T, U]] = []
    for ours, first in left:
        for theirs, second in right:
            if all(ours.get(axis, label) == label for axis, label in theirs.items()):
                pairs.append(({**ours, **theirs}, first, second))
        if len(pairs) > MOST_COMBINATIONS:
            raise PlacedError((), TOO_MANY)
    return pairs


class Axes:
    """The axes of one task, in the order of their first use."""

    def __init__(self) -> None:
        self.known: dict[str, Axis] = {}

    def expand(self, value: Any, place: Place) -> list[Variant]:
        """A variant of `value` for every combination of the axes in it."""
        if isinstance(value, dict) and "each" in value:
            return self._options(value, place)
        if not isinstance(value, dict | list):
            return [Variant(value)]
        keys = list(value) if isinstance(value, dict) else list(range(len(value)))
        parts = {key: self.expand(value[key], (*place, key)) for key in keys}
        picks: list[tuple[Labels, dict[Any, Variant]]] = [({}, {})]
        for key, variants in parts.items():
            if variants[0].labels:
                pairs = join(picks, [(variant.labels, variant) for variant in variants])
                picks = [(labels, {**picked, key: variant}) for labels, picked, variant in pairs]
        results = []
        for labels, picked in picks:
            items = {key: picked.get(key, parts[key][0]).value for key in keys}
            chosen = {at: option for part in picked.values() for at, option in part.chosen.items()}
            whole = items if isinstance(value, dict) else list(items.values())
            results.append(Variant(whole, labels, chosen))
        return results

    def add(self, name: str, labels: tuple[str, ...], place: Place) -> None:
        """Declare an axis that a step makes itself."""
        self._declare(name, Axis(labels, True, place))

    def _options(self, each: dict[str, Any], place: Place) -> list[Variant]:
        options = each["each"]
        if unknown := each.keys() - {"each", "as"}:
            raise PlacedError((*place, min(unknown)), 'only "as" may stand beside "each"')
        if not isinstance(options, list | dict) or not options:
            raise PlacedError((*place, "each"), 'give a list of values, or {"label": value, ...}')
        keys: list[Any] = list(options) if isinstance(options, dict) else list(range(len(options)))
        labels = list(map(escaped, keys if isinstance(options, dict) else _labels(options, place)))
        name = each.get("as", _key_of(place))
        self._declare(name, Axis(tuple(labels), "as" in each, place))
        variants = []
        for key, label in zip(keys, labels, strict=True):
            nested = [(v.labels, v) for v in self.expand(options[key], (*place, "each", key))]
            for combination, _, inner in join([({name: label}, None)], nested):
                variants.append(Variant(inner.value, combination, {place: key, **inner.chosen}))
        return variants

    def _declare(self, name: Any, axis: Axis) -> None:
        if not isinstance(name, str) or not name.strip():
            raise PlacedError((*axis.place, "as"), "an axis is named by text")
        if name in RESULT_COLUMNS:
            raise PlacedError(
                axis.place, f"results already have a column '{name}'. Name this axis with \"as\"."
            )
        first = self.known.setdefault(name, axis)
        if first is axis:
            return
        if not (first.explicit and axis.explicit):
            raise PlacedError(
                axis.place,
                f"there is already an axis '{name}'. Give this one another name with \"as\", "
                'or give both the same "as" to move them together.',
            )
        if odd := set(first.labels) ^ set(axis.labels):
            raise PlacedError(
                axis.place,
                f"the axes '{name}' move together and need the same labels, but only one has "
                f"{abridge(sorted(odd))}",
            )


def _key_of(place: Place) -> str:
    return next(key for key in reversed(place) if isinstance(key, str) and key != "each")


def _labels(options: list[Any], place: Place) -> list[str]:
    """Plugins go by their names, and show their parameters only where names do not suffice."""
    short = [_label(option, False) for option in options]
    counts = Counter(short)
    labels = [
        label if counts[label] == 1 else _label(option, True)
        for label, option in zip(short, options, strict=True)
    ]
    label, count = Counter(labels).most_common(1)[0]
    if count > 1:
        raise PlacedError(
            (*place, "each"), f"'{label}' is listed {count} times. Remove the repeats."
        )
    return labels


def _label(value: Any, detailed: bool) -> str:
    match value:
        case str():
            return str(value)
        case list():
            return "+".join(_label(item, detailed) for item in value) or "none"
        case {"name": str(name), **rest}:
            return f"{name}({_label(rest, True)})" if detailed and rest else str(name)
        case {"each": _}:
            return "each"
        case dict():
            return " ".join(f"{key}={_label(item, True)}" for key, item in value.items())
    return "none" if value is None else json.dumps(value)
