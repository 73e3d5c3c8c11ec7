"""Finds the tracks of a run that hold the same recording, from their fingerprints and hashes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from amuse_py.audio.fingerprints import BLOCK, Fingerprint, matching_pairs
from amuse_py.data.dataset import Track
from amuse_py.jobs.outputs.fingerprints import FingerprintOutput
from amuse_py.jobs.track_cache import TrackCache
from amuse_py.plugin import Ints


def cached_fingerprints(caches: Iterable[TrackCache]) -> Iterator[tuple[int, Fingerprint]]:
    """Each fingerprint that the caches hold, with its track's number."""
    for cache in caches:
        if isinstance(cache.output, FingerprintOutput):
            blocks = cache.values.view(BLOCK)[:, 0]
            for number in cache.tracks[cache.has(cache.tracks, [FingerprintOutput.group])].tolist():
                slot = cache.slot[number]
                yield number, blocks[cache.starts[slot] :][: cache.counts[slot]]


def find_duplicates(
    tracks: Sequence[Track], caches: Iterable[TrackCache], audio_hashes: Mapping[int, str]
) -> dict[int, int]:
    """The number of each copy's original: the first track of its recording that is no clip.

    Tracks of one file are no copies of each other: it is listed twice, or its music repeats.
    """
    pairs, numbers, prints = [], [], []
    first_with: dict[str, int] = {}
    lengths = np.zeros(len(tracks), np.intp)
    for number, blocks in cached_fingerprints(caches):
        lengths[number] = blocks["length"][0]
        hashed = audio_hashes.get(number)
        if hashed and first_with.setdefault(hashed, number) != number:
            pairs.append((first_with[hashed], number))
        else:
            numbers.append(number)
            prints.append(blocks)
    if prints:
        pairs += [(numbers[a], numbers[b]) for a, b in matching_pairs(prints)]
    return _originals([(a, b) for a, b in pairs if tracks[a].files != tracks[b].files], lengths)


def _originals(pairs: Sequence[tuple[int, int]], lengths: Ints) -> dict[int, int]:
    """Each copy's original, from the matching pairs. A clip is under half as long as its track."""
    links, source_of = [], {}
    for pair in sorted(pairs, reverse=True):
        shorter, longer = sorted(pair, key=lambda number: lengths[number])
        if 2 * lengths[shorter] < lengths[longer]:
            # A clip joins only one track, so that a jingle does not make all its shows one.
            source_of[shorter] = longer
        else:
            links.append(pair)
    recordings = connected(len(lengths), [*links, *source_of.items()])
    longest = np.zeros_like(lengths)
    np.maximum.at(longest, recordings, lengths)
    whole = np.flatnonzero(2 * lengths >= longest[recordings])
    original = np.full(len(lengths), len(lengths))
    np.minimum.at(original, recordings[whole], whole)
    return {n: first for n, first in enumerate(original[recordings].tolist()) if n != first}


def connected(count: int, pairs: Iterable[tuple[int, int]]) -> Ints:
    """The lowest number that a chain of pairs links each number below `count` to."""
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
