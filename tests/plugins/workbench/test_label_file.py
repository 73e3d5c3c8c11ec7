import csv
import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import soundfile

from amuse_py import AmuseError
from amuse_py_workbench.editing import Choice, LabelEdit
from amuse_py_workbench.labels import Column
from tests.plugins.workbench.conftest import Session
from tests.support import RATE, read_rows, tone, write_task

RELEASED = Path(__file__).parents[2] / "fixtures" / "workbench_0_1"
pytestmark = pytest.mark.usefixtures("saves_are_complete_at_once")


@pytest.fixture
def labels(tmp_path):
    return tmp_path / "labels.csv"


@pytest.fixture
def session(music, labels):
    """Three labelled tracks."""
    session = Session(music, labels)
    session.edits.add_category(Column("mood", classes=("a", "b", "c")))
    session.rescan()
    for number, value in enumerate("abc"):
        session.label(f"low/{number}.wav", "mood", value)
    return session


def save(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def conflicts(session):
    session.rescan()
    found = session.queries.review("")["conflicts"]
    return {each["track"]["path"]: (each["page"], each["table"]) for each in found}


def test_label_files_of_version_0_1_open_whole(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "copy")
    for _ in ("first", "again"):
        session = Session(folder / "music", folder / "labels.csv")
        assert [tuple(column.values()) for column in session.state["categories"].values()] == [
            ("mood", "choice", ("dark", "calm", "not used")),
            ("liked", "yes_no", ("yes", "no")),
            ("stars", "rating", ("1", "2", "3", "4", "5")),
            ("=empty", "choice", ("x1", "x2")),
        ]
        assert session.labels("mood") == {"a.flac": "calm", "b.flac": "dark", "c.flac": "dark"}
        assert session.labels("liked") == {"a.flac": "yes", "d.flac": "no"}
        assert session.labels("stars") == {"b.flac": "4"}
        mood, tracks = session.ids["mood"], session.tracks
        assert [session.queries.regions(mood, tracks[f"{name}.flac"]["id"]) for name in "ad"] == [
            [{"span": [0, 0.25], "label": "dark"}],
            [{"span": [0.5, 0.875], "label": "calm"}],
        ]
        labels = session.workbench.placement.labels
        assert [Path(labels.rows[row].path).name for row in labels.kept(mood)] == ["b.flac"]
        assert session.state["undo"] is None


def test_the_users_own_columns_rows_and_paths_stay_as_they_are(music, labels):
    with soundfile.SoundFile(music / "tagged.flac", "w", RATE, 1) as file:
        file.artist, file.title = "The tag", "A tag"
        file.write(tone(500).samples[0])
    labels.write_text(
        "path,Artist,title,liked,notes,kept\n"
        "music/tagged.flac,Mine,,1,Ask Bo,yes\n"
        "music/low/0.wav,,Low,0,ask bo,\n"
        "music/low/1.wav,No label,,,,\n"
    )
    before = read_rows(labels)
    session = Session(music, labels)
    session.label("high/0.wav", "liked", "1")
    after = [{name: row[name] for name in before[0]} for row in read_rows(labels)]
    assert after[:3] == before == read_rows(labels.with_suffix(".original.csv"))
    assert session.labels("liked") == {"tagged.flac": "1", "low/0.wav": "0", "high/0.wav": "1"}


def test_a_spreadsheet_that_stays_open_is_merged_at_each_save(session, labels):
    sheet = read_rows(labels)
    session.label("low/0.wav", "mood", "c")
    session.label("high/0.wav", "mood", "a")
    expected = session.labels("mood")
    for typed, answer in (("A ", "a"), ("new", "new")):
        sheet[1]["mood"] = typed
        save(labels, sheet)
        assert session.labels("mood") == expected | {"low/1.wav": answer}
    session.label("low/1.wav", "mood", "c")
    save(labels, sheet)
    assert (session.labels("mood")["low/1.wav"], conflicts(session)) == ("c", {})
    # The first value again may be an edit, or another copy that was opened at the same time.
    sheet[1]["mood"] = "b"
    save(labels, sheet)
    assert conflicts(session) == {"low/1.wav": ("c", "b")}


def test_a_table_that_does_not_say_what_was_opened_overrules_nothing(session, labels):
    save(
        labels,
        [{"path": f"music/low/{n}.wav", "mood": v} for n, v in ((0, "b"), (1, "b"), (5, "a"))],
    )
    assert conflicts(session) == {"low/0.wav": ("a", "b"), "low/2.wav": ("c", "")}
    first, second = session.queries.review("")["conflicts"]
    choices = [Choice(**first, value=first["table"]), Choice(**second, value=second["page"])]
    session.edits.settle(choices)
    assert list(session.labels("mood").values()) == ["b", "b", "c", "a"]
    with pytest.raises(AmuseError, match="changed meanwhile"):
        session.edits.settle(choices)


def test_paths_corrected_by_hand_and_copied_rows(session, labels, music):
    sheet = read_rows(labels)
    (music / "low/0.wav").unlink()
    for number in (1, 2):
        (music / f"low/{number}.wav").rename(music / f"low/{number - 1}.wav")
        sheet[number]["path"] = f"music/low/{number - 1}.wav"
    save(labels, [*sheet[1:], sheet[1] | {"path": "music/high/0.wav", "mood": "a"}])
    reopened = Session(music, labels)
    assert reopened.labels("mood") == {"low/0.wav": "b", "low/1.wav": "c", "high/0.wav": "a"}
    assert (reopened.state["lost"], conflicts(reopened)) == (0, {})


def test_a_dropped_column_and_a_sort_of_some_columns_are_asked_about(session, labels):
    before, sheet = session.labels("mood"), read_rows(labels)
    save(labels, [{name: row[name] for name in row if name != "mood"} for row in sheet])
    assert conflicts(session) == {path: (value, "") for path, value in before.items()}
    session.undo()
    sheet = read_rows(labels)
    for name in ("path", "mood"):
        sheet[0][name], sheet[2][name] = sheet[2][name], sheet[0][name]
    save(labels, sheet)
    assert conflicts(session).keys() == {"low/0.wav", "low/2.wav"}
    assert session.labels("mood") == before


def test_a_removed_category_returns_only_for_an_edit(session, labels):
    sheet, mood = read_rows(labels), session.ids["mood"]
    session.edits.remove_category(mood, Column(**session.state["categories"][mood]))
    save(labels, sheet)
    assert session.queries.state()["categories"] == {}
    sheet[0]["mood"] = "b"
    save(labels, sheet)
    assert conflicts(session) == {"low/0.wav": ("", "b")}


def test_other_audio_at_a_path_and_a_deleted_copy_are_asked_about(session, labels, music):
    shutil.copy(music / "low/1.wav", music / "copy.wav")
    session.rescan()
    session.label("copy.wav", "mood", "c")
    (music / "copy.wav").unlink()
    soundfile.write(music / "low/0.wav", tone(900).samples[0], RATE)
    (music / "low/2.wav").unlink()
    assert session.labels("mood") == {"low/1.wav": "b"}
    assert [row["mood"] for row in read_rows(labels) if Path(row["path"]).exists()] == ["b"]
    lost = session.queries.review("")["lost"]
    heirs = [each["candidate"] or {} for each in lost]
    assert [heir.get("path") for heir in heirs] == ["low/0.wav", None, "low/1.wav"]
    session.edits.reassign(
        {each["row"]: heir.get("id") for each, heir in zip(lost, heirs, strict=True)}
    )
    assert session.labels("mood") == {"low/0.wav": "a", "low/1.wav": "b"}
    assert (conflicts(session), session.state["lost"]) == ({"low/1.wav": ("b", "c")}, 0)
    session.undo()
    assert (session.labels("mood"), session.state["lost"]) == ({"low/1.wav": "b"}, 3)


def test_labelling_goes_on_while_the_table_is_locked_broken_or_gone(session, labels, music):
    with patch("os.replace", side_effect=PermissionError(13, "Access is denied")):
        session.label("high/0.wav", "mood", "a")
        assert "once you close it" in session.state["problem"]
    assert len(read_rows(labels)) == 3
    session.rescan()
    assert (len(read_rows(labels)), session.state["problem"]) == (4, "")

    good = labels.read_text("utf-8")
    labels.write_text(broken := good + "a,b,c,d,e,f,g,h,i,j\n")
    session.label("high/1.wav", "mood", "a")
    assert ("row 6" in session.state["problem"], labels.read_text("utf-8")) == (True, broken)
    labels.write_text(good)
    assert len(session.labels("mood")) == len(read_rows(labels)) == 5
    labels.unlink()
    assert len(Session(music, labels).labels("mood")) == len(read_rows(labels)) == 5


def test_the_table_outlives_its_history(session, labels):
    before = session.labels("mood")
    labels.with_suffix(".history.jsonl").unlink()
    session.rescan()
    assert (session.labels("mood"), len(read_rows(labels))) == (before, 3)


def test_two_workbenches_share_a_table_and_its_undo(session, labels, music):
    other, last = Session(music, labels), session.state["undo"]["revision"]
    other.label("high/0.wav", "mood", "a")
    with pytest.raises(AmuseError, match="Nothing was undone"):
        session.edits.undo(last)
    session.label("high/1.wav", "mood", "b")
    assert len(other.labels("mood")) == 5
    other.undo()
    session.undo()
    assert list(other.labels("mood")) == ["low/0.wav", "low/1.wav", "low/2.wav"]


def test_a_track_that_is_labelled_before_its_analysis_keeps_its_label(session, music):
    soundfile.write(music / "new.wav", tone(900).samples[0], RATE)
    session.workbench.list_again()
    session.queries.state()
    (track,) = session.queries.tracks("", "new")["tracks"]
    session.edits.label(session.ids["mood"], [LabelEdit(id=track["id"], value="a", was="")])
    (music / "new.wav").rename(music / "newer.wav")
    assert session.labels("mood")["newer.wav"] == "a"


@pytest.mark.parametrize(
    ("name", "answers", "message"),
    [
        ("other", "yes no ?", r"'\?' means no label"),
        ("other", "hip-hop hiphop", "'hip-hop' and 'hiphop' look like one word"),
        ("other", "x y", "mean yes"),
        ("other", "a A", "two different answers"),
        (" ", "a b", "give the category a name"),
        ("Mood", "a b", "already has a column"),
    ],
)
def test_a_category_that_no_task_could_read_is_refused(session, name, answers, message):
    with pytest.raises(AmuseError, match=message):
        session.edits.add_category(Column(name, classes=tuple(answers.split())))


def test_search_by_phrases_and_columns(session, music):
    with soundfile.SoundFile(music / "x.flac", "w", RATE, 1) as file:
        file.artist = "J. S. Bach"
        file.write(tone(500).samples[0])
    session.rescan()
    for query, count in (
        ('artist:"s. bach"', 1),
        ("Artist: BACH", 1),
        ('"bach s."', 0),
        ("label:b", 1),
    ):
        assert session.queries.tracks(session.ids["mood"], query)["total"] == count


def test_rows_for_other_segments_stay_and_do_not_follow_a_cut_file(tmp_path, labels):
    samples = np.hstack([tone(hz).samples[0] for hz in (200, 2000)])
    soundfile.write(album := tmp_path / "album.wav", samples, RATE)
    (tmp_path / "parts.csv").write_text("path,start,end\nalbum.wav,1,2\n")
    labels.write_text("path,start,end,mood\nalbum.wav,0,1,a\nalbum.wav,1,2,b\n")
    Session(write_task(tmp_path / "t.json", {"type": "dataset", "table": "parts.csv"}), labels)
    assert [row["path"] for row in read_rows(labels)] == ["album.wav", "album.wav"]
    (cut := tmp_path / "cut").mkdir()
    soundfile.write(cut / "2.wav", soundfile.read(album, dtype="int16")[0][RATE:], RATE)
    assert Session(cut, labels).state["lost"] == 2
