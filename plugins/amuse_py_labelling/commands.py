"""The command `similar`. It imports what it needs when it runs, so that `--help` is instant."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import amuse_py

TRACKS_FAILED = 3

app = typer.Typer(rich_markup_mode=None)


@app.command()
def similar(
    songs: Annotated[
        list[Path], typer.Argument(metavar="SONG", help="Audio files, or playlists of them.")
    ],
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="A folder of audio, or a task with a dataset.")
    ],
    count: Annotated[int, typer.Option("--count", "-n", min=1, metavar="N")] = 10,
    other_artists: Annotated[
        bool, typer.Option("--other-artists", help="Leave out the songs' artists, by the tags.")
    ] = False,
    per_artist: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="List at most N tracks by one artist.")
    ] = None,
    m3u: Annotated[bool, typer.Option("--m3u", help="Give a playlist instead of CSV.")] = False,
    features: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Default: the task's, or pretrained. May be repeated."),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs", "-j", min=1, metavar="N", help="Worker processes. Default: the CPUs granted."
        ),
    ] = None,
    cache: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Default: .amuse-cache, unless that lies among the audio."
        ),
    ] = None,
    plugin: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE.py", help="Also load the plugins in this file. May be repeated."
        ),
    ] = None,
) -> None:
    """List the recordings that sound most like any of the songs, on standard output."""
    with amuse_py.exit_on_error():
        from amuse_py_labelling.search import Library

        library = Library(folder, features or (), cache, plugin or ())
        result = library.similar(songs, count, other_artists, per_artist, jobs)
        if m3u:
            amuse_py.write_playlist(sys.stdout.buffer, result.files)
        else:
            amuse_py.write_table(sys.stdout.buffer, result.table)
    if result.failed:
        print(f"{result.failed:,} tracks failed and were left out.", file=sys.stderr)
        raise typer.Exit(TRACKS_FAILED)
