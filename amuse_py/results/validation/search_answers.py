"""The answers about a search: what it chose, and whether it helped."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from amuse_py.data.export import Row
from amuse_py.evaluation.comparison import LEVEL, Tests, add_holm, compare
from amuse_py.evaluation.pairing import PairedResults
from amuse_py.evaluation.result import ValidationResult
from amuse_py.plugin import Answer, AxisValues, Measure, SignificanceTest
from amuse_py.results.validation.view import ValidationView
from amuse_py.results.words import count, decimal, joined, p_equals, setting, spoken, table_start
from amuse_py.search.nested import SearchResult

GAIN_COLUMNS = ("measure", "n", "baseline", "value", "difference", "p_value", "p_holm")


def choice_in_words(result: SearchResult) -> str:
    """The chosen candidate, such as `classifier cost 3` or `3 of 788 columns (a, b and c)`."""
    cells = result.description(result.chosen)
    parts = [" ".join(setting(key, cell)) for key, cell in cells.items() if key != "columns"]
    if "columns" in cells:
        names = json.loads(cells["columns"])
        total = len(result.columns[result.history.candidates[result.chosen].setting])
        parts.append(f"{len(names):,} of {total:,} columns ({joined(names, most=4)})")
    return joined(parts, "; ", most=10) or "the model as it is"


def choice_answer(
    results: Sequence[tuple[AxisValues, SearchResult]], files: Sequence[str]
) -> Answer:
    """What a search chose on all the training tracks, and where its model is."""
    if len(results) > 1:
        axes = list(dict.fromkeys(axis for labels, _ in results for axis in labels))
        rows = [
            [*(labels.get(axis, "") for axis in axes), choice_in_words(result)]
            for labels, result in results
        ]
        table = [[*axes, "choice"], *table_start(rows, "front.csv")]
        return Answer("What the search chose on all training tracks", table=table)
    ((labels, result),) = results
    tried = count(len(result.history.candidates), "candidate")
    remarks = [
        f"The tuned model is {file}. The training step's own is not tuned." for file in files
    ]
    return Answer(
        f"Of {tried}, the search chose {choice_in_words(result)}.", labels=labels, remarks=remarks
    )


def gain_rows(
    views: Sequence[ValidationView],
    measures: Sequence[Measure],
    sides: Sequence[tuple[ValidationResult, ValidationResult]],
    test: SignificanceTest,
) -> list[Row]:
    """Each configuration with its searches against the same without, in the leading measure.

    `sides` holds the two results of each variant.
    """
    rows: list[Row] = []
    labels: list[AxisValues] = []
    for view in views:
        measure = next(measure for measure in measures if measure.label == view.measure.label)
        for combination in view.ranking:
            seeds = [sides[number] for number in combination.variants]
            if any(seeds[0][0].searches):
                pairs = [(view.id, PairedResults(seeds, measure))]
                rows.append(next(compare(pairs, Tests(measure, test, None))))
                labels.append(combination.labels)
    add_holm(rows)
    return [
        {**axes, **{name: row[name] for name in GAIN_COLUMNS}}
        for axes, row in zip(labels, rows, strict=True)
    ]


def gain_answers(
    views: Sequence[ValidationView], rows: Sequence[Row], results: Sequence[ValidationResult]
) -> Iterator[Answer]:
    """Whether the search helped, for the best searched configuration of each data set."""
    for view in views:
        searched = ((c, row) for c in view.ranking for row in rows if c.agrees(_labels_of(row)))
        if (best := next(searched, None)) is None:
            continue
        combination, row = best
        verdict = "did not clearly help"
        if row["p_holm"] < LEVEL:
            helped = (row["difference"] < 0) == view.measure.lower_is_better
            verdict = "helped" if helped else "made the model worse"
        scores = f"{decimal(row['value'])} with it and {decimal(row['baseline'])} without"
        p = f"p {p_equals(row['p_holm'])}"
        folds = [fold for number in combination.variants for fold in results[number].searches]
        choices = Counter("; ".join(map(choice_in_words, fold)) for fold in folds)
        ((choice, times),) = choices.most_common(1)
        if len(folds) == 1:
            remark = f"It chose {choice}."
        elif times == 1:
            remark = "It chose differently in each fold."
        else:
            remark = f"It was repeated in each fold, and chose {choice} in {times} of {len(folds)}."
        text = f"The search {verdict}: {spoken(row['measure'])} is {scores} ({p})."
        yield Answer(text, labels=combination.labels, remarks=[remark])


def _labels_of(row: Row) -> AxisValues:
    return {name: cell for name, cell in row.items() if name not in GAIN_COLUMNS}
