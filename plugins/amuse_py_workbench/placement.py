"""Finds the recording of each row of labels among the files of the collection."""

import os
import re

from amuse_py_workbench.labels import TAG_COLUMNS, Column, Labels, Row, new_id
from amuse_py_workbench.library import Library, escaped, path_key

REPLACED = re.compile(r" \(replaced, \w+\)$")


class Placement:
    """Where the rows are in one state of the labels and of the analysis. Nothing changes it.

    A row belongs to a file with one of its hashes, and to the file at its path while it has none.
    """

    def __init__(self, library: Library, labels: Labels) -> None:
        self.library, self.labels = library, labels
        self.analysis, self.tags = library.analysis, library.tags
        self._hashes = self.analysis.hashes_of_file
        self.track_of: dict[str, int] = {}
        """The track of each row that was found, which for a region is the track around it."""
        self.row_at: dict[tuple[str, tuple[float, float]], str] = {}
        """The id of the row that each file and span has."""
        self.row_of_track: dict[int, str] = {}
        self.lost: list[str] = []
        self.waiting: list[str] = []
        """The rows whose file is yet to be analysed, so that nobody knows what it holds."""
        in_table = labels.table_rows()
        self._place(in_table)
        self._place({id: row for id, row in labels.rows.items() if id not in in_table})

    def is_current(self, library: Library, labels: Labels) -> bool:
        now = library, labels, library.analysis, library.tags
        then = self.library, self.labels, self.analysis, self.tags
        return all(new is old for new, old in zip(now, then, strict=True))

    def is_region(self, id: str) -> bool:
        return id in self.track_of and self.row_of_track.get(self.track_of[id]) != id

    def row_for(self, labels: Labels, track: int, span: tuple[float, float] | None = None) -> str:
        """The id of the row of a track or of a region in its file. It is added if there is none."""
        row = self.library.row_for(track)
        if span:
            row = row._replace(start=span[0], end=span[1])
        if (id := self.row_at.get((path_key(row.file), row.span))) is None:
            labels.rows[id := new_id()] = row
        return id

    def candidate(self, id: str) -> int | None:
        """The track that a lost row may mean: a copy of its recording, or the one at its path."""
        row = self.labels.rows[id]
        tracks = (self._track_in(file, row) for file in (*self._copies(row), _last_file(row)))
        return next((track for track in tracks if track is not None), None)

    def followed(self) -> Labels:
        """The labels with the present path, hashes and tags of each row's recording."""
        library, labels = self.library, self.labels.copy()
        for id, track in self.track_of.items():
            old, new = labels.rows[id], library.row_for(track)
            if not new.hashes:
                continue
            if _last_file(old) == path_key(new.file):
                new = new._replace(path=REPLACED.sub("", old.path), file=REPLACED.sub("", old.file))
            audio_hash = new.audio_hash or old.audio_hash
            labels.rows[id] = new._replace(start=old.start, end=old.end, audio_hash=audio_hash)
        for id in self.lost:
            row = labels.rows[id]
            there = self._hashes.get(file := path_key(row.file))
            is_taken = (file, row.span) in self.row_at
            # A task that reads the table must not find other audio under these labels.
            if there and (is_taken or (row.hashes and not row.hashes & there)):
                mark = f" (replaced, {id})"
                labels.rows[id] = row._replace(path=row.path + mark, file=row.file + mark)
        for name in TAG_COLUMNS if labels.rows and library.has_tags else ():
            is_tag = labels.columns.setdefault(name, Column(name, "tag")).type == "tag"
            cells, tags = labels.cells(name), self.tags[name]
            for id, track in self.track_of.items():
                # Of the user's own column, only the blanks in rows that the page has made are ours.
                if tags[track] and (is_tag or not (id in cells or id in labels.listed)):
                    cells[id] = escaped(tags[track])
        return labels

    def _place(self, rows: dict[str, Row]) -> None:
        """Rows whose path still holds their recording go first, and those without hashes last."""
        moved, unhashed = [], []
        for id, row in rows.items():
            file = _last_file(row)
            if not row.hashes:
                unhashed.append(id)
            elif file in self.library.tracks_of_file and file not in self._hashes:
                self.waiting.append(id)
            elif not (row.hashes & self._hashes.get(file, set()) and self._take(id, file)):
                moved.append(id)
        for id in moved + unhashed:
            files = self._copies(rows[id]) if rows[id].hashes else [_last_file(rows[id])]
            if not any(self._take(id, file) for file in files):
                self.lost.append(id)

    def _copies(self, row: Row) -> list[str]:
        """The files with a row's recording. Those with its former name come first."""
        known = self.analysis.files_with_hash
        files = sorted({file for hash in row.hashes for file in known.get(hash, ())})
        name = os.path.basename(_last_file(row))
        return sorted(files, key=lambda file: os.path.basename(file) != name)

    def _take(self, id: str, file: str) -> bool:
        row = self.labels.rows[id]
        if (file, row.span) in self.row_at or (track := self._track_in(file, row)) is None:
            return False
        self.row_at[file, row.span], self.track_of[id] = id, track
        if self.library.spans[track] == row.span:
            self.row_of_track[track] = id
        return True

    def _track_in(self, file: str, row: Row) -> int | None:
        """The track of a file that has a row's span, or else the one in which the row starts."""
        spans, tracks = self.library.spans, self.library.tracks_of_file.get(file, [])
        around = [track for track in tracks if spans[track][0] <= row.span[0] < spans[track][1]]
        return min(around, key=lambda track: spans[track] != row.span, default=None)


def _last_file(row: Row) -> str:
    return path_key(REPLACED.sub("", row.file))
