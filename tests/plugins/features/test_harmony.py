import librosa
import numpy as np
import pytest
import scipy

from amuse_py.audio.decoding import decode
from amuse_py.plugin import Audio, Feature, Signal
from amuse_py_features.harmony import pitch
from tests.support import RATE, noise, reference, silence, tone

C, D, E, F, G, A, B = 60, 62, 64, 65, 67, 69, 71
C_MAJOR, F_MAJOR, G_MAJOR, A_MINOR = (C, E, G), (F, A, C + 12), (G, B, D + 12), (A - 12, C, E)


@pytest.fixture
def of(registry):
    return lambda spec, audio: registry.make(Feature, spec).of(audio)


@pytest.fixture
def middle(of):
    def values(spec, audio):
        frames = of(spec, audio)
        return frames.values[len(frames) // 2]

    return values


@pytest.fixture(scope="module")
def music():
    audio = decode(reference("genres", "audio", "pop", "pop_001.ogg")).audio
    return Signal(audio.cut(0, 8), 11025, 4096, 1024)


def play(*chords, seconds=1.0, partials=6, concert=440, decay=None):
    """Chords of MIDI notes, whose partials fall from 0.1 as 1 / k or else by `decay`."""
    time = np.arange(round(seconds * RATE), dtype=np.float32) / RATE
    orders = np.arange(1, partials + 1, dtype=np.float32)[:, None]
    levels = 0.1 * (decay ** (orders.T - 1) if decay else 1 / orders.T)

    def note(key):
        return levels @ np.sin(2 * np.pi * concert * 2 ** ((key - A) / 12) * orders * time)

    return Audio(np.hstack([sum(map(note, chord), 0 * time[None]) for chord in chords]), RATE)


def cadence(tonic, minor, **sound):
    third = 3 if minor else 4
    chords = (0, third, 7), (5, 5 + third, 12), (7, 11, 14), (0, third, 7)
    return play(*([tonic + step for step in chord] for chord in chords), seconds=0.5, **sound)


def strongest(values, count):
    return set(np.argsort(values)[-count:])


@pytest.mark.parametrize("concert", [430, 435.5, 440, 443, 451])
def test_tuning(of, middle, concert):
    audio = play(C_MAJOR, G_MAJOR, partials=4, concert=concert)
    assert of("tuning", audio).values == pytest.approx(concert, abs=0.3)
    assert strongest(of("nnls_chroma", audio).values[5], 3) == {0, 4, 7}


def test_local_tuning_follows_a_drift(of):
    parts = [play(C_MAJOR, seconds=3, partials=1, concert=hz).samples for hz in (435, 446)]
    found = of("local_tuning", Audio(np.hstack(parts), RATE)).values
    assert found[[10, -10], 0] == pytest.approx([435, 446], abs=0.2)


@pytest.mark.parametrize("key", [24, 28, 29, 45, 69, 107])
def test_a_tone_has_its_amplitude_in_its_pitch_class(middle, key):
    audio = tone(440 * 2 ** ((key - A) / 12), amplitude=0.3)
    assert middle("chroma_amplitudes", audio) == pytest.approx(0.3 * np.eye(12)[key % 12], abs=0.01)
    assert middle("chroma_maximum", audio) == pytest.approx(0.3, abs=0.01)
    assert middle("strongest_pitch_class", audio) == key % 12 + 1


def test_the_semitone_spectrum_explains_overtones_away(middle):
    notes = middle("semitone_spectrum", play((48, 56, 65)))
    assert strongest(notes, 3) == {48 - 21, 56 - 21, 65 - 21}
    assert np.sort(notes)[-4] < 0.2 * notes.max()
    assert 0.07 < notes.max() < 0.1


def test_the_semitone_spectrum_is_scipys_bounded_least_squares(music):
    rows = pitch.prominent(music).astype(float)
    for row, found in zip(rows[::9], pitch.activations(music)[::9], strict=True):
        heard, exact = row > 0, np.zeros(88)
        notes = pitch.overtones()[heard].T.astype(float)
        exact[heard] = scipy.optimize.lsq_linear(notes, row, (0, 4 * row[heard]), tol=1e-14).x
        np.testing.assert_allclose(found, exact, atol=0.005 * exact.max())


def test_a_pure_tone_implies_no_note_below_it(middle):
    assert middle("nnls_chroma", tone(440)) == pytest.approx(np.eye(12)[9], abs=0.001)


def test_bass_chroma_hears_only_the_bass(middle):
    bass = middle("bass_chroma", play((38, C + 12, E + 12, G + 12)))
    assert bass == pytest.approx(np.eye(12)[2], abs=0.2)
    assert middle("bass_chroma", play((C + 12, E + 12, G + 12))).max() < 0.2


def test_cens_is_librosas(of, music):
    power = np.square(pitch.semitones(music)).T
    expected = librosa.feature.chroma_cens(
        C=power, fmin=27.5, bins_per_octave=12, win_len_smooth=23, tuning=0
    )
    np.testing.assert_allclose(of("chroma_cens", music).values, expected.T, atol=1e-4)


def test_crp_follows_the_published_steps(of, music):
    power = np.pad(np.square(pitch.semitones(music)), ((0, 0), (20, 12)))
    coefficients = scipy.fft.dct(np.log(1 + 1000 * power / power.max()), norm="ortho")
    coefficients[:, :54] = 0
    from_c_sharp = scipy.fft.idct(coefficients, norm="ortho").reshape(-1, 10, 12).sum(axis=1)
    expected = np.roll(from_c_sharp, 1, axis=1) / np.linalg.norm(from_c_sharp, axis=1)[:, None]
    np.testing.assert_allclose(of("chroma_crp", music).values, expected, atol=1e-4)


def test_crp_cooccurrences_are_the_pairs_of_a_triad(registry, middle):
    values = middle("crp_cooccurrences", play(C_MAJOR, partials=1))
    columns = np.array(registry.make(Feature, "crp_cooccurrences").columns())
    assert list(columns[values > 0.1]) == [f"crp_cooccurrences_{p}" for p in ("1_5", "1_8", "5_8")]


@pytest.mark.parametrize(("lowest", "partials", "concert"), [(C, 1, 440), (48, 10, 432)])
def test_key_of_all_24_cadences(of, lowest, partials, concert):
    keys = [[tonic + 1, minor] for minor in (0, 1) for tonic in range(12)]
    cadences = [cadence(lowest + t - 1, m, partials=partials, concert=concert) for t, m in keys]
    assert [list(of("key", audio).values[0, :2]) for audio in cadences] == keys


@pytest.mark.parametrize(("minor", "mode"), [(0, "major"), (1, "minor")])
def test_key_strengths_of_a_cadence(middle, minor, mode):
    audio = cadence(E, minor)
    strengths = middle(f"{mode}_key_strengths", audio)
    assert strengths.argmax() == 4
    assert middle("key_clarity", audio) == strengths.max() > 0.75
    assert np.sign(middle("major_minor_alignment", audio)) == (-1 if minor else 1)


def test_local_key_follows_a_modulation(of):
    parts = [cadence(C, 0).samples] * 3 + [cadence(F + 1, 1).samples] * 3
    found = of("local_key", Audio(np.hstack(parts), RATE)).values
    assert found[[25, -25]].tolist() == [[1, 0], [7, 1]]


def test_tonal_centroid_is_librosas_tonnetz(of, music):
    expected = librosa.feature.tonnetz(chroma=of("chroma_amplitudes", music).values.T)
    np.testing.assert_allclose(of("tonal_centroid", music).values, expected.T, atol=1e-5)


def test_harmonic_change_peaks_between_chords(of):
    change = of("harmonic_change", play(C_MAJOR, (F + 1, A + 1, C + 13)))
    assert change.times[change.values.argmax()] == pytest.approx(1, abs=0.1)
    assert change.values[5] < 0.01 * change.values.max()


@pytest.mark.parametrize(
    ("notes", "expected"), [((C,), 0), ((C, G), 0.62), (C_MAJOR, 0.49), ((C, C + 13), -0.71)]
)
def test_consonance_is_hurons(middle, notes, expected):
    assert middle("consonance", play(notes, decay=0.6)) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("name", ["interval_strengths", "dominant_intervals"])
def test_a_major_triad_holds_two_thirds_and_a_fifth(middle, name):
    strengths = middle(name, play(C_MAJOR))
    assert strongest(strengths, 3) == {2, 3, 6}
    assert strengths[[2, 3, 6]] == pytest.approx(1, abs=0.25)


def test_weak_notes_form_no_dominant_interval(middle):
    audio = Audio(play((C, G)).samples + 0.4 * play((D,)).samples, RATE)
    assert middle("interval_strengths", audio)[1] == pytest.approx(0.4, abs=0.15)
    assert list(np.flatnonzero(middle("dominant_intervals", audio))) == [6]
    assert list(np.flatnonzero(middle({"name": "interval_strengths", "notes": 2}, audio))) == [6]


def test_every_type_of_chord_on_every_root(of):
    types = (4, 7), (3, 7), (3, 6), (4, 8), (4, 7, 10), (3, 7, 10), (4, 7, 11), (3, 6, 9)
    for number, steps in enumerate([*types, (4, 7, 9), (3, 6, 10)], 1):
        chords = [[36 + root, C + root, *(C + root + step for step in steps)] for root in range(12)]
        found = of("chords", play(*chords, partials=4))
        assert found.values.tolist() == [[root + 1, number] for root in range(12)]
        assert found.times == pytest.approx(range(12), abs=0.2)


@pytest.mark.parametrize("audio", [silence(3), noise(3), tone(440, 3), play((C,), seconds=3)])
def test_what_is_no_chord(of, audio):
    assert of("chords", audio).values.tolist() == [[0, 0]]
    assert not of("chord_vector", audio).values.any()


def test_chord_vector_keeps_accidentals(registry, middle):
    flags = middle("chord_vector", play((42, 66, 69, 73, 76)))
    columns = np.array(registry.make(Feature, "chord_vector").columns())
    assert list(columns[flags == 1]) == ["chord_root_7", "chord_minor", "chord_7"]


def test_chord_statistics(middle):
    song = play(*[C_MAJOR] * 2, (), C_MAJOR, *[F_MAJOR] * 2, G_MAJOR, A_MINOR)
    assert middle("distinct_chords", song) == 4
    assert middle("chord_changes", song) == 3


def test_shares_of_frequent_chords(middle):
    song = play(*[C_MAJOR] * 3, *[F_MAJOR] * 2, G_MAJOR, *[A_MINOR] * 2, (E, G, B))
    assert middle("frequent_chord_shares", song) == pytest.approx([3 / 9, 5 / 9, 7 / 9], abs=0.02)


def test_chord_statistics_look_at_their_window(of):
    song = play(*[C_MAJOR] * 4, F_MAJOR, G_MAJOR, A_MINOR, C_MAJOR)
    counts = of({"name": "distinct_chords", "seconds": 3.5}, song).values
    assert counts[[0, -1], 0].tolist() == [1, 4]
