"""The features `tempo_estimate` and `key_estimate`, on audio with known answers."""

import csv

import librosa
import mir_eval
import numpy as np
import pytest

import amuse_py
from amuse_py.plugin import Audio
from amuse_py_pretrained.key import KEYS, KeyEstimate
from amuse_py_pretrained.tempo import TempoEstimate
from tests.support import RATE, noise, plucked, reference, silence, tone, tune


def tempo_of(audio):
    return TempoEstimate().of(audio).values[0]


def key_of(audio):
    chances = KeyEstimate().of(audio).values[0]
    return KEYS[chances.argmax()], chances.max()


def clicks(bpm, seconds=20, rate=RATE):
    times = np.arange(0.1, seconds - 0.2, 60 / bpm)
    return Audio(librosa.clicks(times=times, sr=rate, length=seconds * rate), rate)


def cadence(tonic, third, cents=0):
    """I, IV, V, I in sine tones, twice."""
    chords = [(0, third, 7), (5, 5 + third, 12), (7, 11, 14), (0, third, 7)] * 2
    hz = librosa.midi_to_hz(60 + tonic + cents / 100 + np.array(chords))
    return Audio(np.hstack([sum(tone(f, 1, 0.2).samples for f in chord) for chord in hz]), RATE)


@pytest.mark.parametrize("bpm", [45, 60, 72.5, 90, 128, 130, 132, 150.3, 174, 200, 230])
def test_a_click_track_gives_its_tempo(bpm):
    found, confidence = tempo_of(clicks(bpm))
    assert found == pytest.approx(bpm, abs=0.1)
    assert confidence > 0.8


def test_a_long_quiet_track_at_another_rate_gives_the_same_tempo():
    audio = clicks(123.4, 400, 8000)
    assert tempo_of(Audio(audio.samples * 1e-6, 8000))[0] == pytest.approx(123.4, abs=0.1)


@pytest.mark.parametrize("audio", [noise(20), tune(20), plucked(220, 20), tone(440, 20), tune(1)])
def test_sound_without_a_pulse_has_a_low_confidence(audio):
    assert tempo_of(audio)[1] < 0.35


@pytest.mark.parametrize("tonic", range(12))
def test_a_cadence_gives_its_key_in_any_tuning(tonic):
    cents = 5 * tonic - 30
    assert key_of(cadence(tonic, 4, cents))[0] == KEYS[tonic]
    assert key_of(cadence(tonic, 3, cents))[0] == KEYS[12 + tonic]


def test_a_melody_alone_has_a_key():
    bars = [5, 7, 9, 5], [9, 10, 12, 12], [12, 14, 12, 10, 9, 5], [5, 0, 5, 5]
    frere_jacques = [pitch for bar in bars for pitch in 2 * bar]
    notes = [tone(hz, 0.4).samples for hz in librosa.midi_to_hz(60 + np.array(frere_jacques))]
    name, confidence = key_of(Audio(np.hstack(notes), RATE))
    assert name == "F major"
    assert confidence > 0.25


@pytest.mark.parametrize("audio", [noise(20), tune(20), clicks(120), tone(440, 9), silence(5)])
def test_sound_without_a_key_has_a_low_confidence(audio):
    assert key_of(audio)[1] < 0.3


def test_real_drums_have_less_of_a_key_than_their_songs():
    songs = sorted(path.parent for path in reference("stems").glob("*/drums.flac"))
    drums, mixtures = (
        [key_of(Audio(*amuse_py.read_audio(song / f"{stem}.flac")))[1] for song in songs]
        for stem in ("drums", "mixture")
    )
    assert np.median(drums) < 0.2
    assert np.median(mixtures) > 0.5


def test_the_weights_fit_the_code():
    """These clips were trained on, so only a change that calls for a new fit can fail here."""
    with reference("gtzan", "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["key"]][::14]
    tempos, keys = [], []
    for row in rows:
        audio = Audio(*amuse_py.read_audio(reference("gtzan", row["path"])))
        tempos.append(abs(tempo_of(audio)[0] / float(row["bpm"]) - 1) < 0.04)
        keys.append(mir_eval.key.weighted_score(row["key"], key_of(audio)[0]))
    assert np.mean(tempos) > 0.75
    assert np.mean(keys) > 0.65
