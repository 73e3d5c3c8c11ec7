from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import amuse_py
from amuse_py.data.table_files import read_table
from tests.support import read_rows


def listed(table, **keys):
    step = {"type": "dataset", "table": table, "write": "csv", **keys}
    results = amuse_py.run({"steps": [step]}, output="out", jobs=1, quiet=True)
    return read_rows(Path("out/dataset/index.csv")), results


@pytest.fixture(autouse=True)
def music(tmp_path, files, monkeypatch):
    files({}, "m/a.wav", "m/b.wav", "m/c.wav")
    monkeypatch.chdir(tmp_path)


def test_a_dataframe_is_a_table_whose_paths_begin_in_the_current_folder(tmp_path):
    frame = pd.DataFrame(
        {
            "path": [Path("m/a.wav"), Path("m/b.wav"), Path("m/c.wav")],
            "genre": pd.array(["pop", pd.NA, "None"], "string"),
            "mood": pd.Categorical(["calm", "calm", None]),
            "stars": pd.array([pd.NA, 4, 5], "Int64"),
            "year": [1990, np.nan, 2001],
            "mixed": [1, "x", pd.NA],
        }
    ).set_index("path")
    rows, _ = listed(frame)
    assert [list(row.values()) for row in rows] == [
        [str(tmp_path / "m/a.wav"), "pop", "calm", "", "1990", "1"],
        [str(tmp_path / "m/b.wav"), "", "calm", "4", "", "x"],
        [str(tmp_path / "m/c.wav"), "None", "", "5", "2001", ""],
    ]


def test_the_record_names_a_file_with_the_table_as_it_was():
    files = []
    for genre in ("pop", "rock", "pop"):
        labels = pd.DataFrame({"path": ["m/a.wav"], "genre": [genre]})
        rows, results = listed(pa.table({"path": ["m/a.wav"]}), join=labels)
        assert rows[0]["genre"] == genre
        files.append(results.record["task_as_given"]["steps"][0]["join"])
    assert files[0] == files[2]
    assert [read_table(Path(file))["genre"] for file in files] == [["pop"], ["rock"], ["pop"]]
