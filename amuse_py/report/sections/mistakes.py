"""What is taken for what, and which tracks are the hardest."""

from collections.abc import Iterator, Sequence

import numpy as np

from amuse_py.engine.answers import Answers
from amuse_py.plugin import Floats, Ints
from amuse_py.report.drawing.colours import shade
from amuse_py.report.drawing.grid import Square, colour_key, grid
from amuse_py.report.drawing.svg import Drawing
from amuse_py.report.parts import Cell, Figure, Table, Views
from amuse_py.report.study import Entry, Study, only
from amuse_py.report.words import first, given, listed
from amuse_py.steps.verdict import Verdict

MOST_CLASSES, MOST_PANELS = 30, 24
MOST_VIEWS, MOST_SQUARES = 16, 3000
MOST_TRACKS = 25


def confusion(study: Study) -> Views:
    """The best configuration under each condition, then the runners-up."""
    best = only(study.best.labels, study.settings)
    entries = dict.fromkeys(
        [study.best, *(e for e in study.entries if e.agrees(best)), *study.ranking]
    )
    squares = sum(
        min(len(a.question.classes), MOST_CLASSES) ** 2
        for a in study.best.verdict.answers[:MOST_PANELS]
    )
    shown = list(entries)[: max(1, min(MOST_VIEWS, MOST_SQUARES // squares))]
    return Views({listed(entry.labels): _matrices(study, entry) for entry in shown})


def _matrices(study: Study, entry: Entry) -> Figure:
    answers = entry.verdict.answers
    classes = max(len(a.question.classes) for a in answers)
    repeated = any(len(a.tracks) > entry.tracks for a in answers)
    return Figure(
        "-".join([study.id, "confusion", *entry.labels.values()]),
        "Confusion matrices" if answers[1:] else "Confusion matrix",
        ("Predictions, over all copies and repeats." if repeated else "Numbers of tracks.")
        + given(entry.labels)
        + first(min(classes, MOST_CLASSES), classes, "classes, the most confused,")
        + first(len(answers[:MOST_PANELS]), len(answers), "categories"),
        list(map(_matrix, answers[:MOST_PANELS])),
        [colour_key("share of the row: wrong", "right", -1)],
    )


def _matrix(answers: Answers) -> Drawing:
    question, counts = answers.question, answers.confusion
    mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    kept = np.sort(np.argsort(-mistakes, kind="stable")[:MOST_CLASSES]).tolist()
    spellings = ("no", "yes") if question.category and question.is_yes_or_no else question.classes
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
    return grid(["true"], rows, "predicted", names, squares, title=question.category, height=28)


def hardest(study: Study) -> Table | None:
    verdict = study.best.verdict
    dataset = verdict.vectors.dataset
    wrong, belief = _mistakes(verdict)
    verdicts = (entry.verdict for entry in study.ranking)
    rivals = [rival for rival in verdicts if rival.vectors.dataset.tracks == dataset.tracks]
    failing = np.sum([_mistakes(rival)[0] > 0 for rival in rivals], axis=0)
    order = np.lexsort((belief, -failing, -wrong))
    rows: list[list[Cell]] = []
    for row in order[wrong[order] > 0][:MOST_TRACKS].tolist():
        track = dataset.tracks[row]
        name = f"{track.name} from {track.start:g} s" if track.is_segment else track.name
        others = [int(failing[row])] * bool(rivals[1:])
        rows.append([name, *_worst_answers(verdict.answers, row), float(belief[row]), *others])
    if not rows:
        return None
    headings = ["track", "true", "predicted", "score of the truth"]
    if rivals[1:]:
        headings.append(f"configurations wrong (of {len(rivals):,})")
    return Table(
        f"{study.id}-hardest",
        "The worst-classified tracks",
        f"{np.count_nonzero(wrong):,} of the {study.best.tracks:,} tracks have a wrong prediction. "
        "One that is always wrong may have a wrong label." + given(study.best.labels),
        headings,
        rows,
    )


def _mistakes(verdict: Verdict) -> tuple[Floats, Floats]:
    """For each track, the share of its predictions that are wrong and the truth's mean score."""
    size, answers = len(verdict.vectors.dataset), verdict.answers
    tracks = np.concatenate([a.tracks for a in answers])
    totals = np.maximum(1, np.bincount(tracks, minlength=size))
    wrong = np.concatenate([a.truth != a.predicted for a in answers])
    belief = np.concatenate([a.scores[np.arange(len(a.truth)), a.truth] for a in answers])
    return np.bincount(tracks, wrong, size) / totals, np.bincount(tracks, belief, size) / totals


def _worst_answers(every: Sequence[Answers], row: int) -> Iterator[str]:
    """A track's true and predicted labels. Of several predictions, the commonest wrong one."""
    sides: tuple[list[str], list[str]] = [], []
    for answers in (a.only(a.tracks == row) for a in every):
        if len(answers.truth):
            wrong: Ints = answers.predicted[answers.predicted != answers.truth]
            predicted = np.bincount(wrong).argmax() if len(wrong) else answers.truth[0]
            for side, index in zip(sides, (answers.truth[0], predicted), strict=True):
                side += _label(answers, int(index))
    return (", ".join(side) or "(none)" for side in sides)


def _label(answers: Answers, index: int) -> list[str]:
    question = answers.question
    if not question.category:
        return [question.classes[index]]
    if question.is_yes_or_no:
        return [question.category] * index
    return [f"{question.category} = {question.classes[index]}"]
