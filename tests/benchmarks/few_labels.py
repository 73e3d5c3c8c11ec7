"""What similarity, suggestions and suspected wrong labels reach with `pretrained` on the genres."""

from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import amuse_py
from amuse_py.api.plugins import installed
from amuse_py.plugin import TrackVectors
from amuse_py.training.array_fit import fit_arrays
from amuse_py_labelling.steps import LabelIssues, Similarity, Suggestion
from tests.benchmarks.timing import print_table
from tests.support import DATA, read_rows

DRAWS = 10
rng = np.random.default_rng(0)


def table(step, x, cells, groups):
    """The step's table as arrays, in which a track's path is its row."""
    fit, rows = partial(fit_arrays, x, registry=installed()), range(len(x))
    tracks = TrackVectors(rows, x, (), groups, lambda _: cells.tolist(), rows, fit)
    (columns,) = step.compute(tracks, rng).values()
    return {name: np.array(cells) for name, cells in columns.items()}


def labelled(step, x, genres, artists, count, examples=()):
    """The labels after answering `count` suggestions; blank for the other tracks."""
    cells = np.where(np.isin(range(len(x)), examples), genres, "")
    for _ in range(count // step.count):
        rows = table(step, x, cells, artists)["path"]
        cells[rows] = genres[rows]
    return cells


def right(model, x, genres):
    return np.mean(np.array(model.classes)[model.predict(x).predicted] == genres)


def figures(x, genres, artists, folds):
    found = table(Similarity(different="artist"), x, artists.astype(str), artists)
    same = genres[found["path"]] == genres[found["neighbour"]]
    yield "Ten nearest by other artists that share the genre", same.mean()

    scores = np.zeros((DRAWS, 5, 2))
    for draw, fold in np.ndindex(DRAWS, 5):
        # Suggestions are not random, so each later draw leaves a tenth of the collection out.
        test = folds == fold
        pool = ~test & (rng.random(len(x)) < (0.9 if draw else 1))
        suggested = labelled(Suggestion(count=5), x[pool], genres[pool], artists[pool], 40)
        drawn = np.where(rng.permutation(pool.sum()) < 40, genres[pool], "")
        for column, cells in enumerate((suggested, drawn)):
            model = fit_arrays(x[pool], cells.tolist(), artists[pool], "class", installed())
            scores[draw, fold, column] = right(model, x[test], genres[test])
    yield "Accuracy on held-out artists from 40 suggestions", scores[0, :, 0].mean()
    yield "The same, from random nine tenths of the collection", scores[1:, :, 0].mean()
    yield "The same, from 40 random tracks", scores[:, :, 1].mean()

    for genre in np.unique(genres):
        step, members, hits = Suggestion(count=1, wanted=genre), np.flatnonzero(genres == genre), []
        for _ in range(DRAWS):
            cells = labelled(step, x, genres, artists, 50, rng.choice(members, 3, replace=False))
            hits.append(np.sum(cells == genre) - 3)
        yield f"Of 50 offers after three examples of {genre}", np.mean(hits)

    caught = []
    for _ in range(DRAWS):
        cells, swapped = genres.copy(), rng.choice(len(x), len(x) // 20, replace=False)
        cells[swapped] = [rng.choice(np.setdiff1d(genres, genre)) for genre in genres[swapped]]
        suspects = table(LabelIssues(), x, cells, artists)["path"][: len(x) // 10]
        caught.append(np.isin(swapped, suspects).mean())
    yield "Swapped labels among the most suspect tenth", np.mean(caught)


if __name__ == "__main__":
    rows = read_rows(DATA / "genres" / "labels.csv")
    x = amuse_py.Vectorizer("pretrained").transform([DATA / "genres" / row["path"] for row in rows])
    columns = (np.array([row[name] for row in rows]) for name in ("genre", "artist_id", "fold"))
    genres, *others = columns
    with threadpool_limits(1):
        found = figures(x, genres, *(np.unique(own, return_inverse=True)[1] for own in others))
        print_table(["Figure", "Value"], [(name, f"{value:.3f}") for name, value in found])
