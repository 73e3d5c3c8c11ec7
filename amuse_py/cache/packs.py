"""Tidies the cache after a run: merges small files, which make reruns slow, and prunes it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from amuse_py.cache.store import Store, read
from amuse_py.data.atomic import DiskError
from amuse_py.plugin import State

FEW = 32
"""The number of small packs that are left unmerged."""
SMALL, FULL = 1 << 20, 16 << 20


def tidy(store: Store, keys: Iterable[str], limit: float, started: float) -> None:
    """After a run: merge its packs, and prune what other runs left down to `limit` bytes."""
    with suppress(DiskError):  # A read-only or full cache stays as it is.
        for key in keys:
            merge_packs(store, key)
    store.prune(limit, math.inf, keep_since=started - 60)


def merge_packs(store: Store, key: str) -> None:
    """Merge small packs. The new one appears first, so that no other run misses a result."""
    sizes = {}
    for path in store.list_packs("tracks", key):
        with suppress(OSError):
            sizes[path] = path.stat().st_size
    small = [path for path, size in sizes.items() if size < SMALL]
    if len(small) <= FEW:
        return
    alike: dict[tuple[str, ...], dict[Path, State]] = defaultdict(dict)
    held = 0
    for path in small:
        if state := read(path):
            alike[tuple(state["groups"])][path] = state
            held += sizes[path]
        if held > FULL or path is small[-1]:
            for packs in (packs for packs in alike.values() if len(packs) > 1):
                store.add("tracks", key, _joined(list(packs.values())))
                for merged in packs:
                    with suppress(OSError):  # Gone already, or another user's.
                        merged.unlink()
            alike, held = defaultdict(dict), 0


def _joined(packs: Sequence[State]) -> State:
    lists = {k: [x for pack in packs for x in pack[k]] for k in ("track_keys", "info", "counts")}
    arrays = {k: np.concatenate([pack[k] for pack in packs]) for k in ("spans", "values")}
    return packs[0] | lists | arrays
