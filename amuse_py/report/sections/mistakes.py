"""What is taken for what, predicted against true numbers, and the tracks that are hardest."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from amuse_py.data.export import ArrowTable, Row, texts
from amuse_py.models.targets import Target
from amuse_py.plugin import Floats, Ints, read_state
from amuse_py.report.blocks import Cell, Figure, Table, TrackClip, Views
from amuse_py.report.charts.colours import shade
from amuse_py.report.charts.grid import Square, colour_key, grid
from amuse_py.report.charts.picture import data_url
from amuse_py.report.charts.plot import plot
from amuse_py.report.charts.scales import linear
from amuse_py.report.charts.svg import Drawing
from amuse_py.results.validation_view import Combination, ValidationView, only
from amuse_py.results.words import decimal, first, given, listed

MAX_CLASSES, MAX_PANELS = 30, 24
MAX_VIEWS, MAX_SQUARES = 16, 3000
MAX_TRACKS, MAX_POINTS = 1000, 5000


def confusion(view: ValidationView) -> Views | None:
    """The best configuration under each condition, then the runners-up."""
    best = only(view.best.labels, view.settings)
    ordered = [view.best, *(e for e in view.combinations if e.agrees(best)), *view.ranking]
    combinations = [e for e in dict.fromkeys(ordered) if e.targets[0].classes]
    if not combinations:
        return None
    targets = combinations[0].targets[:MAX_PANELS]
    squares = sum(min(len(target.classes), MAX_CLASSES) ** 2 for target in targets)
    shown = combinations[: max(1, min(MAX_VIEWS, MAX_SQUARES // squares))]
    return Views({listed(e.labels): _matrices(view, e) for e in shown}, len(view.combinations))


def _matrices(view: ValidationView, combination: Combination) -> Figure:
    targets = combination.targets
    classes = max(len(target.classes) for target in targets)
    repeated = max(combination.summary["predictions"]) > combination.tracks
    return Figure(
        "-".join([view.id, "confusion", *combination.labels.values()]),
        "Confusion matrices" if targets[1:] else "Confusion matrix",
        ("Predictions, over all copies and repeats." if repeated else "Numbers of tracks.")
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
    """For numbers and memberships."""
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
        pairs = np.column_stack([table[name][rows].to_numpy() for name in names])
        pairs = pairs[np.isfinite(pairs).all(axis=1)]
        cloud = pairs[:: len(pairs) * len(graded[:MAX_PANELS]) // MAX_POINTS + 1].tolist()
        drawn, total = drawn + len(cloud), total + len(pairs)
        scale, side = linear(np.ravel(cloud).tolist(), 4), 170 if graded[1:] else 260
        axes, title = (scale, scale, "true", "predicted"), target.category or target.column
        panels.append(plot([], *axes, title=title, cloud=cloud, size=(side, side), diagonal=True))
    return Figure(
        f"{view.id}-against-truth",
        "Predicted against true values",
        f"Each dot is a prediction, and those on the dashed line are exact.{given(best.labels)}"
        + first(len(panels), len(graded), "targets")
        + first(drawn, total, "dots"),
        panels,
    )


class _Scored:
    """A validation's table of predictions, with a number for each track."""

    def __init__(self, table: ArrowTable) -> None:
        self.table = table
        names = table["path" if "path" in table.column_names else "row"]
        self.track = names.combine_chunks().dictionary_encode().indices.to_numpy()
        for time in {"start", "end"}.intersection(table.column_names):
            _, codes = np.unique(table[time].to_numpy(), return_inverse=True)
            self.track = np.unique(self.track * (codes.max() + 1) + codes, return_inverse=True)[1]
        self.count = int(self.track.max()) + 1

    def errors(self, target: Target, rows: slice) -> Floats:
        """1 for a wrong class. For a number, the distance in standard deviations of the truth."""
        truth, predicted = self.table["truth"][rows], self.table["predicted"][rows]
        if target.classes:
            return pc.not_equal(truth, predicted).to_numpy().astype(float)
        truth, predicted = (column.cast("double").to_numpy() for column in (truth, predicted))
        return np.nan_to_num(np.abs(predicted - truth) / (truth.std() or 1))

    def true_scores(self, target: Target, rows: slice) -> Floats:
        scores = np.array([self.table[f"score_{c}"][rows].to_numpy() for c in target.classes])
        truth = pc.index_in(self.table["truth"][rows], texts(target.classes)).to_numpy()
        return scores[truth, np.arange(scores.shape[1])]

    def mean(self, combination: Combination, of: Callable[[Target, slice], Floats]) -> Floats:
        """Each track's mean over the targets."""
        tracks = np.concatenate([self.track[rows] for rows in combination.predictions])
        values = np.concatenate(list(map(of, combination.targets, combination.predictions)))
        totals = np.bincount(tracks, minlength=self.count)
        return np.bincount(tracks, values, self.count) / np.maximum(1, totals)

    def worst_rows(self, combination: Combination, tracks: Ints) -> list[list[tuple[Target, Row]]]:
        """For each track, its worst prediction of each target."""
        found: dict[int, list[tuple[Target, Row]]] = {track: [] for track in tracks.tolist()}
        kept = {"path", "row", "start", "end", "truth", "predicted"}
        table = self.table.select([name for name in self.table.column_names if name in kept])
        for target, rows in zip(combination.targets, combination.predictions, strict=True):
            order = rows.start + np.argsort(-self.errors(target, rows), kind="stable")
            order = order[np.isin(self.track[order], tracks)]
            own, firsts = np.unique(self.track[order], return_index=True)
            for track, row in zip(own.tolist(), table.take(order[firsts]).to_pylist(), strict=True):
                found[track].append((target, row))
        return list(found.values())


def hardest(view: ValidationView, preview: str | None) -> Table | None:
    best, scored = view.best, _Scored(view.results[f"{view.id}/predictions"])
    errors, numeric = scored.mean(best, scored.errors), not best.targets[0].classes
    rivals = [r for r in view.ranking if r.summary["test_tracks"] == best.summary["test_tracks"]]
    columns: dict[str, Any] = {"error in standard deviations": errors}
    keys = [-errors]
    if not numeric:
        belief = scored.mean(best, scored.true_scores)
        failing = np.sum([scored.mean(rival, scored.errors) > 0 for rival in rivals], axis=0)
        columns, keys = {"score for the true label": belief}, [belief, -failing, -errors]
        if rivals[1:]:
            columns[f"configurations wrong (of {len(rivals):,})"] = failing
    order = np.lexsort(keys)
    if not len(order := order[errors[order] > 0]):
        return None
    clips = read_state(view.results.output / preview)["tracks"] if preview else ()
    sounds = {(clip["track"], clip["segment"]): clip["mp3"][0] for clip in clips}
    shown = order[:MAX_TRACKS]
    rows = [
        [_name(own[0][1], sounds), _labels(own, "truth"), _labels(own, "predicted")]
        + [column[track].item() for column in columns.values()]
        for track, own in zip(shown, scored.worst_rows(best, shown), strict=True)
    ]
    wrong = f"{len(order):,} of the {best.tracks:,} tracks have a wrong prediction. " * (
        not numeric
    )
    return Table(
        f"{view.id}-hardest",
        "The tracks with the largest errors" if numeric else "Misclassified tracks, worst first",
        f"{wrong}The first ones may have a wrong label."
        + " ▶ plays the middle of the original." * any(type(row[0]) is TrackClip for row in rows)
        + given(best.labels)
        + first(len(shown), len(order), "tracks"),
        ["track", "true", "predicted", *columns],
        rows,
    )


def _name(row: Row, sounds: Mapping[tuple[str, float], Ints]) -> Cell:
    name, start = row.get("path") or row["row"], row.get("start") or 0
    sound = sounds.get((name, start))
    name += f" from {start:g} s" * bool(start or row.get("end"))
    return name if sound is None else TrackClip(name, data_url("audio/mpeg", sound.tobytes()))


def _labels(predictions: Sequence[tuple[Target, Row]], column: str) -> str:
    labels = []
    for target, row in predictions:
        label = row[column]
        if not target.classes:
            label = decimal(float(label) if label not in (None, "") else None)
        if target.category and target.is_yes_or_no:
            labels += [target.category] * (label == target.classes[1])
        else:
            labels.append(f"{target.category} = {label}" if target.category else label)
    return ", ".join(labels) or "(none)"
