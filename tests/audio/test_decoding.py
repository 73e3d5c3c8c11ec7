import io
import os

import av
import numpy as np
import pytest
import soundfile

from amuse_py.audio import AudioError, decode
from amuse_py.audio import blocks as audio_module
from amuse_py.plugin import Audio
from tests.audio.encoding import encoded, pitch
from tests.support import noise, tone


def saved(folder, data, name="song.mp3"):
    (folder / name).write_bytes(data)
    return folder / name


@pytest.mark.parametrize(
    ("format", "subtype", "rate", "channels"),
    [
        ("WAV", "PCM_16", 44100, 2),
        ("WAV", "PCM_U8", 8000, 1),
        ("WAV", "PCM_24", 192000, 6),
        ("WAV", "DOUBLE", 22050, 3),
        ("WAV", "FLOAT", 22050, 8),
        ("WAV", "PCM_32", 48000, 16),
        ("FLAC", "PCM_24", 96000, 2),
        ("FLAC", "PCM_16", 44100, 8),
        ("AIFF", "PCM_16", 44100, 2),
        ("AU", "ULAW", 8000, 1),
        ("AU", "PCM_16", 22050, 1),
        ("OGG", "VORBIS", 22050, 1),
        ("OGG", "VORBIS", 44100, 2),
    ],
)
def test_samples_are_libsndfiles_whatever_the_extension(tmp_path, format, subtype, rate, channels):
    path = tmp_path / "song.mp3"
    soundfile.write(path, noise(0.6, 0.2, channels, rate).samples.T, rate, subtype, format=format)
    with path.open("rb") as file:
        expected, _ = soundfile.read(file, dtype="float32", always_2d=True)
    audio, flags = decode(path)
    assert (audio.rate, flags) == (rate, ())
    np.testing.assert_allclose(audio.samples, expected.T, atol=1e-5)


def test_a_long_track_is_joined_without_a_seam(tmp_path):
    samples = noise(10, channels=2).samples
    soundfile.write(tmp_path / "long.wav", samples.T, 22050, "FLOAT")
    np.testing.assert_array_equal(decode(tmp_path / "long.wav").audio.samples, samples)


def test_vorbis_with_eight_channels_is_read(tmp_path):
    samples = tone(440, 0.5, rate=48000).samples.repeat(8, axis=0)
    soundfile.write(tmp_path / "surround.ogg", samples.T, 48000)
    audio = decode(tmp_path / "surround.ogg").audio
    assert (audio.channels, round(pitch(audio))) == (8, 440)


@pytest.mark.parametrize(
    ("container", "codec"),
    [("mp3", "libmp3lame"), ("ipod", "aac"), ("ogg", "libopus"), ("adts", "aac"), ("ipod", "alac")],
)
def test_compressed_formats_are_read_whole(tmp_path, container, codec):
    audio, flags = decode(
        saved(tmp_path, encoded(tone(440, 2, rate=48000), container, codec), "x.wav")
    )
    assert audio.seconds == pytest.approx(2, abs=0.05)
    assert pitch(audio) == pytest.approx(440, abs=1)
    assert not flags


@pytest.mark.parametrize("loud_first", [True, False])
def test_variable_rate_mp3_without_a_header_is_read_to_its_end(tmp_path, loud_first):
    parts = [noise(1, 0.3, rate=44100).samples, np.zeros((1, 5 * 44100))]
    song = Audio(np.hstack(parts if loud_first else parts[::-1]), 44100)
    data = encoded(
        song, "mp3", "libmp3lame", {"write_xing": "0"}, flags="+qscale", global_quality="472"
    )
    audio, flags = decode(saved(tmp_path, data))
    assert (audio.seconds, flags) == (pytest.approx(6, abs=0.1), ())


@pytest.mark.parametrize("second_rate", [44100, 22050])
def test_joined_mp3s_are_both_read(tmp_path, second_rate):
    first = encoded(tone(440, 2, rate=44100), "mp3", "libmp3lame")
    second = encoded(tone(880, 2, rate=second_rate), "mp3", "libmp3lame")
    audio = decode(saved(tmp_path, first + second)).audio
    assert audio.seconds == pytest.approx(4, abs=0.2)
    assert pitch(audio.cut(2.5, 3.5)) == pytest.approx(880, abs=2)


@pytest.mark.parametrize(
    ("container", "picture", "codec"), [("mp4", "mpeg4", "aac"), ("mp3", "mjpeg", "libmp3lame")]
)
def test_video_and_cover_art_are_passed_over(tmp_path, container, picture, codec):
    with av.open(str(tmp_path / "clip"), "w", container) as output:
        pixels = "yuvj420p" if picture == "mjpeg" else "yuv420p"
        video = output.add_stream(picture, 1, width=32, height=32, pix_fmt=pixels)
        sound = output.add_stream(codec, 44100, layout="mono")
        output.mux(video.encode(av.VideoFrame(32, 32, pixels)) + video.encode(None))
        frame = av.AudioFrame.from_ndarray(tone(440, 2, rate=44100).samples.copy(), "fltp", "mono")
        frame.sample_rate, frame.pts = 44100, 0
        output.mux(sound.encode(frame) + sound.encode(None))
    assert decode(tmp_path / "clip").audio.seconds == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize("format", ["WAV", "AIFF", "AU", "FLAC", "MP3", "OGG"])
def test_a_file_cut_in_half_is_flagged(tmp_path, format):
    buffer = io.BytesIO()
    soundfile.write(buffer, noise(6).samples[0], 22050, format=format)
    data = buffer.getvalue()
    audio, flags = decode(saved(tmp_path, data[: len(data) // 2]))
    assert 1.5 < audio.seconds < 3.2
    assert any(flag.startswith("truncated") for flag in flags)


def test_an_mp3_without_a_length_header_is_flagged_if_it_ends_within_a_frame(tmp_path):
    data = encoded(noise(2), "mp3", "libmp3lame", {"write_xing": "0"})
    assert not decode(saved(tmp_path, data)).flags
    (flag,) = decode(saved(tmp_path, data[:-50])).flags
    assert flag.startswith("truncated")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "the file is empty"),
        (b"<!DOCTYPE html><html><body>404 Not Found</body></html>", "not audio"),
        (b"ID3\x04\0\0\0\0\0\x0a" + bytes(10), "not audio|no samples"),
        (
            b"RIFF$\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0"
            b"D\xac\0\0\x88X\x01\0\x02\0\x10\0data\0\0\0\0",
            "no samples",
        ),
    ],
)
def test_a_file_without_audio_gives_its_cause(tmp_path, data, cause):
    with pytest.raises(AudioError, match=cause):
        decode(saved(tmp_path, data))


def test_a_playlist_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("private.wav", tone(440).samples[0], 22050)
    with pytest.raises(AudioError):
        decode(saved(tmp_path, b"ffconcat version 1.0\nfile private.wav\n"))


def test_nan_samples_are_named_with_their_time(tmp_path):
    samples = tone(440).samples[0].copy()
    samples[11025] = np.nan
    soundfile.write(tmp_path / "nan.wav", samples, 22050, "FLOAT")
    with pytest.raises(AudioError, match=r"NaN.*0\.500 s"):
        decode(tmp_path / "nan.wav")


@pytest.mark.parametrize(("container", "codec"), [("flac", "flac"), ("adts", "aac")])
def test_audio_past_the_limit_is_refused(tmp_path, monkeypatch, container, codec):
    monkeypatch.setattr(audio_module, "MAX_SAMPLES", 30_000)
    with pytest.raises(AudioError, match="limit of 30,000 samples"):
        decode(saved(tmp_path, encoded(noise(1, channels=2), container, codec)))


def test_tags_that_are_not_utf8_are_passed_over(tmp_path):
    with soundfile.SoundFile(tmp_path / "a.wav", "w", 22050, 1) as file:
        file.artist = "BjOrk"
        file.write(tone(440).samples[0])
    data = (tmp_path / "a.wav").read_bytes().replace(b"BjOrk", b"Bj\xf6rk")
    assert b"\xf6rk" in data
    assert decode(saved(tmp_path, data)).audio.seconds == 1


def test_a_wav_from_a_pipe_has_no_length_in_its_header(tmp_path):
    soundfile.write(tmp_path / "a.wav", tone(440).samples[0], 22050)
    for unknown in (b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f"):
        data = bytearray((tmp_path / "a.wav").read_bytes())
        data[4:8] = data[40:44] = unknown
        audio, flags = decode(saved(tmp_path, data))
        assert (audio.seconds, flags) == (1, ())


def test_a_name_that_is_not_utf8_opens(tmp_path):
    data = encoded(tone(440, rate=44100), "mp3", "libmp3lame")
    assert decode(saved(tmp_path, data, os.fsdecode(b"caf\xe9.mp3"))).audio.length


def test_channels_that_cancel_do_not_become_silence():
    left = tone(440).samples[0]
    np.testing.assert_array_equal(
        np.abs(Audio([left, -left], 22050).mono().samples[0]), np.abs(left)
    )
    np.testing.assert_allclose(Audio([left, 0 * left], 22050).mono().samples[0], left / 2)
