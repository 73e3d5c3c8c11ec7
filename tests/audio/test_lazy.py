import tracemalloc

import numpy as np
import pytest

from amuse_py.audio import decode, lazy, loading
from amuse_py.audio.decoding import AudioFile
from amuse_py.audio.lazy import LazyAudio
from amuse_py.audio.loading import Excerpt, load
from amuse_py.plugin import Audio
from tests.audio.encoding import music, sample_file, written


@pytest.fixture(params=[1 << 20, 0], ids=["song", "hours"])
def long(request, monkeypatch):
    """Makes a few seconds count as a song, whose mix is kept, or as hours."""
    monkeypatch.setattr(loading, "KEPT_MIX_SAMPLES", request.param)
    monkeypatch.setattr(loading, "IN_MEMORY_SAMPLES", 50_000)
    monkeypatch.setattr(lazy, "BUFFERED_PART_SAMPLES", 50_000)
    monkeypatch.setattr(lazy, "LEAP", 1)


def same(found, expected):
    assert (found.rate, found.channels, found.length, found.cancels) == (
        (expected.rate, expected.channels, expected.length, expected.cancels)
    )
    np.testing.assert_allclose(found.mono().samples, expected.mono().samples, atol=1e-6)
    np.testing.assert_allclose(found.samples, expected.samples, atol=1e-6)


@pytest.mark.parametrize("inverted", [slice(0), slice(None), slice(60_000, None)])
def test_lazy_audio_behaves_like_audio_in_memory(long, inverted):
    samples = music().samples.copy()
    samples[1, inverted] = -0.9 * samples[0, inverted]
    data = written(whole := Audio(samples, 16000), "WAV", "FLOAT")
    loaded = load(AudioFile(data))
    assert isinstance(loaded.audio, LazyAudio)
    assert loaded.hash() == load(AudioFile(data), lazy=False).hash()
    for change in (
        lambda audio: audio,
        lambda audio: audio.resampled(11025),
        lambda audio: audio.mono().resampled(22050),
        lambda audio: audio.cut(1, 7).cut(4, 5),
        lambda audio: audio.resampled(8000).cut(4, 5),
        lambda audio: audio.take(np.array([[0, 0], [9, 40_000], [90_000, 128_000]])).cut(3, 4),
        lambda audio: audio.take(np.array([[5, 40_000], [40_001, 40_002], [90_000, 128_000]])),
        *(lambda audio, at=at: audio.cut(at, at + 1) for at in (0.5, 1, 5, 7.5, 2, 9)),
    ):
        same(change(loaded.audio), change(whole))


def test_windows_of_a_long_file_cost_one_pass_and_little_memory(monkeypatch):
    monkeypatch.setattr(loading, "KEPT_MIX_SAMPLES", 0)
    monkeypatch.setattr(loading, "IN_MEMORY_SAMPLES", 0)
    song = music(120, 16000)
    file, passes = AudioFile(written(song, "WAV", "FLOAT")), []
    read = file.blocks
    file.blocks = lambda *span, **keys: passes.append(span) or read(*span, **keys)
    tracemalloc.start()
    audio = load(file).audio
    for start in range(0, 118, 2):
        assert (audio.cut(start, start + 3).samples == song.cut(start, start + 3).samples).all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(passes) == 2
    assert peak < song.samples.nbytes / 4


@pytest.mark.parametrize("kind", ["FLAC PCM_16", "mp3 libmp3lame", "ipod aac", "asf wmav2"])
def test_an_excerpt_is_the_middle_of_the_whole(kind):
    whole = decode(sample_file(kind)).audio
    audio, flags, start, *_ = load(AudioFile(sample_file(kind)), excerpt=Excerpt(seconds=1))
    assert (start, flags) == (pytest.approx(whole.seconds / 2 - 0.5, abs=1e-3), ())
    same(audio, whole.cut(start, start + 1))
    same(load(AudioFile(sample_file(kind)), excerpt=Excerpt(seconds=30)).audio, whole)
    assert load(AudioFile(sample_file(kind)), 1, 4, Excerpt(seconds=1)).start == 2


def test_the_excerpt_of_a_cut_file_is_the_middle_of_what_is_left():
    data = sample_file("FLAC PCM_16")
    left = decode(data[: len(data) // 2]).audio
    audio, flags, start, *_ = load(AudioFile(data[: len(data) // 2]), excerpt=Excerpt(seconds=1))
    same(audio, left.cut(start, start + 1))
    assert start == pytest.approx(left.seconds / 2 - 0.5, abs=1e-3)
    assert any(flag.startswith("truncated") for flag in flags)


def test_segments_of_a_file_without_seeks_go_on_from_each_other():
    whole, file = decode(data := sample_file("asf wmav2")).audio, AudioFile(data)
    file.expect_segments()
    for span in (0, 3), (2.5, 3), (6, 9), (1, 2):
        same(file.read(*span), whole.cut(*span))
