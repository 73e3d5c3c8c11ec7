"""The quality of the separators: `python -m tests.benchmarks.separation [PART...]`.

The parts are `drums`, `instruments` and `genres`; by default all. `genres` runs the separation
study on both collections, and leaves its results in `results/`.
"""

import csv
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import numpy as np

from amuse_py.audio.decoding import decode
from amuse_py.plugin import Audio
from amuse_py_separation.hpss import Hpss
from amuse_py_separation.learned_mask import LearnedMask
from amuse_py_separation.measures import SiSdrImprovement
from amuse_py_separation.nmf import Nmf
from amuse_py_separation.oracles import IdealComponents, IdealMask
from scripts.train_nmf import HELD_OUT, INSTRUMENTS
from tests.benchmarks import papers
from tests.benchmarks.timing import print_table
from tests.support import DATA, RATE

MIXTURES = 30
RUNS = 6
"""GTZAN names no artists, but an artist's clips are neighbours. Each genre has this many groups."""
# Seconds of the whole, and of the shortest and longest note.
SHAPES = {"melodies": (8, 0.5, 1.5), "one chord": (2, 2, 2)}


def rows_of(folder):
    with (DATA / folder / "labels.csv").open(newline="") as file:
        return [{**row, "path": DATA / folder / row["path"]} for row in csv.DictReader(file)]


def estimate(method, mixture, name, truth, seed=0):
    rng = np.random.default_rng(seed)
    if method.kind == "oracle":
        return method.separate(mixture, {name: truth}, rng)[name]
    return method.separate(mixture, [name], None, rng)[name]


def scored(method, cases):
    """The median, mean and least improvement over (mixture, source, truth, seed); silent stems."""
    scores, silent = [], 0
    for mixture, name, truth, seed in cases:
        stem = estimate(method, mixture, name, truth, seed)
        scores.append(SiSdrImprovement().score(stem, truth, mixture))
        silent += not stem.samples.any()
    return *summary(scores), f"{silent} of {len(cases)}"


def songs():
    for folder in sorted((DATA / "stems").glob("*/")):
        yield tuple(decode(folder / f"{stem}.flac").audio for stem in ("mixture", "drums"))


def held_out_notes():
    notes = {}
    for row in rows_of("instruments"):
        if (row["instrument"], row["source"]) in HELD_OUT:
            notes.setdefault(row["instrument"], []).append(decode(row["path"]).audio.samples[0])
    return notes


def played(notes, rng, seconds, shortest, longest):
    """Random notes one after another, at a root mean square of 0.05."""
    track, at = np.zeros(seconds * RATE), 0
    while at < len(track):
        length = round(rng.uniform(shortest, longest) * RATE)
        note = notes[rng.integers(len(notes))][: min(length, len(track) - at)]
        track[at : at + len(note)] = note * np.minimum(np.arange(len(note), 0, -1) / 400, 1)
        at += length
    return 0.05 * track / track.std()


def trios(notes, name, shape, count=MIXTURES):
    """An instrument and two others, equally loud: the mixture, the instrument, and the others."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        others = rng.permutation(sorted(set(notes) - {name}))[:2]
        own, *rest = (played(notes[each], rng, *shape) for each in (name, *others))
        yield tuple(Audio(samples, RATE) for samples in (own + sum(rest), own, sum(rest)))


def summary(values):
    return f"{np.median(values):.1f}", f"{np.mean(values):.1f}", f"{np.min(values):.1f}"


def drums():
    import librosa

    pairs = list(songs())
    peer = [Audio(librosa.effects.percussive(mixture.samples[0]), RATE) for mixture, _ in pairs]
    scores = [SiSdrImprovement().score(e, d, m) for e, (m, d) in zip(peer, pairs, strict=True)]
    silent = sum(not stem.samples.any() for stem in peer)
    rows = [("`librosa.effects.hpss`", *summary(scores), f"{silent} of {len(pairs)}")]
    for label, method, seeds in (
        ("`learned_mask`", LearnedMask(), 1),
        ("`hpss`", Hpss(), 1),
        ("`nmf`", Nmf(), 3),
        ("`nmf`, hard labels", Nmf(labels="hard"), 3),
        ("`nmf`, semi-supervised (drums)", Nmf(mode="semi_supervised", dictionary="drums"), 1),
        ("`nmf`, supervised", Nmf(mode="supervised"), 1),
        ("`ideal_components`", IdealComponents(), 3),
        ("`ideal_mask`", IdealMask(), 1),
    ):
        cases = [
            (mixture, "drums", truth, seed) for mixture, truth in pairs for seed in range(seeds)
        ]
        rows.append((label, *scored(method, cases)))
    print_table(["Drums, SI-SDR improvement (dB)", "Median", "Mean", "Worst", "Silent"], rows)
    without = [Audio(mixture.samples - truth.samples, RATE) for mixture, truth in pairs]
    for method in (LearnedMask(), Nmf()):
        silent = sum(not estimate(method, rest, "drums", None).samples.any() for rest in without)
        print(
            f"\n`{method.name}` gives silent drums for {silent} of {len(pairs)} songs without them."
        )


def instruments():
    notes, rows = held_out_notes(), []
    for kind, shape in SHAPES.items():
        for name in INSTRUMENTS:
            made = list(trios(notes, name, shape))
            cases = [(mixture, name, own, 0) for mixture, own, _ in made]
            median, mean, _, silent = scored(Nmf(), cases)
            others = (Nmf(mode="supervised"), IdealComponents(), IdealMask())
            medians = [scored(method, cases)[0] for method in others]
            absent = sum(not estimate(Nmf(), rest, name, None).samples.any() for *_, rest in made)
            rows.append((kind, name, median, mean, silent, f"{absent} of {len(made)}", *medians))
    header = ["Mixture", "Source", "Median", "Mean", "Missed", "Silent when absent"]
    print_table([*header, "Supervised", "`ideal_components`", "`ideal_mask`"], rows)


def genres():
    results = Path("results").absolute()
    results.mkdir(exist_ok=True)
    with (results / "gtzan.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["path", "genre", "artist_id"])
        for genre, rows in groupby(rows_of("gtzan"), key=lambda row: row["genre"]):
            for number, row in enumerate(clips := list(rows)):
                table.writerow([row["path"], genre, f"{genre} {RUNS * number // len(clips)}"])
    tables = {"genres": DATA / "genres" / "labels.csv", "gtzan": results / "gtzan.csv"}
    for name, table in tables.items():
        output = results / f"separation_{name}"
        command = [sys.executable, "-m", "amuse_py", "exec", "tasks/separation_genres.json"]
        options = ["--set", f"music.table={table}", "--output", output, "--jobs", "1"]
        subprocess.run([*command, *options], check=True)
        papers.separation(output)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (drums, instruments, genres)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
        print(flush=True)
