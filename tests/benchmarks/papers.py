"""The two studies' results beside the papers' printed numbers.

Run the four task files first, then `python -m tests.benchmarks.papers [RESULTS]`.
"""

import json
import sys
from pathlib import Path

import numpy as np

from tests.benchmarks.timing import print_table
from tests.support import DATA, read_rows

CLASSIFIERS = {"C4.5": "c45", "RF": "random_forest", "NB": "naive_bayes", "SVM": "linear_svm"}
DEGRADATIONS = {
    **{f"Quiet{n}": f"quiet_{20 * n}" for n in (1, 2, 3, 4)},
    "Live": "live",
    "Compr": "strong_compression",
    "Vinyl": "vinyl",
    **{f"Noise{n}": f"{c}_noise" for n, c in enumerate(("white", "pink", "blue", "violet"), 1)},
    "Broadc": "radio",
    "Smart": "smartphone",
    "Dusty": "old_dusty",
}


def overall(path, *axes):
    return {tuple(row[a] for a in axes): row for row in read_rows(path) if not row["class"]}


def show(title, header, rows):
    print(f"\n### {title}\n")
    print_table(header, rows)


def robustness(results):
    paper = json.loads((DATA / "papers" / "vatolkin_tables.json").read_text("utf-8"))
    axes = "classifier", "features", "degradation"
    ours = {
        name: overall(results / f"robustness_{name}/comparison/comparison.csv", *axes)
        for name in ("genres", "instruments", "pooled")
    }
    columns = [column.lower().split("/") for column in paper["table3"]["columns"]]
    header = [f"{study}, {features}" for study, features in columns]
    clean = [
        [name, *(ours[s][name, f, "live"]["baseline"] for s, f in columns)]
        for name in CLASSIFIERS.values()
    ]
    show("Clean", ["", *header], [[n, *(f"{float(e):.3f}" for e in row)] for n, *row in clean])
    cells = []
    for table in (paper[f"table{number}"] for number in (3, 4, 5, 6)):
        classifier, rows = CLASSIFIERS[table["classifier"]], []
        for theirs, name in DEGRADATIONS.items():
            rows.append([f"`{name}`"])
            for (study, features), printed in zip(columns, table["mean"][theirs], strict=True):
                row = ours[study][classifier, features, name]
                mean, sd = float(row["mean_ratio"]), float(row["sd_ratio"])
                rows[-1].append(f"{mean:.2f} ± {sd:.2f} ({f'{printed:.2f}' if printed else '–'})")
                if printed:
                    cells.append(({classifier, f"{study}, {features}", name, study}, mean, printed))
        show(f"`{classifier}`", ["", *header], rows)
    for names in (DEGRADATIONS.values(), CLASSIFIERS.values(), [*header, "genres", "instruments"]):
        means = [np.mean([c[1:] for c in cells if name in c[0]], axis=0) for name in names]
        rows = [[n, *(f"{m:.2f}" for m in pair)] for n, pair in zip(names, means, strict=True)]
        show("Mean ratios", ["", "Here", "Paper"], rows)
    columns = [column.split("/") for column in paper["table2"]["columns"]]
    rows = []
    for theirs, printed in paper["table2"]["p"].items():
        rows.append([f"`{DEGRADATIONS[theirs]}`"])
        for (classifier, features), p in zip(columns, printed, strict=True):
            row = ours["pooled"][CLASSIFIERS[classifier], features.lower(), DEGRADATIONS[theirs]]
            rows[-1].append(f"{float(row['p_value']):.3f} ({p:.3f})")
    show("Wilcoxon", ["", *(f"{c}, {f.lower()}" for c, f in columns)], rows)


def separation(folder):
    axes = "signals", "selection", "learning"
    scores = overall(folder / "validation/scores.csv", *axes, "measure")
    tests = overall(folder / "comparison/comparison.csv", *axes)
    paper = json.loads((DATA / "papers" / "rosner_kostek_tables.json").read_text("utf-8"))
    tables = (paper[f"table{number}"] for number in range(2, 8))
    printed = {t["signal"].split(",")[0]: f"{t['recomputed_overall_accuracy']:.2f}" for t in tables}
    variants = list(dict.fromkeys(key[1:3] for key in scores))

    def cell(*key):
        p = f" (p = {float(tests[key]['p_value']):.2f})" if key in tests else ""
        return f"{100 * float(scores[*key, 'accuracy']['value']):.1f}{p}"

    rows = [
        [signals, printed.get(signals, "–"), *(cell(signals, *variant) for variant in variants)]
        for signals in dict.fromkeys(key[0] for key in scores)
    ]
    show("Stems", ["Signals", "Paper", *map(", ".join, variants)], rows)


if __name__ == "__main__":
    results = Path(*sys.argv[1:] or ["results"])
    robustness(results)
    separation(results / "separation_genres")
