"""Random mixtures of all that can happen to labels, against a plain record of what was confirmed.

A song is known here by the number that its samples hold, never by its path or hash.
"""

import csv
import os
import random
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import soundfile

from amuse_py import AmuseError
from amuse_py_workbench import label_file
from amuse_py_workbench.editing import Choice, LabelEdit
from amuse_py_workbench.labels import Column
from tests.plugins.workbench.conftest import Session

SPANS = None, None, None, (0.0, 0.1)
SEEDS = int(os.environ.get("AMUSE_WORKBENCH_SEEDS", 2))
pytestmark = pytest.mark.usefixtures("saves_are_complete_at_once")


class Killed(BaseException):
    pass


def write_song(path, song, title=""):
    with soundfile.SoundFile(path, "w", 8000, 1, "PCM_16") as file:
        file.title = title or f"song {song}"
        file.write(np.tile(np.int16([1000 + song, -1000]), 800))


def song_in(path):
    return int(soundfile.read(path, dtype="int16")[0][0]) - 1000


class Machine:
    def __init__(self, folder, seed):
        self.rng, self.music, self.table = random.Random(seed), folder / "m", folder / "labels.csv"
        self.music.mkdir()
        self.songs, self.away, self.sheets, self.tabs = 8, [], [], [None, None]
        for song in range(self.songs):
            write_song(self.music / f"{song:02}.wav", song)
        self.session = Session(self.music, self.table)
        self.truth, self.conflicts, self.earlier = {}, {}, []
        """The labels and the offered alternatives, by song, span and category."""
        self.song_of_hash = {}
        for name in ("mood", "pace"):
            self.session.edits.add_category(Column(name, "choice", ("a", "b", "c")))
        self.check()

    def files(self):
        return sorted(self.music.iterdir())

    def category(self):
        id = self.rng.choice(list(categories := self.session.state["categories"]))
        return id, Column(**categories[id])

    def remember(self):
        self.earlier.append((dict(self.truth), dict(self.conflicts)))

    def confirm(self, key, value):
        self.truth[key] = value
        if self.conflicts.get(key) == value:
            del self.conflicts[key]

    # The page

    def look(self, tab):
        path, track = self.rng.choice(list(self.session.tracks.items()))
        (id, column), span = self.category(), self.rng.choice(SPANS)
        key = song_in(self.music / path), span, id
        self.tabs[tab] = track["id"], key, self.truth.get(key, ""), column.classes

    def label(self):
        self.look(0)
        assert self.answer(0)

    def look_in_another_tab(self):
        self.look(1)

    def answer_in_another_tab(self):
        if self.tabs[1]:
            self.answer(1)

    def answer(self, tab):
        id, key, was, classes = self.tabs[tab]
        value = self.rng.choice([other for other in (*classes, "") if other != was])
        change = LabelEdit(id=id, span=key[1], value=value, was=was)
        try:
            self.session.edits.label(key[2], [change])
        except AmuseError:
            return False
        assert self.truth.get(key, "") == was
        self.remember()
        self.confirm(key, value)
        return True

    def undo(self):
        if self.earlier:
            self.session.undo()
            self.truth, self.conflicts = self.earlier.pop()

    def rename_or_merge(self):
        (id, was), name = self.category(), f"name {self.rng.getrandbits(32)}"
        old = self.rng.choice(was.classes)
        new = self.rng.choice([name, *(other for other in was.classes if other != old)])
        classes = (*(new if other == old else other for other in was.classes), f"{name}!")
        self.session.edits.change_category(id, was, Column(name, classes=classes), {old: new}, True)
        self.remember()
        for values in (self.truth, self.conflicts):
            values.update({key: new for key in values if key[2] == id and values[key] == old})
        for key, value in list(self.truth.items()):
            self.confirm(key, value)

    def remove_and_undo(self):
        self.session.edits.remove_category(*self.category())
        self.restart()
        self.session.undo()

    def choose(self):
        if conflicts := self.shown_conflicts():
            key, conflict = self.rng.choice(list(conflicts.items()))
            value = conflict[self.rng.choice(["page", "table"])]
            self.session.edits.settle([Choice(**conflict, value=value)])
            self.remember()
            del self.conflicts[key]
            self.truth[key] = value

    # Spreadsheets

    def read_table(self):
        lines = self.table.read_text("utf-8-sig").splitlines()
        return list(csv.DictReader(lines, delimiter=lines[0][len("path")]))

    def open_sheet(self):
        if rows := self.read_table():
            self.sheets = [*self.sheets[-1:], (rows, dict(self.session.ids), dict(self.truth))]

    def save_fresh_sheet(self):
        self.open_sheet()
        self.save_sheet(-1)

    def save_sheet(self, which=0):
        """Change one cell or delete one row, and save with the rows in another order."""
        if not self.sheets:
            return
        rows, ids, opened = self.sheets.pop(which)
        # Two open copies of one revision cannot be told apart, which has a test of its own.
        revision = rows[0]["workbench_revision"]
        self.sheets = [s for s in self.sheets if s[0][0]["workbench_revision"] != revision]
        self.rng.shuffle(rows)
        row, name = rows[0], self.rng.choice(list(ids))
        if len(rows) > 1 and self.rng.random() < 0.25:
            typed = dict.fromkeys(ids, "")
            rows.remove(row)
        else:
            typed = {name: self.rng.choice(["", "typed", "also typed"])}
            row.update(typed)
        with self.table.open("w", newline="", encoding="utf-8-sig") as file:
            writer = csv.DictWriter(file, list(row), delimiter=self.rng.choice(",;"))
            writer.writeheader()
            writer.writerows(rows)
        self.remember()
        for name, value in typed.items():
            key = *self.place_of(row), ids[name]
            before, now = opened.get(key, ""), self.truth.get(key, "")
            if value != before and now in (before, value):
                self.confirm(key, value)
            elif value != before:
                self.conflicts[key] = value
        if self.labelled(self.truth) == self.labelled(self.earlier[-1][0]) and (
            self.conflicts == self.earlier[-1][1]
        ):
            self.earlier.pop()

    # Files

    def move(self):
        self.rng.choice(self.files()).rename(self.music / f"{self.rng.getrandbits(32)}.wav")

    def swap(self):
        first, second = self.rng.sample(self.files(), 2)
        spare = first.rename(self.music / "spare")
        second.rename(first)
        spare.rename(second)

    def delete_and_renumber(self):
        if len(files := self.files()) > 4:
            self.away.append(song_in(files[0]))
            files[0].unlink()
            for old, new in zip(files[1:], files, strict=False):
                old.rename(new)

    def replace(self):
        self.away.append(song_in(file := self.rng.choice(self.files())))
        write_song(file, self.songs)
        self.songs += 1

    def bring_back(self):
        if self.away:
            song = self.away.pop(self.rng.randrange(len(self.away)))
            write_song(self.music / f"{self.rng.getrandbits(32)}.wav", song, "found again")

    def retag(self):
        file = self.rng.choice(self.files())
        write_song(file, song_in(file), f"title {self.rng.random()}")

    def change_files(self):
        changes = self.move, self.swap, self.delete_and_renumber, self.replace, self.retag
        self.rng.choice([*changes, self.bring_back])()

    def answer_before_a_change_is_noticed(self):
        self.look(0)
        self.change_files()
        self.answer(0)

    # The process

    def restart(self):
        self.session = Session(self.music, self.table)

    def work_while_stopped(self):
        self.change_files()
        self.save_sheet()
        self.change_files()
        self.restart()

    def kill_while_writing_the_history(self):
        with self.table.with_suffix(".history.jsonl").open("ab") as file:
            file.write(b'{"action": "never confirmed", "changes": [["ro')
        self.restart()

    def kill_before_the_table_is_written(self):
        self.look(0)
        id, key, was, classes = self.tabs[0]
        change = LabelEdit(id=id, span=key[1], value="" if was else classes[0], was=was)
        with patch.object(label_file, "write_table", side_effect=Killed), suppress(Killed):
            self.session.edits.label(key[2], [change])
        self.remember()
        self.confirm(key, change.value)
        self.restart()

    # What has to hold

    def labelled(self, values):
        return {key: value for key, value in values.items() if value}

    def place_of(self, row):
        span = (float(row["start"]), float(row["end"])) if row.get("start") else None
        return self.song_of_hash[row["audio_hash"]], span

    def shown_conflicts(self):
        rows, shown = self.session.workbench.placement.labels.rows, {}
        for conflict in self.session.queries.review("")["conflicts"]:
            row = rows[conflict["row"]]
            song = self.song_of_hash[row.audio_hash]
            if conflict["track"]:
                assert song_in(self.music / conflict["track"]["path"]) == song
            shown[song, row.span if row.is_segment else None, conflict["category"]] = conflict
        return shown

    def check(self):
        session, truth = self.session, self.labelled(self.truth)
        session.rescan()
        in_table = {}
        for row in self.read_table():
            if Path(row["path"]).exists():
                song = song_in(row["path"])
                assert self.song_of_hash.setdefault(row["audio_hash"], song) == song
            else:
                assert self.place_of(row)[0] in self.away
            for name, id in session.ids.items():
                assert in_table.setdefault((*self.place_of(row), id), row[name]) == row[name]
        assert self.labelled(in_table) == truth

        on_page = {}
        for path, track in session.tracks.items():
            song = song_in(self.music / path)
            on_page |= {(song, None, id): value for id, value in track["labels"].items()}
            for id in session.ids.values():
                for region in session.queries.regions(id, track["id"]):
                    on_page[song, tuple(region["span"]), id] = region["label"]
        assert on_page == {key: truth[key] for key in truth if key[0] not in self.away}
        gone = {key[:2] for key in truth | self.conflicts if key[0] in self.away}
        assert session.state["lost"] == len(gone)
        offered = {key: conflict["table"] for key, conflict in self.shown_conflicts().items()}
        assert offered == self.conflicts


STEPS = {
    Machine.label: 10,
    Machine.look_in_another_tab: 1,
    Machine.answer_in_another_tab: 2,
    Machine.undo: 3,
    Machine.rename_or_merge: 2,
    Machine.remove_and_undo: 0.5,
    Machine.choose: 0.5,
    Machine.open_sheet: 4,
    Machine.save_sheet: 2,
    Machine.save_fresh_sheet: 1,
    Machine.change_files: 3,
    Machine.answer_before_a_change_is_noticed: 2,
    Machine.work_while_stopped: 1,
    Machine.kill_while_writing_the_history: 0.5,
    Machine.kill_before_the_table_is_written: 0.5,
}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_confirmed_label_is_on_its_recording_or_shown_as_a_conflict(tmp_path, seed):
    with patch("amuse_py_workbench.learning.BackgroundResult.recent", return_value=None):
        machine = Machine(tmp_path, seed)
        for step in machine.rng.choices(list(STEPS), list(STEPS.values()), k=150):
            print(step.__name__)
            step(machine)
            machine.check()
