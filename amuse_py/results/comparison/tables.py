"""Writes a comparison's tables, and what `run.json` says of them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from amuse_py.data.export import Row
from amuse_py.evaluation.comparison import (
    Flag,
    Tests,
    add_holm,
    compare,
    ranking,
    with_flags_as_text,
)
from amuse_py.evaluation.contenders import WHOLE, ComparedPair, Contender, Key, contests, key_of
from amuse_py.evaluation.pairing import PairedResults
from amuse_py.evaluation.result import ValidationResult
from amuse_py.evaluation.specs import ScoringSpec
from amuse_py.evaluation.summary import Entry, across_datasets, mean_estimate, summary_rows
from amuse_py.models.predictions import OVERALL
from amuse_py.parallel.events import EventLog
from amuse_py.plugin import AxisValues, Measure, PlannedStep, SignificanceTest
from amuse_py.results.writer import ResultWriter, table_file

Scored = Mapping[ScoringSpec, ValidationResult]


@dataclass
class Comparison:
    """One family of tests, over all the data sets and seeds of its input."""

    labels: AxisValues
    """The labels on the axes that only the comparison step has."""
    axis: str
    baseline: str
    require: str | None
    seeds: Collection[str]
    datasets: Collection[str]
    degrading: Collection[str]
    """The axes of seeds, of data sets, and of degradations of the test tracks."""
    against_best: SignificanceTest | None
    pairs: list[ComparedPair] = field(default_factory=list)
    contenders: list[Contender] = field(default_factory=list)
    tests: dict[Key, Tests] = field(default_factory=dict)
    """The measure and the tests for each combination of the other axes."""

    def measured(self) -> Iterator[tuple[Contender, Measure]]:
        for others, rivals in contests(self.contenders, self.axis, self.seeds).items():
            yield from ((rival, self.tests[others].measure) for rival in rivals)

    @property
    def measures(self) -> Mapping[str, Measure]:
        return {tests.measure.label: tests.measure for tests in self.tests.values()}


def write_comparisons(
    writer: ResultWriter,
    log: EventLog,
    step: PlannedStep[Any, Any],
    comparisons: Sequence[Comparison],
    results: Scored,
) -> None:
    tables: dict[str, list[Row]] = defaultdict(list)
    for comparison in comparisons:
        rows = list(_differences(comparison, results))
        add_holm(rows)
        rankings = [
            row
            for axis in step.axes
            for measure in comparison.measures.values()
            for row in ranking(rows, axis, measure)
        ]
        entries, axis = _entries(comparison, results), comparison.axis
        means, across = across_datasets(entries, axis, comparison.datasets)
        summary = summary_rows(entries, axis, comparison.against_best) + means
        blocks = {"comparison": rows, "rankings": rankings, "summary": summary, "across": across}
        for name, block in blocks.items():
            tables[name] += ({**comparison.labels, **row} for row in block)
    _warn(log, step.id, tables["comparison"])
    tables["comparison"] = list(map(with_flags_as_text, tables["comparison"]))
    for name, rows in tables.items():
        if rows:
            writer.write_rows(table_file(step, name), rows)
    described = [_described(comparison) for comparison in comparisons]
    writer.summaries[step.id]["combinations"] = described


def _differences(comparison: Comparison, results: Scored) -> Iterator[Row]:
    """The rows of `comparison.csv`. Seeds are averaged, and then validations are pooled."""
    pooled: dict[Key, dict[str, list[ComparedPair]]] = defaultdict(dict)
    for pair in comparison.pairs:
        pooled[key_of(pair.labels, comparison.seeds)].setdefault(pair.step, []).append(pair)
    for key, validations in pooled.items():
        tests, pairs = comparison.tests[key_of(dict(key), [comparison.axis])], []
        for id, seeds in validations.items():
            sides = [(results[seed.system], results[seed.baseline]) for seed in seeds]
            one_model = seeds[0].system.model is seeds[0].baseline.model
            pairs.append((id, PairedResults(sides, tests.measure, one_model=one_model)))
        yield from (dict(key) | row for row in compare(pairs, tests))


def _entries(comparison: Comparison, results: Scored) -> dict[Key, list[Entry]]:
    """The contenders under each combination of the other axes. Each validation is a data set."""
    entries: dict[Key, list[Entry]] = defaultdict(list)
    for others, rivals in contests(
        comparison.contenders, comparison.axis, comparison.seeds
    ).items():
        measure = comparison.tests[others].measure
        repeats: dict[tuple[Key, str], dict[Key, ScoringSpec]] = defaultdict(dict)
        for labels, step, spec in rivals:
            place = dict(others) | ({WHOLE: step} if WHOLE in comparison.datasets else {})
            seed = tuple(pair for pair in key_of(labels) if pair[0] in comparison.seeds)
            repeats[key_of(place), labels[comparison.axis]][seed] = spec
        for (key, label), specs in repeats.items():
            scores = [results[spec].estimate(measure, spec.seed) for spec in specs.values()]
            seeds = {seed: results[spec] for seed, spec in specs.items()}
            entries[key].append(Entry(label, measure, mean_estimate(scores), seeds))
    return entries


def _described(comparison: Comparison) -> Row:
    tests = next(iter(comparison.tests.values()))
    test, every = tests.across or tests.within, comparison.contenders
    clean = (c for c in every if not any(copy.chains for copy in c.spec.test.copy_specs))
    plainest = next(clean, every[0]).labels
    seeds = {tuple(map(contender.labels.get, comparison.seeds)) for contender in every}
    return {
        "axes": comparison.labels,
        "axis": comparison.axis,
        "baseline": comparison.baseline,
        "require": comparison.require,
        "validations": list(dict.fromkeys(pair.step for pair in comparison.pairs)),
        "datasets": sorted(comparison.datasets),
        "degrading": sorted(comparison.degrading),
        "undegraded": {a: label for a, label in plainest.items() if a in comparison.degrading},
        "seeds": len(seeds),
        "lower_is_better": {name: m.lower_is_better for name, m in comparison.measures.items()},
        "test": test.spec(),
        "over": test.over,
        "test_within": tests.within.name,
    }


def _is_doubtful(row: Row) -> bool:
    """A single class that the baseline gets all right only lacks a ratio, as its flags say."""
    if Flag.CONSTANT_MODEL in row["flags"]:
        return True
    return row["class"] == OVERALL and Flag.ZERO_BASELINE in row["flags"]


def _warn(log: EventLog, id: str, rows: Sequence[Row]) -> None:
    if count := sum(map(_is_doubtful, rows)):
        log.warn(
            f"{id}: {count:,} of {len(rows):,} rows have a zero baseline or a constant model; see "
            "their flags"
        )
    overall = [row for row in rows if row["class"] == OVERALL]
    powerless = {Flag.POWERLESS, Flag.POWERLESS_AFTER_HOLM}
    if count := sum(not powerless.isdisjoint(row["flags"]) for row in overall):
        log.warn(
            f"{id}: {count:,} of {len(overall):,} comparisons {Flag.POWERLESS} whatever their "
            "results, as there is too little to test over; see their flags"
        )
