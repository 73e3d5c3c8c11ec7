"""What is taken for what, predicted against true numbers, and the tracks that are hardest."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from amuse_py.data.export import Row
from amuse_py.models.targets import Target
from amuse_py.plugin import Ints, read_state
from amuse_py.report.blocks import Cell, Figure, Table, TrackClip, Views
from amuse_py.report.charts.colours import shade
from amuse_py.report.charts.grid import Square, colour_key, grid
from amuse_py.report.charts.picture import data_url
from amuse_py.report.charts.plot import plot
from amuse_py.report.charts.scales import linear
from amuse_py.report.charts.svg import Drawing
from amuse_py.results.reader import Results
from amuse_py.results.validation.view import Combination, ValidationView, only
from amuse_py.results.words import count, first, given, listed

MAX_CLASSES, MAX_PANELS = 30, 24
MAX_VIEWS, MAX_SQUARES = 16, 3000
MAX_TRACKS, MAX_POINTS = 1000, 5000
HEADINGS = {
    "class": "target",
    "truth": "true",
    "predicted": "predicted",
    "score_of_truth": "score for the true label",
    "configurations_wrong": "configurations wrong (of {:,})",
    "error_in_sd": "error in standard deviations",
}

Sounds = Mapping[tuple[str, float], Ints]
"""An MP3 for the name and the start of a track."""


def confusion(view: ValidationView) -> Views | None:
    """The best configuration under each condition, then the runners-up."""
    best = only(view.best.labels, view.settings)
    ordered = [view.best, *(c for c in view.combinations if c.agrees(best)), *view.ranking]
    combinations = [c for c in dict.fromkeys(ordered) if c.targets[0].classes]
    if not combinations:
        return None
    targets = combinations[0].targets[:MAX_PANELS]
    squares = sum(min(len(target.classes), MAX_CLASSES) ** 2 for target in targets)
    shown = combinations[: max(1, min(MAX_VIEWS, MAX_SQUARES // squares))]
    return Views({listed(c.labels): _matrices(view, c) for c in shown}, len(view.combinations))


def _matrices(view: ValidationView, combination: Combination) -> Figure:
    targets = combination.targets
    classes = max(len(target.classes) for target in targets)
    repeated = max(combination.summary["predictions"]) > combination.tracks
    repeated = repeated or len(combination.variants) > 1
    return Figure(
        "-".join([view.id, "confusion", *combination.labels.values()]),
        "Confusion matrices" if targets[1:] else "Confusion matrix",
        ("Predictions, over all copies, repeats and seeds." if repeated else "Numbers of tracks.")
        + given(combination.labels)
        + first(min(classes, MAX_CLASSES), classes, "classes, the most confused,")
        + first(len(targets[:MAX_PANELS]), len(targets), "categories"),
        list(map(_matrix, targets[:MAX_PANELS], combination.confusion)),
        [colour_key("share of the row: wrong", "right", -1)],
    )


def _matrix(target: Target, counts: Ints) -> Drawing:
    mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    kept = np.sort(np.argsort(-mistakes, kind="stable")[:MAX_CLASSES]).tolist()
    spellings = ("no", "yes") if target.category and target.is_yes_or_no else target.classes
    totals = counts.sum(axis=1).tolist()

    def square(truth: int, predicted: int) -> Square:
        if not (number := int(counts[truth, predicted])):
            return Square("0" if truth == predicted else "", shade(0))
        share = number / totals[truth]
        tip = f"{share:.0%} of {spellings[truth]} predicted as {spellings[predicted]}"
        return Square(f"{number:,}", shade(share if truth == predicted else -share), tip)

    names = [spellings[index] for index in kept]
    squares = [[square(truth, predicted) for predicted in kept] for truth in kept]
    rows = [[name] for name in names]
    return grid(["true"], rows, "predicted", names, squares, title=target.category, height=28)


def against_truth(view: ValidationView) -> Figure | None:
    """A scatter plot for each target that is a number or a membership."""
    best, table = view.best, view.results[f"{view.id}/predictions"]
    graded = [
        (target, rows)
        for target, rows in zip(best.targets, best.predictions, strict=True)
        if target.is_graded
    ]
    if not graded:
        return None
    panels, drawn, total = [], 0, 0
    for target, rows in graded[:MAX_PANELS]:
        names = ("membership", "score_1") if target.classes else ("truth", "predicted")
        pairs = np.column_stack([table[name][rows].cast("double").to_numpy() for name in names])
        pairs = pairs[np.isfinite(pairs).all(axis=1)]
        cloud = pairs[:: len(pairs) * len(graded[:MAX_PANELS]) // MAX_POINTS + 1].tolist()
        drawn, total = drawn + len(cloud), total + len(pairs)
        scale, side = linear(np.ravel(cloud).tolist(), 4), 170 if graded[1:] else 260
        axes, title = (scale, scale, "true", "predicted"), target.category or target.column
        panels.append(plot([], *axes, title=title, cloud=cloud, size=(side, side), diagonal=True))
    return Figure(
        f"{view.id}-against-truth",
        "Predicted against true values",
        "Each dot is a prediction, and those on the dashed line are exact."
        + given(best.summary["axes"])
        + first(len(panels), len(graded), "targets")
        + first(drawn, total, "dots"),
        panels,
    )


def sounds(results: Results, preview: str | None) -> Mapping[int, Sounds]:
    """The MP3s of the worst tracks, by the number of their data set."""
    by_dataset: dict[int, dict[tuple[str, float], Ints]] = defaultdict(dict)
    for clip in read_state(results.output / preview)["tracks"] if preview else ():
        by_dataset[clip["dataset"]][clip["track"], clip["segment"]] = clip["mp3"][0]
    return by_dataset


def hardest(view: ValidationView, clips: Sounds) -> Table | None:
    best, rows = view.best, view.rows_of_best("mistakes")
    if not rows:
        return None
    shown, is_number = rows[:MAX_TRACKS], not best.targets[0].classes
    columns = {name: word for name, word in HEADINGS.items() if rows[0].get(name) is not None}
    title, caption = "The tracks with the largest errors", "The first ones may have a wrong label."
    if is_number:  # Beside classes, the table holds numbers as text.
        shown = [row | {name: float(row[name]) for name in ("truth", "predicted")} for row in shown]
    else:
        title = "Misclassified tracks, worst first"
        caption = f"{len(rows):,} of the {best.tracks:,} tracks have a wrong prediction. {caption}"
    if clips:
        caption += f" ▶ plays the middle of the first {count(len(clips), 'track')}."
    return Table(
        f"{view.id}-hardest",
        title,
        caption + given(best.summary["axes"]) + first(len(shown), len(rows), "tracks"),
        ["track", *(word.format(len(view.ranking)) for word in columns.values())],
        [[_name(row, clips), *(row[name] for name in columns)] for row in shown],
    )


def _name(row: Row, clips: Sounds) -> Cell:
    name, start = row.get("path") or row["row"], row.get("start") or 0
    sound = clips.get((name, start))
    if start or row.get("end"):
        name += f" from {start:g} s"
    return name if sound is None else TrackClip(name, data_url("audio/mpeg", sound.tobytes()))
