"""Known answers for what the toolbox's stored outputs do not cover."""

import numpy as np
import pytest
import scipy.signal
import soundfile
from pydantic import ValidationError

from amuse_py.plugin import AmuseError, Audio
from amuse_py_degradations import dsp, sinc
from tests.support import RATE, noise, tone

IMPULSE = Audio(np.eye(1, RATE), RATE)


def decibels(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=float), axis=-1))


def pitch(audio):
    spectrum = np.abs(np.fft.rfft(audio.samples[0] * np.hanning(audio.length), 1 << 18))
    return spectrum.argmax() * audio.rate / (1 << 18)


def octave_levels(samples, rate, centres):
    hertz, density = scipy.signal.welch(samples, rate, nperseg=rate // 10)
    bands = [(hertz > centre / 1.4) & (hertz < centre * 1.4) for centre in centres]
    return np.array([10 * np.log10(density[band].mean()) for band in bands])


@pytest.fixture
def saved(tmp_path):
    def save(audio):
        path = tmp_path / f"{id(audio)}.wav"
        soundfile.write(path, audio.samples.T, audio.rate, "FLOAT")
        return path

    return save


@pytest.mark.parametrize(
    ("length", "taps", "lead"), [(1, 1, 0), (5, 900, 400), (70_000, 300, 150), (9000, 5000, 4999)]
)
def test_convolution_equals_scipy(length, taps, lead):
    audio, response = noise(length / RATE, channels=2), noise(taps / RATE, seed=1)
    expected = scipy.signal.fftconvolve(audio.samples, response.samples)[:, lead : lead + length]
    np.testing.assert_allclose(dsp.convolve(audio.samples, response, lead), expected, atol=2e-6)


@pytest.mark.parametrize(("up", "down"), [(1, 2), (147, 320), (441, 80), (1, 48), (1001, 1000)])
@pytest.mark.parametrize("length", [1, 3000])
def test_resampling_equals_scipy(up, down, length):
    samples = noise(length / RATE, channels=2).samples
    expected = scipy.signal.resample_poly(samples, up, down, axis=1)
    np.testing.assert_allclose(sinc.resample(samples, up, down), expected, atol=1e-6)


@pytest.mark.parametrize("rate", [8000, 22050, 48000, 96000, 192_000])
@pytest.mark.parametrize(
    ("colour", "slope"), [("white", 0), ("pink", -3), ("brown", -6), ("blue", 3), ("violet", 6)]
)
def test_noise_has_its_colour_at_any_rate(colour, slope, rate, degrade):
    audio = tone(100, seconds=2, rate=rate)
    added = degrade(audio, "noise", colour=colour, snr=0).samples[0] - audio.samples[0]
    levels = octave_levels(added, rate, rate / 2 ** np.arange(7.0, 1, -1))
    assert np.diff(levels).mean() == pytest.approx(slope, abs=0.4)


@pytest.mark.parametrize("name", ["noise", "random_noise", "clicks", "sound"])
def test_each_channel_gets_its_own_ratio(name, degrade):
    audio = Audio(noise(0.2, channels=3).samples * [[1], [0.01], [0]], RATE)
    added = degrade(audio, name, snr=12).samples - audio.samples
    np.testing.assert_allclose(decibels(audio.samples[:2]) - decibels(added[:2]), 12, atol=1e-3)
    assert not added[2].any()


def test_clicks_come_at_their_rate(degrade):
    audio = tone(100, seconds=10)
    added = degrade(audio, "clicks", per_second=20, spread=0, unevenness=0).samples - audio.samples
    assert np.sum(np.abs(added) > np.abs(added).max() / 3) == pytest.approx(200, rel=0.2)


def test_hiss_has_its_share_of_the_clicks_energy(degrade):
    audio, flat = tone(100, seconds=10), {"spread": 0, "unevenness": 0}
    added = (degrade(audio, "clicks", hiss=0.3, **flat).samples - audio.samples)[0]
    steady = np.abs(added) < np.abs(added).max() / 3
    assert np.sum(added[steady] ** 2) / np.sum(added**2) == pytest.approx(0.3, abs=0.01)


def test_a_sound_that_starts_late_is_still_heard(degrade, saved):
    late = saved(Audio(np.append(np.zeros(RATE), tone(500).samples), RATE))
    audio = noise(0.2)
    added = degrade(audio, "sound", file=late).samples - audio.samples
    assert pitch(Audio(added, RATE)) == pytest.approx(500, abs=2)


@pytest.mark.parametrize("name", ["sound", "impulse_response", "adaptive_equaliser"])
def test_a_silent_recording_is_named(name, degrade, saved):
    with pytest.raises(AmuseError, match=r"\.wav is silent"):
        degrade(noise(0.1), name, file=saved(Audio(np.zeros(99), RATE)))


def test_a_stereo_response_acts_on_each_channel_without_delay(degrade, saved):
    response = np.zeros((2, 500))
    response[0, 200], response[1, 200] = 1, -1
    audio = noise(0.1, channels=2)
    result = degrade(audio, "impulse_response", file=saved(Audio(response, RATE)))
    np.testing.assert_allclose(result.samples, audio.samples * [[1], [-1]], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("low_pass", {"stop_edge": 16000}),
        ("high_pass", {"stop_edge": 9000}),
        ("aliasing", {"rate": RATE}),
    ],
)
def test_a_setting_beyond_the_band_is_an_error(name, parameters, degrade):
    with pytest.raises(AmuseError, match="22050 Hz"):
        degrade(noise(0.1), name, **parameters)


@pytest.mark.parametrize("name", ["low_pass", "high_pass"])
def test_edges_that_may_cross_are_refused(name, make):
    with pytest.raises(ValidationError, match="pass_edge must lie"):
        make(name, stop_edge=[100, 1000], pass_edge=500)


def test_the_compressor_follows_its_curve(degrade):
    audio = tone(1000, amplitude=0.1 * 2**0.5)
    result = degrade(audio, "compressor", threshold=-40, slope=0.75, release=0.05)
    assert decibels(result.samples[0, RATE // 2 : -999]) == pytest.approx(-35, abs=0.1)


def test_a_room_has_its_decay_and_direct_sound(degrade):
    (response,) = degrade(IMPULSE, "room", decay=0.6, direct=-3, damping=0).samples
    remaining = 10 * np.log10(np.cumsum(response[:0:-1] ** 2.0)[::-1] + 1e-30)
    remaining -= remaining[0]
    decay = 3 * np.sum((remaining < -5) & (remaining > -25)) / RATE
    assert decay == pytest.approx(0.6, rel=0.1)
    assert 10 * np.log10(response[0] ** 2 / np.sum(response[1:] ** 2)) == pytest.approx(-3, abs=0.7)


def test_the_random_equaliser_has_its_tilt_and_spread(degrade):
    def gains(**parameters):
        (response,) = degrade(IMPULSE, "random_equaliser", **parameters).samples
        return 20 * np.log10(np.abs(np.fft.rfft(response))[[250, 500, 1000, 2000, 4000, 8000]])

    np.testing.assert_allclose(np.diff(gains(spread=0, tilt=-3)), -3, atol=0.1)
    steps = [np.diff(gains(spread=4, seed=seed)) for seed in range(30)]
    assert np.std(steps) == pytest.approx(4 * 2**0.5, rel=0.15)


def test_the_adaptive_equaliser_reaches_a_stored_spectrum(degrade):
    audio = noise(2, rate=44100)
    result = degrade(audio, "adaptive_equaliser", stand_in="beatles")
    levels = octave_levels(result.samples[0], 44100, [1000, 2000, 4000, 8000])
    np.testing.assert_allclose(levels - levels[0], [0, -1.2, -10.5, -22.3], atol=2)


@pytest.mark.parametrize("speed", [0.5, 0.9, 1.1, 2.5])
def test_stretching_keeps_pitch_level_and_stereo_image(speed, degrade):
    audio = Audio(tone(440).samples * [[1], [-0.5]], RATE)
    result = degrade(audio, "time_stretch", speed=speed)
    assert result.length == round(RATE / speed)
    assert pitch(result) == pytest.approx(440, abs=0.3)
    envelope = np.abs(scipy.signal.hilbert(result.samples[0]))[3000:-3000]
    np.testing.assert_allclose(envelope, 0.5, rtol=0.02)
    np.testing.assert_allclose(result.samples[1], -0.5 * result.samples[0], atol=1e-5)


@pytest.mark.parametrize("name", ["time_stretch", "pitch_shift"])
@pytest.mark.parametrize("bits", [23, 31])
def test_the_vocoder_takes_floats_at_the_scale_of_integers(name, bits, degrade):
    loud = degrade(Audio(tone(440).samples * 2**bits, RATE), name)
    np.testing.assert_allclose(loud.samples / 2**bits, degrade(tone(440), name).samples, atol=1e-3)


@pytest.mark.parametrize("name", ["mp3", "opus", "aac"])
@pytest.mark.parametrize("kbps", [8, 15])
def test_silence_stays_silent_at_low_bit_rates(name, kbps, degrade):
    assert not degrade(Audio(np.zeros(RATE // 3), RATE), name, kbps=kbps).samples.any()


def test_stretching_by_one_gives_the_input_back(degrade):
    audio = noise(2)
    result = degrade(audio, "time_stretch", speed=1)
    np.testing.assert_allclose(result.samples, audio.samples, atol=1e-5)


@pytest.mark.parametrize("semitones", [-12, -0.5, 2, 7])
def test_shifting_keeps_length_and_level(semitones, degrade):
    result = degrade(tone(440), "pitch_shift", semitones=semitones)
    assert result.length == RATE
    assert pitch(result) == pytest.approx(440 * 2 ** (semitones / 12), abs=0.3)
    assert decibels(result.samples[0]) == pytest.approx(decibels(tone(440).samples[0]), abs=0.3)


def test_wow_warps_time_by_its_formula(make, host):
    plugin = make("wow", percent=2, frequency=3, oversampling=256)
    result = plugin.apply(tone(300), {}, host).samples[0]
    source = np.linspace(0.01, 0.9, 500)
    moved = plugin.move(source, RATE, {}, host)
    np.testing.assert_allclose(moved, source + 0.02 * np.sin(6 * np.pi * source) / (6 * np.pi))
    found = np.interp(moved * RATE, np.arange(RATE), result)
    np.testing.assert_allclose(found, 0.5 * np.sin(2 * np.pi * 300 * source), atol=3e-3)


@pytest.mark.parametrize("name", ["mp3", "opus", "aac"])
@pytest.mark.parametrize(
    ("rate", "channels"), [(8000, 1), (RATE, 3), (44100, 2), (96000, 1), (12345, 1)]
)
def test_codecs_keep_every_channel_in_place(name, rate, channels, degrade):
    white = noise(0.2, sd=2, channels=channels, rate=rate).samples
    audio = Audio(
        scipy.signal.sosfilt(scipy.signal.butter(4, 2000, fs=rate, output="sos"), white), rate
    )
    result = degrade(audio, name, kbps=96)
    assert result.samples.shape == audio.samples.shape
    for before, after in zip(audio.samples, result.samples, strict=True):
        assert scipy.signal.correlate(after, before).argmax() == audio.length - 1
        assert 10 < decibels(before) - decibels(after - before) < 80


@pytest.mark.parametrize("name", ["mp3", "opus", "aac"])
def test_fewer_bits_do_more_harm(name, degrade):
    audio = noise(0.3)
    errors = [decibels(degrade(audio, name, kbps=k).samples - audio.samples) for k in (8, 32, 256)]
    assert errors[0] > errors[1] > errors[2]


def test_random_channels_differ_and_set_their_level(make, host):
    plugin, audio = make("random_channel"), noise(0.1, channels=2)
    draws = [plugin.draw(np.random.default_rng(seed)) for seed in range(60)]
    for drawn in draws:
        result = plugin.apply(audio, drawn, host)
        change = decibels(result.samples.ravel()) - decibels(audio.samples.ravel())
        assert result.samples.shape == audio.samples.shape
        assert change == pytest.approx(drawn["decibels"], abs=0.01)
    used = {name for drawn in draws for name in drawn}
    assert used == {"decibels", *(unit.name for unit in plugin.units())}
    assert not used & {"sound", "impulse_response", "noise"}
