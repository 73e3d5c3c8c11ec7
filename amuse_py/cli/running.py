"""`exec`, `check` and `classify`."""

import codecs
import os
import re
import shlex
import sys
from collections.abc import Collection
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from amuse_py.cli.common import (
    DEFAULT_CACHE,
    NOT_MET,
    TRACKS_FAILED,
    Cache,
    Plugins,
    exit_on_error,
    parse_size,
    say,
)

app = typer.Typer()

Task = Annotated[Path, typer.Argument(metavar="TASK", help="A JSON or XML task file.")]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="DIR", help="Default: results/<task file's name>."),
]
Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs", "-j", min=1, metavar="N", help="Worker processes. Default: the CPUs granted."
    ),
]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="ID.KEY=VALUE", help="Change a key of a step. May be repeated."),
]


class Format(StrEnum):
    csv = "csv"
    jsonl = "jsonl"


class OnError(StrEnum):
    skip = "skip"
    flag = "flag"


def _shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if found := re.fullmatch(r"(\d{1,9})/(\d{1,9})", text):
        return int(found[1]), int(found[2])
    raise typer.BadParameter("write I/N with I from 1 to N, as in 3/10", param_hint="--shard")


@app.command("exec")
def execute(
    task: Task,
    output: Output = None,
    jobs: Jobs = None,
    cache: Cache = DEFAULT_CACHE,
    set: Set = None,
    plugin: Plugins = None,
    shard: Annotated[
        str | None,
        typer.Option(
            metavar="I/N", help="Do only this share of the per-track work, into the cache."
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Compute on this running Dask cluster."),
    ] = None,
    cluster: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Compute on a cluster started as this file says."),
    ] = None,
    time_limit: Annotated[
        float,
        typer.Option(
            min=0, max=1e7, metavar="SECONDS", help="For all the work on one track; 0 for none."
        ),
    ] = 1800,
    cache_limit: Annotated[
        str,
        typer.Option(
            metavar="SIZE", help="Past it, the least recently used entries of other runs go."
        ),
    ] = "50GB",
) -> None:
    """Run a task, or resume it."""
    resume = shlex.join(["amuse-py", *sys.argv[1:]])
    with exit_on_error(f"Stopped. Finished work is kept; to resume, run again: {resume}"):
        from amuse_py.api.tasks import run
        from amuse_py.cli.summary import summary

        results = run(
            task,
            output=output,
            cache=cache,
            jobs=jobs,
            set=set or (),
            plugins=plugin or (),
            shard=_shard(shard),
            scheduler=scheduler,
            cluster=cluster,
            time_limit=time_limit,
            cache_limit=parse_size(cache_limit),
        )
    say(summary(results))
    if not results.ok:
        raise typer.Exit(NOT_MET if results.record["status"] == "done" else TRACKS_FAILED)


@app.command()
def check(
    task: Task,
    output: Output = None,
    jobs: Jobs = None,
    cache: Cache = DEFAULT_CACHE,
    set: Set = None,
    plugin: Plugins = None,
    estimate: Annotated[
        bool, typer.Option(help="Try three tracks to estimate time and disk.")
    ] = True,
) -> None:
    """Check a task and its tables, and show what it would compute."""
    with exit_on_error():
        from amuse_py.api.estimate import estimate_cost
        from amuse_py.api.tasks import output_folder, planned
        from amuse_py.cli.summary import plan
        from amuse_py.parallel.events import EventLog, printable
        from amuse_py.parallel.local import LocalPool
        from amuse_py.plugin import InvalidInputError
        from amuse_py.runner.options import Options

        options = Options(output_folder(task, output), cache)
        pool = LocalPool(jobs)
        with planned(task, options, set or (), plugin or (), pool, EventLog()) as execution:
            if execution.too_many_failures:
                raise InvalidInputError(
                    *(f"{f['path']}: {f['reason']}" for f in execution.run.tracks.failed())
                )
            print(printable(plan(execution, estimate_cost(execution, sample=estimate))))


def _piped() -> list[Path]:
    """The paths on standard input, one on each line, or as `find -print0` gives them."""
    data = sys.stdin.buffer.read().removeprefix(codecs.BOM_UTF8)
    names = data.split(b"\0") if b"\0" in data else data.splitlines()
    return [Path(os.fsdecode(name)) for name in names if name.strip()]


@app.command()
def classify(
    model: Annotated[
        Path,
        typer.Argument(metavar="MODEL", help="A model.amuse file, or the name of a ready model."),
    ],
    audio: Annotated[
        list[Path],
        typer.Argument(
            metavar="AUDIO...",
            help="Audio files or folders; - reads a list of them from standard input.",
        ),
    ],
    further: Annotated[
        list[Path] | None,
        typer.Option(
            "--with", metavar="MODEL", help="Add a model, in one row for each file. Repeatable."
        ),
    ] = None,
    jobs: Jobs = None,
    plugin: Plugins = None,
    windows: Annotated[bool, typer.Option("--windows", help="Give a row for each window.")] = False,
    audacity: Annotated[
        bool, typer.Option("--audacity", help="Give the windows of one file as Audacity labels.")
    ] = False,
    m3u: Annotated[
        list[str] | None,
        typer.Option(
            "--m3u",
            metavar="CLASS",
            help="Give its tracks as a playlist, surest first. Repeatable.",
        ),
    ] = None,
    min_confidence: Annotated[
        float, typer.Option(help="Give no class whose chance of being right is below this.")
    ] = 0,
    best_guess: Annotated[
        bool, typer.Option("--best-guess", help="Where a flag withholds the answer, give a guess.")
    ] = False,
    format: Annotated[
        Format, typer.Option(help="CSV, or a JSON object on each line.")
    ] = Format.csv,
    on_error: Annotated[
        OnError, typer.Option(help="Whether a file that fails gets no row, or a flagged one.")
    ] = OnError.skip,
    cache: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep vectors here, so that known files cost nothing."),
    ] = None,
    time_limit: Annotated[
        float | None,
        typer.Option(min=0, max=1e7, metavar="SECONDS", help="For each file; 0 for none."),
    ] = None,
) -> None:
    """Predict the classes of audio files, as a table on standard output."""
    with exit_on_error():
        from amuse_py.api.audio_sources import dataset_of_paths
        from amuse_py.api.plugins import load_registry
        from amuse_py.api.vectors import dataset_vectors
        from amuse_py.data.export import write_csv, write_json_lines
        from amuse_py.data.playlists import write_m3u
        from amuse_py.jobs.dataset_plan import audio_recipe
        from amuse_py.models.answers import joined_flags
        from amuse_py.models.model import check_min_confidence
        from amuse_py.models.ready import find_model, timeline_model
        from amuse_py.parallel.events import EventLog
        from amuse_py.plugin import Answer
        from amuse_py.results.answer_text import answer_lines
        from amuse_py.results.classification.batch_summary import batch_findings
        from amuse_py.results.classification.catalogue import Catalogue, check_distinct
        from amuse_py.results.classification.tables import Items, PredictionTables
        from amuse_py.results.files.playlists import playlist_called

        registry, names = load_registry(plugin or ()), [model, *(further or ())]
        if further:
            if windows or audacity or m3u:
                raise typer.BadParameter(
                    "timelines and playlists are for one model", param_hint="--with"
                )
            # The parser takes the later models of `--with key musicnn` for audio.
            names += [path for path in audio if _is_model(path, registry.models())]
            audio = [path for path in audio if path not in names]
        check_distinct(names)
        paths = [path for named in audio for path in (_piped() if str(named) == "-" else [named])]
        dataset = dataset_of_paths(paths)
        files = [track.name for track in dataset.tracks]
        for note in dataset.notes:
            say(f"note: {note}")
        if audacity and len(files) > 1:
            raise typer.BadParameter(
                "a label file describes one audio file", param_hint="--audacity"
            )
        models = [find_model(name, registry) for name in names]
        check_min_confidence(min_confidence, bool(further) or models[0].is_calibrated)
        if windows or audacity:
            models = [timeline_model(models[0])]
        recipes = [audio_recipe(each.recipe) for each in models]
        log = EventLog(quiet=len(files) < 100)
        found = dataset_vectors(dataset, recipes, cache, jobs, log, time_limit)
        shown = found[0]
        if on_error is OnError.skip and any(shown.failures):
            shown = shown.take([not failure for failure in shown.failures])
        items = Items.of_tracks(shown.dataset)
        predictions = PredictionTables(models[0], shown.batch, items, min_confidence, best_guess)
        findings = batch_findings(models[0], [] if further else predictions.answers)
        write = write_csv if format is Format.csv else write_json_lines
        if further:
            catalogue = Catalogue(list(map(str, names)), models, found, min_confidence, best_guess)
            findings = catalogue.findings({})
            write(sys.stdout.buffer, catalogue.table(with_failed=on_error is OnError.flag))
        elif audacity:
            sys.stdout.buffer.writelines(text.encode() for _, text in predictions.timelines())
        elif m3u:
            classes = [name for target in models[0].targets for name in target.classes]
            table = predictions.of_tracks()
            tracks = [track for name in m3u for track in playlist_called(table, name, classes)]
            write_m3u(sys.stdout.buffer, tracks)
        else:
            write(
                sys.stdout.buffer, predictions.of_windows() if windows else predictions.of_tracks()
            )
    if not files:
        say("note: there are no audio files to classify")
    for file, flags in zip(files, joined_flags(*(each.flags for each in found)), strict=True):
        if flags:
            say(f"warning: {file}: {flags}")
    failures = joined_flags(*(each.failures for each in found))
    for file, failure in zip(files, failures, strict=True):
        if failure:
            say(f"failed: {file}: {failure}")
    for finding in findings if files[1:] else ():
        if isinstance(finding, Answer):
            say("\n".join(answer_lines("classify", finding)))
    if any(failures):
        raise typer.Exit(TRACKS_FAILED)


def _is_model(path: Path, ready: Collection[str]) -> bool:
    return path.suffix == ".amuse" or (str(path) in ready and not path.exists())
