"""`cache info` and `cache prune`."""

import math
import time
from typing import Annotated

import typer

from amuse_py.cli.common import DEFAULT_CACHE, Cache, exit_on_error, parse_size, show_size
from amuse_py.results.words import aligned

app = typer.Typer(help="Inspect or shrink the cache.", no_args_is_help=True)


@app.command()
def info(cache: Cache = DEFAULT_CACHE) -> None:
    """Show what the cache holds."""
    from amuse_py.cache.store import DAY, KINDS, Store

    entries = Store(cache).entries()
    sizes = {kind: [entry.size for entry in entries if entry.kind == kind] for kind in KINDS}
    sizes["total"] = [entry.size for entry in entries]
    rows = [
        [kind, f"{len(of_kind):,} files", show_size(sum(of_kind))]
        for kind, of_kind in sizes.items()
    ]
    print(f"{cache.absolute()}\n{aligned(rows)}")
    if entries:
        print(f"The oldest was last used {(time.time() - entries[0].used) / DAY:.1f} days ago.")


@app.command()
def prune(
    cache: Cache = DEFAULT_CACHE,
    max_size: Annotated[
        str | None,
        typer.Option(
            metavar="SIZE", help="Remove the least recently used down to this, such as 5GB."
        ),
    ] = None,
    older_than: Annotated[
        float | None,
        typer.Option(min=0, metavar="DAYS", help="Remove what has not been used for this long."),
    ] = None,
) -> None:
    """Remove cached results by size or age. They are computed again when needed."""
    if max_size is None and older_than is None:
        raise typer.BadParameter("give --max-size or --older-than; --max-size 0 empties the cache")
    with exit_on_error():
        from amuse_py.cache.store import Store

        size = math.inf if max_size is None else parse_size(max_size)
        removed = Store(cache).prune(size, math.inf if older_than is None else older_than)
    print(f"Removed {len(removed):,} files, {show_size(sum(entry.size for entry in removed))}.")
