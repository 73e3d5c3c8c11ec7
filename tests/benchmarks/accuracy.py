"""The default learners on real music, through tasks. Vectors are kept in the usual cache.

python -m tests.benchmarks.accuracy [genres] [gtzan] [emotions] [rare] [elsewhere] [notes]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import amuse_py
from amuse_py.parallel.executor import InProcess
from tests.benchmarks.confidence import collection
from tests.benchmarks.timing import print_table
from tests.support import DATA, overall, read_rows

GENRES = DATA / "genres" / "labels.csv"
SETS = ["common", "recommended", "pretrained"]
FOLDS = {"method": {"folds": "fold"}}


def validate(table, features, training, validation, test=None, **dataset):
    steps = [
        {"type": "dataset", "id": "test", "table": test},
        {"type": "dataset", "table": table, "group": "artist_id", **dataset},
        {"type": "extraction", "features": features},
        {"type": "training", **training},
        {"type": "validation", **validation},
    ]
    with tempfile.TemporaryDirectory() as folder:
        task = {"steps": steps if test else steps[1:]}
        results = amuse_py.run(task, output=folder, executor=InProcess(), quiet=True)
        return {"validation/scores": results["validation/scores"]}


def values(results, measure="accuracy"):
    return np.array([row["value"] for row in overall(results, measure)])


def over_draws(table, features, draws=10, **dataset):
    """Accuracy in % over several draws of five grouped folds."""
    scoring = {"method": "cross_validation", "seed": {"each": list(range(draws))}}
    found = 100 * values(validate(table, features, {"target": "genre"}, scoring, **dataset))
    return f"{found.mean():.1f} ± {found.std():.1f}"


def held_out(features, draw, counts, rename, measure):
    """One score on a whole fold, after training on so many clips a genre from the other folds."""
    rows, rng, fold = read_rows(GENRES), np.random.default_rng(draw), str(1 + draw % 5)
    parts = {"train": [], "test": [row for row in rows if row["fold"] == fold]}
    for genre, count in counts.items():
        others = [row for row in rows if row["genre"] == genre and row["fold"] != fold]
        parts["train"] += list(rng.choice(others, count, replace=False))
    with tempfile.TemporaryDirectory() as folder:
        train, test = files = [Path(folder, f"{name}.csv") for name in parts]
        for file, part in zip(files, parts.values(), strict=True):
            cells = ((GENRES.parent / r["path"], rename(r["genre"]), r["artist_id"]) for r in part)
            lines = (",".join(map(str, row)) for row in cells)
            file.write_text("\n".join(["path,genre,artist_id", *lines]))
        scoring = {"method": "holdout", "test": "test", "measures": [measure]}
        results = validate(train, features, {"target": "genre"}, scoring, test)
    return values(results, measure)[0]


def genre_names():
    return sorted({row["genre"] for row in read_rows(GENRES)})


def on_fixed_folds(table, features, **dataset):
    """The accuracy in % with its interval, and the calibration error."""
    scoring = FOLDS | {"measures": ["accuracy", "calibration_error"]}
    results = validate(table, features, {"target": "genre"}, scoring, **dataset)
    (row,), (error,) = overall(results), values(results, "calibration_error")
    accuracy = f"{100 * row['value']:.2f} ({100 * row['low']:.0f} to {100 * row['high']:.0f})"
    return accuracy, f"{error:.3f}"


def genres():
    rows, five = [], dict.fromkeys(genre_names(), 5)
    for features in SETS:
        fixed, error = on_fixed_folds(GENRES, features)
        few = 100 * np.mean([held_out(features, n, five, str, "accuracy") for n in range(20)])
        drawn = over_draws(GENRES, features)
        rows.append([f"`{features}`", fixed, drawn, few, error])
    header = ["Features", "Fixed folds", "Drawn folds", "Five clips a genre", "Calibration error"]
    print_table(header, rows)


def gtzan():
    """Ten genres. An artist's clips have neighbouring numbers, so a fold is a run of numbers."""
    paths, names, _, folds = collection("gtzan")
    lines = (f"{path},{name},{fold}" for path, name, fold in zip(paths, names, folds, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "labels.csv")
        table.write_text("\n".join(["path,genre,fold", *lines]))
        rows = [[f"`{name}`", *on_fixed_folds(table, name, group=False)] for name in SETS]
    print_table(["GTZAN", "Fixed folds", "Calibration error"], rows)


def rare():
    """A genre with 15 training clips against the 240 of the others, in each of the five folds."""
    rows = []
    for genre in genre_names():
        counts = dict.fromkeys(genre_names(), 80) | {genre: 15}
        names = dict.fromkeys(counts, "other") | {genre: genre}
        errors = [held_out("recommended", n, counts, names.get, "balanced_error") for n in range(5)]
        rows.append([genre, f"{np.mean(errors):.3f}"])
    print_table(["Rare genre", "Balanced error"], rows)


def emotions():
    table, rows = GENRES.with_name("emotions.csv"), []
    training = {"target": list(read_rows(table)[0])[3:], "target_type": "number"}
    for features in [*([name] for name in SETS), SETS[1:]]:
        (r2,) = values(validate(table, features, training, FOLDS), "r2")
        rows.append([" and ".join(f"`{name}`" for name in features), f"{r2:.3f}"])
    print_table(["Features", "Mean R²"], rows)


def elsewhere():
    """Another collection, whose genres have few artists."""
    table = GENRES.with_name("labels_fma.csv")
    keys = {"group": "artist", "where": {"genre": {"not": "pop"}}}  # Pop has a single clip.
    rows = [[f"`{name}`", over_draws(table, name, **keys)] for name in SETS]
    print_table(["Free Music Archive", "Drawn folds"], rows)


def notes():
    """Instruments, in folds that are drawn freely and in folds that share no recording source."""
    table, rows = DATA / "instruments" / "labels.csv", []
    scoring = {"measures": ["accuracy", "calibration_error"], "seed": {"each": [0, 1, 2]}}
    for features, group in ("recommended", False), ("recommended", "source"), ("common", "source"):
        results = validate(table, features, {"target": "instrument"}, scoring, group=group)
        found = (values(results, measure).round(3) for measure in scoring["measures"])
        rows.append([f"`{features}`", group or "none", *found])
    print_table(["Features", "Groups", "Accuracy in three draws", "Calibration error"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (genres, gtzan, emotions, rare, elsewhere, notes)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()
            print(flush=True)
