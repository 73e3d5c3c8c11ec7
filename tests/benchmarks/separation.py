"""Quality, speed and memory of the separators: `python -m tests.benchmarks.separation [PART...]`.

The parts are `drums`, `instruments`, `speed` and `memory`; by default all.
"""

import csv
import subprocess
import sys

import numpy as np
import scipy

from amuse_py.data.audio import decode
from amuse_py.plugin import Audio
from amuse_py_separation.factorisation import QUIETEST, Factors
from amuse_py_separation.hpss import Hpss
from amuse_py_separation.learned_mask import LearnedMask
from amuse_py_separation.measures import SiSdrImprovement
from amuse_py_separation.nmf import Nmf
from amuse_py_separation.oracles import IdealComponents, IdealMask
from scripts.train_nmf import HELD_OUT, INSTRUMENTS
from tests.benchmarks.timing import print_table, race
from tests.support import DATA, RATE

MIXTURES = 30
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


def plain_nmf(magnitudes, start):
    """scikit-learn's 100 steps, in float32."""
    from sklearn.decomposition import non_negative_factorization

    options = {"init": "custom", "solver": "mu", "beta_loss": 1, "max_iter": 100, "tol": 0}
    target = magnitudes / magnitudes.mean() + QUIETEST
    first = start.gains.copy(), start.spectra.copy()
    return Factors(*non_negative_factorization(target, *first, **options)[:2])


def divergence(magnitudes, factors):
    target = magnitudes / magnitudes.mean() + QUIETEST
    return scipy.special.kl_div(target, factors.gains @ factors.spectra).sum(dtype=float)


def timed(audio, number):
    """Milliseconds for each rival on one clip, and our divergence over scikit-learn's."""
    import librosa

    rng, nmf = np.random.default_rng(number), Nmf()
    grid = nmf.grid(RATE)
    magnitudes = grid.magnitudes(audio, 0, grid.count(audio))
    start = nmf.start(magnitudes, rng)
    times = race(
        repeats=2,
        librosa=lambda: librosa.effects.hpss(audio.samples[0]),
        hpss=lambda: Hpss().separate(audio, ["drums", "harmonic"], None, rng),
        learned=lambda: LearnedMask().separate(audio, ["drums", "harmonic"], None, rng),
        plain=lambda: plain_nmf(magnitudes, start),
        factorise=lambda: nmf.improved(magnitudes, start),
        nmf=lambda: nmf.separate(audio, nmf.sources(None), None, rng),
    )
    ours, theirs = nmf.improved(magnitudes, start), plain_nmf(magnitudes, start)
    return times, divergence(magnitudes, ours) / divergence(magnitudes, theirs)


def speed():
    clips = [decode(row["path"]).audio.mono().resampled(RATE) for row in rows_of("genres")[::100]]
    times, fits = zip(*(timed(audio, number) for number, audio in enumerate(clips)), strict=True)
    rows = []
    for label, ours, peer, theirs in (
        ("`hpss`", "hpss", "`librosa.effects.hpss`", "librosa"),
        ("`learned_mask`", "learned", "`librosa.effects.hpss`", "librosa"),
        ("`nmf`, factorisation", "factorise", "scikit-learn, float32, 100 steps", "plain"),
        ("`nmf`, audio to five stems", "nmf", "the same factorisation alone", "plain"),
    ):
        pairs = np.array([(clip[ours], clip[theirs]) for clip in times])
        own, other = np.median(pairs, axis=0)
        rows.append((label, own, peer, other, np.median(pairs[:, 1] / pairs[:, 0])))
    print_table(["Per 30 s clip", "ms", "Peer", "ms", "Times faster"], rows)
    print(f"\n`nmf`'s divergence is {min(fits):.3f} to {max(fits):.3f} of scikit-learn's.")


LONG_TRACK = """
import sys, time
import numpy as np
from pathlib import Path
from amuse_py.data.audio import decode
from amuse_py.plugin import Audio, Registry, Separator
song = decode(Path(sys.argv[2])).audio.resampled(44100).samples[0]
audio = Audio(np.resize(song, (2, 600 * 44100)), 44100)
separator, start = Registry.installed().make(Separator, sys.argv[1]), time.process_time()
separator.separate(audio, ["drums", "harmonic"], None, np.random.default_rng(0))
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(time.process_time() - start, int(peak) * 1024 / 1e6)
"""


def memory():
    song, rows = min((DATA / "stems").glob("*/mixture.flac")), []
    for name in ("learned_mask", "hpss", "nmf"):
        output = subprocess.check_output([sys.executable, "-c", LONG_TRACK, name, song], text=True)
        rows.append((f"`{name}`", *map(float, output.split())))
    print_table(["Ten minutes, 44.1 kHz stereo", "CPU s", "Peak MB of the process"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (drums, instruments, speed, memory)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
        print(flush=True)
