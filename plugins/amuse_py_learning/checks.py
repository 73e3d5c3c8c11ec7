"""Checks of stored state, beyond those of the plugin API."""

from amuse_py.plugin import Floats, State, StateError, expect_floats, expect_indices


def expect_part(state: State, key: str) -> State:
    """`state[key]` if it is itself a state."""
    if not isinstance(part := state.get(key), dict):
        raise StateError(f"'{key}' is not an object")
    return part


def expect_parts(state: State, key: str, count: int | None = None) -> list[State]:
    """`state[key]` if it is a list of `count` states; None allows any number."""
    parts = state.get(key)
    if not (isinstance(parts, list) and all(isinstance(part, dict) for part in parts)):
        raise StateError(f"'{key}' is not a list of objects")
    if count not in (None, len(parts)):
        raise StateError(f"'{key}' has {len(parts)} items, not {count}")
    return parts


def expect_bounds(state: State, key: str, parts: int, total: int) -> None:
    """Check that `state[key]` holds the bounds that cut `total` items into `parts` runs."""
    bounds = expect_indices(state, key, parts + 1, below=total + 1)
    if bounds[0] != 0 or bounds[-1] != total or (bounds[1:] < bounds[:-1]).any():
        raise StateError(f"'{key}' does not rise from 0 to {total}")


def expect_amounts(state: State, key: str, *shape: int | None) -> Floats:
    """`state[key]` if it is an array of that shape whose floats are finite and not negative."""
    array = expect_floats(state, key, *shape)
    if (array < 0).any():
        raise StateError(f"'{key}' holds a negative value")
    return array
