"""Every plugin and writer on a small and a large input, to show what is out of proportion.

It prints the dearest of each kind; with `--all`, every one.
"""

import io
import statistics
import sys
import warnings
from functools import partial

import numpy as np
from pydantic import ValidationError

import amuse_py
from amuse_py.data.export import WRITERS, table_of
from amuse_py.plugin import Audio, FeatureSet, Outcome, Registry, Rows
from tests.benchmarks.timing import print_table, race
from tests.support import DATA

REGISTRY = Registry.installed()
FOREIGN = ("amuse_py_essentia", "amuse_py_embeddings", "amuse_py_librosa")
"""Their cost is that of the library that they call."""


def usable(kind):
    """Each plugin of a kind that needs no parameter."""
    for plugin in REGISTRY.of_kind(kind):
        if not (plugin.__module__.startswith(FOREIGN) or issubclass(plugin, FeatureSet)):
            try:
                yield REGISTRY.make(plugin, {})
            except ValidationError:
                continue


def sounds():
    """A real note of one second, and a minute of FMA clips as a 44,100 Hz stereo song."""
    note = Audio(*amuse_py.read_audio(min((DATA / "instruments" / "cello").rglob("*.*"))))
    files = sorted((DATA / "genres" / "audio_fma").rglob("*.ogg"))[::12]
    parts = [Audio(*amuse_py.read_audio(file)).mono().resampled(44100).samples[0] for file in files]
    return note.cut(0, 1), Audio(np.resize(np.hstack(parts), (2, 60 * 44100)), 44100)


def rows(count, width):
    rng, labels = np.random.default_rng(0), np.arange(count) % 4
    return Rows.of(rng.normal(size=(count, width)) + np.eye(width)[labels], labels)


def outcome(count):
    rng, truth = np.random.default_rng(0), np.arange(count) % 10
    scores = rng.dirichlet(np.ones(10), count)
    weights = rng.poisson(1, (1001, min(count, 500))).astype(float)
    return truth, scores.argmax(axis=1), scores, np.arange(count) % weights.shape[1], weights


def learn(classifier, data):
    keys = {"target_type": "class", "classifier": classifier, "decision": "uncalibrated"}
    amuse_py.fit(data.x, data.labels, **keys).predict(data.x)


def kinds():
    """For each kind: its members by name, its two inputs, and how to run a member on one."""

    def heard(function, **fixed):
        return lambda plugin, audio: function(audio.samples, audio.rate, plugin, **fixed)

    def processed(key):
        return lambda plugin, a: amuse_py.extract(a.samples, a.rate, "mfcc", **{key: plugin})

    def named(kind):
        return {p.name: p for p in usable(kind) if not getattr(p, "takes_unlabelled", False)}

    audio, data = sounds(), (rows(200, 20), rows(3000, 200))
    tables = [table_of({f"x{n}": x for n, x in enumerate(each.x.T)}) for each in data]
    calls = {
        "feature": (audio, heard(amuse_py.extract)),
        "degradation": (audio, heard(amuse_py.degrade)),
        "separator": (audio, lambda p, a: amuse_py.separate(a.samples, a.rate, method=p)),
        "processor": (audio, processed("apply")),
        "statistic": (audio, processed("statistics")),
        "transform": (data, lambda p, d: p.apply(p.fit(d, np.random.default_rng(0)), d.x)),
        "classifier": (data, learn),
        "measure": ((outcome(200), outcome(20_000)), lambda p, o: p.overall(Outcome(*o))),
    }
    yield from ((kind, named(kind), *call) for kind, call in calls.items())
    yield "writer", WRITERS, tables, lambda write, table: write(io.BytesIO(), table)


def main():
    warnings.simplefilter("ignore")
    table = []
    for kind, members, (small, large), call in kinds():
        times = {}
        for name, member in members.items():
            try:
                short = race(2, ms=partial(call, member, small))["ms"]
                times[name] = short, race(1, ms=partial(call, member, large))["ms"]
            except amuse_py.AmuseError as error:
                print(f"Not timed: {name}: {error}", file=sys.stderr)
        if "--all" in sys.argv:
            table += ([kind, name, *each] for name, each in times.items())
            continue
        table.append([kind, len(times)])
        for size in (0, 1):
            dearest = max(times, key=lambda name: times[name][size])
            median = statistics.median(each[size] for each in times.values())
            table[-1] += median, f"`{dearest}` {times[dearest][size]:,.0f}"
    header = ["Timed", "Small: median", "dearest", "Large: median", "dearest"]
    print_table(["Kind", *(["Name", "Small", "Large"] if "--all" in sys.argv else header)], table)


if __name__ == "__main__":
    main()
