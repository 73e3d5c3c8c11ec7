"""How near the workbench's estimates of its own model are to the truth on the unlabelled tracks.

Tracks are labelled as the workbench suggests them. For yes or no, each genre is the category in
turn, and in every other round three quarters of its tracks are left out to make it rare.
"""

from collections import defaultdict

import numpy as np
from threadpoolctl import threadpool_limits

import amuse_py
from amuse_py_labelling.quality import estimate, estimate_yes
from amuse_py_labelling.similarity import unit_vectors
from amuse_py_labelling.suggestions import covering, likeliest, priorities
from tests.benchmarks.timing import print_table
from tests.support import DATA, read_rows

COUNTS, TRIALS, BATCH = (20, 40, 80), 20, 4
rng = np.random.default_rng(0)


def trial(x, cells, wants_yes):
    """Each estimate's name, its interval and the truth, at each of the counts of labels."""
    unit, asked, priority = unit_vectors(x), np.zeros(len(x), bool), None
    is_yes = cells == "yes"
    if is_yes.any():
        asked[rng.choice(np.flatnonzero(is_yes), BATCH, replace=False)] = True
    while asked.sum() < COUNTS[-1]:
        offers = wants_yes * (BATCH - ((asked & ~is_yes).sum() < 10))
        if offers:
            asked[likeliest(unit, asked & is_yes, asked & ~is_yes, asked, offers, rng)] = True
        if offers < BATCH:
            asked[covering(unit, asked, BATCH - offers, rng, priority)] = True
        if len(set(cells[asked])) < 2 or (wants_yes and asked.sum() not in COUNTS):
            continue
        keys = {"decision": "most_probable"} if is_yes.any() else {}
        model = amuse_py.fit(x[asked], cells[asked], **keys)
        answers = model.predict(x)
        priority = priorities(answers.scores, asked.sum())
        if asked.sum() not in COUNTS:
            continue
        said, truth = np.array(model.classes)[answers.predicted][~asked], cells[~asked]
        if not is_yes.any():
            yield (
                "accuracy",
                estimate(model, unit[asked], unit[~asked], rng),
                np.mean(said == truth),
            )
        elif "yes" in truth:
            found = estimate_yes(model, 1, unit[asked], unit[~asked], said == "yes", rng)
            hits = np.sum((said == "yes") & (truth == "yes"))
            yield "precision", found.get("precision"), hits / max(1, np.sum(said == "yes"))
            yield "recall", found.get("recall"), hits / np.sum(truth == "yes")


def figures(x, genres):
    names, results = np.unique(genres), defaultdict(list)
    for number in range(TRIALS):
        member = genres == names[number % len(names)]
        is_rare = number // len(names) % 2
        pool = rng.random(len(x)) < np.where(member & is_rare, 0.25, 0.9)
        answers = np.where(member, "yes", "no")
        for way, cells in (("teaching", genres), ("teaching", answers), ("more yes", answers)):
            for name, found, truth in trial(x[pool], cells[pool], way == "more yes"):
                results[name, way].append((*(found or [np.nan] * 3), truth))
    for key, rows in results.items():
        value, low, high, truth = np.array([row for row in rows if not np.isnan(row[0])]).T
        # An interval never quite reaches 0 or 1, so a point of slack is allowed.
        covered = np.mean((low - 0.01 <= truth) & (truth <= high + 0.01))
        errors = value - truth
        yield *key, len(value) / len(rows), errors.mean(), np.abs(errors).mean(), covered


if __name__ == "__main__":
    table = []
    for collection in ("genres", "gtzan"):
        rows = read_rows(DATA / collection / "labels.csv")
        paths = [DATA / collection / row["path"] for row in rows]
        x = amuse_py.Vectorizer("pretrained").transform(paths)
        with threadpool_limits(1):
            found = figures(x, np.array([row["genre"] for row in rows]))
            table += [(collection, *row) for row in found]
    header = ["Collection", "Estimate", "Suggestions", "Shown", "Bias", "Mean error", "Covered"]
    print_table(header, table)
