"""Decides which sections a report has for each type of step, and their order."""

from collections import Counter
from dataclasses import replace

from amuse_py.data.export import Row
from amuse_py.plugin import Answer
from amuse_py.report.blocks import Figure, ReportContent, Section, Views
from amuse_py.report.sections import confidence, curves, mistakes, provenance, scores, searches
from amuse_py.report.sections.comparison import add_comparison
from amuse_py.report.sections.features import useful_features
from amuse_py.report.sections.findings import finding_blocks
from amuse_py.report.sections.headlines import headlines, robustness
from amuse_py.report.sections.predictions import add_predictions
from amuse_py.report.sections.previews import players
from amuse_py.report.sections.stems import add_stems
from amuse_py.report.sections.tables import table_head
from amuse_py.results.findings import answers_of
from amuse_py.results.reader import Results
from amuse_py.results.validation_view import ValidationView, without
from amuse_py.results.words import sentence, spoken

DETAILS = ("Categories", "Classes", "Mistakes", "Confidence", "Features", "Duplicates", "Examples")
"""These sections come after the tables of every step."""


def outline(results: Results) -> ReportContent:
    content, details = ReportContent(), ReportContent()
    heat_maps: list[Figure | Views] = []
    steps = [] if results.record["error"] else results.record["steps"]
    types = Counter(step["type"] for step in steps)
    # A search's own scores flatter, so those of any validation go first.
    for step in sorted(steps, key=lambda step: step["type"] == "optimization"):
        own = _of_step(step, results)
        suffix = f": {step['id']}" * (types[step["type"]] > 1)
        content.answers += (
            Answer(h.title + suffix, h.score, h.measure, h.labels, h.remarks) for h in own.headlines
        )
        content.answers += answers_of(step)
        overview = heat_maps if step["type"] == "comparison" else content.overview
        overview += (_retitled(figure, suffix) for figure in own.overview)
        for section in own.sections:
            part = details if section.title in DETAILS else content
            part.add(section.title + suffix, *section.blocks)
    content.answers.sort(key=lambda answer: not answer.warning)
    if overview := [*heat_maps, *content.overview]:
        content.sections.insert(0, Section("Overview", overview))
    content.sections += sorted(details.sections, key=lambda s: DETAILS.index(s.title.split(":")[0]))
    content.add("Problems", *provenance.problems(results.record))
    return content


def _retitled(block: Figure | Views, suffix: str) -> Figure | Views:
    if isinstance(block, Figure):
        return replace(block, title=block.title + suffix)
    figures = {label: replace(f, title=f.title + suffix) for label, f in block.figures.items()}
    return replace(block, figures=figures)


def _of_step(step: Row, results: Results) -> ReportContent:
    content = ReportContent()
    content.add(sentence(spoken(step["type"])), *finding_blocks(step, results))
    match step:
        case {"type": "validation", "oracles": _}:
            add_stems(content, step, results)
        case {"type": "validation"}:
            _add_validation(content, ValidationView(step, results), step.get("preview"))
        case {"type": "comparison"}:
            add_comparison(content, step, results)
        case {"type": "optimization"}:
            searches.add_front(content, step, results)
        case {"type": "classification"}:
            add_predictions(content, step["id"], results)
        case {"type": "training", "features": rated}:
            if not any("conditions" in other for other in results.record["steps"]):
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


def _add_validation(content: ReportContent, view: ValidationView, preview: str | None) -> None:
    best = view.best
    content.headlines += filter(None, [*headlines(view), robustness(view)])
    content.lead(
        scores.across_conditions(view),
        scores.ranking(view),
        mistakes.against_truth(view),
        scores.by_class(view),
        *curves.curves(view),
    )
    choices = searches.choices(view.id, view.results)
    content.add("Scores", scores.overall_table(view), scores.class_table(view), choices)
    content.add("Categories" if best.has_categories else "Classes", *curves.per_category(view))
    content.add("Mistakes", mistakes.confusion(view), mistakes.hardest(view, preview))
    content.add("Confidence", *confidence.figures(view))
    rated, labels = best.summary["features"], without(best.labels, *view.degrading)
    if rated:
        content.add("Features", *useful_features(view.id, rated, labels, view.results))
