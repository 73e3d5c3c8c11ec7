"""What holds for every degradation of ours, beyond the contract kit."""

import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError

from amuse_py.plugin import Audio
from amuse_py_degradations import amuse_plugins, study, toolbox
from tests.support import RATE, noise, silence

NAMES = [plugin.name for plugin in amuse_plugins()]
STUDY = [plugin.name for plugin in study.PLUGINS]


def burst(at, seconds):
    """10 ms of noise around a moment."""
    offsets = np.arange(round(seconds * RATE)) / RATE - at
    return Audio(noise(seconds).samples * np.exp(-((offsets / 0.003) ** 2)), RATE)


def loudest_moment(audio):
    power = np.convolve(audio.samples[0] ** 2, np.hanning(133), "same")
    return np.median(np.flatnonzero(power > 0.8 * power.max())) / audio.rate


def test_the_catalogue_is_complete():
    assert (len(STUDY), len(toolbox.PLUGINS)) == (14, 20)
    assert len(set(NAMES)) == len(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_silence_stays_silent(name, degrade):
    assert np.abs(degrade(silence(0.2), name).samples).max() < 1e-9


@pytest.mark.parametrize("name", [name for name in NAMES if name != "none"])
def test_a_short_clip_is_changed(name, degrade):
    audio = noise(0.25)
    result = degrade(audio, name, seed=1)
    assert 0 < np.abs(result.samples).max() < 10
    assert result.length != audio.length or np.abs(result.samples - audio.samples).max() > 1e-3


@pytest.mark.parametrize("name", NAMES)
def test_move_follows_the_audio(name, make, host):
    plugin = make(name)
    drawn = plugin.draw(np.random.default_rng(2))
    # A quiet burst would drown in the louder additions, which no time is moved by.
    if "snr" in plugin.spec():
        plugin = make(name, snr=40)
    (expected,) = plugin.move(np.array([0.45]), RATE, drawn, host)
    found = loudest_moment(plugin.apply(burst(0.45, 1), drawn, host))
    smeared = {"time_stretch", "pitch_shift", "adt.smartPhoneRecording"}
    assert found == pytest.approx(expected, abs=0.012 if name in smeared else 0.003)


@pytest.mark.parametrize("name", STUDY)
@pytest.mark.parametrize("at", [0.004, 0.146])
def test_the_study_keeps_both_ends_of_a_short_clip(name, at, degrade):
    result = degrade(burst(at, 0.15), name, **({"snr": 20} if name == "old_dusty" else {}))
    scale = 0.98 if name == "radio" else 1
    assert result.seconds == pytest.approx(0.15 * scale, abs=1 / RATE)
    assert loudest_moment(result) == pytest.approx(at * scale, abs=0.003)


@pytest.mark.parametrize(
    ("name", "ratio"),
    [(f"quiet_{percent}", percent / 100) for percent in (20, 40, 60, 80)]
    + [(name, 1) for name in ("live", "vinyl", "radio", "smartphone", "strong_compression")],
)
def test_the_level_of_the_study(name, ratio, degrade):
    audio = noise(0.3, sd=0.03)
    assert degrade(audio, name).samples.std() == pytest.approx(ratio * 0.03, rel=0.02)


def test_a_range_is_drawn_from_recorded_and_applied(make, host):
    plugin, audio = make("gain", decibels=[-30, -10]), noise(0.01)
    draws = [plugin.draw(np.random.default_rng(seed)) for seed in range(200)]
    values = [drawn["decibels"] for drawn in draws]
    assert -30 <= min(values) < -29
    assert -11 < max(values) <= -10
    result = plugin.apply(audio, draws[0], host)
    np.testing.assert_allclose(result.samples, audio.samples * 10 ** (values[0] / 20), rtol=1e-6)
    assert make(**plugin.spec()) == plugin


def test_whole_numbers_and_frequencies_have_their_own_draws(make, host):
    rng = np.random.default_rng(0)
    delay, low_pass = make("delay", samples=[1, 3]), make("low_pass", stop_edge=[100, 10_000])
    assert {delay.draw(rng)["samples"] for _ in range(50)} == {1, 2, 3}
    assert 700 < np.median([low_pass.draw(rng)["stop_edge"] for _ in range(400)]) < 1400
    assert delay.move(np.zeros(1), 10, {"samples": 3}, host) == 0.3


def test_a_range_reaches_the_units_of_a_preset(make, host):
    plugin, audio = make("white_noise", snr=[0, 30]), noise(0.1)
    drawn = plugin.draw(np.random.default_rng(0))
    added = plugin.apply(audio, drawn, host).samples - audio.samples
    assert 20 * np.log10(audio.samples.std() / added.std()) == pytest.approx(drawn["snr"], abs=0.05)


@pytest.mark.parametrize("value", [[3, 1], [1], [1, 2, 3], [0, 500], 500, "loud", float("nan")])
def test_a_bad_number_or_range_is_refused(value, make):
    with pytest.raises(ValidationError, match="decibels"):
        make("gain", decibels=value)


def test_the_schema_offers_a_number_or_a_range(make):
    number, pair = make("gain").model_json_schema()["properties"]["decibels"]["anyOf"]
    assert number == pair["items"] == {"type": "number", "minimum": -120, "maximum": 120}


def test_importing_is_light():
    heavy = "numba", "av", "scipy.fft", "scipy.signal", "scipy.special"
    code = f"import sys, amuse_py_degradations; sys.exit(any(m in sys.modules for m in {heavy}))"
    subprocess.run([sys.executable, "-c", code], check=True)
