"""The stand-ins against the measurements of the toolbox's recordings."""

from importlib.resources import files

import numpy as np
import pytest
import scipy.signal
import soundfile

from amuse_py.plugin import Audio
from amuse_py_degradations import synthetic
from tests.support import reference

TABLE = np.genfromtxt(
    files("amuse_py_degradations") / "third_octaves.csv", delimiter=",", names=True
)
CENTRES = 1000 * 10 ** (np.arange(-16, 14) / 10)


def band_errors(audio, name):
    """Against the table, in dB, in the third octaves below the Nyquist frequency."""
    size = max(1 << 19, 1 << (audio.length - 1).bit_length())
    power = np.abs(scipy.fft.rfft(audio.samples[0], size)).astype(float) ** 2
    centres = CENTRES[audio.rate / 2 > CENTRES * 10**0.05]
    edges = np.ceil(np.outer(centres, [10**-0.05, 10**0.05]) * size / audio.rate).astype(int)
    if name in synthetic.RESPONSES:
        levels = np.array([power[low:high].mean() for low, high in edges])
        levels /= levels[16]
    else:
        levels = np.array([power[low:high].sum() for low, high in edges]) / power.sum()
    return 10 * np.log10(levels) - TABLE[name][: len(centres)]


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("phone_microphone", "IR_GoogleNexusOneFrontMic.flac"),
        ("phone_speaker", "IR_GoogleNexusOneFrontSpeaker.flac"),
        ("pub", "restaurant08.flac"),
    ],
)
def test_the_table_describes_the_real_recordings(name, file):
    audio = Audio(*soundfile.read(reference("adt", "assets", file)))
    assert np.abs(band_errors(audio, name)).max() < 0.15


@pytest.mark.parametrize("rate", [22050, 44100, 48000])
@pytest.mark.parametrize("name", [*synthetic.RESPONSES, "old_dusty", "pub", "hum"])
def test_every_third_octave_is_within_tolerance(name, rate):
    synthesise = synthetic.response if name in synthetic.RESPONSES else synthetic.sound
    assert np.abs(band_errors(synthesise(name, rate), name)).max() < 1.5


@pytest.mark.parametrize(
    ("name", "milliseconds", "direct"),
    [
        ("great_hall", 29.74, -0.9),
        ("classroom", 13.81, -2.6),
        ("octagon", 27.6, 2.1),
        ("phone_microphone", 8.8, -3.4),
    ],
)
def test_rooms_have_their_peak_and_direct_sound(name, milliseconds, direct):
    power = synthetic.response(name, 48000).samples[0] ** 2
    peak = power.argmax()
    assert peak / 48 == pytest.approx(milliseconds, abs=0.4)
    ratio = power[peak - 120 : peak + 120].sum() / power[peak + 120 :].sum()
    assert 10 * np.log10(ratio) == pytest.approx(direct, abs=1.5)


@pytest.mark.parametrize(("centre", "seconds"), [(500, 2.59), (2000, 2.4), (4000, 1.94)])
def test_the_hall_decays_as_measured(centre, seconds):
    band = scipy.signal.butter(
        3, [centre / 2**0.5, centre * 2**0.5], "band", fs=48000, output="sos"
    )
    tail = scipy.signal.sosfiltfilt(band, synthetic.response("great_hall", 48000).samples[0])[1600:]
    remaining = 10 * np.log10(np.cumsum(tail[::-1] ** 2)[::-1] / np.sum(tail**2))
    assert 3 * np.sum((remaining < -5) & (remaining > -25)) / 48000 == pytest.approx(
        seconds, rel=0.1
    )


def test_the_old_record_crackles():
    sizes = np.abs(synthetic.sound("old_dusty", 48000).samples[0])
    clicks, _ = scipy.signal.find_peaks(sizes, height=14.826 * np.median(sizes), distance=960)
    assert len(clicks) / 10 == pytest.approx(11.9, rel=0.35)
    assert 20 * np.log10(sizes.max() / sizes.std()) == pytest.approx(35.4, abs=2)
