"""The genre robustness study as a script of librosa, scipy and scikit-learn: our peer.

    python -m tests.benchmarks.peer_study TABLE JOBS OUTPUT

It decodes each clip once, shares one STFT among the features, fits each model once for all 15 test
sets, and forks its workers after its imports. It keeps no cache and writes no report.
"""

import csv
import json
import multiprocessing
import sys
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import scipy
import soundfile
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from tests.benchmarks.degradations import PEER
from tests.benchmarks.peer_features import librosa_common

HOP, WINDOW_SECONDS, STEP_SECONDS, BALANCED_TRACKS = 512, 4, 2, 30
CLASSIFIERS = {
    "c45": DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0),
    "random_forest": RandomForestClassifier(random_state=0),
    "naive_bayes": GaussianNB(),
    "linear_svm": make_pipeline(StandardScaler(), LinearSVC(C=1 / 82)),
}


def windows(samples, rate):
    """82 columns for each window, from the frames midway between onsets."""
    values = librosa_common(samples, rate, hop=HOP)
    onsets, tempo = values.pop("onsets"), values.pop("tempo")
    frames = np.vstack(list(values.values())).T
    edges = np.r_[0, onsets] if len(onsets) else np.arange(len(frames)) * HOP / rate
    moments = (edges[:-1] + edges[1:]) / 2
    frames, rows = frames[np.round(moments * rate / HOP).astype(int)], []
    for start in np.arange(0, len(samples) / rate - WINDOW_SECONDS + 0.1, STEP_SECONDS):
        span = start, start + WINDOW_SECONDS
        first, stop = np.searchsorted(moments, span)
        part = frames[first:stop] if stop > first else frames[[min(first, len(frames) - 1)]]
        onset_rate = np.diff(np.searchsorted(onsets, span)) / WINDOW_SECONDS
        rows.append(np.r_[part.mean(axis=0), part.std(axis=0), onset_rate, tempo])
    return np.array(rows, np.float32)


def describe(path):
    """The windows of a clip as it is, and under each degradation."""
    samples, rate = soundfile.read(path, dtype="float32")
    rng = np.random.default_rng(zlib.crc32(samples))
    worn = (degrade(samples, rate, rng) for degrade in PEER.values())
    return [windows(samples, rate), *(windows(each, rate) for each in worn)]


def votes(name, train, labels, test):
    """Each test track's majority under each degradation."""
    model = CLASSIFIERS[name].fit(np.vstack(train), np.repeat(labels, list(map(len, train))))
    blocks = [block for track in test for block in track]
    sizes = np.array(list(map(len, blocks)))
    yes = np.add.reduceat(model.predict(np.vstack(blocks)).astype(int), sizes.cumsum() - sizes)
    return (2 * yes > sizes).reshape(len(test), -1)


def balanced(own, usable):
    order = np.random.default_rng(0).permutation(np.flatnonzero(usable))
    yes, no = order[own[order]], order[~own[order]]
    each = min(len(yes), len(no), BALANCED_TRACKS // 2)
    return np.r_[yes[:each], no[:each]]


def main(table, jobs, output):
    with table.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    genres, folds = (np.array([row[key] for row in rows]) for key in ("genre", "fold"))
    models = list(product(CLASSIFIERS, np.unique(genres)))
    guessed = np.zeros((len(models), len(rows), len(PEER) + 1), bool)
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("fork")) as pool:
        start = time.perf_counter()
        tracks = list(pool.map(describe, [table.parent / row["path"] for row in rows]))
        seconds, fits = time.perf_counter() - start, []
        for (index, (name, genre)), fold in product(enumerate(models), np.unique(folds)):
            train, test = balanced(genres == genre, folds != fold), np.flatnonzero(folds == fold)
            data = [tracks[n][0] for n in train], genres[train] == genre, [tracks[n] for n in test]
            fits.append((index, test, pool.submit(votes, name, *data)))
        for index, test, fit in fits:
            guessed[index, test] = fit.result()
    errors = np.array(
        [
            (1 - said[genres == genre].mean(axis=0) + said[genres != genre].mean(axis=0)) / 2
            for (_, genre), said in zip(models, guessed, strict=True)
        ]
    ).reshape(len(CLASSIFIERS), -1, len(PEER) + 1)
    rises = errors[..., 1:] - errors[..., :1]
    tests = scipy.stats.wilcoxon(rises, alternative="greater", zero_method="zsplit", axis=1)
    results = {"track_seconds": seconds, "errors": errors.tolist(), "p": tests.pvalue.tolist()}
    output.write_text(json.dumps(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
