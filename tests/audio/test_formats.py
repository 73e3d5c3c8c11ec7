"""Files as they come: joined, tagged, cut, damaged or rare."""

import io

import av
import numpy as np
import pytest
import soundfile

from amuse_py.audio import AudioError, decode
from amuse_py.plugin import Audio
from tests.audio.encoding import (
    add_stream,
    encoded,
    id3,
    music,
    packets,
    pitch,
    sample_file,
    written,
)
from tests.support import reference, tone

ID3V1 = b"TAG" + b"Title".ljust(125)
APE = b"x" * 900 + b"APETAGEX\xd0\7\0\0" + (932).to_bytes(4, "little") + bytes(16)


def by_ffmpeg(data):
    with av.open(io.BytesIO(data)) as container:
        floats = av.AudioResampler("fltp")
        frames = (part for frame in container.decode(audio=0) for part in floats.resample(frame))
        return np.hstack([frame.to_ndarray() for frame in frames])


@pytest.mark.parametrize("rate", [8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000])
@pytest.mark.parametrize("header", ["0", "1"])
def test_mp3_frames_are_found_as_ffmpeg_finds_them(rate, header):
    song = music(1, rate, channels=1 + rate % 2)
    data = encoded(song, "mp3", "libmp3lame", {"write_xing": header}, abr="1")
    np.testing.assert_array_equal(decode(data).audio.samples, by_ffmpeg(data))


@pytest.mark.parametrize(
    "kind", ["mp2 mp2", "wav pcm_s64le", "voc pcm_s16le", "tta tta", "ac3 ac3", "mpegts mp2"]
)
def test_rare_formats_are_read_as_ffmpeg_reads_them(kind):
    audio, flags = decode(sample_file(kind))
    np.testing.assert_allclose(audio.samples, by_ffmpeg(sample_file(kind)), atol=1e-4)
    assert not flags


def test_whatever_libsndfile_writes_is_read_as_libsndfile_reads_it():
    song, tried = tone(440, 0.2, rate=8000), 0
    for format in soundfile.available_formats().keys() - {"RAW", "SD2", "MP3", "OGG"}:
        for subtype in soundfile.available_subtypes(format):
            for endian in "LITTLE", "BIG":
                try:
                    data = written(song, format, subtype, endian=endian)
                    file = soundfile.SoundFile(io.BytesIO(data))
                    expected = file.read(file.frames, "float32")
                except (ValueError, soundfile.LibsndfileError):
                    continue
                audio, flags = decode(data)
                np.testing.assert_allclose(audio.samples[0], expected, atol=1e-4)
                assert not flags, (format, subtype, endian)
                tried += 1
    assert tried > 100


def test_a_big_endian_wav_is_no_noise():
    data = written(tone(440), "WAV", "PCM_16", endian="BIG")
    assert data.startswith(b"RIFX")
    np.testing.assert_allclose(decode(data).audio.samples, tone(440).samples, atol=1e-4)


def test_ac3_that_poses_as_plain_samples_is_no_noise():
    packed = np.frombuffer(encoded(tone(440, 2, rate=48000), "spdif", "ac3"), "<i2")
    file = io.BytesIO()
    soundfile.write(file, packed.reshape(-1, 2), 48000, format="WAV")
    assert pitch(decode(file.getvalue()).audio) == pytest.approx(440, abs=1)


@pytest.mark.parametrize("between", [b"", ID3V1 + id3(50_000)], ids=["plain", "tagged"])
@pytest.mark.parametrize(("rate", "channels"), [(44100, 2), (44100, 1), (22050, 1)])
@pytest.mark.parametrize("format", ["OGG", "MP3"])
def test_files_that_were_joined_are_all_heard(format, rate, channels, between):
    first = Audio(tone(440, rate=44100).samples.repeat(2, axis=0), 44100)
    second = Audio(tone(880, rate=rate).samples.repeat(channels, axis=0), rate)
    parts = written(first, format, compression_level=0.1), written(second, format)
    audio, flags = decode(between.join(parts))
    assert (audio.rate, audio.channels, flags) == (44100, 2, ())
    assert audio.seconds == pytest.approx(2, abs=0.1)
    assert pitch(audio.cut(1.4, 1.9)) == pytest.approx(880, abs=2)
    np.testing.assert_allclose(audio.cut(1.4, 1.9).samples.std(axis=1), 0.354, atol=0.02)


@pytest.mark.parametrize("kind", ["FLAC PCM_16", "adts aac", "ogg libopus"])
def test_a_file_joined_to_itself_is_twice_as_long(kind):
    assert decode(2 * sample_file(kind)).audio.seconds == pytest.approx(16, abs=0.6)


@pytest.mark.parametrize(
    "kind",
    [
        *("WAV PCM_16", "W64 PCM_16", "FLAC PCM_16", "OGG VORBIS", "mp3 libmp3lame", "adts aac"),
        *("ipod aac", "webm libopus", "wv wavpack", "ac3 ac3"),
    ],
)
def test_tags_around_a_file_change_nothing(kind):
    data = sample_file(kind)
    expected = decode(data).audio.samples
    for before, after in (
        (id3(1_500_000), b""),
        (id3(10) + id3(300) + bytes(500), ID3V1),
        (b"", APE + ID3V1),
        (b"", id3(3000)),
    ):
        audio, flags = decode(before + data + after)
        np.testing.assert_array_equal(audio.samples, expected)
        assert not flags


@pytest.mark.parametrize(
    "kind", ["ogg libopus", "ogg flac", "matroska flac", "ipod aac", "mpegts mp2", "flv aac"]
)
def test_a_clock_that_starts_late_changes_nothing(kind):
    data = encoded(music(), *kind.split(), start=50_000)
    audio, flags = decode(data)
    assert (audio.seconds, flags) == (pytest.approx(8, abs=0.15), ())
    np.testing.assert_allclose(decode(data, 6, 7).audio.samples, audio.cut(6, 7).samples, atol=1e-4)


@pytest.mark.parametrize(
    "kind",
    [
        *("webm libopus", "matroska flac", "caf pcm_s16le", "W64 PCM_16", "RF64 PCM_16"),
        *("wv wavpack", "tta tta", "wav libmp3lame", "wav pcm_s64le", "asf wmav2", "avi mp2"),
    ],
)
def test_any_file_that_states_its_length_is_flagged_when_cut(kind):
    data = sample_file(kind)
    assert not decode(data).flags
    audio, flags = decode(data[: len(data) // 2])
    assert 2 < audio.seconds < 5.5
    assert any(flag.startswith("truncated") for flag in flags)


def test_an_m4a_file_that_has_lost_its_index_says_so():
    with pytest.raises(AudioError, match=r"index is missing .* cut short"):
        decode(sample_file("ipod aac")[:20_000])


@pytest.mark.parametrize(
    "kind",
    ["ipod aac", "adts aac", "mp3 libmp3lame", "flac flac", "ogg libopus", "wv wavpack"],
)
def test_damage_is_flagged_and_a_later_segment_is_the_same_as_in_the_whole(kind):
    data = bytearray(sample_file(kind))
    data[len(data) // 4 : len(data) // 4 + 1500] = np.random.default_rng(0).bytes(1500)
    audio, flags = decode(data)
    assert flags[0].startswith("damaged")
    assert audio.seconds == pytest.approx(8, abs=0.5)
    np.testing.assert_allclose(decode(data, 6, 7).audio.samples, audio.cut(6, 7).samples, atol=1e-5)


def test_of_several_streams_the_default_one_is_heard():
    buffer, tones = io.BytesIO(), [tone(hz) for hz in (440, 880, 1320)]
    with av.open(buffer, "w", "matroska") as output:
        streams = [add_stream(output, audio, "flac") for audio in tones]
        streams[1].disposition = av.stream.Disposition.default.value
        for stream, audio in zip(streams, tones, strict=True):
            output.mux(packets(stream, audio))
    assert pitch(decode(buffer.getvalue()).audio) == 880


def test_the_reported_files_are_read():
    for path in reference("cases", "chained-vorbis").glob("*.ogg"):
        assert pitch(decode(path, 1.5).audio) == pytest.approx(880, abs=3)
    for name in "big16.wav", "bigfloat.wav":
        little, big = (decode(reference("cases", "rifx-wav", n)) for n in ("little.wav", name))
        np.testing.assert_allclose(big.audio.samples, little.audio.samples, atol=1e-4)


@pytest.mark.parametrize("kind", ["mp3 libmp3lame", "adts aac"])
def test_the_channels_may_change_within_one_stream(kind):
    stereo = Audio(tone(440).samples.repeat(2, axis=0), 22050)
    options = {"write_xing": "0", "id3v2_version": "0"} if "mp3" in kind else {}
    data = b"".join(encoded(part, *kind.split(), options) for part in (stereo, tone(880)))
    audio = decode(data).audio
    assert (audio.channels, pitch(audio.cut(1.5, 2))) == (2, pytest.approx(880, abs=2))


def test_an_mp3_of_a_free_bit_rate_is_read():
    options = {"write_xing": "0", "id3v2_version": "0"}
    data = bytearray(encoded(tone(440, 2, rate=48000), "mp3", "libmp3lame", options, b="128k"))
    data[2::384] = bytes(byte & 15 for byte in data[2::384])
    assert pitch(decode(data).audio) == pytest.approx(440, abs=1)


def test_samples_without_a_header_are_not_taken_for_mpeg():
    dither = np.random.default_rng(0).integers(-3, 3, 100_000)
    with pytest.raises(AudioError, match="not audio"):
        decode(np.r_[-1, 0, dither].astype("<i2").tobytes())


@pytest.mark.parametrize("frame", [5, 27, 28, 40])
def test_an_mp3_frame_that_cannot_be_decoded_becomes_silence_in_its_place(frame):
    options = {"write_xing": "0", "id3v2_version": "0"}
    data = bytearray(encoded(tone(440, 2, rate=48000), "mp3", "libmp3lame", options, b="128k"))
    whole = decode(data).audio.samples.reshape(-1, 1152)
    data[frame * 384 + 6 : frame * 384 + 21] = b"\xff" * 15  # Its side information.
    audio, flags = decode(data)
    frames = audio.samples.reshape(-1, 1152)
    assert flags[0].startswith("damaged")
    assert not frames[frame].any()
    np.testing.assert_allclose(frames[:frame], whole[:frame], atol=1e-6)
    np.testing.assert_allclose(frames[frame + 5 :], whole[frame + 5 :], atol=1e-6)
