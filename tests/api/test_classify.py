"""Jobs that classify each week's files: lists, JSON lines, a cache, bytes and bad files."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import amuse_py
from amuse_py.cli import app
from amuse_py.pipeline import render
from tests.support import read_rows


@pytest.fixture
def model(run, table, tmp_path):
    table.write_text(table.read_text("utf-8").replace(",high", ",höh→"), "utf-8")
    run(
        {"type": "dataset", "table": table},
        {"type": "extraction", "features": "mfcc"},
        {"type": "processing", "window": {"seconds": 0.5}},
        {"type": "training"},
    )
    return tmp_path / "out" / "training" / "model.amuse"


@pytest.fixture
def files(table):
    """The first track of each class."""
    rows = {row["label"]: str(table.parent / row["path"]) for row in read_rows(table)[::-1]}
    return sorted(rows.values())


def piped(text, *words):
    return CliRunner().invoke(app, ["classify", *map(str, words)], text, catch_exceptions=False)


@pytest.mark.parametrize("form", ["{}\n{}\n", "\ufeff{}\r\n\r\n{}", "{}\0{}\0"])
def test_a_list_on_standard_input_gives_what_arguments_give(model, files, form):
    assert piped(form.format(*files), model, "-").stdout == piped("", model, *files).stdout


def test_an_empty_list_or_inbox_is_no_error_but_a_folder_of_other_files_is(model, files, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    header = piped("", model, files[0]).stdout.splitlines()[:1]
    for source in "-", inbox:
        result = piped("", model, source)
        assert (result.exit_code, result.stdout.splitlines()) == (0, header)
        for option in "--format=jsonl", "--audacity":
            assert piped("", model, source, option).stdout == ""
    assert amuse_py.load_model(model).predict([], windows=True, on_error="flag").num_rows == 0
    (inbox / "notes.txt").write_text("")
    assert piped("", model, inbox).exit_code == 2


def test_json_lines_have_a_flagged_row_for_a_missing_file(model, files):
    result = piped("", model, files[0], "gone.wav", files[1], "--format=jsonl", "--on-error=flag")
    first, gone, last = map(json.loads, result.stdout.splitlines())
    expected = amuse_py.load_model(model).predict(files).to_pylist()
    assert [first, last] == [pytest.approx(row | {"flags": None}) for row in expected]
    assert {key for key in gone if gone[key] is not None} == {"path", "flags", "model_hash"}
    assert (gone["path"], gone["flags"][:7], result.exit_code) == ("gone.wav", "failed:", 3)


def test_cached_files_are_not_read_again(model, files, tmp_path, monkeypatch):
    first = piped("", model, *files, "--cache", tmp_path / "weekly")
    monkeypatch.delattr(render, "read_track")
    assert piped("", model, *files, "--cache", tmp_path / "weekly").stdout == first.stdout
    assert piped("", model, *files).exit_code == 3


def test_bytes_and_open_files_give_what_their_paths_give(model, files):
    loaded, data = amuse_py.load_model(model), Path(files[0]).read_bytes()
    expected = loaded.predict([files[0], files[1], files[0]]).drop_columns("path").to_pylist()
    with open(files[1], "rb") as file:
        table = loaded.predict([data, file, io.BytesIO(data)])
    assert table["path"].to_pylist() == ["<audio 0>", files[1], "<audio 2>"]
    assert table.drop_columns("path").to_pylist() == expected
    assert loaded.predict(data).drop_columns("path").to_pylist() == expected[:1]
    with open(files[0]) as text, pytest.raises(amuse_py.InvalidInputError, match='"rb"'):
        loaded.predict(text)


@pytest.mark.parametrize("windows", [False, True])
def test_a_bad_file_is_an_exception_or_a_flagged_row_in_its_place(model, files, windows):
    loaded, given = amuse_py.load_model(model), [b"", files[0], b"text" * 99, files[1], "gone.wav"]
    with pytest.raises(amuse_py.InvalidInputError, match="<audio 2>: it is not audio"):
        loaded.predict(given)
    rows = loaded.predict(given, windows=windows, on_error="flag").to_pylist()
    bad = [row for row in rows if row["flags"].startswith("failed: ")]
    good = loaded.predict(files, windows=windows).to_pylist()
    assert [row for row in rows if row not in bad] == good
    assert [row["predicted"] for row in bad] == [""] * 3
    order = ["<audio 0>", files[0], "<audio 2>", files[1], "gone.wav"]
    assert list(dict.fromkeys(row["path"] for row in rows)) == order
    assert loaded.predict(b"", windows=windows, on_error="flag").to_pylist() == bad[:1]


def test_audacity_labels_are_utf_8_in_any_pipe(model, files):
    line = sys.executable, "-m", "amuse_py", "classify", model, "--audacity"
    labels = subprocess.check_output(
        [*line, files[0]], env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert labels.endswith("\thöh→\n".encode())
