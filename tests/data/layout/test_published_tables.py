"""The keys that describe a table as it was published."""

import pytest

from amuse_py.data.vectors import from_vectors
from amuse_py.plugin import InvalidInputError
from tests.support import reference

LEVELS = """,album,artist,artist,track
,id,id,name,genre_top
track_id,,,,
2,7,1,A,Folk
1203,8,2,B,Rock
"""


def names(dataset):
    return [track.name for track in dataset.tracks]


@pytest.mark.parametrize(
    "path", ["audio/{id}.wav", "audio/{ID}.*", "*/{id:01}.wav", "a*o/{key:.1}.w*", "{file}"]
)
def test_a_template_finds_the_files_from_the_task(tmp_path, files, listed, path):
    text = "id,key,file\n1,1a,audio/1.wav\n2.0,2b,audio/2.wav\n"
    files({"meta/t.csv": text.replace("2.0", "2.0" if ":01" in path else "2")})
    files({}, "audio/1.wav", "audio/2.wav", "audio/1.txt", "audio/12.wav")
    dataset = listed(table="meta/t.csv", path=path)
    assert [track.files[0] for track in dataset.tracks] == [
        str(tmp_path / "audio" / name) for name in ("1.wav", "2.wav")
    ]


def test_a_template_evaluates_nothing(files, listed):
    files({"t.csv": "id\n{id}\n*\n"}, "{id}.wav", "other.wav")
    assert names(listed(table="t.csv", path="{id}.wav")) == ["{id}.wav", "*.wav"]
    for path in ("{id.__class__}", "{id!r}", "{id:>999999999}", "{0}"):
        with pytest.raises(InvalidInputError, match="has no column"):
            listed(table="t.csv", path=path)


def test_a_wildcard_that_fits_two_files_is_refused(files, listed):
    files({"t.csv": "id\n1\n"}, "a/1.wav", "b/1.wav")
    with pytest.raises(InvalidInputError, match=r"fits several files: a/1\.wav, b/1\.wav"):
        listed(table="t.csv", path="*/{id}.wav")


def test_several_header_rows(files, listed):
    files({"t.csv": LEVELS}, "audio/000/000002.mp3", "audio/001/001203.mp3")
    dataset = listed(table="t.csv", path="audio/*/{track_id:06}.mp3")
    assert names(dataset) == ["audio/000/000002.mp3", "audio/001/001203.mp3"]
    assert dataset.metadata["track_genre_top"] == ["Folk", "Rock"]
    assert dataset.metadata["artist_id"] == ["1", "2"]


def test_a_merged_heading_spans_its_columns(files, listed):
    files({"t.csv": "path,valence,,arousal,\n,mean,sd,mean,sd\na.wav,1,2,3,4\n"}, "a.wav")
    columns = list(listed(table="t.csv", header=2).metadata.columns)
    assert columns == ["path", "valence_mean", "valence_sd", "arousal_mean", "arousal_sd"]


def test_an_object_of_lists_without_a_header(files, listed):
    files({"a.txt": "rock/x, y.wav\npop/2.wav\n", "b.txt": "rock/3.wav"}, "all/rock/3.wav")
    files({}, "all/pop/2.wav")
    dataset = listed(
        table={"train": "a.txt", "test": "b.txt"},
        header="file",
        path="all/{file}",
        parse={"file": "{genre}/*"},
    )
    assert names(dataset) == ["all/rock/x, y.wav", "all/pop/2.wav", "all/rock/3.wav"]
    assert dataset.metadata["split"] == ["train", "train", "test"]
    assert dataset.metadata["genre"] == ["rock", "pop", "rock"]
    assert dataset.metadata.place(2).endswith("b.txt, row 1")


@pytest.mark.parametrize(
    ("cell", "template", "parts"),
    [
        ("blues.00012.3.wav", "{a}.{b}.*.wav", ["blues", "00012"]),
        ("rock/Abba/Gold/1.wav", "{a}/{b}/*", ["rock", "Abba"]),
        ("/home/me/Abba/Help.wav", "{a}/{b}.wav", ["Abba", "Help"]),
        ("cel\\008__[cel][nod][cla]0058__1.wav", "{a}/*]{b:d}__*", ["cel", "0058"]),
        ("a+b (1).wav", "{a}+b ({b}).wav", ["a", "1"]),
    ],
)
def test_parse(files, listed, cell, template, parts):
    files({"t.csv": f"path,name\nx.wav,{cell}\n"}, "x.wav")
    table = listed(table="t.csv", parse={"name": template}).metadata
    assert table["a"] + table["b"] == parts


def test_parse_then_join_on_a_folder(files, listed):
    files({"t.csv": "id,label\n2,sad\n1,glad\n"}, "m/x/001.wav", "m/x/002.wav", "m/x/003.wav")
    table = listed(folder="m", parse={"path": "x/{id}.wav"}, join="t.csv").metadata
    assert table["label"] == ["glad", "sad", ""]
    assert "no row for 1 tracks: 003" in table.notes[0]


def test_a_join_by_path_matches_the_same_file(tmp_path, files, listed):
    files({"t.csv": f"path,mood\n{tmp_path}/m/b.wav,sad\nm/a.wav,glad\n"}, "m/a.wav", "m/b.wav")
    assert listed(folder="m", join="t.csv").metadata["mood"] == ["glad", "sad"]


@pytest.mark.parametrize("keys", [{}, {"tag": "tag", "value": "degree", "on": "key"}])
def test_a_missing_pair_of_a_long_table_is_unknown(files, listed, keys):
    long = "key,tag,degree\na,voice,1\na,drums,0\nb,voice,0.25\nb,voice,0.75\n"
    files({"t.csv": "key\na\nb\nc\n", "long.csv": long}, "a.wav")
    table = listed(table="t.csv", path="{key}.wav", join={"table": "long.csv", **keys}).metadata
    assert (table["voice"], table["drums"]) == (["1", "0.5", ""], ["0", "", ""])


def test_minus_one_stays_a_rating_in_a_long_table_with_missing_values(files, listed):
    long = "key,tag,rating\na,valence,-1\nb,valence,NA\nc,valence,-2\na,arousal,2\n"
    files({"t.csv": "key\na\nb\nc\n", "long.csv": long}, "a.wav")
    table = listed(table="t.csv", path="{key}.wav", join="long.csv").metadata
    assert table["valence"] == ["-1", "", "-2"]


def test_a_long_table_without_values_lists_what_holds(files, listed):
    files({"t.csv": "path\na\nb\nc\n", "long.csv": "file,tag\na,x\na,y\nb,y\n"}, "a")
    join = {"table": "long.csv", "on": {"path": "file"}, "tag": "tag"}
    assert listed(table="t.csv", join=join).metadata["x"] == ["1", "0", ""]


def test_tags_run_on_over_cells(files, listed):
    files({"t.tsv": "path\ttags\t\r\na\tx\ty\tz\tw\tv\r\nb\tx\r\nc\t\r\n"}, "a")
    assert listed(table="t.tsv", list_separator="\t").metadata["tags"] == ["x\ty\tz\tw\tv", "x", ""]


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"genre": {"not": "rock"}}, "bcd"),
        ({"genre": {"not": ["Rock", ""]}}, "bc"),
        ({"seconds": {"min": 30}}, "bc"),
        ({"seconds": {"above": 30}}, "c"),
        ({"seconds": {"below": 100, "max": 30}, "genre": {"is": ["pop", "jazz"]}}, "b"),
    ],
)
def test_where(files, listed, where, kept):
    files({"t.csv": "path,genre,seconds\na,rock,9\nb,pop,30\nc,jazz,100\nd,,\n"}, *"abcd")
    assert names(listed(table="t.csv", where=where)) == list(kept)


def test_recode_swaps_and_merges(files, listed):
    files({"t.csv": "path,g\na,x\nb,y\nc,z\nd,w\n"}, "a")
    dataset = listed(table="t.csv", recode={"g": {"y": ["x", "z"], "x": "y"}})
    assert dataset.metadata["g"] == ["y", "x", "y", "w"]


def test_times_of_the_source_are_no_segments(files, listed):
    files({"t.csv": "path,start,end\na,58.5,60.5\n"}, "a")
    dataset = listed(table="t.csv", segments=False)
    assert not dataset.tracks[0].is_segment
    assert dataset.metadata["source_start"] == ["58.5"]


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("file,genre\na.wav,x\n", {}, 'with "path"'),
        ("0.0\t1.0\tmusic\n1.0\t2.0\tspeech\n", {}, 'with "header"'),
        ("a.wav\nb.wav\n", {}, 'with "header"'),
        ("path,a,a\n,x,y\na.wav,1,2\n", {}, 'as "header"'),
        ("path\ttags\na.wav\tx\ty\n", {}, r'"list_separator": "\\t"'),
        ("path,start,end\na.wav,1990,0\n", {}, '"segments": false'),
        ("path\na.wav\n", {"parse": {"path": "{a}-{b}"}}, "parse.*has the form '{a}-{b}': a.wav"),
        ("path\na.wav\n", {"parse": {"path": "{a}{b}"}}, "text between them"),
        ("path\na.wav\n", {"join": "long.csv"}, 'share no column.*"on"'),
        ("path,key\na.wav,a\n", {"join": "long.csv"}, 'row 3.*"tag" and "value"'),
        ("path,key\na.wav,b\n", {"join": {"table": "long.csv", "tag": "tag"}}, "no row of"),
        ("path\na.wav\n", {"where": {"path": {"no": "a"}}}, "Did you mean 'not'"),
    ],
)
def test_a_refusal_names_the_key_that_helps(files, listed, text, keys, message):
    files({"t.csv": text, "long.csv": "key,tag\na,x\na,y\n"}, "a.wav")
    with pytest.raises(InvalidInputError, match=message):
        listed(table="t.csv", **keys)


def test_id_columns_are_no_features(files, listed):
    rows = (f"{n % 2},{n % 5},{3 * n},{n % 3},{n / 7},{n % 4},c{n % 2}" for n in range(30))
    files({"t.csv": "\n".join(["genre_id,artistId,number,valid,mid_id,centroid,label", *rows])})
    assert listed(vectors="t.csv").features == ("valid", "mid_id", "centroid")
    assert listed(vectors="t.csv", features=["number", "c*"]).features == ("number", "centroid")


def test_a_column_that_only_numbers_the_classes_is_no_feature(tmp_path, files):
    rows = (f"{7 - n % 3},{n % 2},{n / 7},{'abc'[n % 3]}" for n in range(30))
    files({"t.csv": "\n".join(["target,mode,x,genre", *rows])})
    assert from_vectors(tmp_path / "t.csv", ["genre"]).features == ("mode", "x")


def test_vectors_get_their_labels_from_a_join(files, listed):
    files(
        {"x.csv": "feature,a,a\nstat,mean,sd\ntrack_id,,\n1203,0.5,1\n2,1.5,2\n", "t.csv": LEVELS}
    )
    dataset = listed(vectors="x.csv", join="t.csv")
    assert dataset.features == ("a_mean", "a_sd")
    assert dataset.metadata["track_genre_top"] == ["Rock", "Folk"]


def test_the_frames_of_opensmile_are_the_windows_of_their_takes(files, listed):
    rows = (f"'take{n // 3}';{n % 3 / 100};{n / 7};calm" for n in range(6))
    files({"t.csv": "\n".join(["name;frameTime;loudness;class", *rows])})
    dataset = listed(vectors="t.csv")
    assert (names(dataset), dataset.features) == (["take0", "take1"], ("loudness",))
    assert dataset.tracks[1].vectors.shape == (3, 1)


def test_arff_is_known_by_its_content(files, listed):
    files({"t.csv": "% by openSMILE\n@relation x\n@attribute f numeric\n@data\n0.5\n1.5\n"})
    assert (len(dataset := listed(vectors="t.csv")), dataset.features) == (2, ("f",))


def test_a_pattern_stacks_tables_and_takes_the_nearest_of_one_name(tmp_path, files, listed):
    files({"a/t1.csv": "id\n1\n", "a/b/t2.csv": "ID,x\n2,y\n", "a/old/t1.csv": "id\n9\n"})
    files({}, "1.wav", "deep/down/2.wav")
    (tmp_path / "deep/up").symlink_to(tmp_path)
    dataset = listed(table="**/t*.csv", path="**/{id}.wav")
    assert sorted(zip(names(dataset), dataset.metadata["x"], strict=True)) == [
        ("1.wav", ""),
        ("deep/down/2.wav", "y"),
    ]


def test_a_missing_column_names_the_header_rows(files, listed):
    files({"t.csv": LEVELS})
    with pytest.raises(InvalidInputError, match="Its 2 header rows are joined by '_'"):
        listed(table="t.csv")


def test_a_song_called_path_is_no_header(files, listed):
    files({"t.csv": "id,title\n1,Hope\n2,Path\n3,Coma\n"}, "1.wav", "2.wav", "3.wav")
    assert listed(table="t.csv", path="{id}.wav").metadata["title"] == ["Hope", "Path", "Coma"]


@pytest.mark.parametrize("above", ["./", "../", "./../"])
def test_dots_before_a_path_are_no_field(files, listed, above):
    files({"m/t.csv": f"path\n{above}rock/Queen/a.wav\n"}, "m/rock/Queen/a.wav", "rock/Queen/a.wav")
    table = listed(table="m/t.csv", parse={"path": "{label}/{artist}/{title}"}).metadata
    assert (table["label"], table["artist"], table["title"]) == (["rock"], ["Queen"], ["a.wav"])


def test_a_join_on_a_column_that_repeats_names_it(files, listed):
    files({"t.csv": "file,label\na.wav,rock\nb.wav,rock\n"}, "m/rock/a.wav", "m/rock/b.wav")
    with pytest.raises(InvalidInputError, match="the same 'label' as row 2"):
        listed(folder="m", join="t.csv")


def test_a_short_header_above_many_tags_that_run_on_is_no_title(files, listed):
    files({"t.tsv": "id\ttags\nx\ta\tb\tc\td\ny\tb\tc\td\te\n"}, "x.wav", "y.wav")
    dataset = listed(table="t.tsv", path="{id}.wav", list_separator="\t")
    assert dataset.metadata["tags"] == ["a\tb\tc\td", "b\tc\td\te"]


def test_the_reference_table_with_two_header_rows(listed):
    table = str(reference("cases", "fma-headers/tracks.csv"))
    with pytest.raises(InvalidInputError, match="2 header rows"):
        listed(table=table)
    genres = listed(table=table, path="{track_id:06}.mp3").metadata["track_genre_top"]
    assert genres == ["Folk", "Rock"] * 3
