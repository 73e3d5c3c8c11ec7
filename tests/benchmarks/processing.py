"""Each statistic on 100 features in 14 windows, beside numpy called window by window."""

from functools import partial

import numpy as np

from amuse_py.plugin import Frames, Registry, Statistic
from tests.benchmarks.timing import print_table, race

PEERS = {
    "mean": partial(np.nanmean, axis=0, dtype=np.float64),
    "std": partial(np.nanstd, axis=0, dtype=np.float64),
    "min": partial(np.nanmin, axis=0),
    "max": partial(np.nanmax, axis=0),
    "median": partial(np.nanmedian, axis=0),
    "quantiles": partial(np.nanquantile, q=[0, 0.25, 0.5, 0.75, 1], axis=0),
}


def main():
    rng, registry = np.random.default_rng(0), Registry.installed()
    times = np.arange(1292) * 512 / 22050
    features = [Frames(rng.random((1292, width), "f"), times) for width in [1, 1, 1, 13] * 25]
    bounds = np.searchsorted(times, 2 * np.arange(14)[:, None] + [0, 4])

    def ours(statistic):
        return [statistic.over(frames, bounds) for frames in features]

    def theirs(peer):
        return [peer(frames.values[first:stop]) for frames in features for first, stop in bounds]

    rows = []
    for name, peer in PEERS.items():
        statistic = registry.make(Statistic, name)
        ms = race(3, ours=partial(ours, statistic), numpy=partial(theirs, peer))
        rows.append((f"`{name}`", ms["ours"], ms["numpy"], ms["numpy"] / ms["ours"]))
    print_table(["Statistic", "ms per clip", "numpy", "Times as fast"], rows)


if __name__ == "__main__":
    main()
