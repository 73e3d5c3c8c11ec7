"""The similarity of tracks: the cosine of their z-scores. Also a map that is drawn from it."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set

import numpy as np

from amuse_py.plugin import Floats, Ints, split_artists

BLOCK = 1 << 23
"""How many similarities are in memory at a time."""
MOMENT_ROWS = 8192
LIMIT = 10
"""Z-scores are clipped here, so that one odd column cannot decide a track's neighbours."""
LANDMARKS = 1000

Key = tuple[str, Hashable]
"""Something that tracks can share: a column's name or `RECORDING`, and a value."""
RECORDING = ""


def unit_vectors(x: Floats, collection: Floats | None = None, rows: Ints | None = None) -> Floats:
    """The `rows` of `x`, or all, in a form whose dot products are similarities.

    The z-scores are those of `collection`, or else of `x` itself.
    """
    rows = np.arange(len(x)) if rows is None else rows
    sample = x if collection is None else collection
    sample = sample[:: 1 + len(sample) // MOMENT_ROWS].astype(np.float64)
    counts = np.maximum((~np.isnan(sample)).sum(axis=0), 1)
    mean = np.nansum(sample, axis=0) / counts
    spread = np.sqrt(np.nansum((sample - mean) ** 2, axis=0) / counts)
    spread[spread <= 1e-9 * np.abs(mean)] = np.inf
    unit = np.empty((len(rows), x.shape[1]), np.float32)
    mean, spread = mean.astype(x.dtype), spread.astype(x.dtype)
    for first in range(0, len(rows), 256):
        scores = ((x[rows[first : first + 256]] - mean) / spread).clip(-LIMIT, LIMIT)
        scores[np.isnan(scores)] = 0
        unit[first : first + 256] = normalised(scores)
    return unit


def normalised(rows: Floats) -> Floats:
    return rows / np.maximum(np.sqrt(np.vecdot(rows, rows)), 1e-12)[:, None]


def codes(cells: Sequence[str]) -> Ints:
    """A number for each cell. Equal cells share one, whatever their case; blank ones never do."""
    known: dict[object, int] = {}
    names = ("".join(cell.casefold().split()) or row for row, cell in enumerate(cells))
    return np.array([known.setdefault(name, len(known)) for name in names], np.intp)


def nearest(queries: Floats, unit: Floats, count: int) -> tuple[Ints, Floats]:
    """Each query's nearest rows and their similarities, both of shape (queries, count at most)."""
    count, step = min(count, len(unit)), max(1, BLOCK // len(unit))
    rows = np.empty((len(queries), count), np.intp)
    similarities = np.empty(rows.shape, np.float32)
    for part in (slice(first, first + step) for first in range(0, len(queries), step)):
        block = queries[part] @ unit.T
        best = np.sort(block.argpartition(-count, axis=1)[:, -count:], axis=1)
        order = np.argsort(-np.take_along_axis(block, best, 1), axis=1, kind="stable")
        rows[part] = np.take_along_axis(best, order, 1)
        similarities[part] = np.take_along_axis(block, rows[part], 1)
    return rows, np.minimum(similarities, 1)


def track_keys(
    recordings: Sequence[Hashable], columns: Mapping[str, Sequence[str]]
) -> list[set[Key]]:
    """Each track's recording, and each of its values in these columns.

    The copies of a recording pool their values, since the tags of one copy may be blank.
    """
    keys: dict[Hashable, set[Key]] = {number: {(RECORDING, number)} for number in recordings}
    for name, cells in columns.items():
        values = {cell: _values(name, cell) for cell in set(cells)}
        for number, cell in zip(recordings, cells, strict=True):
            keys[number].update((name, value) for value in values[cell])
    return [keys[number] for number in recordings]


def _values(column: str, cell: str) -> Iterable[str]:
    if "artist" in column.casefold():
        return split_artists(cell)
    return set("".join(cell.casefold().split()).split(";")) - {""}


def best_rows(
    similarities: Floats,
    count: int,
    keys: Sequence[Set[Key]],
    barred: Set[Key],
    limits: Mapping[str, int],
) -> list[int]:
    """The most similar rows that have no `barred` key, with each recording once.

    `keys` come from `track_keys`. `limits` says how many rows may share a value in a column.
    """
    limits, rows = {RECORDING: 1, **limits}, []
    taken: dict[Key, int] = {}
    for row in _descending(similarities, 2 * count + 2):
        if barred.isdisjoint(keys[row]) and all(
            taken.get(key, 0) < limits.get(key[0], count) for key in keys[row]
        ):
            rows.append(row)
            if len(rows) == count:
                break
            for key in keys[row]:
                taken[key] = taken.get(key, 0) + 1
    return rows


def _descending(values: Floats, likely: int) -> Iterator[int]:
    """The indices from the highest value down. At first only the `likely` highest are sorted."""
    place = max(0, len(values) - likely)
    limit = np.partition(values, place)[place]
    for compare in (np.greater_equal, np.less):
        rows = np.flatnonzero(compare(values, limit))
        yield from rows[np.argsort(-values[rows], kind="stable")].tolist()


def map_positions(unit: Floats, rng: np.random.Generator) -> Floats:
    """A point in the unit square for each row, such that similar rows lie close together.

    A sample is laid out by t-SNE, and each other row goes between its nearest rows of the sample.
    """
    from sklearn.manifold import TSNE

    sample = np.sort(rng.permutation(len(unit))[:LANDMARKS])
    landmarks = unit[sample]
    if len(sample) < 5 or unit.shape[1] < 2 or not np.ptp(landmarks, axis=0).any():
        return rng.uniform(0.2, 0.8, (len(unit), 2))
    tsne = TSNE(perplexity=min(30, len(sample) / 4), max_iter=500, random_state=0)
    laid_out = tsne.fit_transform(landmarks)
    rows, similarities = nearest(unit, landmarks, 4)
    weights = np.exp(15 * (similarities - 1))[:, :, None]
    points = (laid_out[rows] * weights).sum(axis=1) / weights.sum(axis=1)
    points[sample] = laid_out
    return (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
