"""Speed and memory of the separators: `python -m tests.benchmarks.separation_speed [PART...]`.

The parts are `in_memory`, `from_files` and `long_track`; by default all.
"""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import librosa
import numpy as np
import scipy
import soundfile
from sklearn.decomposition import NMF, non_negative_factorization

import amuse_py
from amuse_py.audio.decoding import decode
from amuse_py.parallel.executor import InProcess
from amuse_py_separation.factorisation import QUIETEST, Factors
from amuse_py_separation.hpss import Hpss
from amuse_py_separation.learned_mask import LearnedMask
from amuse_py_separation.nmf import Nmf
from tests.benchmarks.peer_features import librosa_vector
from tests.benchmarks.timing import print_table, race
from tests.support import DATA, RATE, write_task

FILES = sorted((DATA / "genres" / "audio").rglob("*.ogg"))[::20]
CLIPS = FILES[::5]


def plain_nmf(magnitudes, start):
    """scikit-learn's 100 steps, in float32."""
    options = {"init": "custom", "solver": "mu", "beta_loss": 1, "max_iter": 100, "tol": 0}
    target = magnitudes / magnitudes.mean() + QUIETEST
    first = start.gains.copy(), start.spectra.copy()
    return Factors(*non_negative_factorization(target, *first, **options)[:2])


def divergence(magnitudes, factors):
    target = magnitudes / magnitudes.mean() + QUIETEST
    return scipy.special.kl_div(target, factors.gains @ factors.spectra).sum(dtype=float)


def timed(audio, number):
    """Milliseconds for each rival on one clip, and our divergence over scikit-learn's."""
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


def in_memory():
    clips = [decode(path).audio.mono().resampled(RATE) for path in CLIPS]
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


def peer_nmf(samples):
    """Two stems by librosa and scikit-learn. It is spared the labelling of the components."""
    grid = {"n_fft": 882, "hop_length": 441, "window": "cosine"}
    spectrum = librosa.stft(samples, **grid)
    model = NMF(20, init="random", solver="mu", beta_loss=1, max_iter=100, tol=0, random_state=0)
    gains, spectra = model.fit_transform(np.abs(spectrum).T), model.components_
    mask = (gains[:, :5] @ spectra[:5]) / (gains @ spectra + 1e-12)
    drums = librosa.istft(spectrum * mask.T, length=len(samples), **grid)
    return drums, samples - drums


def peer_vectors(separate):
    for path in FILES:
        for stem in separate(soundfile.read(path, dtype="float32")[0]):
            librosa_vector(stem)


def our_vectors(method):
    """A whole task in this process: planning, hashing, the store and the output count."""
    with TemporaryDirectory() as folder:
        table = Path(folder, "clips.csv")
        table.write_text("\n".join(["path", *map(str, FILES)]))
        steps = [
            {"type": "dataset", "table": table},
            {"type": "separation", "method": method},
            {"type": "extraction", "features": "common"},
        ]
        places = {name: Path(folder, name) for name in ("output", "cache")}
        amuse_py.run({"steps": steps}, **places, executor=InProcess(), quiet=True)


def from_files():
    peers = {"hpss": "librosa", "learned_mask": "librosa", "nmf": "librosa and scikit-learn"}
    times = race(
        2,
        **{method: partial(our_vectors, method) for method in peers},
        **{peers["hpss"]: partial(peer_vectors, librosa.effects.hpss)},
        **{peers["nmf"]: partial(peer_vectors, peer_nmf)},
    )
    ms = {name: total / len(FILES) for name, total in times.items()}
    rows = [
        (f"`{own}`", ms[own], peer, ms[peer], ms[peer] / ms[own]) for own, peer in peers.items()
    ]
    print_table(["File to `common` of two stems", "ms", "Peer", "ms", "Times faster"], rows)


def long_track():
    song, rows = decode(CLIPS[-1]).audio.resampled(44100).samples[0], []
    with TemporaryDirectory() as folder:
        Path(folder, "music", "long").mkdir(parents=True)
        with soundfile.SoundFile(Path(folder, "music/long/song.wav"), "w", 44100, 2) as file:
            for _ in range(20):
                file.write(np.resize(np.c_[song, song[::-1]], (30 * 44100, 2)) / 2)
        for method in ("learned_mask", "hpss", "nmf"):
            steps = {"type": "dataset", "folder": "music"}, {"type": "separation", "method": method}
            task = write_task(Path(folder, f"{method}.json"), *steps)
            line = [sys.executable, "-m", "amuse_py", "exec", task, "--jobs", "1"]
            process = subprocess.Popen(line, cwd=folder, stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise SystemExit(f"{method} failed")
            rows.append(
                (f"`{method}`", usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 976.5625)
            )
    print_table(["Ten minutes of CD audio to two WAV files", "CPU s", "Largest process, MB"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (in_memory, from_files, long_track)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
        print(flush=True)
