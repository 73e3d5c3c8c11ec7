"""Tables in the formats and encodings that programs save."""

import io
import json
import zipfile
from datetime import time, timedelta

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from amuse_py.data.dataset import from_table
from amuse_py.data.formats.cells import ArrowCells
from amuse_py.data.table_files import read_table
from amuse_py.data.vectors import from_vectors
from amuse_py.plugin import InvalidInputError
from tests.support import ROOT

TEXT = 'path\tartist\tfold\tend\r\na.wav\tBjörk\t1\t1:30\r\nb.wav\t"Crosby, Stills"\t2\t2:00\r\n'


def ods(*rows):
    def cell(value):
        if isinstance(value, time):
            span = f"PT{value.hour:02}H{value.minute:02}M{value.second:02}S"
            return f'<table:table-cell office:value-type="time" office:time-value="{span}"/>'
        if isinstance(value, int):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        text = f"<text:p>{value}</text:p>"
        if value.startswith("#"):  # As LibreOffice writes it.
            kind = 'office:value-type="string" office:string-value="" calcext:value-type="error"'
            return f'<table:table-cell table:formula="of:=NA()" {kind}>{text}</table:table-cell>'
        return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        sheet = f'<table:table table:name="labels">{body}</table:table>'
        archive.writestr("content.xml", f"<office:spreadsheet>{sheet}</office:spreadsheet>")
    return file.getvalue()


def xlsx(path, *rows, formats=()):
    book = openpyxl.Workbook()
    book.active.append(["path"])
    book.active.sheet_state = "hidden"
    book.create_sheet("cover").append(["Made by hand", 2026])
    sheet = book.active = book.create_sheet("labels")
    for row in rows:
        sheet.append(row)
    for place, format in dict(formats).items():
        sheet[place].number_format = format
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", TEXT.replace("\t", ";").encode("cp1252")),
        ("t.txt", TEXT.encode("utf-16")),
        ("t.txt", b"\xfe\xff" + TEXT.encode("utf-16-be")),
        ("t.xls", (ROOT / "tests/fixtures/labels.xls").read_bytes()),
        (
            "t.ods",
            ods(
                ["path", "artist", "fold", "end"],
                ["a.wav", "Björk", 1, time(0, 1, 30)],
                ["b.wav", "Crosby, Stills", 2, time(0, 2)],
            ),
        ),
    ],
    ids=["cp1252", "utf-16", "utf-16-be", "xls", "ods"],
)
def test_what_spreadsheets_save_reads_like_a_clean_file(tmp_path, files, name, content):
    files({name: content})
    dataset = from_table(tmp_path / name)
    assert [(track.name, track.end) for track in dataset.tracks] == [("a.wav", 90), ("b.wav", 120)]
    assert dataset.metadata["artist"] == ["Björk", "Crosby, Stills"]
    assert dataset.metadata["fold"] == ["1", "2"]


@pytest.mark.parametrize("word", ["é", "Ã©", "東京", "¿¡§¶†‡•", "😀"])
def test_utf_8_is_never_taken_for_another_encoding(tmp_path, files, word):
    files({"t.csv": f"path,a\nx,{word}\n"})
    assert read_table(tmp_path / "t.csv")["a"] == [word]


def test_times_typed_into_excel_mean_what_they_do_in_a_csv_file(tmp_path):
    ends = time(1, 30), timedelta(hours=25, minutes=30), time(0, 2), time(0, 1, 30, 500_000)
    formats = {"B2": "h:mm", "B3": "[h]:mm:ss", "B4": "h:mm:ss", "B5": "mm:ss.0"}
    path = xlsx(tmp_path / "t.xlsx", ["path", "end"], *(["a", e] for e in ends), formats=formats)
    assert [track.end for track in from_table(path).tracks] == [90, 1530, 120, 90.5]


def test_a_time_whose_format_is_not_known_is_refused(tmp_path, files):
    files({"t.ods": ods(["path", "end"], ["a.wav", time(1, 30)])})
    with pytest.raises(InvalidInputError, match=r"row 2, column 'end': '1:30 \(hours or minutes"):
        from_table(tmp_path / "t.ods")


@pytest.mark.parametrize("error", ["#N/A", "#REF!", "#DIV/0!", "#NAME?"])
def test_an_error_cell_is_no_class(tmp_path, error):
    path = xlsx(tmp_path / "t.xlsx", ["path", "genre"], ["a", "rock"], ["b", error], ["c", "C#"])
    with pytest.raises(InvalidInputError, match=r"row 3: '#.*' in the column 'genre' is a spread"):
        from_table(path).labels("genre")


def test_a_formula_without_a_value_is_refused(tmp_path):
    path = xlsx(tmp_path / "t.xlsx", ["path", "genre"], ["a", None], ["b", '=LOWER("ROCK")'])
    with pytest.raises(InvalidInputError, match="cell B3: its formula was never computed"):
        read_table(path)


def test_a_row_number_past_any_sheet_is_refused(tmp_path):
    with (
        zipfile.ZipFile(xlsx(tmp_path / "a.xlsx", ["path"], ["a"])) as old,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'<row r="2"', b'<row r="2000000"'))
    with pytest.raises(InvalidInputError, match="more than 1,048,576 rows"):
        read_table(tmp_path / "b.xlsx")


def test_parquet_bytes_lists_and_vectors(tmp_path):
    columns = {
        "genre": [b"rock", None],
        "tags": [["rock", "pop"], []],
        "mood": pa.array(["calm", "dark"]).dictionary_encode(),
        "x": pa.array([0.1, None], pa.float32()),
        "embedding": [[0.5, 1.5], [2.5, 3.5]],
    }
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet", lists={"tags": "|"})
    assert [table[name] for name in ("genre", "tags", "mood")] == [
        ["rock", ""],
        ["rock|pop", ""],
        ["calm", "dark"],
    ]
    np.testing.assert_array_equal(table.numbers("x"), [np.float32(0.1), np.nan])
    assert table.numbers("embedding_2").tolist() == [1.5, 3.5]


def test_the_numbers_of_parquet_never_become_text(tmp_path, monkeypatch):
    x = np.random.default_rng(0).normal(size=(30, 2))
    table = pa.table({"a": x[:, 0], "b": x[:, 1], "label": ["p", "q"] * 15})
    pyarrow.parquet.write_table(table, tmp_path / "t.parquet")
    made, original = [], ArrowCells.make_coded
    monkeypatch.setattr(
        ArrowCells, "make_coded", lambda s: made.append(s.array.type) or original(s)
    )
    dataset = from_vectors(tmp_path / "t.parquet", ["label"])
    np.testing.assert_array_equal(np.vstack([track.vectors for track in dataset.tracks]), x)
    assert set(made) == {pa.string()}


def test_npz_bytes_and_a_matrix(tmp_path):
    np.savez(tmp_path / "t.npz", x=[[0.5, 1], [2, 3]], label=np.array([b"rock", b"pop"]))
    dataset = from_vectors(tmp_path / "t.npz", ["label"])
    assert (dataset.features, dataset.metadata["label"]) == (("x_1", "x_2"), ["rock", "pop"])


RECORDS = [{"name": "a", "tags": ["x", "y"], "note": {"pitch": 60}}, {"name": "b", "tags": []}]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.json", json.dumps(RECORDS)),
        ("t.json", json.dumps({"version": 1, "tracks": RECORDS})),
        ("t.json", '{"a": {"tags": ["x", "y"], "note": {"pitch": 60}}, "b": {}}'),
        ("t.json", '{"name": ["a", "b"], "tags": [["x", "y"], []], "note_pitch": [60, null]}'),
        ("t.json", "\r".join(map(json.dumps, RECORDS))),
        ("t.jsonl", "\n".join(map(json.dumps, RECORDS))),
    ],
)
def test_json_records(tmp_path, files, name, text):
    files({name: text})
    columns = read_table(tmp_path / name).columns
    assert columns == {"name": ["a", "b"], "tags": ["x;y", ""], "note_pitch": ["60", ""]}


def test_blank_rows_and_line_breaks_keep_the_row_numbers(tmp_path, files):
    files({"a.csv": 'path,x\na,1\n,\nb,"2\n"\nc,3\n', "b.csv": "Title\npath,x\na,1\nb,2"})
    assert list(read_table(tmp_path / "a.csv").lines) == [2, 4, 6]
    assert list(read_table(tmp_path / "b.csv").lines) == [3, 4]


def test_a_json_vector_may_begin_with_whole_numbers(tmp_path):
    (tmp_path / "t.json").write_text('[{"x": [0, 0]}, {"x": [0.5, 1]}]')
    assert read_table(tmp_path / "t.json").numbers("x_1").tolist() == [0, 0.5]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_stray_quote_never_swallows_rows(tmp_path, end):
    lines = ["path,label", 'a.wav,"12 inch', "b.wav,rock", "c.wav,pop", ""]
    (tmp_path / "t.csv").write_bytes(end.join(lines).encode())
    with pytest.raises(InvalidInputError, match="row 2: a quote is opened"):
        read_table(tmp_path / "t.csv")


def test_blank_lines_at_the_end_leave_a_table_quick_to_read(tmp_path):
    (tmp_path / "t.csv").write_bytes(b"path,label\r\na.wav,rock\r\n\r\n\r\n")
    cells = read_table(tmp_path / "t.csv").columns["label"]
    assert isinstance(cells, ArrowCells)
    assert list(cells) == ["rock"]


def test_an_encoding_that_a_cell_names_is_only_text(tmp_path):
    rows = "".join(f"{n}.wav,Some Artist,a biography in plain words\n" for n in range(400))
    text = f"path,artist,bio\na.wav,A,<meta charset=windows-1252>\n{rows}b.wav,Björk,\n{rows}"
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert "Björk" in read_table(tmp_path / "t.csv")["artist"]


def test_an_error_cell_of_an_ods_file_is_no_blank(tmp_path, files):
    files({"t.ods": ods(["path", "genre"], ["a", "rock"], ["b", "#N/A"])})
    with pytest.raises(InvalidInputError, match="row 3: '#N/A' in the column 'genre' is a spread"):
        from_table(tmp_path / "t.ods").labels("genre")


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("Рок", "windows-1251"),
        ("摇滚", "GBK"),
        ("ロック", "shift_jis"),
        ("Małe", "cp1250"),
        ("ροκ", "iso-8859-7"),
        ("рок", "koi8-r"),
    ],
)
def test_an_unknown_code_page_is_refused_until_it_is_named(files, listed, word, encoding):
    files({"t.csv": f"path,genre\na.wav,pop\nb.wav,{word}\n".encode(encoding)}, "a.wav")
    with pytest.raises(InvalidInputError, match=r't\.csv.* not.* UTF-8.*"encoding"'):
        listed(table="t.csv")
    assert listed(table="t.csv", encoding=encoding).metadata["genre"] == ["pop", word]


def test_western_words_are_read_with_a_note(tmp_path, files):
    words = ["Canção", "Hämäläinen", "« Été à Noël »", "Don’t – £5", "Mötley Crüe…", "Größe"]
    files({"t.csv": "\n".join(["title", *words]).encode("cp1252")})
    table = read_table(tmp_path / "t.csv")
    assert table["title"] == words
    assert "read as Windows-1252, which gives 'Canção'" in table.notes[0]
