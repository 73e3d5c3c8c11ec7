"""Copies of a recording are listed, and stay on one side of every split."""

import numpy as np
import pytest

from amuse_py.plugin import AmuseError, Audio, read_state
from tests.support import RATE, encoded, read_rows, tune

MODEL = (
    {"type": "extraction", "features": ["rms", "spectral_centroid"]},
    {"type": "training", "target": "genre", "classifier": {"name": "knn", "neighbours": 1}},
)
VALIDATION = {"type": "validation", "method": {"name": "cross_validation", "folds": 3}}


@pytest.fixture
def music(tmp_path):
    """Eight pieces with arbitrary labels, each with a later and quieter copy in MP3."""
    rows = ["path,genre,part"]
    for number in range(8):
        piece, genre = tune(6, number), "ab"[number % 2]
        copy = Audio(piece.cut(0.11 * number, 6).samples * 0.9, RATE)
        (tmp_path / f"{number}.wav").write_bytes(encoded(piece, "WAV"))
        (tmp_path / f"{number}.mp3").write_bytes(encoded(copy, "MP3"))
        rows += [f"{number}.wav,{genre},old", f"{number}.mp3,{genre},new"]
    (tmp_path / "music.csv").write_text("\n".join(rows) + "\n")
    return {"type": "dataset", "id": "music", "table": tmp_path / "music.csv"}


def test_copies_are_listed_and_share_a_fold(run, music):
    for _ in ("computed", "cached"):
        results = run(music, *MODEL, VALIDATION)
        assert read_rows(results.output / "music/duplicates.csv") == [
            {"path": f"{n}.mp3", "duplicate_of": f"{n}.wav", "genre": g, "duplicate_genre": g}
            for n, g in enumerate("abababab")
        ]
        fold = {r["path"]: r["fold"] for r in results["validation/predictions"].to_pylist()}
        assert all(fold[f"{n}.mp3"] == fold[f"{n}.wav"] for n in range(8))
        assert not any("two labels" in warning for warning in results.record["warnings"])


def test_identical_audio_with_two_labels_is_reported(run, table):
    (table.parent / "again.wav").write_bytes((table.parent / "low/0.wav").read_bytes())
    table.write_text(table.read_text("utf-8") + "again.wav,high,other,1\n")
    results = run({"type": "dataset", "table": table}, MODEL[0], MODEL[1] | {"target": "label"})
    assert read_rows(results.output / "dataset/duplicates.csv") == [
        {"path": "again.wav", "duplicate_of": "low/0.wav"}
        | {"label": "high", "duplicate_label": "low"}
    ]
    assert (
        "the same recording has two labels: again.wav and low/0.wav" in results.record["warnings"]
    )


def test_a_separate_test_set_of_nothing_but_copies_is_refused(run, music):
    old = music | {"where": {"part": "old"}}
    new = music | {"id": "new", "where": {"part": "new"}}
    with pytest.raises(AmuseError, match="each group holds a copy of a test track"):
        run(new, old, *MODEL, {"type": "validation", "test": "new", "method": "holdout"})


def test_given_folds_leave_a_test_tracks_copy_out_of_training(run, music, tmp_path):
    """The copy is its original's nearest neighbour, and the only track with the same label."""
    rows = [f"{n}.wav,{'ab'[n % 2]},{n // 4}" for n in range(1, 8)] + ["0.wav,c,0", "0.mp3,c,1"]
    (tmp_path / "music.csv").write_text("\n".join(["path,genre,fold", *rows]))
    validation = {"type": "validation", "method": {"folds": "fold"}}

    def predicted(results):
        rows = results["validation/predictions"].to_pylist()
        return [row["predicted"] for row in rows if row["truth"] == "c"]

    features = {"type": "extraction", "features": "chroma"}
    model = features, MODEL[1] | {"decision": "uncalibrated"}, validation
    assert predicted(run(music | {"duplicates": False}, *model)) == ["c", "c"]
    results = run(music, *model)
    assert [label in "ab" for label in predicted(results)] == [True, True]
    assert any("left out of training" in warning for warning in results.record["warnings"])


@pytest.mark.parametrize("where", [{}, {"where": {"part": "new"}}], ids=["with originals", "alone"])
def test_a_saved_model_is_not_scored_on_copies_of_its_training_tracks(run, music, tmp_path, where):
    old = music | {"where": {"path": ["0.wav", "1.wav", "2.wav", "3.wav"]}}
    model = run(old, *MODEL, output=tmp_path / "first").output / "training/model.amuse"
    assert "0.wav" not in str(read_state(model))
    results = run(music | where, {"type": "validation", "model": model})
    scored = results["validation/predictions"]["path"].to_pylist()
    assert {path[0] for path in scored} == set("4567")


def test_segments_and_excerpts_match_across_files_only(run, music, tmp_path):
    rows = "path,start,end\n1.wav,0,5\n1.wav,0.2,5.2\n2.wav,1,6\n2.mp3,0.5,5.5\n"
    (tmp_path / "parts.csv").write_text(rows)
    results = run(music | {"table": tmp_path / "parts.csv", "duplicates": True})
    assert results["music/duplicates"].to_pylist() == [
        {"path": "2.mp3", "duplicate_of": "2.wav", "start": 0.5, "duplicate_start": 1}
    ]
    results = run(music | {"excerpt": {"seconds": 5}, "duplicates": True})
    assert len(results["music/duplicates"]) == 8


def test_a_clip_is_a_copy_of_its_song_and_a_jingle_joins_no_shows(run, tmp_path):
    song, jingle = tune(40, 1), tune(6, 2)
    sounds = {"a_clip": song.cut(31, 39), "b_clip": song.cut(2, 10), "jingle": jingle, "song": song}
    for seed in (3, 4):
        sounds[f"show{seed}"] = Audio(np.hstack([jingle.samples, tune(20, seed).samples]), RATE)
    for name, sound in sounds.items():
        (tmp_path / f"{name}.wav").write_bytes(encoded(sound, "WAV"))
    rows = run({"type": "dataset", "folder": tmp_path, "duplicates": True})["dataset/duplicates"]
    assert [(row["path"], row["duplicate_of"]) for row in rows.to_pylist()] == [
        ("a_clip.wav", "song.wav"),
        ("b_clip.wav", "song.wav"),
        ("jingle.wav", "show3.wav"),
    ]


def test_a_task_that_learns_nothing_searches_nothing(run, music, monkeypatch):
    monkeypatch.setattr("amuse_py.jobs.outputs.fingerprints.fingerprint", None)
    results = run(music, MODEL[0], {"type": "processing"})
    assert results.ok
    assert not (results.output / "music/duplicates.csv").exists()


def test_silent_segments_do_not_make_their_songs_one_recording(run, tmp_path):
    rows = ["path,start,end,genre"]
    for n in range(4):
        song = Audio(np.r_[tune(1, n).samples[0], np.zeros(RATE)], RATE)
        (tmp_path / f"{n}.wav").write_bytes(encoded(song, "WAV"))
        rows += [f"{n}.wav,0,1,music", f"{n}.wav,1,2,nothing"]
    (tmp_path / "songs.csv").write_text("\n".join(rows))
    results = run({"type": "dataset", "table": tmp_path / "songs.csv"}, *MODEL, VALIDATION)
    assert len(set(results["validation/predictions"]["fold"].to_pylist())) == 3
    assert not len(results["dataset/duplicates"])


@pytest.mark.parametrize("target", [None, "rating"])
def test_only_classes_that_are_learnt_can_be_disputed(run, music, tmp_path, target):
    rows = [f"{n}.wav,a,{n}.5\n{n}.mp3,b,{n}.7" for n in range(4)]
    (tmp_path / "music.csv").write_text("\n".join(["path,label,rating", *rows]))
    steps = [MODEL[0], {"type": "training", "target": target}] if target else []
    results = run(music | {"duplicates": True}, *steps)
    log = (results.output / "log.jsonl").read_text("utf-8")
    assert "lists 4 copies" in log
    assert "two labels" not in log
    assert ("after training" in log) == bool(target)
