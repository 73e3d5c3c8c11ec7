"""The default model on held-out artists with silence, low rates and medleys, and on other sound."""

import csv
import subprocess
import tempfile
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import scipy.signal
import soundfile

import amuse_py
from amuse_py.plugin import Audio
from tests.benchmarks.timing import print_table
from tests.support import DATA, RATE, ROOT, read_rows, tone, write_task

GENRES = DATA / "genres"
VOICES = ("en-us", "en+f3", "de", "fr+f2", "it", "en+m7")


def train(folder, rows, name, *steps):
    with open(folder / "train.csv", "w", newline="") as file:
        cells = [(GENRES / row["path"], row["genre"], row["artist_id"]) for row in rows]
        csv.writer(file).writerows([("path", "genre", "artist"), *cells])
    data = {"type": "dataset", "table": "train.csv", "group": "artist"}
    task = write_task(folder / "task.json", data, *steps, {"type": "training", "target": "genre"})
    results = amuse_py.run(task, output=folder / name, cache=folder / "cache", jobs=1)
    return amuse_py.load_model(results.output / "training/model.amuse")


def changed(samples, rng):
    """Each condition's name, samples and rate."""
    yield "clean", samples, RATE
    place = rng.choice([0, rng.integers(len(samples)), len(samples)])
    dither = rng.triangular(-1, 0, 1, round(rng.uniform(1, 20) * RATE)).round() / 2**15
    yield "1 to 20 s of zeros", np.insert(samples, place, 0 * dither), RATE
    yield "1 to 20 s of dither", np.insert(samples, place, dither), RATE
    quiet = np.insert((0.01 * samples * 2**15).round() / 2**15, place, dither)
    yield "the same, 40 dB down in 16 bits", quiet, RATE
    for rate in (8000, 11025):
        yield f"{rate} Hz", Audio(samples, RATE).resampled(rate).samples, rate
    for seconds in (5, 10):
        yield f"an excerpt of {seconds} s", samples[10 * RATE :][: seconds * RATE], RATE


def other_sounds(folder, rng):
    times = np.arange(30 * RATE) / RATE
    yield "white noise", rng.normal(0, 0.1, len(times))
    yield "dither", rng.triangular(-1, 0, 1, len(times)).round() / 2**15
    yield "hum", sum(tone(50 * k, 30, 0.1 / k).samples[0] for k in range(1, 6))
    yield "a sweep", 0.3 * scipy.signal.chirp(times, 20, 30, 10_000, "logarithmic")
    words = [word for word in (ROOT / "README.md").read_text().split() if word.isalpha()]
    for number, voice in enumerate(VOICES):
        text = " ".join(words[50 * number :][:80])
        subprocess.run(["espeak-ng", "-v", voice, "-w", folder / "speech.wav", text], check=True)
        yield "speech", soundfile.read(folder / "speech.wav")[0]


def main(folder):
    rows, rng = read_rows(GENRES / "labels.csv"), np.random.default_rng(0)
    counts = defaultdict(Counter)

    def count(name, predicted, truth):
        counts[name]["right" if predicted == truth else "wrong" if predicted else "no label"] += 1

    def predict(model, samples, rate=RATE, **keys):
        return model.predict_samples(samples, rate, **keys)["predicted"].to_pylist()

    for fold in "12345":
        known = [row for row in rows if row["fold"] != fold]
        model = train(folder, known, "tracks")
        windows = train(folder, known, "windows", {"type": "processing", "window": {"seconds": 5}})
        tests = [row for row in rng.permutation(rows) if row["fold"] == fold]
        clips = [(soundfile.read(GENRES / row["path"])[0], row["genre"]) for row in tests]
        for samples, genre in clips:
            for name, given, rate in changed(samples, rng):
                count(name, predict(model, given, rate)[0], genre)
        for first in range(0, len(clips), 4):
            parts = clips[first : first + 4]
            medley = np.concatenate([samples[: 25 * RATE] for samples, _ in parts])
            table = windows.predict_samples(medley, RATE, windows=True).to_pylist()
            for row in table:
                if row["flags"] != "silent":
                    genre = parts[int((row["start"] + row["end"]) / 50)][1]
                    count("5 s windows of medleys", row["predicted"], genre)
        for name, samples in other_sounds(folder, rng):
            count(name, predict(model, samples)[0], None)
    for row in read_rows(GENRES / "labels_fma.csv"):
        if row["genre"] in model.classes:
            samples, rate = soundfile.read(GENRES / row["path"])
            count("another collection", predict(model, samples, rate)[0], row["genre"])
    outcomes = ["right", "wrong", "no label"]
    print_table(
        ["Input", "n", *(f"{outcome} (%)" for outcome in outcomes)],
        [
            (name, own.total(), *(100 * own[outcome] / own.total() for outcome in outcomes))
            for name, own in counts.items()
        ],
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
