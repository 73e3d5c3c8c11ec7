"""`each`: one value in the file stands for several, and makes an axis of the results."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from amuse_py.data.table import escaped
from amuse_py.plugin import AxisValues, LocatedError, abridge
from amuse_py.plugin.errors import Location

T = TypeVar("T")
U = TypeVar("U")


MAX_COMBINATIONS = 20_000
TOO_MANY = f"the axes make more than the limit of {MAX_COMBINATIONS:,} combinations"
RESULT_COLUMNS = frozenset(
    {"path", "source_path", "stem", "start", "end", "row", "copy", "fold", "repeat", "predicted"}
    | {"truth", "measure", "class", "value", "low", "high", "n", "count", "baseline", "ratio"}
    | {"difference", "p_value", "p_holm", "confidence", "flags", "file"}
)


class Axis(NamedTuple):
    labels: tuple[str, ...]
    explicit: bool
    location: Location


@dataclass(frozen=True)
class ExpandedValue:
    """A value with one option chosen at every `each`."""

    value: Any
    axes: AxisValues = field(default_factory=dict)
    chosen: Mapping[Location, str | int] = field(default_factory=dict)
    """The option taken at the place of each `each`."""

    def locate(self, start: Location, keys: Iterable[str | int]) -> Location:
        """Where the file has what `keys` lead to in the value, which itself stands at `start`."""
        location, value = start, self.value
        for key in (*keys, None):
            while location in self.chosen:
                location = (*location, "each", self.chosen[location])
            if isinstance(value, dict) and isinstance(key, str):
                location, value = (*location, key), value.get(key)
            elif isinstance(value, list) and isinstance(key, int) and key < len(value):
                location, value = (*location, key), value[key]
        return location


def join(
    left: Iterable[tuple[AxisValues, T]], right: Sequence[tuple[AxisValues, U]]
) -> list[tuple[AxisValues, T, U]]:
    """Every pair that agrees on the axes that both have."""
    pairs: list[tuple[AxisValues, T, U]] = []
    for ours, first in left:
        for theirs, second in right:
            if all(ours.get(axis, label) == label for axis, label in theirs.items()):
                pairs.append(({**ours, **theirs}, first, second))
        if len(pairs) > MAX_COMBINATIONS:
            raise LocatedError((), TOO_MANY)
    return pairs


class Axes:
    """The axes of one task, in the order of their first use."""

    def __init__(self) -> None:
        self.known: dict[str, Axis] = {}
        self._keys: dict[str, set[str]] = defaultdict(set)

    @property
    def of_seeds(self) -> list[str]:
        """The axes whose every `each` stands at a key `seed`."""
        return [name for name, keys in self._keys.items() if keys == {"seed"}]

    def expand(self, value: Any, location: Location) -> list[ExpandedValue]:
        """A variant of `value` for every combination of the axes in it."""
        if isinstance(value, dict) and "each" in value:
            return self._options(value, location)
        if not isinstance(value, dict | list):
            return [ExpandedValue(value)]
        keys = list(value) if isinstance(value, dict) else list(range(len(value)))
        parts = {key: self.expand(value[key], (*location, key)) for key in keys}
        picks: list[tuple[AxisValues, dict[Any, ExpandedValue]]] = [({}, {})]
        for key, variants in parts.items():
            if variants[0].axes:
                pairs = join(picks, [(variant.axes, variant) for variant in variants])
                picks = [(labels, {**picked, key: variant}) for labels, picked, variant in pairs]
        results = []
        for labels, picked in picks:
            items = {key: picked.get(key, parts[key][0]).value for key in keys}
            chosen = {at: option for part in picked.values() for at, option in part.chosen.items()}
            whole = items if isinstance(value, dict) else list(items.values())
            results.append(ExpandedValue(whole, labels, chosen))
        return results

    def add(self, name: str, labels: tuple[str, ...], location: Location) -> None:
        """Declare an axis that a step makes itself."""
        self._declare(name, Axis(labels, True, location))

    def _options(self, each: dict[str, Any], location: Location) -> list[ExpandedValue]:
        options = each["each"]
        if unknown := each.keys() - {"each", "as"}:
            raise LocatedError((*location, min(unknown)), 'only "as" may stand beside "each"')
        if not isinstance(options, list | dict) or not options:
            raise LocatedError(
                (*location, "each"), 'give a list of values, or {"label": value, ...}'
            )
        keys: list[Any] = list(options) if isinstance(options, dict) else list(range(len(options)))
        labels = list(
            map(escaped, keys if isinstance(options, dict) else _labels(options, location))
        )
        name = each.get("as", _key_of(location))
        self._declare(name, Axis(tuple(labels), "as" in each, location))
        self._keys[name].add(_key_of(location))
        variants = []
        for key, label in zip(keys, labels, strict=True):
            nested = [(v.axes, v) for v in self.expand(options[key], (*location, "each", key))]
            for combination, _, inner in join([({name: label}, None)], nested):
                variants.append(
                    ExpandedValue(inner.value, combination, {location: key, **inner.chosen})
                )
        return variants

    def _declare(self, name: Any, axis: Axis) -> None:
        if not isinstance(name, str) or not name.strip():
            raise LocatedError((*axis.location, "as"), "an axis is named by text")
        if name in RESULT_COLUMNS:
            raise LocatedError(
                axis.location,
                f"results already have a column '{name}'. Name this axis with \"as\".",
            )
        first = self.known.setdefault(name, axis)
        if first is axis:
            return
        if not (first.explicit and axis.explicit):
            raise LocatedError(
                axis.location,
                f"there is already an axis '{name}'. Give this one another name with \"as\", "
                'or give both the same "as" to move them together.',
            )
        if odd := set(first.labels) ^ set(axis.labels):
            raise LocatedError(
                axis.location,
                f"the axes '{name}' move together and need the same labels, but only one has "
                f"{abridge(sorted(odd))}",
            )


def _key_of(location: Location) -> str:
    return next(key for key in reversed(location) if isinstance(key, str) and key != "each")


def _labels(options: list[Any], location: Location) -> list[str]:
    """Plugins go by their names, and show their parameters only where names do not suffice."""
    short = [_label(option, False) for option in options]
    counts = Counter(short)
    labels = [
        label if counts[label] == 1 else _label(option, True)
        for label, option in zip(short, options, strict=True)
    ]
    label, count = Counter(labels).most_common(1)[0]
    if count > 1:
        raise LocatedError(
            (*location, "each"), f"'{label}' is listed {count} times. Remove the repeats."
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
