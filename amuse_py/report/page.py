"""Renders a report's files: the HTML page, and each of its figures and tables."""

import base64
import hashlib
import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from amuse_py.jobs.output_folder import file_name, unique_names
from amuse_py.report import table_formats
from amuse_py.report.blocks import Block, Figure, Section, Table, Views
from amuse_py.report.charts.picture import data_url
from amuse_py.report.charts.svg import flowed
from amuse_py.report.outline import outline
from amuse_py.report.sections import provenance
from amuse_py.results import words
from amuse_py.results.reader import REPORT, Results
from amuse_py.taskfile.document import as_text

TEMPLATES = Path(__file__).parent / "templates"
BUDGET = 8_000_000
"""Bytes of figures, tables and players. What does not fit is only saved as files."""
MAX_ROWS = 1000
FILE_WIDTH = 1100
MAX_DOWNLOAD = 100_000
"""Bytes. The page holds a smaller file itself, so that it can be saved wherever the page goes."""


def report_files(results: Results) -> dict[str, bytes]:
    """The content of each file by its name. What a menu hides is only a download in the page."""
    record, content = results.record, outline(results)
    blocks = [block for section in content.sections for block in section.blocks]
    files, saved = _saved(blocks)
    hidden = [part for block in blocks for part in _parts(block)[1:]]
    only_embedded = {path for part in hidden for path in saved.get(id(part), {}).values()}
    downloads = {
        path: data_url("application/octet-stream", content)
        for path, content in (files | _sources(blocks, saved, results)).items()
        if len(content) <= MAX_DOWNLOAD or path in only_embedded
    }
    files = {path: content for path, content in files.items() if path not in only_embedded}
    template = _environment().get_template("blocks.html")
    macros: Any = template.make_module({"saved": saved, "downloads": downloads})
    sections = list(_within_budget(content.sections, macros))
    facts = [provenance.steps(record), *([] if record["error"] else [provenance.files(record)])]
    page = (
        _environment()
        .get_template("page.html")
        .render(
            name=Path(record["task_file"]).stem,
            description=record["task"]["description"],
            record=record,
            cause=record["error"],
            answers=content.answers,
            sections=sections,
            folder=results.output.absolute().name,
            glossary=_glossary([content.answers, sections, record["warnings"]]),
            facts=[macros.show(table) for table in facts],
            task=as_text(record["task_as_given"], ".json"),
        )
    )
    return {**files, REPORT: page.encode()}


def _saved(blocks: Sequence[Block]) -> tuple[dict[str, bytes], dict[int, dict[str, str]]]:
    """The files of the blocks, and for each figure and table its files' names by format."""
    every = [part for block in blocks for part in _parts(block)]
    figures = [part for part in every if isinstance(part, Figure)]
    tables = [part for part in every if isinstance(part, Table) and part.name]
    files, saved = {}, {}
    for figure, name in zip(figures, unique_names(file_name(f.name) for f in figures), strict=True):
        saved[id(figure)] = {"SVG": (path := f"report/figures/{name}.svg")}
        drawing = flowed(filter(None, [figure.legend, figure.panels]), FILE_WIDTH)
        files[path] = f"{drawing.svg(f'{figure.title}. {figure.caption}')}\n".encode()
    for table, name in zip(tables, unique_names(file_name(t.name) for t in tables), strict=True):
        paths = saved[id(table)] = {
            "CSV": f"report/tables/{name}.csv",
            "LaTeX": f"report/tables/{name}.tex",
        }
        files |= {
            paths["CSV"]: table_formats.as_csv(table),
            paths["LaTeX"]: table_formats.as_latex(table),
        }
    return files, saved


def _sources(
    blocks: Sequence[Block], saved: dict[int, dict[str, str]], results: Results
) -> dict[str, bytes]:
    """Link the tables that show a step's file to that file, and read those that are small."""
    contents = {}
    for table in (block for block in blocks if isinstance(block, Table) and block.source):
        saved[id(table)] = {table.source.rpartition(".")[2].upper(): table.source}
        if (file := results.output / table.source).stat().st_size <= MAX_DOWNLOAD:
            contents[table.source] = file.read_bytes()
    return contents


def _glossary(content: object) -> dict[str, str]:
    """The meaning of each term that the page uses."""
    text = re.sub("<[^>]*>", " ", str(content)).casefold()
    terms = tomllib.loads((TEMPLATES / "glossary.toml").read_text("utf-8"))
    return {t: terms[t] for t in terms if re.search(rf"\b{re.escape(t.casefold())}s?\b", text)}


def _parts(block: Block) -> list[Block]:
    return list(block.figures.values()) if isinstance(block, Views) else [block]


def _within_budget(sections: Sequence[Section], macros: Any) -> Iterator[tuple[str, list[Markup]]]:
    """No section takes more than a few times its even share of what is left."""
    left = BUDGET
    for number, section in enumerate(sections):
        share = left * min(1, 4 / (len(sections) - number + 1))
        rendered = []
        for block in section.blocks:
            html = macros.show(block)
            if len(html.encode()) > share:
                html = macros.too_large(_parts(block)[0])
            share, left = share - len(html.encode()), left - len(html.encode())
            rendered.append(html)
        yield section.title, rendered


@cache
def _environment() -> jinja2.Environment:
    script = (TEMPLATES / "page.js").read_text("utf-8")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: words.legible(value) if type(value) is str else value,
    )
    environment.filters["kind"] = lambda value: type(value).__name__
    environment.globals |= {
        "cells": table_formats,
        "words": words,
        "id": id,
        "most_rows": MAX_ROWS,
        "style": Markup((TEMPLATES / "page.css").read_text("utf-8")),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return environment
