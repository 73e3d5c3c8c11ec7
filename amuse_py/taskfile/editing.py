"""Replaces values deep inside a task, as `--set` and searches do."""

from collections.abc import Callable, Sequence
from typing import Any


def replaced(whole: Any, keys: Sequence[str], value: Any) -> Any:
    """A copy of `whole` with `value` where the keys lead. A plugin's bare name takes keys too.

    Raise `IndexError` for a key that does not fit its list or axis.
    """
    if not keys:
        return value
    key, *rest = keys
    if isinstance(whole, list):
        if not key.isdecimal() or (index := int(key)) >= len(whole):
            raise IndexError(f"'{key}' is no index into a list of {len(whole)}")
        return [*whole[:index], replaced(whole[index], rest, value), *whole[index + 1 :]]
    if not isinstance(whole, dict):
        whole = {"name": whole} if isinstance(whole, str) else {}
    if "each" in whole and key not in ("each", "as"):
        raise IndexError(f"this is an axis. Set it whole, or one option as in each.0.{key}")
    return {**whole, key: replaced(whole.get(key), rest, value)}


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON value with `change` applied to each text in it."""
    if isinstance(value, dict):
        return {key: map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
