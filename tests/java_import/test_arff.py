import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from amuse_py.data.export import table_of, write_arff
from amuse_py.data.table_files import read_table
from amuse_py.data.vectors import from_vectors
from amuse_py.plugin import InvalidInputError

HEADER = "@relation r\n@attribute a string\n@attribute b numeric\n@attribute c {no,yes}\n@data\n"
WEKA = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
AWKWARD = ["it's", 'a "b", c', "100 %", "?", "{x}", "back\\slash\\new", "two\nlines", "Dvořák"]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "t.arff").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / "t.arff").columns

    return read


@pytest.fixture
def weka():
    if not (shutil.which("java") and WEKA.exists()):
        (pytest.fail if os.environ.get("AMUSE_REQUIRE_DATA") else pytest.skip)("Weka is missing")

    def weka(*arguments):
        line = ["java", "-Dfile.encoding=UTF-8", "-cp", WEKA, *arguments]
        done = subprocess.run(line, capture_output=True, encoding="utf-8", check=True)
        assert "Exception" not in done.stdout + done.stderr
        return done.stdout

    return weka


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ("x,1,yes", ["x", "1", "yes"]),
        ("  'a, b' ,  1.0 , \"no\"  % remark, it's", ["a, b", "1", "no"]),
        ("?,?,?", ["", "", ""]),
        ("'?',nan,no", ["", "", "no"]),
        ("x,'?','?'", ["x", "", ""]),
        ("my song.wav,-0.0,no,", ["my song.wav", "0", "no"]),
        ("'a b'\t4.5E-4 yes % blanks part values too", ["a b", "0.00045", "yes"]),
        (r"'Don\'t 5\% C:\\x',1,no", ["Don't 5% C:\\x", "1", "no"]),
        ("'Don't stop',1,no", ["Don't stop", "1", "no"]),
        (r"'C:\new\track.wav',1,no", [r"C:\new\track.wav", "1", "no"]),
        (r"'music\new.wav\a',1,no", [r"music\new.wav\a", "1", "no"]),
        ("{0 'a, b', 2 yes}", ["a, b", "0", "yes"]),
        ("{1 ?} % sparse", ["", "", "no"]),
        ("{}", ["", "0", "no"]),
    ],
)
def test_rows(read, row, cells):
    assert [column[0] for column in read(HEADER + row).values()] == cells


def test_header_in_any_case_with_a_byte_order_mark_and_repeated_names(read):
    text = (
        "\ufeff% made by hand\r\n@Relation 'a b'\r\n@ATTRIBUTE\t'x y' Real\r\n"
        "@attribute \"x y\" INTEGER [0, 9] % again\r\n@attribute k{'p, q', r} % nominal\r\n"
        "@attribute when date 'yyyy-MM-dd'\r\n\r\n@Data\r\n% none yet\r\n1,2,'p, q',2020-01-02\r\n"
    )
    assert read(text) == {"x y_1": ["1"], "x y_2": ["2"], "k": ["p, q"], "when": ["2020-01-02"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "x,1,no\nx,1", "line 7: the row has 2 values, but there are 3"),
        (HEADER + "'x,1,no", "line 6: a quote is not closed"),
        (HEADER + "x,1_0,no", "line 6, column 'b': '1_0' is not a number"),
        (HEADER + "x,1,yse", "line 6, column 'c': 'yse' is not declared. Did you mean 'yes'"),
        (HEADER + "{3 1}", "line 6: the indices of a sparse row"),
        (HEADER + "{1 1, 1 2}", "line 6: the indices of a sparse row"),
        (HEADER + "{1 1", "line 6: a brace is opened"),
        (HEADER + "x,1,no, {5}", "line 6: the row has a weight"),
        (HEADER, "no rows below @DATA"),
        (HEADER.replace("@data\n", ""), "no @DATA line"),
        (HEADER.replace("a string", "my name string"), "line 2: 'my' has the type 'name'"),
        ("path,label\na.wav,rock", "line 1: expected @RELATION"),
        (HEADER.encode() + b"caf\x81,1,no", "is not text in UTF-8"),
    ],
)
def test_faults_are_placed(read, text, message):
    with pytest.raises(InvalidInputError, match=re.escape(message)):
        read(text)


@pytest.fixture
def awkward(tmp_path):
    numbers = np.array([0.1, np.nan, -1e-30, 3, 1e30, 0, 2.5, 1 / 3], np.float32)
    with (tmp_path / "w.arff").open("wb") as file:
        write_arff(file, table_of({"it's, 5 %": numbers, "blank": "", "text": AWKWARD}))
    return tmp_path / "w.arff", numbers


def test_what_is_written_reads_back(awkward):
    table = read_table(awkward[0])
    assert table["text"] == AWKWARD
    assert table["blank"] == [""] * 8
    np.testing.assert_array_equal(table.numbers("it's, 5 %").astype(np.float32), awkward[1])


def test_weka_reads_our_text_and_we_read_its_sparse_rows(awkward, weka, tmp_path):
    sparse = "weka.filters.unsupervised.instance.NonSparseToSparse"
    weka(sparse, "-i", awkward[0], "-o", tmp_path / "sparse.arff")
    table = read_table(tmp_path / "sparse.arff")
    assert table["text"] == AWKWARD
    np.testing.assert_allclose(table.numbers("it's, 5 %"), awkward[1], rtol=1e-6, atol=1e-6)


@pytest.fixture
def written(run, table, tmp_path):
    results = run(
        {"type": "dataset", "table": table},
        {"type": "extraction", "features": "spectral_centroid"},
        {"type": "processing", "window": {"seconds": 0.25}, "write": "arff"},
    )
    return tmp_path / "out/processing/vectors.arff", results["processing/vectors"]


def test_weka_classifies_written_vectors(written, weka):
    report = weka("weka.classifiers.trees.J48", "-t", written[0], "-x", "3")
    assert re.search(r"spectral_centroid_mean <= [\d.]+: low \(12.0\)", report)


@pytest.mark.parametrize("alone", [False, True])
def test_written_vectors_read_back_with_their_labels(written, alone):
    path, table = written
    if alone:
        path.with_name("labels.csv").unlink()
    dataset = from_vectors(path, [])
    assert dataset.features == ("spectral_centroid_mean", "spectral_centroid_std")
    assert dataset.metadata["label"] == ["high"] * 6 + ["low"] * 6
    assert dataset.tracks[0].spans.tolist() == [[0, 0.25], [0.25, 0.5]]
    means = np.concatenate([track.vectors[:, 0] for track in dataset.tracks])
    np.testing.assert_array_equal(means.astype(np.float32), table["spectral_centroid_mean"])
