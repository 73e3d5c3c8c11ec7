"""`similar` and `label`. Each imports what it needs, so that `--help` is instant."""

import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from amuse_py.cli.common import TRACKS_FAILED, Plugins, exit_on_error, say
from amuse_py.cli.running import Jobs

app = typer.Typer()

Collection = Annotated[
    Path, typer.Argument(metavar="FOLDER", help="A folder of audio, or a task with a dataset.")
]
Features = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Default: the task's, or pretrained. May be repeated."),
]
Cache = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Default: .amuse-cache, unless that lies among the audio."),
]


@app.command()
def similar(
    song: Annotated[Path, typer.Argument(metavar="SONG", help="An audio file.")],
    folder: Collection,
    count: Annotated[int, typer.Option("--count", "-n", min=1, metavar="N")] = 10,
    other_artists: Annotated[
        bool, typer.Option("--other-artists", help="Leave out the song's artist, by the tags.")
    ] = False,
    m3u: Annotated[bool, typer.Option("--m3u", help="Give a playlist instead of CSV.")] = False,
    features: Features = None,
    jobs: Jobs = None,
    cache: Cache = None,
    plugin: Plugins = None,
) -> None:
    """List the tracks that sound most like a song, on standard output."""
    with exit_on_error():
        from amuse_py.data.dataset import from_files
        from amuse_py.data.export import table_of, write_csv
        from amuse_py.data.playlists import write_m3u
        from amuse_py.data.tags import read_tags
        from amuse_py.parallel.events import EventLog
        from amuse_py.parallel.local import LocalPool
        from amuse_py.plugin import InvalidInputError
        from amuse_py_workbench.library import Library
        from amuse_py_workbench.source import CollectionSource

        source = CollectionSource(folder, features or (), cache, plugin or ())
        library, (query,) = Library(source), from_files([str(song.absolute())]).tracks
        try:
            vector = library.vector_of(query)
        except InvalidInputError as error:
            raise InvalidInputError(f"{song}: {error}") from None
        artist = read_tags(str(song)).get("artist", "") if other_artists else ""
        if other_artists and not artist:
            raise InvalidInputError(f"{song} has no artist tag, which --other-artists needs")
        with closing(LocalPool(jobs)) as pool:
            library.analyse(range(len(library)), pool, EventLog())
        if artist:
            library.read_tags()
        rows, similarities = library.neighbours(query, vector, count, artist)
        tracks = [library.tracks[row] for row in rows]
        if m3u:
            write_m3u(sys.stdout.buffer, (track.files[0] for track in tracks))
        else:
            names, ranks = [track.name for track in tracks], range(1, len(tracks) + 1)
            table = {"path": str(song), "rank": ranks, "neighbour": names}
            write_csv(sys.stdout.buffer, table_of(table | {"similarity": similarities}))
    if library.failures:
        say(f"{len(library.failures):,} of {len(library):,} tracks failed and were left out.")
        raise typer.Exit(TRACKS_FAILED)


@app.command()
def label(
    folder: Collection,
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Default: a file in your folder of program data."),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="Default: any that is free.")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, where there is a screen.")] = True,
    features: Features = None,
    jobs: Jobs = None,
    cache: Cache = None,
    plugin: Plugins = None,
) -> None:
    """Open the workbench: listen, label, and take away a model."""
    with exit_on_error(), suppress(KeyboardInterrupt):
        from amuse_py_workbench.server import serve
        from amuse_py_workbench.source import CollectionSource
        from amuse_py_workbench.workbench import Workbench

        source = CollectionSource(folder, features or (), cache, plugin or ())
        with Workbench(source, source.labels_file(labels), jobs) as workbench:
            serve(workbench, port, browser)
    say("Stopped. Every label is saved.")
