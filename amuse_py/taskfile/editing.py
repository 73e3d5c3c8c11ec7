"""Replaces one value deep inside a task, for `--set` and for searches."""

from collections.abc import Sequence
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
