import os
from pathlib import Path

import av
import numpy as np
import pytest

from amuse_py.cache import tag_index
from amuse_py.data.tags import read_tags
from tests.support import read_rows, tone

CODECS = {"mp3": "libmp3lame", "flac": "flac", "opus": "libopus", "m4a": "aac", "wav": "pcm_s16le"}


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
    tags = {"artist": "Björk", "album": "Post", "title": "=1+1", "genre": "Trip Hop"}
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
    lines = (tmp_path / "out/dataset/index.m3u").read_text().splitlines()
    assert lines == ["#EXTM3U", str(files[0]), str(files[2])]
