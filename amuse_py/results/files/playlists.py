"""Writes a table of tracks as M3U playlists, filtered and ranked by its predictions."""

from collections.abc import Collection, Mapping, Sequence

from amuse_py.data.dataset import Dataset
from amuse_py.data.degrees import TRUTH_WORDS
from amuse_py.data.export import ArrowTable, Row
from amuse_py.data.playlists import write_m3u
from amuse_py.data.table import escaped, normalised_name
from amuse_py.jobs.output_folder import file_name, unique_names
from amuse_py.plugin import InvalidInputError, suggest
from amuse_py.results.writer import ResultWriter


def playlists(table: ArrowTable, axes: Sequence[str] = ()) -> dict[str, list[str]]:
    """The names of the tracks in each playlist, the surest or highest first.

    Each class that is predicted has a playlist, and so has each category, even if it is empty.
    In a table of neighbours each `path` has one. A table without predictions keeps its order.
    """
    by_name: dict[str, list[str]] = {}
    for row in sorted(table.to_pylist(), key=_rank):
        words = [row.get(column) for column in (*axes, "class")]
        predicted, wanted = row.get("predicted", 0), True
        if predicted in ("", None):
            continue
        if isinstance(predicted, str) and _is_yes_or_no(row):
            wanted = bool(TRUTH_WORDS[normalised_name(predicted)])
        elif isinstance(predicted, str):
            words.append(predicted)
        if "neighbour" in row:
            words.append(row["path"])
        tracks = by_name.setdefault(",".join(filter(None, words)), [])
        if wanted:
            tracks.append(row.get("neighbour") or row["path"])
    # A track has a row for each of its copies, segments and repeats.
    return {name: list(dict.fromkeys(tracks)) for name, tracks in by_name.items()} or {"": []}


def playlist_called(table: ArrowTable, name: str, classes: Collection[str] = ()) -> list[str]:
    """The playlist of one class or category. A model of one number or category has only one.

    One of the model's `classes` that no track has gives an empty playlist.
    """
    by_name = playlists(table)
    # A playlist such as `genre,rock` also goes by its class alone.
    by_name = {key.partition(",")[2]: by_name[key] for key in by_name if "," in key} | by_name
    if not ("" in by_name or name in by_name or name in classes):
        hint = suggest(name, [*by_name, *classes])
        raise InvalidInputError(f"no track is predicted to be '{name}'. {hint}")
    return by_name.get(name, by_name.get("", []))


def _is_yes_or_no(row: Row) -> bool:
    scored = (name for name, cell in row.items() if name.startswith("score_") and cell is not None)
    words = (normalised_name(name.removeprefix("score_")) for name in scored)
    return list(map(TRUTH_WORDS.get, words)) == [0, 1]


def _rank(row: Row) -> float:
    predicted = row.get("predicted")
    for value in (predicted, row.get(f"score_{predicted}"), row.get("score")):
        if isinstance(value, int | float):
            return -value
    return 0


def files_by_name(dataset: Dataset) -> Mapping[str, str]:
    """The file of each track, by the name that tables show."""
    if not all(track.files and not track.generated for track in dataset.tracks):
        raise InvalidInputError(
            f"a playlist lists audio files, but the tracks of {dataset.metadata.source} are none"
        )
    return {escaped(track.name): track.files[0] for track in dataset.tracks}


def write_playlists(writer: ResultWriter, stem: str, table: ArrowTable, dataset: Dataset) -> None:
    """Write `<stem>.m3u8`, or else `<stem>-<class>.m3u8` for each class and combination.

    Players on Windows read a playlist as UTF-8 only if it has this suffix.
    """
    files, by_name = files_by_name(dataset), playlists(table, writer.axes)
    endings = unique_names(f"-{file_name(name)}" if name else "" for name in by_name)
    names = [f"{stem}{ending}.m3u8" for ending in endings]
    writer.folder.reserve(names)
    writer.reserved.update(names)
    for name, tracks in zip(names, by_name.values(), strict=True):
        with writer.folder.open(name) as file:
            write_m3u(file, (files[track] for track in tracks))
