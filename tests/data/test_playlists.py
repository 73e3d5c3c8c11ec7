import plistlib
from urllib.parse import quote

import pytest

from amuse_py.plugin import InvalidInputError

LIBRARY = "music/Björk/Jóga #1.mp3", "music/Abba/100% SOS.mp3", "music/Blur/Song 2.mp3"
PLAYERS = {
    "relative": "#EXTM3U\n#EXTINF:12,x\n../music/Björk/Jóga #1.mp3\n\n../music/Abba/100% SOS.mp3",
    "windows": "..\\music\\Björk\\Jóga #1.mp3\r\n..\\music\\Abba\\100% SOS.mp3\r\n",
    "absolute": "\ufeff#EXTM3U\r{root}/music/Björk/Jóga #1.mp3\r{root}/music/Abba/100% SOS.mp3\r",
    "urls": "file://{root}/music/Bj%C3%B6rk/J%C3%B3ga%20%231.mp3\n../music/Abba/100%25%20SOS.mp3",
}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("player", PLAYERS)
def test_a_playlist_is_a_dataset_and_a_category(tmp_path, files, listed, player, encoding):
    text = PLAYERS[player].replace("{root}", str(tmp_path))
    files({"lists/calm.m3u": text.encode(encoding, "ignore")}, *LIBRARY)
    tracks = listed(table="lists/calm.m3u").tracks
    assert [track.files[0] for track in tracks] == [str(tmp_path / name) for name in LIBRARY[:2]]
    assert listed(folder="music", playlists="lists").metadata["calm"] == ["1", "1", ""]


def test_a_playlist_from_another_machine_finds_its_tracks(files, listed):
    text = "D:\\Music\\blur\\Song 2.mp3\nfile:///C:/Music/Other/100%25%20SOS.mp3\n"
    files({"a.m3u8": text}, *LIBRARY)
    table = listed(folder="music", playlists={"loud": "a.m3u8"}).metadata
    assert table["loud"] == ["", "", "1"]
    assert "1 tracks of" in table.notes[0]


def test_playlists_alone_are_the_tracks_and_their_classes(files, listed):
    files({"a.m3u": "1.mp3\n2.mp3\n1.mp3", "b.m3u": "2.mp3\n3.mp3"}, "1.mp3", "2.mp3", "3.mp3")
    table = listed(playlists=["a.m3u", "b.m3u"]).metadata
    assert (table["label"], table["b"]) == (["a", "", "b"], ["", "1", "1"])


def test_streams_and_other_playlists_are_left_out(files, listed):
    files({"a.m3u": "http://example.invalid/x.mp3\nspotify:track:1\na.m3u\n1.mp3\n"}, "1.mp3")
    dataset = listed(table="a.m3u")
    assert dataset.metadata["path"] == ["1.mp3"]
    assert "left out 3 entries" in dataset.notes[0]


def test_a_playlist_of_other_tracks_is_refused(files, listed):
    files({"a.m3u": "elsewhere/Song 2.mp3\n"}, *LIBRARY)
    with pytest.raises(InvalidInputError, match=r'all 1 tracks of .*a\.m3u are not in.*"reroot"'):
        listed(folder="music", playlists="a.m3u")


URLS = [f"file://localhost/X:/Music/{quote(name.removeprefix('music/'))}" for name in LIBRARY]
ITUNES = plistlib.dumps(
    {
        "Tracks": {
            str(n): {"Track ID": n, "Location": url, "Name": f"T{n}", "Play Count": 7 * n}
            for n, url in enumerate(URLS)
        }
        | {"9": {"Track ID": 9, "Name": "Only in the cloud"}},
        "Playlists": [
            {"Name": "Library", "Master": True, "Playlist Items": [{"Track ID": 2}]},
            {"Name": "calm", "Playlist Items": [{"Track ID": 0}, {"Track ID": 1}]},
            {"Name": "Genre", "Playlist Items": [{"Track ID": 2}]},
        ],
    }
).decode()
COLLECTION = "".join(
    f'<TRACK TrackID="{n}" Name="T{n}" PlayCount="{7 * n}" Location="{url}"/>'
    for n, url in enumerate(URLS)
)
REKORDBOX = f"""<DJ_PLAYLISTS><COLLECTION>{COLLECTION}
</COLLECTION><PLAYLISTS><NODE Type="0" Name="ROOT">
<NODE Type="1" Name="calm" KeyType="0"><TRACK Key="0"/><TRACK Key="1"/></NODE>
<NODE Type="1" Name="Genre" KeyType="1"><TRACK Key="{URLS[2]}"/></NODE>
</NODE></PLAYLISTS></DJ_PLAYLISTS>"""
XSPF = """<?xml version="1.0" encoding="UTF-8"?>
<playlist xmlns="http://xspf.org/ns/0/"><location>b.mp3</location><trackList>
<track><location>music/Bj%C3%B6rk/J%C3%B3ga%20%231.mp3</location></track>
<track><location>
  file://C:/Music/Abba/100%25%20SOS.mp3
</location></track></trackList></playlist>"""
WPL = """<?wpl version="1.0"?><smil><body><seq><media src="music\\Björk\\Jóga #1.mp3"/>
<media src="D:\\Abba\\100% SOS.mp3"/></seq></body></smil>"""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("calm.xspf", XSPF), ("calm.wpl", WPL), ("i.xml", ITUNES), ("r.xml", REKORDBOX)],
    ids=["xspf", "wpl", "itunes", "rekordbox"],
)
def test_the_xml_of_a_player_gives_categories(files, listed, name, text, encoding):
    files({name: f"\r\n{text}".encode(encoding)}, *LIBRARY)
    assert listed(folder="music", playlists=name).metadata["calm"] == ["1", "1", ""]


@pytest.mark.parametrize("text", [ITUNES, REKORDBOX], ids=["itunes", "rekordbox"])
def test_a_library_is_a_table_and_holds_several_playlists(tmp_path, files, listed, text):
    files({"l.xml": text}, *LIBRARY)
    dataset = listed(table="l.xml", playlists="l.xml", reroot={"X:/Music": "music"})
    assert [t.files[0] for t in dataset.tracks] == [str(tmp_path / name) for name in LIBRARY]
    assert dataset.metadata["title"] == ["T0", "T1", "T2"]
    assert dataset.metadata["Genre playlist"] == ["", "", "1"]
    assert "Library" not in dataset.metadata
    assert listed(folder="music", join="l.xml").metadata["play_count"] == ["7", "0", "14"]
    table = listed(folder="music", playlists={"calm": "l.xml"}).metadata
    assert (table["calm"], "Genre playlist" in table) == (["1", "1", ""], False)


@pytest.mark.parametrize("key", ["table", "playlists"])
@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.pls", "[playlist]\nFile1=1.mp3\n", "the format PLS is not read"),
        ("a.m3u", "[playlist]\nFile1=1.mp3\n", "the format PLS is not read"),
        ("a.fpl", "\1\0 1.mp3", "the format FPL is not read"),
        ("a.asx", '<asx><entry><ref href="1.mp3"></asx>', "the format ASX is not read"),
        ("a.xml", "<NML><ENTRY/></NML>", "begins with <NML> is not read"),
        ("a.xspf", XSPF[:-30], "a.xspf cannot be read as XML: .* line"),
        ("a.wpl", '<!DOCTYPE smil [<!ENTITY a "b">]><smil/>', "it defines entities"),
        ("a.m3u", "https://example.invalid/radio\n", "1 entries that are no audio files"),
    ],
)
def test_other_lists_are_refused_by_name(files, listed, key, name, text, message):
    files({name: text}, "m/1.mp3")
    with pytest.raises(InvalidInputError, match=message):
        listed(**{key: name}, **({"folder": "m"} if key == "playlists" else {}))


@pytest.mark.parametrize(
    ("name", "encoding"), [("Облако", "cp1251"), ("Dvořák", "cp1250"), ("月光", "gbk")]
)
def test_the_files_tell_the_code_page_of_a_playlist(files, listed, name, encoding):
    text = f"m\\{name}.mp3\r\nm\\{name}{name}.mp3\r\n"
    files({"a.m3u": text.encode(encoding)}, f"m/{name}.mp3", "m/0.mp3")
    table = listed(folder="m", playlists="a.m3u").metadata
    assert table["a"] == ["", "1"]
    assert '1 entries that are not UTF-8. Name their "encoding"' in table.notes[0]
    assert f"{name}{name}" in listed(folder="m", playlists="a.m3u", encoding=encoding).notes[0]


def test_comments_disturb_no_entry(files, listed):
    text = b"#EXTINF:1,J\xf3ga.mp3\n#old/b.mp3\n" + "#1 Hits/Jóga.mp3\n".encode()
    files({"m/a.m3u": text}, "m/#1 Hits/Jóga.mp3", "m/old/b.mp3")
    assert listed(folder="m", playlists="m/a.m3u").metadata["a"] == ["1", ""]
