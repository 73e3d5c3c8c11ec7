"""The recommended recipe: `speed` beside essentia's MusicExtractor, or its `accuracy`."""

import csv
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from sklearn.model_selection import PredefinedSplit, StratifiedGroupKFold

from amuse_py.audio.decoding import decode
from amuse_py.plugin import Rows, Signal, TrackFeature
from amuse_py_features.recommended import Recommended as Features
from amuse_py_learning.recommended import Recommended
from amuse_py_learning.scaling import ZScore
from tests.benchmarks.timing import print_table, race
from tests.support import DATA, RATE

PEER = "essentia's MusicExtractor"
REPEATS = 10


def vector(audio):
    """What default processing makes of the features."""
    signal, parts = Signal(audio, RATE, 2048, 512), []
    for feature in Features().expanded():
        values = feature.of(signal).values
        parts += (
            [values[0]] if isinstance(feature, TrackFeature) else [values.mean(0), values.std(0)]
        )
    return np.concatenate(parts)


def speed():
    try:
        import essentia.standard
    except ImportError:
        raise SystemExit("The peer, essentia, is absent.") from None
    essentia.log.infoActive = essentia.log.warningActive = False
    clips = [min(genre.iterdir()) for genre in sorted((DATA / "genres" / "audio").iterdir())][:3]
    totals = Counter()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "clip.wav")
        for clip in clips:
            audio = decode(clip).audio
            # At its own rate, so that the peer is spared its slow resampler.
            soundfile.write(file, audio.resampled(44100).samples.T, 44100)
            rivals = {
                PEER: lambda: essentia.standard.MusicExtractor()(str(file)),
                "`recommended`, from samples": partial(vector, audio),
                "`recommended`, from the peer's file": lambda: vector(decode(file).audio),
            }
            totals.update(race(2, **rivals))
    rows = [(name, ms / len(clips), totals[PEER] / ms) for name, ms in totals.items()]
    print_table(["Features", "ms per clip", "Times as fast as MusicExtractor"], rows)


def percent_right(rows, splitter):
    right, rng = 0, np.random.default_rng(0)
    scaler, classifier = ZScore(), Recommended()
    for train, test in splitter:
        x = scaler.apply(scaler.fit(rows[train], rng), rows.x)
        state = classifier.fit(Rows.of(x, rows.labels, groups=rows.groups)[train], rng)
        right += np.sum(classifier.predict(state, x[test]).argmax(axis=1) == rows.labels[test])
    return 100 * right / len(rows.x)


def accuracy():
    with (DATA / "genres" / "labels.csv").open(encoding="utf-8") as file:
        table = list(csv.DictReader(file))
    x = [vector(decode(DATA / "genres" / row["path"]).audio) for row in table]
    _, artists = np.unique([row["artist_id"] for row in table], return_inverse=True)
    rows = Rows.of(x, [row["genre"] for row in table], groups=artists)
    fixed = percent_right(rows, PredefinedSplit([int(row["fold"]) for row in table]).split())
    splitters = (StratifiedGroupKFold(shuffle=True, random_state=seed) for seed in range(REPEATS))
    drawn = [percent_right(rows, each.split(rows.x, rows.labels, artists)) for each in splitters]
    results = [
        ("The `fold` column", f"{fixed:.2f}"),
        (f"{REPEATS} draws, grouped by artist", f"{np.mean(drawn):.1f} ± {np.std(drawn):.1f}"),
    ]
    print_table(["Five folds", "Accuracy, %"], results)


if __name__ == "__main__":
    accuracy() if sys.argv[1:] == ["accuracy"] else speed()
