"""Templates over columns, such as `audio/{id:06}.mp3`. They only substitute and match text."""

import os
import re
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import islice, takewhile

from amuse_py.audio import SUFFIXES
from amuse_py.data.paths import HIDDEN, is_system_folder
from amuse_py.data.table import Table, cased_name
from amuse_py.plugin import InvalidInputError, abridge

FIELD = re.compile(r"\{([^{}]+?)(?::(0\d\d?d?|\.\d\d?|d))?\}")
"""A column, and perhaps zeros to pad it with, a length to cut it to, or `d` for digits."""
WILDCARD = "\0"
"""Stands for a template's `*` in a filled name, since a cell's own `*` is only text."""
MAX_FIELDS = 12


def fields_of(template: str) -> list[str]:
    return [name for name, _ in FIELD.findall(template)]


def filled(template: str, table: Table) -> list[str]:
    """The template with each row's cells; empty where one of them is."""
    parts, start, template = [], 0, template.replace("\\", "/")
    for field in FIELD.finditer(template):
        parts.append([template[start : field.start()].replace("*", WILDCARD)] * len(table))
        parts.append(_formatted(table[field[1]], field[2] or ""))
        start = field.end()
    parts.append([template[start:].replace("*", WILDCARD)] * len(table))
    return ["".join(row) if all(row[1::2]) else "" for row in zip(*parts, strict=True)]


def _formatted(cells: list[str], spec: str) -> list[str]:
    if spec.startswith("."):
        return [cell[: int(spec[1:])] for cell in cells]
    width = int(spec.rstrip("d") or 0)
    return [cell and cased_name(cell).zfill(width) for cell in cells] if spec else cells


def parsed(table: Table, column: str, template: str) -> Table:
    """The table with a column for each field of the template, blank where a cell does not fit."""
    names, cells = fields_of(template), table[column]
    if not 0 < len(names) <= MAX_FIELDS - template.count("*") or re.search(r"[}*][{*]", template):
        raise InvalidInputError(
            f"'{template}' cannot be parsed by. Give up to {MAX_FIELDS} fields with text between "
            "them, as in {artist}/{title}."
        )
    # A template may leave out the folders above, but then no field takes in a folder.
    whole, tail = _pattern(template, "", ".+?"), _pattern(template, ".*/", "[^/]+?")
    forward = (cell.replace("\\", "/") for cell in cells)
    matches = [whole.fullmatch(cell) or tail.fullmatch(cell) for cell in forward]
    misfits = [cell for cell, match in zip(cells, matches, strict=True) if cell and not match]
    if not any(matches):
        raise InvalidInputError(
            f"no cell in the column '{column}' of {table.source} has the form '{template}': "
            f"{abridge(misfits, 3)}"
        )
    table = table.with_columns(
        {name: [m[n].strip() if m else "" for m in matches] for n, name in enumerate(names, 1)}
    )
    note = f"{len(misfits):,} cells do not have the form '{template}' and give no {abridge(names)}"
    return table.with_notes(f"{note}: {abridge(misfits, 3)}") if misfits else table


def _pattern(template: str, before: str, last: str) -> re.Pattern[str]:
    """Each field takes as little as it can. Only the `last` may hold a slash or be `..`."""
    pieces = re.split(r"(\{[^{}]+\}|\*)", template.replace("\\", "/"))
    for n in range(1, len(pieces), 2):
        text = last if n == len(pieces) - 2 else r"(?!\.\.?/)[^/]+?"
        if field := FIELD.fullmatch(pieces[n]):
            pieces[n] = r"(\d+)" if field[2] and field[2][0] != "." else f"({text})"
        else:
            pieces[n] = text.replace("+", "*")
    pieces[::2] = map(re.escape, pieces[::2])
    return re.compile(before + "".join(pieces))


class Wildcards:
    """Finds the files that names with wildcards mean. Each folder is listed only once.

    `*` stands for any part of a name, and `**/` for any folders, or none.
    """

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._listing = cache(self._list)
        self._matches = cache(self._match)

    def matches(self, name: str) -> Sequence[str]:
        """The existing files, spelt from the folder on as `name` is."""
        name = name.replace("\\", "/")
        head = name[: name.partition(WILDCARD)[0].rfind("/") + 1]
        return self._matches(head, name[len(head) :])

    def resolved(self, name: str) -> str:
        """The one file that `name` means; if there is none, the name as the template spells it."""
        if WILDCARD not in name:
            return name
        files = self.matches(name)
        files = [file for file in files if os.path.splitext(file)[1].lower() in SUFFIXES] or files
        name = name.replace(WILDCARD, "*")
        if files[1:]:
            raise InvalidInputError(f"{name} fits several files: {abridge(files, 3)}")
        return files[0] if files else name

    def _match(self, head: str, pattern: str) -> list[str]:
        above, _, last = pattern.rpartition("/")
        listing, (prefix, *rest) = self._listing(head, above), last.split(WILDCARD)
        later = (listing[n] for n in range(bisect_left(listing, (prefix, "")), len(listing)))
        if not rest:
            return [path for _, path in takewhile(lambda entry: entry[0] == last, later)]
        longest, fits = max(rest, key=len), ".*".join(map(re.escape, [prefix, *rest]))
        return [
            path
            for name, path in takewhile(lambda entry: entry[0].startswith(prefix), later)
            if longest in name and not HIDDEN.match(name) and re.fullmatch(fits, name)
        ]

    def _list(self, head: str, pattern: str) -> list[tuple[str, str]]:
        """The name and the path of everything in the folders that fit, sorted by name."""
        above, _, last = pattern.rpartition("/")
        deep = last == 2 * WILDCARD
        pattern = above if deep else pattern
        parents = [f"{path}/" for path in self._matches(head, pattern)] if pattern else [head]
        entries, seen = [], set()
        for parent in parents:  # With `**` the list grows by the folders below.
            with suppress(OSError, ValueError):
                folder = os.path.realpath(os.path.join(self.folder, parent))
                for entry in () if deep and folder in seen else list(os.scandir(folder)):
                    entries.append((entry.name, parent + entry.name))
                    if deep and not is_system_folder(entry.name) and entry.is_dir():
                        parents.append(f"{parent}{entry.name}/")
                seen.add(folder)
        return sorted(entries)


def nearest_files(pattern: str, folder: str) -> list[str]:
    """The files that fit a pattern. Of several with one name, only the first of the nearest."""
    files = Wildcards(folder).matches(pattern.replace("*", WILDCARD))
    files = sorted(files, key=lambda path: (path.count("/"), path), reverse=True)
    return sorted({os.path.basename(path): os.path.join(folder, path) for path in files}.values())


def located(names: Sequence[str], folders: Sequence[str]) -> tuple[list[str], str]:
    """The names without wildcards, and the first of the folders in which any of them exists."""
    sample = [*names[:100], *islice(names, 0, None, len(names) // 1000 + 1)]
    candidates = [Wildcards(folder) for folder in folders]

    def holds_any(wildcards: Wildcards) -> bool:
        files = (wildcards.resolved(name).replace("\\", "/") for name in sample)
        return any(os.path.isfile(os.path.join(wildcards.folder, file)) for file in files)

    chosen = next(filter(holds_any, candidates), candidates[0])
    return list(map(chosen.resolved, names)), chosen.folder
