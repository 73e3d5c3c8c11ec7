import numpy as np
import pytest
from pydantic import ValidationError

from amuse_py.plugin import Audio, FeatureOrSet, Signal
from amuse_py_features import recommended as features
from amuse_py_features.recommended import series
from tests.support import RATE, noise, silence, tone

MEMBERS = features.RecommendedFeatures().expanded()
FLOOR = np.log(1e-3)


def values(feature, audio):
    """The mean of each column, by its name without the feature's."""
    keys = [column.removeprefix(f"{feature.name}_") for column in feature().columns()]
    return dict(zip(keys, feature().of(audio).values.mean(axis=0), strict=True))


def vector(audio):
    signal = Signal(audio, RATE, 2048, 512)
    return np.concatenate([member.of(signal).values.mean(axis=0) for member in MEMBERS])


def time(seconds):
    return np.arange(round(seconds * RATE)) / RATE


def shaped(gain):
    return Audio(noise(len(gain) / RATE).samples[0] * gain, RATE)


def hits(period, seconds=12, decay=30):
    return shaped(np.exp(-decay * (time(seconds) % period)) + 0.01)


def voice(hz):
    """Five harmonics that follow a frequency for each sample."""
    phase = 2 * np.pi * np.cumsum(hz) / RATE
    return Audio(sum(0.2 * np.sin(k * phase) / k for k in range(1, 6)), RATE)


def chord(semitones, seconds=2):
    return sum(tone(523.25 * 2 ** (step / 12), seconds, 0.1).samples[0] for step in semitones)


def test_the_set_is_registered_and_keeps_its_grids(registry):
    other = registry.make(FeatureOrSet, {"name": "recommended", "sample_rate": 8000, "hop": 100})
    assert other.expanded() == MEMBERS
    columns = [column for member in MEMBERS for column in member.columns()]
    assert len(set(columns)) == len(columns)
    with pytest.raises(ValidationError, match="512"):
        features.ModulationSpectrum(frame=1024)


@pytest.mark.parametrize("gain", [1e-3, 0.2, 30])
def test_nothing_depends_on_the_level(gain):
    music = hits(0.4, 3).samples[0] + voice(300 + 9 * np.sin(35 * time(3))).samples[0]
    assert vector(Audio(gain * music, RATE)) == pytest.approx(vector(Audio(music, RATE)), abs=0.01)


@pytest.mark.parametrize("length", [1, 2, 127, 128, 600, 2049, 9000])
def test_short_clips_give_finite_values(length):
    for audio in (
        noise(length / RATE),
        Audio(np.ones(length), RATE),
        Audio(np.zeros(length), RATE),
    ):
        assert np.isfinite(vector(audio)).all()


@pytest.mark.parametrize(
    ("feature", "runs"),
    [
        (features.RelativeCepstrum, [(1, 40**0.5 * FLOOR), (19, 0)]),
        (features.AttackSpectrum, [(20, FLOOR)]),
        (features.BassLevels, [(10, FLOOR), (10, 0), (10, np.log(0.01))]),
        (features.LevelPercentiles, [(10, FLOOR), (40, 0)]),
        (features.LevelSlopes, [(10, np.log(0.01)), (30, 0)] * 2),
        (features.ModulationSpectrum, [(96, np.log(5e-4)), (24, np.log(0.02))]),
        (features.CepstralModulation, [(96, np.log(1e-5))]),
        (features.RippleSpectrum, [(72, np.log(1e-5)), (24, 0)]),
        (features.BandCorrelation, [(84, 0)]),
        (features.PulseProfile, [(60, 0)]),
        (features.BeatHistogram, [(17, 0)]),
        (features.RhythmScale, [(20, 0)]),
        (features.PartialStability, [(12, 0)]),
        (features.PitchGlide, [(2, FLOOR), (3, 0)] * 8),
        (features.MelodicMotion, [(1, 1), (8, 0), (1, 1), (8, 0)]),
        (features.TonalProfile, [(29, 0)]),
    ],
)
def test_silence_gives_the_documented_values(feature, runs):
    expected = [value for count, value in runs for _ in range(count)]
    assert list(values(feature, silence()).values()) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("length", [300, 1024, 20_000])
def test_window_spectra_sum_to_the_variance(length):
    wave = 5 + 2 * np.sin(0.7 * np.arange(length, dtype=np.float32))[None]
    spectra = np.concatenate(list(series.window_spectra(wave, 1024)), axis=1)
    assert np.square(np.abs(spectra)).sum(axis=2) == pytest.approx(2, rel=0.01)


def test_cepstrum_follows_the_level_within_a_track():
    frames = features.RelativeCepstrum().of(shaped(np.where(time(4) < 2, 1, np.e)))
    before, after = (frames.values[abs(frames.times - at) < 0.9].mean(axis=0) for at in (1, 3))
    assert after - before == pytest.approx([40**0.5] + 19 * [0], abs=0.15)


def test_percentiles_measure_a_range_and_ignore_clicks():
    audio = shaped(np.where(time(6) % 2 < 1.4, 1, np.e**2))
    found = values(features.LevelPercentiles, audio)
    assert found["p85_10"] == pytest.approx(2, abs=0.1)
    clicked = audio.samples[0].copy()
    clicked[:: RATE // 4] += 30
    assert values(features.LevelPercentiles, Audio(clicked, RATE))["p15_10"] == pytest.approx(
        found["p15_10"], abs=0.03
    )


def test_slopes_tell_decays_from_swells():
    decays = hits(0.5, 4, decay=8)
    found = values(features.LevelSlopes, decays)
    backwards = values(features.LevelSlopes, Audio(decays.samples[:, ::-1], RATE))
    assert found["93ms_skew_10"] > 0.4 > -0.4 > backwards["93ms_skew_10"]
    median = found["93ms_drift_10"] * np.exp(found["93ms_spread_10"])
    assert median == pytest.approx(-8 * 0.093, rel=0.25)


def test_attack_spectrum_shows_what_is_struck():
    struck = tone(4000, 3).samples[0] * np.exp(-20 * (time(3) % 0.25))
    found = values(features.AttackSpectrum, Audio(struck + tone(500, 3).samples[0], RATE))
    assert max(found, key=found.get) == "16"  # 4 kHz is 35.2 of the 45.2 mel up to 8 kHz.


def test_bass_levels_peak_at_the_tone():
    found = values(features.BassLevels, tone(102, 2))
    assert np.argmax([found[f"median_{band}"] for band in range(1, 11)]) == 5
    assert found["range_6"] < 0.01


@pytest.mark.parametrize("rate", [4, 7, 9])
def test_modulation_peaks_at_the_rate_of_a_tremolo(rate):
    audio = shaped(1 + 0.8 * np.sin(2 * np.pi * 0.4 * 1.6 ** (rate - 1) * time(8)))
    found = values(features.ModulationSpectrum, audio)
    assert 1 + np.argmax([found[f"depth_8_{other}"] for other in range(1, 13)]) == rate


def test_cepstral_modulation_is_the_variance_of_the_level():
    found = values(features.CepstralModulation, shaped(np.exp(np.sin(2 * np.pi * 3.3 * time(8)))))
    # The first coefficient swings by √40, and its variance of 20 is the sum of two rates.
    assert np.exp(found["1_3"]) == pytest.approx(10, rel=0.1)
    assert np.exp(found["2_3"]) < 0.1


@pytest.mark.parametrize("direction", [1, -1])
def test_ripples_show_the_direction_of_sweeps(direction):
    hz = 1000 * 6 ** (direction * 2.6 * time(6) % 1)
    sweeps = np.sin(2 * np.pi * np.cumsum(hz) / RATE) + noise(6, 0.01).samples[0]
    assert direction * values(features.RippleSpectrum, Audio(sweeps, RATE))["rise_2_2"] > 1


@pytest.mark.parametrize("sign", [1, -1])
def test_bands_correlate_as_their_tremolos_do(sign):
    swing = 0.8 * np.sin(2 * np.pi * 5 * time(6))
    low, high = tone(600, 6).samples * (1 + swing), tone(4000, 6).samples * (1 + sign * swing)
    found = values(features.BandCorrelation, Audio(low + high + noise(6, 1e-3).samples, RATE))
    assert sign * np.tanh(found["medium_2_7"]) > 0.8


def test_pulse_is_found_at_its_period_and_not_in_noise():
    found = values(features.PulseProfile, hits(0.65))
    assert found["peak_all_3"] > 0.85
    assert found["peak_all_2"] < 0.1
    assert values(features.PulseProfile, noise(12))["peak_all_3"] < 0.2


@pytest.mark.parametrize(("bpm", "column"), [(90, 5), (127, 7), (151, 8)])
def test_beat_histogram_has_the_tempo_and_nothing_slower(bpm, column):
    found = list(values(features.BeatHistogram, hits(60 / bpm)).values())
    assert found[column - 1] > 3 * max(found[: column - 2])


def test_rhythm_scale_follows_the_pattern_more_than_the_tempo():
    def pattern(bar, places):
        since = np.min([(time(20) - place * bar) % bar for place in places], axis=0)
        audio = shaped(np.exp(-30 * since) + 0.01)
        return features.RhythmScale().of(audio).values[0]

    even, swung = (0, 0.5), (0, 2 / 3)
    faster = np.linalg.norm(pattern(0.8, even) - pattern(0.7, even))
    assert faster < 0.5 * np.linalg.norm(pattern(0.8, even) - pattern(0.8, swung))


def test_held_partials_are_stable_and_changing_ones_are_not():
    held = values(features.PartialStability, tone(600, 4))
    changing = voice(np.where(time(4) % 0.372 < 0.186, 600, 800))
    assert held["2_186ms"] > 0.95
    assert values(features.PartialStability, changing)["2_186ms"] < 0.25


@pytest.mark.parametrize("direction", [1, -1])
def test_glides_have_their_direction(direction):
    found = values(features.PitchGlide, voice(620 * 2 ** (direction * 0.8 * (time(1) - 0.5))))
    assert direction * found["2_23ms_rise"] > 0.8
    assert found["2_23ms_share"] > 0.8


def test_melodic_motion_counts_leaps():
    # A fourth, 15 steps, every 6 frames, between the third and fourth range.
    found = values(features.MelodicMotion, voice(np.where(time(6) % 0.28 < 0.14, 262, 349.7)))
    assert found["step_6"] ** 2 == pytest.approx(1 / 6, abs=0.03)
    assert found["register_3"] ** 2 == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("key", [0, 2.4, 7])
def test_tonal_profile_of_a_triad_in_any_key_and_tuning(key):
    found = values(features.TonalProfile, Audio(chord(key + np.array([0, 4, 7])), RATE))
    expected = np.abs(np.fft.rfft(np.isin(range(12), [0, 4, 7]) / 3))[1:6]
    chords = np.array([found[f"chord_{k}"] for k in range(1, 6)])
    assert chords[:3] == pytest.approx(expected[:3], abs=0.12)
    # The width of the partials damps the higher coefficients.
    assert (0.6 * expected[3:] < chords[3:]).all()
    assert (chords[3:] < expected[3:]).all()


def test_tonal_profile_hears_mistuning_and_returning_chords():
    tuned, mistuned = (Audio(chord([12, 16 + off, 19 - off]), RATE) for off in (0, 1 / 3))
    sharp, blurred = (values(features.TonalProfile, a)["tempered_4"] for a in (tuned, mistuned))
    assert sharp > 3 * blurred
    loop = np.tile(np.append(chord([0, 4, 7], 1.49), chord([2, 5, 9], 1.49)), 4)
    found = values(features.TonalProfile, Audio(loop, RATE))
    assert found["hold_5"] < -0.8 < 0.8 < found["hold_6"]
