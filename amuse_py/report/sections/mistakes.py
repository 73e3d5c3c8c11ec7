"""What is taken for what, and which tracks are the hardest."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow.compute as pc

from amuse_py.data.export import ArrowTable, texts
from amuse_py.models.targets import Target
from amuse_py.plugin import Floats, Ints
from amuse_py.report.blocks import Cell, Figure, Table, Views
from amuse_py.report.charts.colours import shade
from amuse_py.report.charts.grid import Square, colour_key, grid
from amuse_py.report.charts.svg import Drawing
from amuse_py.report.validation_view import Combination, ValidationView, only
from amuse_py.report.words import first, given, listed

MAX_CLASSES, MAX_PANELS = 30, 24
MAX_VIEWS, MAX_SQUARES = 16, 3000
MAX_TRACKS = 25


def confusion(view: ValidationView) -> Views:
    """The best configuration under each condition, then the runners-up."""
    best = only(view.best.labels, view.settings)
    combinations = dict.fromkeys(
        [view.best, *(e for e in view.combinations if e.agrees(best)), *view.ranking]
    )
    squares = sum(min(len(t.classes), MAX_CLASSES) ** 2 for t in view.best.targets[:MAX_PANELS])
    shown = list(combinations)[: max(1, min(MAX_VIEWS, MAX_SQUARES // squares))]
    return Views(
        {listed(combination.labels): _matrices(view, combination) for combination in shown}
    )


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


class _Scored:
    """A validation's table of predictions, with a number for each track."""

    def __init__(self, table: ArrowTable) -> None:
        self.table = table
        self.names = table["path" if "path" in table.column_names else "row"]
        self.track = self.names.combine_chunks().dictionary_encode().indices.to_numpy()
        for time in {"start", "end"}.intersection(table.column_names):
            _, codes = np.unique(table[time].to_numpy(), return_inverse=True)
            self.track = np.unique(self.track * (codes.max() + 1) + codes, return_inverse=True)[1]
        self.count = int(self.track.max()) + 1
        self.wrong = pc.not_equal(table["truth"], table["predicted"]).to_numpy()

    def mean(self, combination: Combination, values: Sequence[Floats] | None = None) -> Floats:
        """Each track's mean of the values of each target; by default, its share of mistakes."""
        tracks = np.concatenate([self.track[rows] for rows in combination.predictions])
        every = np.concatenate(values or [self.wrong[rows] for rows in combination.predictions])
        totals = np.bincount(tracks, minlength=self.count)
        return np.bincount(tracks, every, self.count) / np.maximum(1, totals)

    def classes(self, column: str, target: Target, rows: slice) -> Ints:
        return pc.index_in(self.table[column][rows], texts(target.classes)).to_numpy()

    def true_scores(self, target: Target, rows: slice) -> Floats:
        scores = np.array([self.table[f"score_{c}"][rows].to_numpy() for c in target.classes])
        return scores[self.classes("truth", target, rows), np.arange(scores.shape[1])]

    def name(self, track: int) -> str:
        row = self.table.slice(int(np.argmax(self.track == track)), 1).to_pylist()[0]
        name, is_segment = row.get("path") or row["row"], row.get("start") or row.get("end")
        return f"{name} from {row['start']:g} s" if is_segment else name


def hardest(view: ValidationView) -> Table | None:
    best, scored = view.best, _Scored(view.results[f"{view.id}/predictions"])
    wrong = scored.mean(best)
    belief = scored.mean(best, list(map(scored.true_scores, best.targets, best.predictions)))
    rivals = [r for r in view.ranking if r.summary["test_tracks"] == best.summary["test_tracks"]]
    failing = np.sum([scored.mean(rival) > 0 for rival in rivals], axis=0)
    order = np.lexsort((belief, -failing, -wrong))
    rows: list[list[Cell]] = []
    for track in order[wrong[order] > 0][:MAX_TRACKS].tolist():
        labels, others = _labels(scored, best, track), [int(failing[track])] * bool(rivals[1:])
        rows.append([scored.name(track), *labels, float(belief[track]), *others])
    if not rows:
        return None
    headings = ["track", "true", "predicted", "score of the truth"]
    if rivals[1:]:
        headings.append(f"configurations wrong (of {len(rivals):,})")
    return Table(
        f"{view.id}-hardest",
        "The worst-classified tracks",
        f"{np.count_nonzero(wrong):,} of the {best.tracks:,} tracks have a wrong prediction. "
        "One that is always wrong may have a wrong label." + given(best.labels),
        headings,
        rows,
    )


def _labels(scored: _Scored, combination: Combination, track: int) -> Iterator[str]:
    """A track's true and predicted labels. Of several predictions, the commonest wrong one."""
    sides: tuple[list[str], list[str]] = [], []
    for target, rows in zip(combination.targets, combination.predictions, strict=True):
        if (own := scored.track[rows] == track).any():
            truth, predicted = (
                scored.classes(c, target, rows)[own] for c in ("truth", "predicted")
            )
            wrong = predicted[predicted != truth]
            worst = np.bincount(wrong).argmax() if len(wrong) else truth[0]
            for side, index in zip(sides, (truth[0], worst), strict=True):
                side += _label(target, int(index))
    return (", ".join(side) or "(none)" for side in sides)


def _label(target: Target, index: int) -> list[str]:
    if not target.category:
        return [target.classes[index]]
    if target.is_yes_or_no:
        return [target.category] * index
    return [f"{target.category} = {target.classes[index]}"]
