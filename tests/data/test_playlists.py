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
