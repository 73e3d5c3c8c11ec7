"""Whole stereo songs and files of hours, beside PyAV, soundfile and librosa, in CPU time."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import av
import numpy as np
import soundfile

import amuse_py
from amuse_py.parallel.executor import InProcess
from amuse_py.plugin import Audio
from tests.audio.encoding import encoded
from tests.benchmarks.common import clips
from tests.benchmarks.long_files import write_long
from tests.benchmarks.timing import children_time, print_table, race
from tests.benchmarks.whole import AMUSE, afresh, call
from tests.support import write_collection, write_task

SONGS = 40
FORMATS = {
    "mp3": ("mp3", "libmp3lame", {"b": "256k", "compression_level": "7"}),
    "flac": ("flac", "flac", {"sample_fmt": "s16"}),
    "m4a": ("ipod", "aac", {"b": "192k"}),
}
LIBROSA = """
import pathlib, sys, librosa, numpy
from tests.benchmarks.peer_features import librosa_vector
files = sorted(pathlib.Path(sys.argv[1]).iterdir())
numpy.savetxt(sys.argv[2], [librosa_vector(*librosa.load(file)) for file in files], delimiter=",")
"""
USAGE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{usage.ru_maxrss * 1024 / 1e6:,.0f} MB, {usage.ru_utime + usage.ru_stime:.0f} s")
"""


def write_songs(folder):
    """Four minutes at 44,100 Hz in each format, and copies that differ in their tag."""
    left = np.hstack([clip.resampled(44100).samples[0] for clip in clips(8)])[: 240 * 44100]
    song = Audio([0.7 * left, 0.5 * left + 0.2 * np.roll(left, 400)], 44100)
    for suffix, (container, codec, options) in FORMATS.items():
        data = encoded(song, container, codec, **options)
        (folder / suffix).mkdir()
        for number in range(SONGS):
            tag = b"TAG" + str(number).encode().ljust(125)
            (folder / suffix / f"{number}.{suffix}").write_bytes(data + tag)


def bare_loop(path):
    with av.open(path) as container:
        for _ in container.decode(audio=0):
            pass


def run_here(folder, cache, *steps):
    options = {"output": folder / "out", "executor": InProcess(), "time_limit": None}
    amuse_py.run({"steps": steps}, cache=cache, quiet=True, **options)


def reading(folder, suffix):
    song = folder / suffix / f"0.{suffix}"
    rivals = {"PyAV": partial(bare_loop, song), "ours": partial(amuse_py.read_audio, song)}
    if suffix != "m4a":
        rivals["soundfile"] = partial(soundfile.read, song, dtype="float32")
    times = race(7, **rivals)
    ours, peer = times.pop("ours"), min(times, key=times.get)
    return f"{ours:.0f} ms, {ours / times[peer]:.2f} times that of {peer}"


def excerpts(folder, suffix):
    dataset = {"type": "dataset", "folder": folder / suffix, "excerpt": {"seconds": 30}}

    def run():
        with tempfile.TemporaryDirectory() as cache:
            run_here(folder, cache, dataset, {"type": "extraction", "features": "recommended"})

    return f"{1000 * SONGS / race(1, ours=run)['ours']:.0f} songs a second"


def segment(folder, suffix):
    """Each run has another segment; the first also hashes the file."""
    write_long(folder / suffix / f"0.{suffix}", path := folder / f"long.{suffix}", 3 * 3600)
    times = []
    for start in 100, 10_000, 10_700:
        (table := folder / "segment.csv").write_text(f"path,start,end\n{path},{start},{start + 10}")
        began = time.process_time()
        steps = {"type": "dataset", "table": table}, {"type": "extraction"}
        run_here(folder, folder / "cache", *steps)
        times.append(time.process_time() - began)
    return f"{max(times[1:]):.2f} s"


def beside_librosa(folder):
    steps = {"type": "dataset", "folder": "mp3"}, {"type": "extraction", "features": "common"}
    ours = partial(afresh, write_task(folder / "common.json", *steps), "--jobs", 1)
    peer = partial(call, sys.executable, "-c", LIBROSA, folder / "mp3", folder / "peer.csv")
    times = race(1, children_time, ours=ours, peer=peer)
    return (
        f"{times['ours'] / 1000:.1f} s, {times['peer'] / times['ours']:.1f} times librosa's speed"
    )


def peak_memory(*line):
    """A command's largest process. Started from here, it would count this one's size too."""
    line = sys.executable, "-c", USAGE, AMUSE, *map(str, line)
    return subprocess.run(line, check=True, capture_output=True, text=True).stdout.strip()


def long_runs(folder):
    dataset = {"type": "dataset", "table": write_collection(folder / "tones", seconds=10)}
    window = {"type": "processing", "window": {"seconds": 5}}
    steps = dataset, {"type": "extraction"}, window, {"type": "training"}
    run_here(folder, folder / "cache", *steps)
    line = "classify", folder / "out/training/model.amuse", folder / "long.mp3", "--windows"
    yield "The timeline of three hours of MP3", peak_memory(*line)
    (folder / "fifty").mkdir()
    write_long(folder / "mp3/0.mp3", folder / "fifty/long.mp3", 50 * 60)
    steps = {"type": "dataset", "folder": "fifty"}, {"type": "extraction", "features": "all"}
    line = "exec", write_task(folder / "all.json", *steps), "-o", folder / "all"
    yield "`all` on 50 minutes", peak_memory(*line, "--cache", folder / "cache", "--jobs", 1)


def main():
    with tempfile.TemporaryDirectory() as name:
        write_songs(folder := Path(name))
        measures = {
            "`read_audio` of a song": reading,
            "`recommended` on 30 s excerpts, with hashing": excerpts,
            "A task on 10 s of a known file of three hours": segment,
        }
        rows = [[title, *(f(folder, kind) for kind in FORMATS)] for title, f in measures.items()]
        print_table(["One core", *map(str.upper, FORMATS)], rows)
        print()
        rows = [(f"{SONGS} MP3 songs to `common` vectors", beside_librosa(folder))]
        print_table(["Whole process", "Result"], [*rows, *long_runs(folder)])


if __name__ == "__main__":
    main()
