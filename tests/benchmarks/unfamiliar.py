"""Which changed clips and other sounds a model answers, and how often it is then wrong.

python -m tests.benchmarks.unfamiliar [genres] [gtzan]

Every third clip of each held-out fold is changed in each way. Speech needs eSpeak NG.
"""

import subprocess
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import scipy.signal
from threadpoolctl import threadpool_limits

import amuse_py
from amuse_py.plugin import Audio
from amuse_py_degradations import study
from tests.benchmarks.confidence import collection
from tests.benchmarks.timing import print_table
from tests.support import DATA, RATE, ROOT, tone

VOICES = ("en-us", "en+f3", "de", "fr+f2", "it", "en+m7")


def changed(samples, rng):
    """Each condition's name, samples and rate."""
    yield "clean", samples, RATE
    for unit in study.PLUGINS:
        seed = int(rng.integers(1 << 30))
        yield f"`{unit.name}`", amuse_py.degrade(samples, RATE, unit.name, seed=seed), RATE
    for rate in (8000, 11025):
        yield f"sampled at {rate} Hz", (low := Audio(samples, RATE).resampled(rate)).samples, rate
    yield "11025 Hz stored at 44100 Hz", low.resampled(44100).samples, 44100
    yield "MP3 at 24 kb/s", amuse_py.degrade(samples, RATE, {"name": "mp3", "kbps": 24}), RATE
    yield "`adt.dopBandPass`", amuse_py.degrade(samples, RATE, "adt.dopBandPass"), RATE
    for order, band in (4, [200, 4000]), (8, [200, 4000]), (8, [300, 3400]):
        sections = scipy.signal.butter(order, band, "band", fs=RATE, output="sos")
        yield (
            f"{band[0]} to {band[1]} Hz, order {order}",
            scipy.signal.sosfilt(sections, samples),
            RATE,
        )
    dither = rng.triangular(-1, 0, 1, round(rng.uniform(1, 20) * RATE)).round() / 2**15
    yield "1 to 20 s of dither inside", np.insert(samples, rng.integers(len(samples)), dither), RATE
    quiet = samples * 1e-3 / samples.std()
    yield "very quiet, then 2 s of loud noise", np.r_[quiet, rng.normal(0, 0.25, 2 * RATE)], RATE
    for seconds in (5, 8):
        yield f"an excerpt of {seconds} s", samples[10 * RATE :][: seconds * RATE], RATE


def other_sounds(folder, rng):
    times = np.arange(30 * RATE) / RATE
    yield "noise, hum, a sweep, dither", rng.normal(0, 0.1, len(times)), RATE
    yield "noise, hum, a sweep, dither", rng.triangular(-1, 0, 1, len(times)).round() / 2**15, RATE
    hum = sum(tone(50 * k, 30, 0.1 / k).samples[0] for k in range(1, 6))
    yield "noise, hum, a sweep, dither", hum, RATE
    sweep = 0.3 * scipy.signal.chirp(times, 20, 30, 10_000, "logarithmic")
    yield "noise, hum, a sweep, dither", sweep, RATE
    words = [word for word in (ROOT / "README.md").read_text("utf-8").split() if word.isalpha()]
    for number, voice in enumerate(VOICES):
        text = " ".join(words[50 * number :][:80])
        subprocess.run(["espeak-ng", "-v", voice, "-w", folder / "speech.wav", text], check=True)
        yield "synthetic speech", *amuse_py.read_audio(folder / "speech.wav")


def measure(name, folder):
    paths, genres, groups, folds = collection(name)
    rng, counts = np.random.default_rng(0), defaultdict(Counter)
    vectors = {key: amuse_py.vectorize(paths, key, jobs=1) for key in ("recommended", "pretrained")}
    others = list(other_sounds(folder, rng))

    def count(condition, predicted, truth):
        outcome = "right" if predicted == truth else "wrong"
        counts[condition][outcome if predicted else "no label"] += 1

    def predict(model, samples, rate):
        return model.predict_samples(samples, rate)["predicted"][0].as_py()

    for fold in range(5):
        labels = np.where(folds == fold, "", genres)
        default, pretrained = (amuse_py.fit(x, labels, groups=groups) for x in vectors.values())
        answers = default.predict(vectors["recommended"]).labels
        for row in np.flatnonzero(folds == fold):
            count("all clean clips", answers[row], genres[row])
            if row % 3 == 0:
                clip = Audio(*amuse_py.read_audio(paths[row])).mono().resampled(RATE).samples[0]
                for condition, samples, rate in changed(clip, rng):
                    count(condition, predict(default, samples, rate), genres[row])
                excerpt = predict(pretrained, clip[10 * RATE : 15 * RATE], RATE)
                count("an excerpt of 5 s, `pretrained`", excerpt, genres[row])
        for condition, samples, rate in others:
            count(condition, predict(default, samples, rate), None)
        for path in sorted((DATA / "stems").glob("*/vocals.flac")):
            flags = default.predict_samples(*amuse_py.read_audio(path))["flags"][0].as_py()
            counts["solo singing, as speech"]["no label" if "speech" in flags else "right"] += 1
    outcomes = ["right", "wrong", "no label"]
    print_table(
        [name, "n", *(f"{outcome} (%)" for outcome in outcomes)],
        [
            (condition, found.total(), *(100 * found[each] / found.total() for each in outcomes))
            for condition, found in counts.items()
        ],
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    with tempfile.TemporaryDirectory() as temporary, threadpool_limits(1):
        for collection_name in sys.argv[1:] or ("genres", "gtzan"):
            measure(collection_name, Path(temporary))
