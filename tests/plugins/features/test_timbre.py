import librosa
import numpy as np
import pytest
import scipy.linalg
import scipy.signal

from amuse_py.plugin import Audio, Feature, FeatureOrSet, FrameFeature, Signal
from amuse_py_features import timbre
from amuse_py_features.timbre.erb import centres
from tests.support import RATE, noise, silence, tone

STEP = RATE / 2048
FEATURES = [plugin for plugin in timbre.PLUGINS if issubclass(plugin, Feature)]


def tones(*partials, seconds=1.0):
    return Audio(sum(tone(hz, seconds, amplitude).samples for hz, amplitude in partials), RATE)


def impulse():
    """Its middle frame has a flat spectrum of height 1."""
    return Audio(scipy.signal.unit_impulse(40 * 512, 20 * 512), RATE)


@pytest.fixture
def values(registry):
    def of(name, audio, **parameters):
        return registry.make(FeatureOrSet, {"name": name, **parameters}).of(audio).values

    return of


@pytest.fixture
def middle(values):
    def of(name, audio, **parameters):
        rows = values(name, audio, **parameters)
        return rows[len(rows) // 2].squeeze()

    return of


@pytest.mark.parametrize(("group", "width"), [(timbre.Timbre, 129), (timbre.TimbreErb, 159)])
def test_sets_have_distinct_frame_columns(group, width):
    features = group().expanded()
    names = [name for feature in features for name in feature.columns()]
    assert len(names) == len(set(names)) == width
    assert all(isinstance(feature, FrameFeature) for feature in features)


@pytest.mark.parametrize("feature", FEATURES)
def test_silence_gives_the_documented_value(feature):
    expected = 1 if feature.name in {"band_flatness", "duration"} else 0
    rounding = 1e-3 if feature.name == "delta_mfcc" else 1e-6  # The first MFCC is about −1,000.
    assert feature().of(silence()).values == pytest.approx(expected, abs=rounding)


@pytest.mark.parametrize(
    "grid",
    [{}, {"sample_rate": 1000}, {"frame": 16, "hop": 7}, {"frame": 333, "hop": 50_000}],
)
@pytest.mark.parametrize(
    "audio",
    [
        Audio([0.5], RATE),
        noise(0.01),
        noise(0.3, sd=1e-22),
        noise(0.3, sd=30_000),
        Audio(np.ones(5000), RATE),
        Audio(np.resize([1, -1], 5000), RATE),
    ],
)
def test_odd_clips_and_grids_give_finite_values(audio, grid):
    outer, signal = timbre.Timbre(**grid), Signal(audio, RATE, 2048, 512)
    for feature in FEATURES:
        assert np.isfinite(feature().on_grid(outer).of(signal).values).all()


def test_duration(middle):
    assert middle("duration", noise(1.25, rate=48000, channels=2)) == 1.25


def test_zero_crossing_distance(middle):
    pulses = Audio(np.resize([1] * 10 + [-1] * 30, RATE), RATE)
    assert middle("zero_crossing_distance", pulses) * RATE == pytest.approx([20, 10], rel=0.01)


def test_low_energy_is_the_share_of_pauses(middle):
    gate = np.resize([1] * 5 * 512 + [0] * 15 * 512, 6 * RATE)
    bursts = Audio(noise(6).samples * gate, RATE)
    assert middle("low_energy", bursts, frame=512) == pytest.approx(0.72, abs=0.04)


def test_rms_peaks_count_pulses_per_second(middle):
    time = np.arange(8 * RATE) / RATE
    swell = np.sin(4 * np.pi * time) ** 2 * np.where(time % 0.5 < 0.25, 1, 0.3)
    pulses = Audio(tone(2000, 8).samples * swell, RATE)
    assert middle("rms_peaks", pulses) == pytest.approx([4, 2], abs=0.1)


def test_phase_domain_of_a_square_path(values):
    square = Audio(np.resize([0.5, 0.5, -0.5, -0.5], RATE), RATE)
    assert values("phase_domain_distance", square) == pytest.approx(1, rel=0.01)
    assert values("phase_domain_angle", square) == pytest.approx(np.pi / 2, rel=0.01)


def test_phase_domain_angle_of_a_line_and_of_noise(middle):
    assert middle("phase_domain_angle", Audio(np.arange(8192), RATE)) == pytest.approx(
        np.pi, abs=1e-3
    )
    assert middle("phase_domain_angle", noise()) == pytest.approx(1.1, abs=0.05)


def test_moments_of_two_tones_are_bernoullis(middle):
    audio = tones((100 * STEP, 0.6), (700 * STEP, 0.2))
    variance = 0.25 * 0.75
    assert middle("spectral_skewness", audio) == pytest.approx(0.5 / variance**0.5, rel=1e-3)
    assert middle("spectral_kurtosis", audio) == pytest.approx(1 / variance - 3, rel=1e-3)


def test_a_flat_spectrum(middle):
    assert middle("spectral_kurtosis", impulse()) == pytest.approx(1.8, rel=1e-3)
    assert middle("spectral_extent", impulse()) == pytest.approx(0.8 * RATE / 2, abs=STEP)
    assert middle("spectral_brightness", impulse()) == pytest.approx(1 - 1500 / 11025, abs=1e-3)
    assert middle("band_crest", impulse()) == pytest.approx(1, abs=1e-4)
    assert middle("band_flatness", impulse()) == pytest.approx(1, abs=1e-4)


def test_extent_weighs_energy_and_brightness_magnitude(middle):
    audio = tones((100 * STEP, 0.6), (700 * STEP, 0.2))
    assert middle("spectral_extent", audio) == pytest.approx(100 * STEP, abs=1.1 * STEP)
    assert middle("spectral_extent", audio, fraction=0.95) == pytest.approx(
        700 * STEP, abs=1.1 * STEP
    )
    assert middle("spectral_brightness", audio) == pytest.approx(0.25, abs=1e-3)
    assert middle("subband_energy_ratio", audio) == pytest.approx([0.9, 0, 0.1, 0], abs=1e-3)


def test_a_tone_changes_only_its_own_octave(middle):
    audio = Audio(impulse().samples + tone(70 * STEP, 40 * 512 / RATE).samples, RATE)
    assert middle("band_crest", audio) == pytest.approx([1, 256 / (1 + 512 / 46), 1, 1], rel=0.02)
    assert middle("band_flatness", audio) == pytest.approx([1, 0, 1, 1], abs=2e-3)


def test_regression_is_numpys(middle):
    audio = Audio(scipy.signal.lfilter([1, 1], 1, noise().samples), RATE)
    heights = middle("magnitude_spectrum", audio) / 512
    line, (residual,), *_ = np.polyfit(np.arange(1025) * STEP / 1000, heights, 1, full=True)
    assert middle("spectral_regression", audio) == pytest.approx([*line, residual / 1025], rel=1e-3)


def test_extrema_are_scipys(middle):
    heights = middle("magnitude_spectrum", noise())
    finders = scipy.signal.argrelmax, scipy.signal.argrelmin
    places = np.sort(np.concatenate([find(heights, order=6)[0] for find in finders]))
    gaps = STEP * np.diff(places[(places >= 6) & (places < 1019)])
    assert middle("spectral_extrema_distance", noise()) == pytest.approx([gaps.mean(), gaps.std()])


def test_bark_bands_hold_each_tones_rms(middle):
    expected = np.zeros(23)
    expected[[8, 17]] = 0.5 / 2**0.5, 0.1 / 2**0.5
    assert middle("bark_bands", tones((1000, 0.5), (4000, 0.1))) == pytest.approx(
        expected, abs=1e-3
    )


def test_plain_spectra_and_deltas_are_librosas(values):
    samples = noise().samples[0]
    mel = librosa.feature.melspectrogram(y=samples, hop_length=1024)
    np.testing.assert_allclose(values("mel_spectrum", noise(), hop=1024), mel.T, rtol=1e-4)
    magnitudes = np.abs(librosa.stft(samples, n_fft=1024, hop_length=512))
    actual = values("magnitude_spectrum", noise(), frame=1024)
    np.testing.assert_allclose(actual, magnitudes.T, atol=1e-5)
    deltas = librosa.feature.delta(librosa.feature.mfcc(y=samples), width=5, mode="nearest")
    np.testing.assert_allclose(values("delta_mfcc", noise()), deltas[:13].T, atol=1e-3)


def test_lpc_finds_the_filter_and_solves_the_normal_equations(middle):
    audio = Audio(scipy.signal.lfilter([1], [1, -1.2, 0.8], noise().samples), RATE)
    assert middle("lpc", audio, order=3) == pytest.approx([-1.2, 0.8, 0], abs=0.08)
    frame = audio.samples[0, 20 * 512 : 24 * 512] * scipy.signal.get_window("hann", 2048)
    lags = np.correlate(frame, frame, "full")[2047:][:11]
    expected = -scipy.linalg.solve_toeplitz(lags[:-1], lags[1:])
    assert middle("lpc", audio) == pytest.approx(expected, abs=1e-4)


def test_cmrare_follows_its_definition(values):
    audio = Audio(noise(2).samples + tone(300, 2).samples, RATE)
    power = np.abs(librosa.stft(audio.samples[0], n_fft=512, hop_length=256)) ** 2
    cepstra = np.fft.irfft(np.log(power), axis=0)[1:257]
    series = librosa.util.frame(cepstra, frame_length=16, hop_length=8)
    m = np.abs(np.fft.rfft(series, axis=1)).mean(axis=2).T
    curves = np.array([m[1], m[2:].mean(axis=0)]) / m[0]
    expected = np.polynomial.legendre.legfit(np.linspace(-1, 1, 256), curves.T, 3).T.ravel()
    assert values("cmrare", audio, order=3)[0] == pytest.approx(expected, abs=1e-3)
    quiet = Audio(audio.samples / 1000, RATE)
    assert values("cmrare", quiet, order=3)[0] == pytest.approx(expected, abs=1e-3)


def test_cmrare_tells_a_steady_block_from_a_changing_one():
    steady = np.resize(noise().samples[0, :256], 5 * RATE)
    frames = timbre.envelope.Cmrare(order=0).of(Audio(np.r_[steady, noise(5).samples[0]], RATE))
    assert frames.times == pytest.approx([2.5, 7.5])
    assert frames.values == pytest.approx(np.array([[0, 0], [1, 1]]), abs=0.15)


def test_peaks_are_the_sinusoids_strongest_first(middle):
    peaks = middle("spectral_peaks", tones((440, 0.2), (1234.5, 0.5), (5000, 0.05)), count=4)
    amplitudes, frequencies, widths = peaks.reshape(4, 3).T
    assert amplitudes == pytest.approx([0.5, 0.2, 0.05, 0], rel=0.005)
    assert frequencies == pytest.approx([1234.5, 440, 5000, 0], abs=0.05)
    assert widths / STEP == pytest.approx([2, 2, 2, 0], abs=0.3)


def test_irregularity(middle):
    assert middle("spectral_irregularity", tone(440)) == pytest.approx(1)
    audio = tones((400, 0.4), (800, 0.1), (1200, 0.3))
    expected = (0.3**2 + 0.2**2 + 0.3**2) / (0.4**2 + 0.1**2 + 0.3**2)
    assert middle("spectral_irregularity", audio) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("apart", [50, 120, 2000])
def test_roughness_follows_sethares(middle, apart):
    x = apart * 0.24 / (0.0207 * 2000 + 18.96)
    expected = 0.5 * 0.4 * (np.exp(-3.51 * x) - np.exp(-5.75 * x))
    actual = middle("roughness", tones((2000, 0.5), (2000 + apart, 0.4)))
    assert actual == pytest.approx(expected, rel=0.03, abs=1e-6)


@pytest.mark.parametrize("band", [0, 4, 9])
def test_a_tone_passes_its_own_erb_band(middle, band):
    hz = centres(RATE, 10)[band]
    level = middle("erb_rms", tone(hz))
    assert level[band] == pytest.approx(0.5 / 2**0.5, rel=0.02)
    assert np.delete(level, band).max() < 0.1 * level[band]
    assert middle("erb_zero_crossing_rate", tone(hz))[band] == pytest.approx(
        2 * hz / RATE, abs=1 / 2048
    )
    assert middle("erb_centroid", tone(hz))[band] == pytest.approx(hz, abs=1)


def test_twice_the_erb_bands_include_the_same_ones(values):
    finer = values("erb_rms", noise(), bands=20)
    assert finer[:, ::2] == pytest.approx(values("erb_rms", noise()), rel=1e-4)


@pytest.mark.parametrize("band", [3, 6])
def test_erb_bands_are_scipys_gammatones(values, band):
    taps, _ = scipy.signal.gammatone(centres(RATE, 10)[band], "fir", numtaps=2048, fs=RATE)
    filtered = Audio(scipy.signal.lfilter(taps, 1, noise().samples), RATE)
    for name in ("rms", "zero_crossing_rate", "spectral_centroid"):
        ours = values(f"erb_{name.removeprefix('spectral_')}", noise())[4:-4, band]
        assert ours == pytest.approx(values(name, filtered)[4:-4, 0], rel=0.03)
