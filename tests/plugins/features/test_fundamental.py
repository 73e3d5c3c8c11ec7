import csv

import librosa
import numpy as np
import pytest

from amuse_py.audio.decoding import decode
from amuse_py.plugin import Audio
from amuse_py_features.timbre import FundamentalFrequency, Inharmonicity, Timbre
from amuse_py_features.timbre.pitch import HarmonicEnergy, Tristimulus
from tests.support import RATE, noise, reference, tone

SPECTRA = {
    "sine": [1],
    "sawtooth": 1 / np.arange(1, 31),
    "pulses": np.ones(30),
    "weak fundamental": [0.25, 1, 0.2, 0.3],
    "no fundamental": [0, 1, 1, 1, 1],
}


def note(hz, amplitudes, seconds=0.5):
    partials = [(h * hz, a) for h, a in enumerate(amplitudes, 1) if h * hz < RATE / 2]
    return Audio(sum(tone(f, seconds, a / 10).samples for f, a in partials), RATE)


def cents(hz, truth):
    return np.abs(1200 * np.log2(np.maximum(hz, 1) / truth))


def middle(feature, audio):
    return feature().of(audio).values[10].squeeze()


@pytest.mark.parametrize("kind", SPECTRA)
def test_synthetic_notes(kind):
    for hz in np.geomspace(36, 2000 if "fundamental" in kind else 4200, 15):
        assert cents(middle(FundamentalFrequency, note(hz, SPECTRA[kind])), hz) < 25, hz


def test_a_melody_is_followed_and_pauses_repeat_the_nearest_note():
    low, high = (note(hz, SPECTRA["sawtooth"]).samples[0] for hz in (220, 330))
    melody = np.r_[np.zeros(RATE // 2), low, np.zeros(RATE), high] + noise(2.5, 0.005).samples
    frames = FundamentalFrequency().of(Audio(melody, RATE))
    assert cents(frames.values[frames.times < 1.4], 220).max() < 20
    assert cents(frames.values[frames.times > 1.6], 330).max() < 20


def test_noise_and_an_offset_have_no_pitch():
    assert not FundamentalFrequency().of(Audio(noise(3).samples + 0.1, RATE)).values.any()


def test_a_short_frame_in_the_task_does_not_hide_low_notes():
    feature = FundamentalFrequency().on_grid(Timbre(sample_rate=44100, frame=512))
    assert cents(feature.of(tone(55)).values.mean(), 55) < 10


def test_real_notes():
    folder = reference("instruments")
    with (folder / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["kind"] == "note"]
    errors = []
    for row in rows:
        if row["instrument"] in {"violin", "flute", "trumpet"}:
            hz = FundamentalFrequency().of(decode(folder / row["path"]).audio).values
            errors.append(cents([np.median(hz), hz.mean()], librosa.note_to_hz(row["pitch"])))
    assert len(errors) > 40
    assert (np.mean(np.less(errors, 50), axis=0) >= 0.9).all()


def test_a_harmonic_note():
    audio = note(220, [4, 1, 1, 1, 2, 1])
    assert middle(Tristimulus, audio) == pytest.approx([0.4, 0.3, 0.3], abs=0.005)


def test_every_harmonic_is_found_at_any_pitch():
    for hz in np.geomspace(55, 4000, 12):
        audio = note(hz, SPECTRA["pulses"])
        assert middle(HarmonicEnergy, audio) == pytest.approx(1), hz
        assert middle(Inharmonicity, audio) == pytest.approx(0, abs=0.01), hz


def test_a_partial_between_the_harmonics():
    stray = tone(220 * 7.3, 0.5, 0.05).samples
    audio, share = Audio(note(220, [2, 2, 2, 2]).samples + stray, RATE), 0.25 / 16.25
    assert middle(HarmonicEnergy, audio) == pytest.approx(1 - share, abs=0.001)
    assert middle(Inharmonicity, audio) == pytest.approx(0.6 * share, abs=0.005)
    assert middle(Tristimulus, audio) == pytest.approx([0.25, 0.75, 0], abs=0.005)


def test_noise_is_inharmonic():
    assert Inharmonicity().of(noise(3)).values.mean() == pytest.approx(0.5, abs=0.05)
    assert HarmonicEnergy().of(noise(3)).values.mean() == pytest.approx(0.25, abs=0.05)
