"""Finds the tracks of a run that hold the same recording, from their fingerprints and hashes."""

from collections.abc import Iterable, Sequence

import numpy as np

from amuse_py.audio.fingerprints import FINGERPRINT, matching_pairs
from amuse_py.data.dataset import Track
from amuse_py.jobs.outputs.fingerprints import FingerprintOutput
from amuse_py.jobs.track_cache import TrackCache
from amuse_py.plugin import Ints


def find_duplicates(tracks: Sequence[Track], caches: Iterable[TrackCache]) -> dict[int, int]:
    """For each further copy of a recording, the number of the first.

    Tracks of one file are no copies of each other: it is listed twice, or its music repeats.
    """
    pairs, numbers, prints = [], [], []
    first_with: dict[str, int] = {}
    for cache in (cache for cache in caches if isinstance(cache.output, FingerprintOutput)):
        done, rows = cache.tracks[cache.has(cache.tracks, [FingerprintOutput.group])], []
        for number in done.tolist():
            hashed = cache.info[cache.slot[number]]["audio_hash"]
            if hashed and hashed in first_with:  # Silence is no recording.
                pairs.append((first_with[hashed], number))
            else:
                first_with[hashed] = number
                rows.append(number)
        numbers += rows
        prints.append(cache.values[cache.rows(np.array(rows, np.intp))].view(FINGERPRINT)[:, 0])
    if numbers:
        every = np.concatenate(prints) if prints[1:] else prints[0]
        pairs += [(numbers[a], numbers[b]) for a, b in matching_pairs(every)]
    firsts = connected(
        len(tracks), ((a, b) for a, b in pairs if tracks[a].files != tracks[b].files)
    )
    return {number: first for number, first in enumerate(firsts.tolist()) if number != first}


def connected(count: int, pairs: Iterable[tuple[int, int]]) -> Ints:
    """For each number below `count`, the lowest that any chain of pairs links it to."""
    parent = list(range(count))

    def root(number: int) -> int:
        while parent[number] != number:
            parent[number] = parent[parent[number]]
            number = parent[number]
        return number

    for pair in pairs:
        low, high = sorted(map(root, pair))
        parent[high] = low
    return np.array(list(map(root, range(count))), np.intp)
