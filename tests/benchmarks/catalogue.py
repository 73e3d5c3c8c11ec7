"""The ready models on whole stereo MP3s, beside essentia and soundfile, and their accuracy.

`python -m scripts.fit_ready_models` prints the held-out accuracy of `tempo` and `key`.
"""

import csv
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial
from itertools import pairwise
from pathlib import Path

import mir_eval
import numpy as np
from sklearn.metrics import roc_auc_score

import amuse_py
from amuse_py.plugin import Audio
from amuse_py_pretrained.ready_models import OUTPUTS, MusicnnModel, tag_scores
from tests.audio.encoding import encoded
from tests.benchmarks.common import clips
from tests.benchmarks.songs import peak_memory
from tests.benchmarks.timing import children_time, print_table, race
from tests.benchmarks.whole import AMUSE
from tests.support import DATA

SONGS, SECONDS = 24, 180
SOUNDFILE = """
import pathlib, sys, soundfile
for file in pathlib.Path(sys.argv[1]).iterdir():
    soundfile.read(file, dtype="float32")
"""
ESSENTIA = """
import pathlib, sys
from essentia.standard import KeyExtractor, MonoLoader, PercivalBpmEstimator
for file in pathlib.Path(sys.argv[1]).iterdir():
    samples = MonoLoader(filename=str(file))()
    print(PercivalBpmEstimator()(samples), KeyExtractor()(samples))
"""
TAG_OF_GENRE = {"disco": "dance", "hiphop": "Hip-Hop", "reggae": None}


def write_songs(folder):
    """Copies of a song that differ in their tag, and a model on `pretrained`."""
    left = np.hstack([clip.resampled(44100).samples[0] for clip in clips(7)])[: SECONDS * 44100]
    song = Audio([0.7 * left, 0.5 * left + 0.2 * np.roll(left, 400)], 44100)
    data = encoded(song, "mp3", "libmp3lame", b="256k", compression_level="7")
    (folder / "songs").mkdir()
    for number in range(SONGS):
        (folder / "songs" / f"{number}.mp3").write_bytes(data + b"TAG" + b"%-125d" % number)
    files = sorted((DATA / "genres" / "audio").rglob("*.ogg"))[::20]
    vectors = amuse_py.vectorize(files, "pretrained", cache=folder / "cache", jobs=1)
    amuse_py.fit(vectors, [file.parent.name for file in files]).save(folder / "model.amuse")


def speed(folder):
    songs = folder / "songs"
    pair = "classify", "tempo", songs, "--jobs", "1", "--with", "key"
    four = *pair, "--with", "musicnn", "--with", folder / "model.amuse"
    lines = {
        "soundfile, only decoding": (sys.executable, "-c", SOUNDFILE, songs),
        "essentia, tempo and key": (sys.executable, "-c", ESSENTIA, songs),
        "`tempo` and `key`": (AMUSE, *pair),
        "The same with `musicnn` and a model on `pretrained`": (AMUSE, *four),
    }
    run = partial(subprocess.run, check=True, capture_output=True)
    times = race(1, children_time, **{name: partial(run, line) for name, line in lines.items()})
    decoding, essentia = list(times.values())[:2]
    rows = [(name, ms / SONGS, ms / decoding, essentia / ms) for name, ms in times.items()]
    print_table(
        ["Whole process", "CPU ms a song", "Times decoding", "Times essentia's speed"], rows
    )
    print(f"\nThe largest process and the CPU time of all four models: {peak_memory(*four)}\n")


def accuracy(folder):
    with (DATA / "gtzan" / "labels.csv").open() as file:
        genres = np.array([row["genre"] for row in csv.DictReader(file)])
    features = MusicnnModel().features(timeline=False)
    table = DATA / "gtzan" / "labels.csv"
    values = amuse_py.vectorize(table, features, cache=folder / "cache", jobs=1).values
    scores = tag_scores(np.split(values, [len(features[0].columns())], axis=1))
    rows = [
        (genre, roc_auc_score(genres == genre, scores[:, OUTPUTS.index(tag)]))
        for genre in np.unique(genres).tolist()
        if (tag := TAG_OF_GENRE.get(genre, genre))
    ]
    print_table(["GTZAN's genre", "ROC AUC of musicnn's tag"], rows)
    # Rock, pop and dance describe several of GTZAN's genres, so a clip's genre cannot refute them.
    narrow = "blues", "classical", "country", "hiphop", "jazz", "metal"
    found = scores[:, [OUTPUTS.index(TAG_OF_GENRE.get(genre, genre)) for genre in narrow]]
    right = genres[:, None] == narrow
    edges = pairwise([0.05, 0.1, 0.2, 0.3, 1])
    rows = [(low, right[(low <= found) & (found < high)].mean()) for low, high in edges]
    print_table(["A genre tag's score, from", "Share that is right"], rows)


def voice():
    model, songs = amuse_py.load_model("musicnn"), []
    for song in sorted(path.parent for path in (DATA / "stems").glob("*/mixture.flac")):
        mixture, rate = amuse_py.read_audio(song / "mixture.flac")
        if (song / "vocals.flac").exists():
            songs.append(("sung", mixture))
            mixture = mixture - amuse_py.read_audio(song / "vocals.flac")[0]
        songs.append(("instrumental", mixture))
    pairs = Counter(
        (truth, model.predict_samples(samples, rate)["predicted"][-1].as_py())
        for truth, samples in songs
    )
    print_table(["Truth", "`voice`", "Excerpts"], [(*pair, n) for pair, n in pairs.items()])


def essentia_accuracy():
    from essentia.standard import KeyExtractor, PercivalBpmEstimator

    ratios, key_scores = [], []
    with (DATA / "gtzan" / "labels.csv").open() as file:
        for row in csv.DictReader(file):
            audio = Audio(*amuse_py.read_audio(DATA / "gtzan" / row["path"]))
            samples = audio.mono().resampled(44100).samples[0].copy()
            ratios.append(PercivalBpmEstimator()(samples) / float(row["bpm"]))
            if row["key"]:
                found = " ".join(KeyExtractor()(samples)[:2])
                key_scores.append(mir_eval.key.weighted_score(row["key"], found))
    errors = np.abs(np.outer(ratios, [1, 2, 3, 1 / 2, 1 / 3]) - 1)
    hits = errors[:, 0] < 0.04, errors.min(axis=1) < 0.04, errors.min(axis=1) < 0.01
    header = ["essentia: within 4 %", "With factors of 2 and 3", "Those within 1 %", "Key"]
    print_table(header, [[f"{np.mean(values):.3f}" for values in (*hits, key_scores)]])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        write_songs(Path(name))
        speed(Path(name))
        accuracy(Path(name))
    voice()
    essentia_accuracy()
