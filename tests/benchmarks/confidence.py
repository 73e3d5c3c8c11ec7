"""Whether confidence holds with few examples, with a playlist, and for ratings.

python -m tests.benchmarks.confidence
"""

import tempfile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import amuse_py
from tests.benchmarks.timing import print_table
from tests.support import DATA, read_rows, write_vectors

DRAWS = 40
PAIRS = {
    "genres": [("pop", "rock"), ("electronic", "pop"), ("classical", "rock")],
    "gtzan": [("country", "rock"), ("hiphop", "reggae"), ("classical", "metal")],
}
"""A hard, a middling and an easy pair of each collection."""


def collection(name):
    """Each clip's path, genre, group and fold. GTZAN's folds are runs of consecutive numbers."""
    rows = read_rows(DATA / name / "labels.csv")
    paths = [DATA / name / row["path"] for row in rows]
    genres = np.array([row["genre"] for row in rows])
    if "fold" in rows[0]:
        artists = np.array([row["artist_id"] for row in rows])
        return paths, genres, artists, np.array([int(row["fold"]) - 1 for row in rows])
    folds = np.zeros(len(rows), int)
    for genre in set(genres):
        members = np.flatnonzero(genres == genre)
        folds[members] = 5 * np.arange(len(members)) // len(members)
    return paths, genres, np.arange(len(rows)), folds


def few_examples(name, x, rng):
    _, genres, groups, folds = collection(name)
    for count in 5, 10:
        losses, answered, confidence, right = [], [], [], []
        for pair, draw in ((pair, draw) for pair in PAIRS[name] for draw in range(DRAWS)):
            unseen = np.isin(folds, [draw % 5, (draw + 1) % 5])
            pools = (np.flatnonzero((genres == genre) & ~unseen) for genre in pair)
            train = np.concatenate([rng.choice(pool, count, replace=False) for pool in pools])
            test = unseen & np.isin(genres, pair)
            model = amuse_py.fit(x[train], genres[train], groups=groups[train])
            found, truth = model.predict(x[test]), np.searchsorted(model.classes, genres[test])
            losses.append(-np.log(found.scores[np.arange(len(truth)), truth]).mean())
            answered.append(np.mean(found.confidence >= 0))
            confidence += found.confidence.tolist()
            right += (found.predicted == truth).tolist()
        sure = np.array(confidence) >= 0.8
        yield f"{count} examples each: log loss", np.mean(losses)
        yield "Share that gets an answer", np.mean(answered)
        yield "Mean of the confidences from 0.8 up", np.array(confidence)[sure].mean()
        yield "Share of those that is right", np.array(right)[sure].mean()


def playlists(name, x, rng, folder):
    _, genres, groups, _ = collection(name)

    def sure_members(pool):
        listed = np.isin(range(len(x)), rng.choice(pool, 15, replace=False))
        table = write_vectors(folder / "x.csv", x, label=np.where(listed, "1", ""), artist=groups)
        steps = [{"type": "dataset", "vectors": table, "group": "artist"}]
        steps += [{"type": "training"}, {"type": "classification", "input": "dataset"}]
        options = {"output": folder / "out", "cache": folder / "cache", "jobs": 1, "quiet": True}
        found = amuse_py.run({"steps": steps}, **options)["classification/predictions"]
        return (found["score_1"].to_numpy() >= 0.8) & ~listed

    random = [sure_members(len(x)).sum() for _ in range(DRAWS // 2)]
    yield "Random playlist of 15: most other members from 0.8 up", max(random)
    real = {genre: sure_members(np.flatnonzero(genres == genre)) for genre in np.unique(genres)}
    yield "Playlist of one genre: other members from 0.8 up", np.mean(list(real.values())) * len(x)
    hits = np.concatenate([genres[found] == genre for genre, found in real.items()])
    yield "Share of those that has the genre", hits.mean()


def intervals(x, rng):
    _, _, groups, folds = collection("genres")
    rows = read_rows(DATA / "genres" / "emotions.csv")
    for count in 20, 320:
        inside = []
        for emotion, fold in ((name, fold) for name in list(rows[0])[3:] for fold in range(5)):
            y, test = np.array([float(row[emotion]) for row in rows]), folds == fold
            train = rng.permutation(np.flatnonzero(~test))[:count]
            found = amuse_py.fit(x[train], y[train], groups=groups[train]).predict(x[test])
            low, high = found.interval[~found.withheld].T
            inside += list((low <= y[test][~found.withheld]) & (y[test][~found.withheld] <= high))
        yield f"Emotions from {count} clips: share inside the interval", np.mean(inside)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, threadpool_limits(1):
        for name in PAIRS:
            x = amuse_py.Vectorizer(jobs=1).transform(collection(name)[0])
            rng = np.random.default_rng(0)
            figures = [*few_examples(name, x, rng), *playlists(name, x, rng, Path(temporary))]
            figures += intervals(x, rng) if name == "genres" else ()
            print_table([name, "Value"], [(text, f"{value:.3f}") for text, value in figures])
