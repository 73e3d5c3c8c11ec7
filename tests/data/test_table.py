import io
import os
import unicodedata

import numpy as np
import openpyxl
import pytest

from amuse_py.data.dataset import from_folder, from_table
from amuse_py.data.export import WRITERS, table_of
from amuse_py.data.layout.conditions import Condition
from amuse_py.data.table_files import read_table
from amuse_py.data.vectors import from_vectors
from amuse_py.plugin import InvalidInputError

CLEAN = 'path,id,artist,start\na.wav,000002,None,1.5\nb.wav,10,"Crosby, Stills",0\n'
SEMICOLONS = "path;id;artist;start\na.wav;000002;None;1,5\nb.wav;10;Crosby, Stills;0\n"


def saved(tmp_path, text, name="table.csv"):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return tmp_path / name


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        "sep=;\n" + SEMICOLONS,
        "My collection, 2026;;;\n;;;\n" + SEMICOLONS + ";;;\n",
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("path,id,artist,start", " Path , ID, Artist ,START"),
        CLEAN.replace("None,", " None ,").replace(',"', ', "'),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("1.5", "0:01.5"),
        CLEAN + "Total,12,,1.5\n",
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("None", "None\u200b"),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    dataset = from_table(saved(tmp_path, text))
    assert [(track.name, track.start) for track in dataset.tracks] == [("a.wav", 1.5), ("b.wav", 0)]
    assert dataset.metadata["id"] == ["000002", "10"]
    assert dataset.metadata["artist"] == ["None", "Crosby, Stills"]


@pytest.mark.parametrize(
    "end", ["1,200.25", "1.200,25", "1\xa0200,25", "１２００．２５", "20:00,25"]
)
def test_numbers_that_can_mean_only_one_thing(tmp_path, end):
    (track,) = from_table(saved(tmp_path, f"path;end\na.wav;{end}\n")).tracks
    assert track.end == 1200.25


def test_three_decimals_after_a_comma_where_the_table_has_decimal_commas(tmp_path):
    (track,) = from_table(saved(tmp_path, "path;start;end\na.wav;0,500;1,250\n")).tracks
    assert (track.start, track.end) == (0.5, 1.25)


def test_whole_numbers_with_a_point_are_the_same_value(tmp_path):
    dataset = from_table(saved(tmp_path, "path,fold\na,1.0\nb,2.0\nc,1\n"))
    assert dataset.where({"fold": Condition(**{"is": 1})}).metadata["path"] == ["a", "c"]


def test_a_column_of_unreadable_numbers_is_not_dropped(tmp_path):
    with pytest.raises(InvalidInputError, match="row 2, column 'x': '5%'"):
        from_vectors(saved(tmp_path, "x,z,y\n5%,1,a\n7%,2,b\n"), ["y"])


def test_an_excel_sheet_with_a_title(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Labels"], [], ["Path", "fold", "start"], ["a.wav", 1, 1.5], ["b.wav", 2.0, None]):
        book.active.append(row)
    book.save(tmp_path / "labels.xlsx")
    dataset = from_table(tmp_path / "labels.xlsx")
    assert dataset.metadata["fold"] == ["1", "2"]
    assert [track.start for track in dataset.tracks] == [1.5, 0]
    assert dataset.metadata.lines == [4, 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,artist\na.wav,Crosby, Stills\n", "row 2: it has 3 cells, but the header has 2"),
        ('path,title\na.wav,"12 inch\nb.wav,x\nc.wav,y\n', "row 2: a quote is opened"),
        ('path,a,b\nx,"12,1\ny,z,2\nw,7",3\n', "row 2: a quote is opened"),
        ('path,a,b\nx,"12,1\ny,"z",2\n', "row 2: a quote is opened"),
        ("path,a,a\nx,1,2\n", "'a' occurs 2 times"),
        ('path,start\nx,0.5\ny,"1,234"\n', "row 3, column 'start': '1,234' is ambiguous"),
        ('path,start\nx,0\ny,"1,234"\n', "row 3, column 'start': '1,234' is ambiguous"),
        ("file,genre\nx,rock\n", "no column 'path'"),
        ("path,genre\n", "no rows"),
        ("My labels\npath,genre\n", "no rows"),
        ("path,genre\n,rock\n", "row 2: the path is empty"),
        ("path,start,end\nx,5,2\n", "row 2: a segment cannot run from 5 s to 2 s"),
        ("path,start\nx,0\ny,soon\n", "row 3, column 'start': 'soon' is not a number"),
        (b"path,artist\nx,\x81\x8d\n", "is not text in UTF-8"),
    ],
)
def test_a_faulty_table_names_the_row_and_the_cause(tmp_path, text, message):
    with pytest.raises(InvalidInputError, match=f"table.csv.*{message}"):
        from_table(saved(tmp_path, text))


@pytest.mark.parametrize("other", ["HipHop", "hip-hop", "hip_hop", "hip hop."])
def test_two_spellings_of_a_label_are_named_with_their_rows(tmp_path, other):
    dataset = from_table(
        saved(tmp_path, f"path,genre\na,hip hop\nb,rock\nc,{other}\nd,1-2\ne,12\n")
    )
    with pytest.raises(
        InvalidInputError, match=rf"^[^\n]*'hip hop' \(row 2\) and '{other}' \(row 4[^\n]*$"
    ):
        dataset.labels("genre")


def test_prose_over_several_lines_is_one_cell(tmp_path):
    prose = 'One, two, ""three"",\nfour, five, six' + ", more" * 30_000
    table = read_table(saved(tmp_path, f'path,bio,x\na,"{prose}",1\nb,"so, on\nand, on",2\n'))
    assert (table["x"], table.lines) == (["1", "2"], [2, 4])


def test_a_repeated_row_is_pointed_out(tmp_path):
    (note,) = from_table(saved(tmp_path, "path,start\na,0\na,5\nb,0\na,0\n")).notes
    assert note.endswith(": row 5 repeats row 2")


def test_backslashes_and_accents_find_the_file(tmp_path):
    file = tmp_path / unicodedata.normalize("NFD", "Björk") / "Jóga.wav"
    file.parent.mkdir()
    file.touch()
    (track,) = from_table(saved(tmp_path, "path\nBjörk\\Jóga.wav\n")).tracks
    assert os.path.samefile(track.files[0], file)


def test_a_scan_skips_litter_and_survives_a_loop(tmp_path):
    for name in (
        "rock/a.WAV",
        "rock/._a.wav",
        "rock/cd1/b.mp3",
        "__MACOSX/rock/a.wav",
        "pop/c.ogg",
        "pop/cover.jpg",
        "loose.wav",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "rock" / "up").symlink_to(tmp_path)
    dataset = from_folder(tmp_path)
    assert dataset.metadata["path"] == ["loose.wav", "pop/c.ogg", "rock/a.WAV", "rock/cd1/b.mp3"]
    assert dataset.metadata["label"] == ["", "pop", "rock", "rock"]
    assert dataset.notes[0].endswith("left out what is not named as audio: cover.jpg")


@pytest.mark.parametrize("format", ["csv", "parquet", "npz"])
def test_written_tables_read_back_unchanged(tmp_path, format):
    texts = ["=1+1", "@home", "'=quoted", "-1", "-x", 'say "a,b"', "line\nbreak", "'tis"]
    numbers = [0.1, -2.5, np.nan, 1e-30, 3, 4, 5, 6]
    with (tmp_path / f"t.{format}").open("wb") as file:
        WRITERS[format](file, table_of({"=name": texts, "x": np.array(numbers)}))
    table = read_table(tmp_path / f"t.{format}")
    assert table["=name"] == texts
    np.testing.assert_array_equal(table.numbers("x"), numbers)


def test_no_cell_of_a_written_csv_is_a_formula():
    file = io.BytesIO()
    WRITERS["csv"](file, table_of({"+a": ["=cmd()", "-2+3", "-2"], "b": np.array([-1.0, 2, 3])}))
    assert file.getvalue().decode() == "'+a,b\n'=cmd(),-1\n'-2+3,2\n-2,3\n"


def test_bookkeeping_columns_are_never_features(tmp_path):
    text = """,id,path,start,end,fold,y,x1,x2,note
        0,7,a,0,4,1,0,0.5,?,hi
        1,7,a,2,6,1,0,0.7,2,hi
        2,8,b,0,4,2,1,9,3,ho"""
    dataset = from_vectors(saved(tmp_path, text), ["Fold", "y"])
    assert dataset.features == ("x1", "x2")
    np.testing.assert_array_equal(dataset.tracks[0].vectors, [[0.5, np.nan], [0.7, 2]])
    assert dataset.metadata["y"] == ["0", "1"]


def test_a_stray_word_among_numbers_is_an_error_and_not_a_dropped_feature(tmp_path):
    with pytest.raises(InvalidInputError, match="row 3, column 'x': '#DIV/0!'"):
        from_vectors(saved(tmp_path, "x,y\n1,a\n#DIV/0!,b\n3,a\n"), ["y"])


def test_a_whole_number_with_a_point_is_no_other_spelling(tmp_path):
    dataset = from_table(saved(tmp_path, "path,rating\na,4\nb,4.0\nc,-1\nd,-1.0\n"))
    assert len(set(map(dataset.label_key, dataset.labels("rating")))) == 2


@pytest.mark.parametrize("header", [None, 1])
def test_cells_without_a_heading_do_not_displace_the_header(tmp_path, header):
    text = "Songs,,,,,,\nid,artist,,,,,\n1,Ana,calm,,,,\n2,Bo,loud,fast,live,old,raw\n"
    assert read_table(saved(tmp_path, text), header).columns.keys() == {"id", "artist"}


@pytest.mark.parametrize("start", ["file://localhost/X:", "file:///X:", "file://X:", "FILE:X:"])
def test_a_path_may_be_a_file_address(tmp_path, start):
    table = saved(tmp_path, f"path\n{start}/My%20Music/Bjo%CC%88rk%231.wav\n")
    (track,) = from_table(table, {"X:\\My Music": tmp_path}).tracks
    assert track.files == (str(tmp_path / "Björk#1.wav"),)


def test_an_album_whose_name_begins_with_a_dot_is_no_hidden_folder(tmp_path, files):
    albums = ["...And So On/a.wav", ".38 Special/a.wav"]
    files({}, *albums, ".Trash-1000/a.wav", ".@__thumb/a.wav", "._x/a.wav")
    assert from_folder(tmp_path).metadata["path"] == albums


def test_a_scan_leaves_out_recycle_bins(tmp_path, files):
    bins = "#recycle/Bo", "@Recycle", "$RECYCLE.BIN/user", "ZZ Top/@eaDir"
    files({}, "ZZ Top/Recycler/a.wav", *(f"{name}/a.wav" for name in bins))
    dataset = from_folder(tmp_path)
    assert dataset.metadata["path"] == ["ZZ Top/Recycler/a.wav"]
    assert dataset.notes[0].endswith("the recycle bins #recycle, $RECYCLE.BIN, @Recycle")
