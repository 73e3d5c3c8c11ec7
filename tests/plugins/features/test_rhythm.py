import numpy as np
import pytest

from amuse_py.plugin import Audio, Feature
from amuse_py_features.rhythm.tracking import best_path
from tests.support import RATE, noise, silence, tone

POINTS = "attack_starts", "attack_peaks", "release_ends"


@pytest.fixture
def of(registry):
    return lambda spec, audio: registry.make(Feature, spec).of(audio)


def clicks(times, seconds, levels=(1,)):
    """Drum-like bursts over faint noise, so that a softer burst is a weaker onset."""
    samples = noise(seconds, sd=0.002).samples[0].copy()
    burst = noise(0.05, sd=0.3, seed=1).samples[0] * np.exp(-np.arange(1102) / 150)
    for time, level in zip(times, np.resize(levels, len(times)), strict=True):
        samples[round(time * RATE) :][: len(burst)] += level * burst
    return Audio(samples, RATE)


def metronome(bpm, seconds=12, parts=1):
    times = np.arange(0.5, seconds - 0.2, 60 / bpm / parts)
    return clicks(times, seconds, [1] + [0.1] * (parts - 1)), times


def shaped(times, levels, seconds, hz=440):
    carrier = tone(hz, seconds, amplitude=2**0.5).samples[0]
    return Audio(carrier * np.interp(np.arange(len(carrier)) / RATE, times, levels), RATE)


def tremolo(hz, carrier=1000, seconds=8):
    times = np.arange(0, seconds, 0.001)
    return shaped(times, 0.2 + 0.1 * np.sin(2 * np.pi * hz * times), seconds, carrier)


@pytest.fixture(scope="module")
def two_notes():
    return shaped([0.5, 0.7, 1.7, 2.0, 2.4, 2.9], [0, 0.4, 0, 0, 0.2, 0], 3.5)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("attack_starts", [0.52, 2.04]), ("attack_peaks", [0.7, 2.4]), ("release_ends", [1.6, 2.85])],
)
def test_points_of_notes(of, two_notes, name, expected):
    assert of(name, two_notes).times == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("attack_durations", [0.18, 0.36]),
        ("attack_slopes", [2, 0.5]),
        ("release_durations", [0.9, 0.45]),
        ("release_slopes", [0.4, 0.4]),
    ],
)
def test_durations_and_slopes_of_notes(of, two_notes, name, expected):
    assert of(name, two_notes).values[:, 0] == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [("latest_attack_duration", 0.18, 0.36), ("latest_attack_slope", 2, 0.5)],
)
def test_the_latest_attack_is_held(of, two_notes, name, first, second):
    held = of(name, two_notes)
    assert held[held.times < 2].values == pytest.approx(first, rel=0.1)
    assert held[held.times > 2.1].values == pytest.approx(second, rel=0.1)


@pytest.mark.parametrize("hz", [41.2, 440])
def test_a_held_note_is_one_note_that_peaks_after_its_attack(of, hz):
    held = shaped([0.2, 0.3, 2.5, 2.6], [0, 0.3, 0.31, 0], 3, hz)
    assert of("attack_peaks", held).times == pytest.approx([0.31], abs=0.02)


def test_notes_are_in_order_and_never_overlap(of):
    rng = np.random.default_rng(0)
    audio = shaped(np.arange(200) / 20, rng.random(200) ** 2, 10)
    points = np.column_stack([of(name, audio).times for name in POINTS])
    assert len(points) > 30
    assert (np.diff(points) > 0).all()
    assert (np.diff(points.ravel()) >= 0).all()


def test_contrast_sets_the_least_swell(of):
    swells = tremolo(2, seconds=4)  # They span 9.5 dB.
    assert len(of("attack_peaks", swells)) >= 8
    assert len(of({"name": "attack_peaks", "contrast": 12}, swells)) == 1


@pytest.mark.parametrize("name", [*POINTS, "beats", "tatums"])
def test_silence_has_no_events(of, name):
    assert len(of(name, silence(5))) == 0


def test_a_steady_tone_has_no_pulse(of):
    steady = tone(440, 10)
    assert len(of("beats", steady)) == 0
    assert not of("local_tempo", steady).values.any()


@pytest.mark.parametrize("bpm", range(60, 201, 10))
def test_tempo_of_a_metronome(of, bpm):
    found = of("local_tempo", metronome(bpm)[0]).values
    halved = bpm > 165 and found.mean() < 120
    assert found == pytest.approx(bpm / 2 if halved else bpm, rel=0.01)


@pytest.mark.parametrize("bpm", [60, 97, 120, 155])
def test_beats_fall_on_the_clicks(of, bpm):
    audio, times = metronome(bpm)
    assert of("beats", audio).times == pytest.approx(times, abs=0.04)
    assert of("tatums", audio).times == pytest.approx(times, abs=0.04)


@pytest.mark.parametrize("name", ["beats", "tatums"])
def test_a_finer_grid_places_beats_more_exactly(of, name):
    audio, times = metronome(120, 6)
    fine = of({"name": name, "frame": 512, "hop": 128}, audio)
    assert fine.times == pytest.approx(times, abs=0.012)


def test_a_dotted_figure_is_not_taken_for_the_beat(of):
    # 3 + 3 + 2 eighths at 165 BPM, over soft beats. The dotted quarter would be 110 BPM.
    eighths = np.array([0, 2, 3, 4, 6])
    times = (8 * np.arange(10)[:, None] + eighths).ravel() * 30 / 165
    audio = clicks(times, 15, [1, 0.05, 1, 0.05, 1])
    found = np.median(of("local_tempo", audio).values)
    assert found == pytest.approx(165 if found > 120 else 82.5, rel=0.01)


def test_beats_follow_a_change_of_tempo(of):
    times = np.append(np.arange(1, 15, 60 / 90), np.arange(15, 29, 60 / 140))
    audio = clicks(times, 30)
    assert of("local_tempo", audio).values[[10, 50], 0] == pytest.approx([90, 140], rel=0.01)
    beats = of("beats", audio).times
    beats, times = (part[np.abs(part - 14.2) > 0.7] for part in (beats, times))  # The change.
    assert beats == pytest.approx(times, abs=0.04)


def test_a_long_pause_has_no_beats_or_tatums(of):
    first = np.arange(0, 8, 0.25)
    audio = clicks(np.append(first, first + 28), 36, [1, 0.1]).samples[0].copy()
    audio[8 * RATE : 28 * RATE] = 0
    for name in "beats", "tatums":
        times = of(name, Audio(audio, RATE)).times
        assert times.min() < 1 < 35 < times.max()
        assert not (np.abs(times - 18) < 5).any()


@pytest.mark.parametrize(("bpm", "parts"), [(90, 2), (100, 3), (90, 4), (120, 4)])
def test_tatums_are_the_subdivisions(of, bpm, parts):
    audio, times = metronome(bpm, parts=parts)
    beats = of("beats", audio).times
    assert beats == pytest.approx(times[::parts], abs=0.04)
    assert of("tatums", audio).times == pytest.approx(times[times < beats[-1] + 0.04], abs=0.04)


@pytest.mark.parametrize(("events", "rate"), [("beats", 96), ("tatums", 192), ("onsets", 192)])
def test_events_per_minute(of, events, rate):
    rates = of(f"{events}_per_minute", metronome(96, 16, parts=2)[0])
    assert rates.values[16] == pytest.approx(rate, abs=6)
    assert rates.values == pytest.approx(rate, rel=0.12)


def test_a_metronome_is_clearer_than_random_clicks(of):
    random = clicks(np.random.default_rng(0).uniform(0, 11.5, 24), 12)
    assert of("rhythmic_clarity", metronome(120)[0]).values.min() > 0.85
    assert of("rhythmic_clarity", random).values.max() < 0.4


def test_periodicities_of_a_metronome(of):
    # Of 16 clicks in a window, 15, 14 and 13 recur after one, two and three beats.
    audio = metronome(120)[0]
    heights = np.array([15, 14, 13]) / 16
    peaks = of("periodicity_peaks", audio).values[12]
    assert peaks == pytest.approx([120, 60, *heights[:2] / heights.sum()], rel=0.04)
    assert of("periodicity_sum", audio).values[12] == pytest.approx(heights.sum(), rel=0.06)


@pytest.mark.parametrize("hz", [1.3, 4, 7.75])
def test_fluctuation_peaks_at_the_rate_of_a_tremolo(of, hz):
    assert of("fluctuation_peaks", tremolo(hz)).values[:, 0] == pytest.approx(hz, abs=0.03)


def test_the_height_of_a_fluctuation_is_its_depth_in_loudness(of):
    # Loudness goes with amplitude^0.6, so a 50 % tremolo moves it by about 31 %.
    assert of("fluctuation_peaks", tremolo(4)).values[:, 5] == pytest.approx(0.31, rel=0.1)


@pytest.mark.parametrize(("carrier", "pair"), [(250, 2), (1000, 5), (3400, 9)])
def test_fluctuation_pattern_places_a_tremolo(registry, carrier, pair):
    pattern = registry.make(Feature, "fluctuation_pattern")
    strongest = pattern.of(tremolo(5.5, carrier)).values.argmax()
    assert pattern.columns()[strongest] == f"fluctuation_pattern_{pair}_6hz"


def test_fluctuation_summary(of):
    low, high = (of("fluctuation_summary", tremolo(*t)).values[0] for t in ((2, 120), (7, 3000)))
    for maximum, mean, *_, focus in low, high:
        assert focus == pytest.approx(mean / maximum)
        assert focus < 0.05
    assert low[2] > 100 * high[2]
    assert [low[3], high[3]] == pytest.approx([0, 1], abs=0.15)
    assert [low[4], high[4]] == pytest.approx([1, 0], abs=0.2)
    assert [low[5], high[5]] == pytest.approx([2, 7], abs=0.4)


def test_best_path_is_the_best_of_all_paths():
    rng = np.random.default_rng(0)
    scores, costs = rng.random((6, 4)), rng.random((4, 4)) / 2
    paths = np.indices([4] * 6).reshape(6, -1).T
    totals = scores[range(6), paths].sum(axis=1) - costs[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    assert list(best_path(scores, costs)) == list(paths[totals.argmax()])
