"""Decides which sections a report has for each type of step, and their order."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from amuse_py.data.export import Row
from amuse_py.report.blocks import Block, Figure, ReportContent, Section, Table, Views
from amuse_py.report.sections import confidence, curves, mistakes, provenance, scores, searches
from amuse_py.report.sections.comparison import add_comparison
from amuse_py.report.sections.features import is_explained, useful_features
from amuse_py.report.sections.findings import finding_blocks
from amuse_py.report.sections.predictions import add_predictions
from amuse_py.report.sections.previews import players
from amuse_py.report.sections.stems import add_stems
from amuse_py.report.sections.tables import table_head
from amuse_py.results.reader import Results, answers_of
from amuse_py.results.validation.view import ValidationView, validation_views, without
from amuse_py.results.words import listed, sentence, spoken

MAX_DATASETS = 24
DETAILS = ("Categories", "Classes", "Mistakes", "Confidence", "Features", "Duplicates", "Examples")
"""These sections come after the tables of every step."""


def outline(results: Results) -> ReportContent:
    content, details = ReportContent(), ReportContent()
    comparisons: list[Block] = []
    steps = [] if results.record["error"] else results.record["steps"]
    types = Counter(step["type"] for step in steps)
    for step in sorted(steps, key=_precedence):
        of_step = _of_step(step, results)
        suffix = f": {step['id']}" if types[step["type"]] > 1 else ""
        for answer in answers_of(step):
            labels = {"step": step["id"], **answer.labels} if suffix else answer.labels
            content.answers.append(replace(answer, labels=labels))
        overview = comparisons if step["type"] == "comparison" else content.overview
        overview += (_retitled(block, suffix) for block in of_step.overview)
        for section in of_step.sections:
            part = details if section.title in DETAILS else content
            part.add(section.title + suffix, *section.blocks)
    content.answers.sort(key=lambda answer: not answer.warning)
    if overview := [*comparisons, *content.overview]:
        content.sections.insert(0, Section("Overview", overview))
    content.sections += sorted(details.sections, key=lambda s: DETAILS.index(s.title.split(":")[0]))
    content.add("Problems", *provenance.problems(results.record))
    return content


def _precedence(step: Row) -> int:
    """A comparison of methods gives the task's answer, and a search's own scores flatter."""
    if step["type"] == "comparison":
        return 1 if step["combinations"][0]["axis"] in step["combinations"][0]["degrading"] else 0
    return 2 if step["type"] == "optimization" else 1


def _retitled(block: Any, suffix: str) -> Any:
    if isinstance(block, Views):
        return replace(block, figures={k: _retitled(v, suffix) for k, v in block.figures.items()})
    return replace(block, title=block.title + suffix)


def _of_step(step: Row, results: Results) -> ReportContent:
    content = ReportContent()
    content.add(sentence(spoken(step["type"])), *finding_blocks(step, results))
    match step:
        case {"type": "validation", "oracles": _}:
            add_stems(content, step, results)
        case {"type": "validation"}:
            _add_validation(content, validation_views(step, results), step.get("preview"))
        case {"type": "comparison"}:
            add_comparison(content, step, results)
        case {"type": "optimization"}:
            searches.add_front(content, step, results)
        case {"type": "classification"}:
            add_predictions(content, step["id"], results)
        case {"type": "training", "features": rated}:
            is_validated = any("conditions" in other for other in results.record["steps"])
            if not (is_validated or is_explained(results)):
                content.add("Features", *useful_features(step["id"], rated, rated["axes"], results))
        case {"type": "dataset"}:
            caption = step["tables"]["duplicates"]
            content.add("Duplicates", table_head(step["id"], "duplicates", caption, results))
        case {"type": "degradation" | "separation"}:
            written = table_head(step["id"], "index", "", results, "Audio files that were written")
            content.add("Examples", players(step, results) if "preview" in step else None, written)
        case {"type": "extraction" | "processing"}:
            pass  # Their tables are data for other programs.
        case {"type": kind} if kind != "training":
            tables = (table_head(step["id"], n, step["tables"][n], results) for n in step["tables"])
            content.add(sentence(spoken(kind)), *tables)
    return content


def _add_validation(
    content: ReportContent, views: Sequence[ValidationView], preview: str | None
) -> None:
    def for_each(make: Callable[[ValidationView], Iterable[Figure | Table | Views | None]]) -> Any:
        """The blocks of the data sets, with a menu to choose among them."""
        shown = views[:MAX_DATASETS]
        return [_with_menu(shown, blocks) for blocks in zip_longest(*map(make, shown))]

    def lead(view: ValidationView) -> Iterable[Figure | Views | None]:
        yield scores.across_conditions(view)
        yield scores.ranking(view)
        yield mistakes.against_truth(view)
        yield scores.by_class(view)
        yield from curves.curves(view)

    def features(view: ValidationView) -> Iterable[Figure | Table]:
        rated, labels = view.best.summary["features"], without(view.best.labels, *view.degrading)
        return useful_features(view.id, rated, labels, view.results) if rated else ()

    sounds = mistakes.sounds(views[0].results, preview)
    content.lead(*for_each(lead))
    content.add("Scores", scores.overall_table(views))
    content.add("Scores", *for_each(lambda view: [scores.class_table(view)]))
    content.add("Scores", *searches.of_validation(views[0].id, views[0].results))
    title = "Categories" if views[0].best.has_categories else "Classes"
    content.add(title, *for_each(curves.per_category))
    content.add("Mistakes", *for_each(lambda view: [mistakes.confusion(view)]))
    hardest = for_each(lambda view: [mistakes.hardest(view, sounds[views.index(view)])])
    content.add("Mistakes", *hardest)
    content.add("Confidence", *for_each(confidence.figures))
    if not is_explained(views[0].results):
        content.add("Features", *for_each(features))


def _with_menu(
    views: Sequence[ValidationView], blocks: Sequence[Figure | Table | Views | None]
) -> Block | None:
    if len(views) == 1:
        return blocks[0]
    choices: dict[str, Figure | Table] = {}
    total = 0
    for view, block in zip(views, blocks, strict=True):
        if isinstance(block, Views):
            choices |= block.figures
            total += max(block.total, len(block.figures))
        elif block:
            name = "-".join([block.name, *view.dataset.values()])
            choices[listed(view.dataset)] = replace(block, name=name)
            total += 1
    return Views(choices, total) if choices else None
