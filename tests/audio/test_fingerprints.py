"""Fingerprints know a recording again, and never take two recordings for one."""

import numpy as np
import pytest

from amuse_py.audio import decode
from amuse_py.audio.decoding import AudioFile
from amuse_py.audio.fingerprints import compact, fingerprint, matching_pairs, packed, unpacked
from amuse_py.audio.loading import load
from amuse_py.plugin import Audio, StateError
from tests.support import RATE, encoded, noise, plucked, reference, silence, tone, tune


def pairs(*sounds):
    return sorted(matching_pairs([fingerprint(sound) for sound in sounds]))


def joined(*parts):
    return Audio(np.hstack([part.samples for part in parts]), RATE)


COPIES = {
    "mp3": lambda a: decode(encoded(a, "MP3")).audio,
    "vorbis at 8 kHz": lambda a: decode(encoded(a.resampled(8000), "OGG")).audio,
    "stereo at 48 kHz": lambda a: Audio(a.resampled(48_000).samples * [[1], [0.5]], 48_000),
    "quieter by 40 dB": lambda a: decode(encoded(Audio(a.samples / 100, RATE), "WAV")).audio,
    "late": lambda a: a.cut(1.987, 100),
    "rolled": lambda a: Audio(np.roll(a.samples, 30_011), RATE),
    "within silence": lambda a: joined(silence(20.01), a, noise(7, 3e-5)),
}


@pytest.mark.parametrize("seconds", [8, 45])
@pytest.mark.parametrize("kind", COPIES)
def test_a_copy_is_found_among_other_music(kind, seconds):
    original = tune(seconds, seed=1)
    assert pairs(tune(8, seed=2), original, tune(8, seed=3), COPIES[kind](original)) == [(1, 3)]


@pytest.fixture(scope="module")
def song():
    return tune(180, seed=1)


@pytest.mark.parametrize("span", [(60.01, 180), (0, 150), (3.3, 33.3), (141.7, 171.7)])
def test_a_faded_part_of_a_song_is_found(song, span):
    samples = song.cut(*span).samples[0]
    seconds = np.arange(len(samples)) / RATE
    part = fingerprint(Audio(samples * np.minimum(seconds, seconds[::-1]).clip(0, 3) / 3, RATE))
    whole, other = fingerprint(song), fingerprint(tune(30, seed=2))
    assert list(matching_pairs([whole, other, part])) == [(0, 2)]
    assert list(matching_pairs([compact(whole), other, part])) == [(0, 2)]


def test_shows_that_share_their_middle_make_no_pair(song):
    shared = tune(22, seed=2)
    shows = [joined(song.cut(at, at + 20), shared, song.cut(at + 20, at + 40)) for at in (0, 50)]
    first, second = map(fingerprint, shows)
    assert list(matching_pairs([first, second, compact(first)])) == [(0, 2)]


def test_stored_fingerprints_are_checked(song):
    prints = [compact(fingerprint(sound)).copy() for sound in (song, tune(5))]
    assert [each.tobytes() for each in unpacked(packed(prints))] == [p.tobytes() for p in prints]
    with pytest.raises(StateError, match="incomplete"):
        unpacked(packed(prints) | {"counts": [3]})
    prints[1]["number"] = 9
    with pytest.raises(StateError, match="impossible times"):
        unpacked(packed(prints))


def test_long_lazy_audio_matches_its_copy(monkeypatch):
    monkeypatch.setattr("amuse_py.audio.loading.IN_MEMORY_SAMPLES", 0)
    monkeypatch.setattr("amuse_py.audio.loading.KEPT_MIX_SAMPLES", 0)
    original = tune(45)
    lazy = load(AudioFile(encoded(Audio(original.samples.repeat(2, 0), RATE), "FLAC")))
    prints = [fingerprint(original.cut(31, 45)), fingerprint(lazy.audio, lazy.meter)]
    assert lazy.meter
    assert list(matching_pairs([*prints, fingerprint(lazy.audio)])) == [(0, 1), (0, 2), (1, 2)]
    assert "samples" not in vars(lazy.audio)


def test_simple_sounds_never_match():
    times = np.arange(6 * RATE) / RATE
    tones = [tone(440 + step, 6) for step in range(6)]
    beeps = [Audio(one.samples * np.exp(-8 * (times % 0.5)), RATE) for one in tones]
    notes = [plucked(220 * 2 ** (step / 12), 6) for step in range(4)]
    rest = [noise(6, seed=1), noise(6, seed=2), silence(6), silence(7), silence(1 / RATE)]
    assert pairs(*tones, *beeps, *notes, *rest, tone(100, 3, rate=1000)) == []


def test_loops_that_differ_in_one_beat_do_not_match():
    beats = [tune(0.25, seed) for seed in range(12)]
    loops = [joined(*[*beats[:7], last] * 5) for last in beats[7:]]
    assert pairs(*loops, Audio(loops[0].samples / 2, RATE)) == [(0, 5)]


def test_a_shared_introduction_or_accompaniment_makes_no_pair():
    shared = tune(20)
    episodes = [joined(shared, tune(20, seed)) for seed in (1, 2)]
    mixtures = [Audio(shared.samples + tune(20, seed).samples / 2, RATE) for seed in (3, 4)]
    assert pairs(*episodes, *mixtures) == []


def test_every_one_of_many_copies_is_paired():
    original = tune(6)
    found = pairs(*(Audio(original.samples / gain, RATE) for gain in range(1, 40)))
    assert {number for pair in found for number in pair} == set(range(39))


def test_real_pairs_are_found_among_other_songs_of_their_artists():
    names = [f"rock/rock_0{n}" for n in range(62, 77)] + ["pop/pop_059", "pop/pop_066"]
    names += ["classical/classical_054", "classical/classical_080"]
    sounds = [decode(reference("genres", "audio", f"{name}.ogg")).audio for name in names]
    found = [(names[a][-3:], names[b][-3:]) for a, b in pairs(*sounds)]
    # The first pair is "Karma Dogs" on its album and on a compilation.
    assert found == [("063", "066"), ("070", "076"), ("072", "075"), ("059", "066"), ("054", "080")]


def test_real_takes_of_one_note_do_not_match():
    folder = reference("instruments")
    files = [*folder.glob("electric_guitar/*"), *folder.glob("tabla/*")]
    assert len(files) > 20
    assert pairs(*(decode(file).audio for file in files)) == []
