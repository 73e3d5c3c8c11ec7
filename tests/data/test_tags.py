import os
import struct
from pathlib import Path

import av
import numpy as np
import pytest

from amuse_py.cache import tag_index
from amuse_py.data.tags import read_tags
from tests.support import read_rows, tone

CODECS = {"mp3": "libmp3lame", "flac": "flac", "opus": "libopus", "m4a": "aac", "wav": "pcm_s16le"}
CODECS |= {"caf": "pcm_s16le", "wv": "wavpack", "ogg": "libopus"}


def write_tagged(path, hz=440, **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        container.metadata.update(tags)
        stream = container.add_stream(CODECS[path.suffix[1:]], rate=48000, layout="mono")
        samples = tone(hz, 0.3, rate=48000).samples.astype(np.float32)
        frame = av.AudioFrame.from_ndarray(samples, format="flt", layout="mono")
        frame.sample_rate = 48000
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@pytest.mark.parametrize("suffix", CODECS)
def test_every_format_gives_the_same_tags(tmp_path, suffix):
    tags = {"artist": "Björk", "album": "Post", "title": "=1+1; 2", "genre": "Trip Hop"}
    file = write_tagged(tmp_path / f"a.{suffix}", **tags, date="1995-06-13")
    assert read_tags(str(file)) == {**tags, "year": "1995"}


def test_a_file_that_is_no_audio_has_no_tags(tmp_path):
    (tmp_path / "a.mp3").write_text("#EXTM3U\nother.mp3\n")
    assert read_tags(str(tmp_path / "a.mp3")) == {}


def test_tags_are_read_once_and_again_after_a_change(tmp_path, run, monkeypatch):
    music, opened = tmp_path / "music", []
    write_tagged(music / "a.mp3", artist="Abba", genre="Pop")
    write_tagged(music / "b.flac", album_artist="Bach")
    monkeypatch.setattr(
        tag_index, "read_tags", lambda f: opened.append(Path(f).name) or read_tags(f)
    )

    def listed():
        run({"type": "dataset", "folder": music})
        return [
            (row["artist"], row["genre"]) for row in read_rows(tmp_path / "out/dataset/index.csv")
        ]

    before = {file: file.stat().st_ctime_ns for file in music.iterdir()}
    assert listed() == listed() == [("Abba", "Pop"), ("Bach", "")]
    assert opened == ["a.mp3", "b.flac"]
    assert {file: file.stat().st_ctime_ns for file in music.iterdir()} == before
    status = (music / "a.mp3").stat()
    write_tagged(music / "a.mp3", artist="Blur", genre="Pop")
    os.utime(music / "a.mp3", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert listed() == [("Blur", "Pop"), ("Bach", "")]
    assert opened[2:] == ["a.mp3"]


def test_a_tag_chooses_the_tracks_of_a_playlist(tmp_path, run):
    files = [write_tagged(tmp_path / f"music/{n}.mp3", genre=g) for n, g in enumerate("ABA")]
    run({"type": "dataset", "folder": tmp_path / "music", "where": {"genre": "A"}, "write": "m3u"})
    lines = (tmp_path / "out/dataset/index.m3u8").read_text("utf-8").splitlines()
    assert lines == ["#EXTM3U", str(files[0]), str(files[2])]


def id3v2(**frames):
    """An ID3v2.4 tag whose frames hold these bytes, after the byte that names their encoding."""
    body = b"".join(k.encode() + len(v).to_bytes(4) + b"\0\0" + v for k, v in frames.items())
    return b"ID3\4\0\0" + len(body).to_bytes(4) + body


def id3v1(artist, genre):
    return b"TAG" + bytes(30) + artist.ljust(94, b"\0") + bytes([genre])


def ape(**items):
    body = b"".join(
        struct.pack("<II", len(v), 0) + k.encode() + b"\0" + v for k, v in items.items()
    )
    return body + b"APETAGEX" + struct.pack("<IIII8x", 2000, len(body) + 32, len(items), 0)


@pytest.fixture
def mp3(tmp_path):
    """Write an MP3 file with these bytes before and after its audio."""
    audio = write_tagged(tmp_path / "music/a.mp3").read_bytes()
    audio = audio[audio.index(b"\xff\xfb") :]
    return lambda before, after: (tmp_path / "music/a.mp3").write_bytes(before + audio + after)


@pytest.mark.parametrize(
    ("before", "after", "artist", "genre"),
    [
        (id3v2(TPE1=b"\3Ana\0Bo", TCON=b"\3Rock\0Jazz"), b"", "Ana;Bo", "Rock;Jazz"),
        (id3v2(TPE1=b"\3Ana & Bo", TXXX=b"\3ARTISTS\0Ana\0Bo"), b"", "Ana;Bo", ""),
        (id3v2(TCON=b"\3" + b"80s Pop"), b"", "", "80s Pop"),
        (id3v2(TSSE=b"\3LAME"), id3v1(b"Bj\xf6rk", 8), "Björk", "Jazz"),
        (b"", id3v1("Björk".encode(), 255), "Björk", ""),
        (b"", ape(Artist=b"Ana\0Bo", GENRE=b"Jazz") + id3v1(b"Ana", 0), "Ana;Bo", "Jazz"),
        (id3v2(TPE1=b"\3Cy"), ape(Artist=b"Ana", Genre=b"Jazz"), "Cy", "Jazz"),
    ],
    ids=["several", "credit", "digits", "id3v1", "utf-8 in id3v1", "ape", "both"],
)
def test_all_values_of_all_tags_are_read(mp3, listed, before, after, artist, genre):
    mp3(before, after)
    table = listed(folder="music").metadata
    assert (table["artist"], table["genre"]) == ([artist], [genre])


def test_the_code_page_of_old_tags_can_be_named(mp3, listed):
    mp3(b"", id3v1("Кино".encode("cp1251"), 255))
    assert listed(folder="music", encoding="windows-1251").metadata["artist"] == ["Кино"]


def test_any_value_of_a_tag_meets_a_condition(tmp_path, listed):
    for number, genre in enumerate(["Rock; Jazz", "Jazz", "Jazz Rock"]):
        write_tagged(tmp_path / f"m/{number}.flac", genre=genre)
    assert listed(folder="m", where={"genre": "jazz"}).metadata["path"] == ["0.flac", "1.flac"]
    assert listed(folder="m", where={"genre": {"not": "Jazz"}}).metadata["path"] == ["2.flac"]


CUE = """REM GENRE "Folk"
PERFORMER "Various"
TITLE "Disc"
FILE "C:\\Rips\\album.wav" WAVE
  TRACK 01 AUDIO
    TITLE "One"
    PERFORMER "Björk"
    INDEX 01 00:00:00
  TRACK 02 AUDIO
    INDEX 00 01:00:00
    INDEX 01 01:02:15
  TRACK 03 MODE1/2352
    INDEX 01 09:00:00
"""


@pytest.mark.parametrize("keys", [{"folder": "m"}, {"table": "m/disc.cue"}])
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("cp1252", "\r\n")])
def test_a_cue_sheet_divides_its_album(tmp_path, files, listed, keys, encoding, end):
    album = write_tagged(tmp_path / "m/album.flac", date="1999")
    files({"m/disc.cue": CUE.replace("\n", end).encode(encoding)})
    dataset = listed(**keys)
    spans = [(track.files[0], track.start, track.end) for track in dataset.tracks]
    assert spans == [(str(album), 0, 62.2), (str(album), 62.2, float("inf"))]
    cells = [dataset.metadata[name] for name in ("artist", "title", "album", "genre")]
    assert cells == [["Björk", "Various"], ["One", ""], ["Disc"] * 2, ["Folk"] * 2]
    assert "table" in keys or dataset.metadata["year"] == ["1999"] * 2
    assert len(listed(folder="m", segments=False)) == 1


def test_a_faulty_cue_sheet_leaves_its_album_whole(files, listed):
    files({"m/album.cue": CUE.replace("01:02:15", "00:00:00")}, "m/album.flac")
    dataset = listed(folder="m")
    assert len(dataset) == 1
    assert "album.cue, line 9: the track does not begin after" in dataset.notes[0]
