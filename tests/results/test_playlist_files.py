import io

import pyarrow as pa

from amuse_py.data.playlists import write_m3u
from amuse_py.results.files.playlists import playlists


def test_each_class_has_its_tracks_with_the_surest_first():
    table = {
        "path": ["a", "b", "c", "d"],
        "predicted": ["rock", "jazz", "rock", ""],
        "score_jazz": [0.4, 0.7, 0.1, 0.5],
        "score_rock": [0.6, 0.3, 0.9, 0.5],
    }
    assert playlists(pa.table(table)) == {"rock": ["c", "a"], "jazz": ["b"]}


def test_a_category_lists_only_its_members():
    table = {
        "path": ["a", "b", "c", "a"],
        "class": ["calm", "calm", "calm", "dark"],
        "predicted": ["1", "0", "1", "0"],
        "score_0": [0.4, 0.7, 0.1, 0.8],
        "score_1": [0.6, 0.3, 0.9, 0.2],
    }
    assert playlists(pa.table(table)) == {"calm": ["c", "a"], "dark": []}


def test_numbers_rank_from_the_highest():
    table = pa.table({"path": ["a", "b", "c", "d"], "predicted": [0.0, None, 7.5, -1.0]})
    assert playlists(table) == {"": ["c", "a", "d"]}


def test_each_track_has_a_playlist_of_its_neighbours():
    table = pa.table({"path": ["a", "a", "b"], "neighbour": ["c", "b", "a"]})
    assert playlists(table) == {"a": ["c", "b"], "b": ["a"]}


def test_a_line_break_in_a_name_adds_no_entry():
    file = io.BytesIO()
    write_m3u(file, ["/music/a\nb.mp3", "/music/é.mp3"])
    assert file.getvalue().decode() == "#EXTM3U\nfile:///music/a%0Ab.mp3\n/music/é.mp3\n"


def test_a_track_with_several_rows_is_listed_once():
    table = {"path": ["a", "a", "b", "b"], "copy": [0, 1, 0, 1], "predicted": [1.0, 2, 3, 0]}
    assert playlists(pa.table(table)) == {"": ["b", "a"]}
