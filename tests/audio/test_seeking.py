import io

import numpy as np
import pytest

from amuse_py.audio import AudioError, blocks, decode, ffmpeg
from amuse_py.audio.decoding import AudioFile
from tests.audio.encoding import encoded, music, sample_file, written

KINDS = [
    *("WAV PCM_24", "WAV GSM610", "FLAC PCM_16", "OGG VORBIS", "MP3 MPEG_LAYER_III", "mp2 mp2"),
    *("mp3 libmp3lame", "ipod aac", "ipod alac", "adts aac", "ogg libopus", "webm libopus"),
    *("matroska flac", "wv wavpack", "tta tta", "asf wmav2", "ac3 ac3"),
]


class Counted(io.BytesIO):
    bytes_read = 0

    def read(self, count):
        self.bytes_read += len(data := super().read(count))
        return data


def check_segments(data, *spans):
    whole = decode(data).audio
    for span in spans:
        np.testing.assert_allclose(
            decode(data, *span).audio.samples, whole.cut(*span).samples, atol=1e-6
        )
    assert AudioFile(data).seconds == whole.seconds


@pytest.mark.parametrize("kind", KINDS)
def test_a_segment_has_the_samples_of_the_whole(kind):
    data = written(music(channels=1), "WAV", "GSM610") if "GSM" in kind else sample_file(kind)
    check_segments(data, (0, 0.01), (1.5, 2), (4.321, 5), (5.55, 6.1), (7.9, 99))


def test_segments_of_joined_files_are_found():
    for format in "OGG", "MP3":
        parts = music(), music(rate=22050, channels=1), music()
        data = b"".join(written(part, format) for part in parts)
        check_segments(data, (7, 9), (14, 15), (15.5, 17), (22, 23))


def test_a_seek_in_long_aac_is_exact_where_the_codec_adds_no_noise(monkeypatch):
    monkeypatch.setattr(ffmpeg, "INEXACT_SEEK_SECONDS", 0)
    data = encoded(music(), "ipod", "aac", aac_pns="0")
    check_segments(data, (4.321, 5), (7.9, 99))


@pytest.mark.parametrize("kind", ["WAV PCM_16", "FLAC PCM_16", "ipod alac"])
def test_a_segment_reads_only_its_part(kind):
    song = music(120, 8000)
    data = written(song, *kind.split()) if kind.isupper() else encoded(song, *kind.split())
    file = Counted(data)
    np.testing.assert_allclose(
        decode(file, 100, 101).audio.samples, song.cut(100, 101).samples, atol=1e-4
    )
    assert file.bytes_read < len(data) / 3


def test_a_segment_of_an_mp3_decodes_only_its_part(monkeypatch):
    data, made, packet = written(music(60, 8000, 1), "MP3"), [], ffmpeg.av.Packet
    monkeypatch.setattr(ffmpeg.av, "Packet", lambda data: made.append(1) or packet(data))
    assert decode(data, 50, 51).audio.seconds == 1
    assert 0 < len(made) < 60 * 8000 / 576 / 5


def test_a_segment_of_a_file_that_is_too_long_as_a_whole_is_read(monkeypatch):
    monkeypatch.setattr(blocks, "MAX_SAMPLES", 100_000)
    data = sample_file("mp3 libmp3lame")
    assert decode(data, 6, 7).audio.seconds == 1
    with pytest.raises(AudioError, match="limit of 100,000 samples"):
        decode(data)


@pytest.mark.parametrize("kind", ["WAV PCM_16", "OGG VORBIS", "mp3 libmp3lame"])
def test_a_segment_past_the_end_names_the_end(kind):
    seconds = decode(sample_file(kind)).audio.seconds  # Some versions of FFmpeg pad an MP3.
    assert seconds == pytest.approx(8, abs=0.04)
    assert f"ends at {seconds:.2f} s" in decode(sample_file(kind), 7, 9).flags[0]
    with pytest.raises(AudioError, match=f"from 20 s is empty; the audio ends at {seconds:.2f} s"):
        decode(sample_file(kind), 20, 30)


@pytest.mark.parametrize("kind", ["FLAC PCM_16", "ipod aac", "mp3 libmp3lame"])
def test_bytes_and_open_files_are_read_like_paths(tmp_path, kind):
    data = sample_file(kind)
    (path := tmp_path / "song").write_bytes(data)
    inside, pipe = io.BytesIO(b"other" + data), io.BufferedReader(io.BytesIO(data))
    inside.seek(5)
    pipe.seekable = lambda: False
    with path.open("rb") as file:
        for source in data, memoryview(data), str(path), file, inside, pipe:
            np.testing.assert_array_equal(decode(source).audio.samples, decode(path).audio.samples)
        assert not file.closed
    with path.open() as text, pytest.raises(AudioError, match='opened with "rb"'):
        decode(text)
