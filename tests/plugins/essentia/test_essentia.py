from importlib.util import find_spec
from typing import get_args

import numpy as np
import pytest

from amuse_py.plugin import Audio, Feature, Signal
from amuse_py_essentia import amuse_plugins, extractor
from amuse_py_essentia.library import algorithms, spectra
from tests.support import RATE, noise, silence, tone

pytestmark = pytest.mark.skipif(not find_spec("essentia"), reason="essentia is not installed")


@pytest.fixture
def extract(registry):
    def values(name, audio, **parameters):
        return registry.make(Feature, {"name": f"essentia.{name}", **parameters}).of(audio).values

    return values


def chord(*notes, seconds=1.0, pitch=440):
    partials = (
        tone(k * pitch * 2 ** ((note - 69) / 12), seconds, 0.1 * 0.6 ** (k - 1)).samples
        for note in notes
        for k in range(1, 6)
    )
    return Audio(sum(partials), RATE)


def joined(*parts):
    return Audio(np.hstack([part.samples for part in parts]), RATE)


def clicks(bpm, seconds):
    burst = noise(0.02, 0.3)
    return joined(*[burst, silence(60 / bpm - 0.02)] * round(seconds * bpm / 60))


def middle(values):
    return values[len(values) // 2]


def strongest(values, count):
    return sorted(np.argsort(values)[-count:].tolist())


AWKWARD = {
    "silence": silence(0.5),
    "one sample": Audio(np.ones(1), 44_100),
    "short": noise(0.05),
    "constant": Audio(np.full(5000, 0.5), RATE),
    "faint": noise(0.2, 1e-20),
    "gap": joined(noise(0.3), silence(0.4), noise(0.3)),
    "six channels": noise(0.1, channels=6),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_clips_are_finite_and_print_nothing(case, capfd):
    signal = Signal(AWKWARD[case], RATE, 2048, 512)
    for plugin in amuse_plugins():
        assert np.isfinite(plugin().of(signal).values).all()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("plugin", amuse_plugins())
def test_silence_gives_the_documented_values(plugin):
    expected = {"tuning": 440, "loudness": [-70, 0], "loudness_curve": -70}
    frames = plugin().of(silence())
    assert (frames.values == expected.get(plugin.name.partition(".")[2], 0)).all()
    assert (len(frames) == 0) == (plugin.name == "essentia.beats")


def test_transcription_explains_overtones_away(extract):
    played = [43, 60, 64]
    notes = middle(extract("semitone_spectrum", chord(*played)))
    plain = middle(extract("semitone_spectrum", chord(*played), transcribe=False))
    assert [21 + note for note in strongest(notes, 3)] == played
    fundamental, twelfth = 43 - 21, 62 - 21
    assert notes[twelfth] / notes[fundamental] < 0.5 * plain[twelfth] / plain[fundamental]


def test_chroma_and_bass_begin_at_c(extract):
    audio = chord(40, 60, 64, 67, pitch=446)
    assert strongest(middle(extract("nnls_chroma", audio)), 3) == [0, 4, 7]
    assert middle(extract("bass_chroma", audio)).argmax() == 4


def test_notes_are_folded_as_essentia_folds_them(extract):
    signal = Signal(noise(0.5), 44_100, 16_384, 2048)
    with algorithms() as standard:
        magnitudes = spectra(standard, signal, type="hann", normalized=False)
        rows, means, local = zip(
            *map(standard.LogSpectrum(frameSize=8193), magnitudes), strict=True
        )
        nnls = standard.NNLSChroma(frameSize=8193, useNNLS=False)
        *_, bass, treble = nnls(np.array(rows), means[-1], np.array(local, np.float32))
    for name, from_a in {"bass_chroma": bass, "nnls_chroma": treble}.items():
        ours = extract(name, signal, transcribe=False)
        np.testing.assert_allclose(ours, np.roll(from_a, -3, axis=1), atol=1e-3)


@pytest.mark.parametrize("pitch", [435, 440, 446])
def test_tuning(extract, pitch):
    assert extract("tuning", chord(60, 64, 67, pitch=pitch)) == pytest.approx(pitch, abs=1)


@pytest.mark.parametrize("size", [12, 36])
def test_hpcp_begins_at_c(extract, size):
    assert middle(extract("hpcp", tone(293.66), size=size)).argmax() == 2 * size // 12


@pytest.mark.parametrize("hop", [2048, 22_050])
def test_chords(registry, hop):
    chords = registry.make(Feature, {"name": "essentia.chords", "seconds": 0.5, "hop": hop})
    values = chords.of(joined(chord(58, 62, 65, seconds=2), chord(54, 57, 61, seconds=2))).values
    found = [chords.columns()[row[:24].argmax()] for row in values[[1, -2]]]
    assert found == ["essentia.chords_Bb_major", "essentia.chords_Fsharp_minor"]


@pytest.mark.parametrize(("tonic", "minor"), [(0, 0), (3, 0), (6, 1), (11, 1)])
def test_key_of_a_cadence(extract, tonic, minor):
    steps = [(0, 4 - minor), (5, 4 - minor), (7, 4), (0, 4 - minor)]
    triads = [48 + tonic + root + np.array([0, 12, 12 + third, 19]) for root, third in steps]
    cadence = joined(*(chord(*triad, seconds=0.5) for triad in triads))
    assert extract("key", cadence)[0, :2].tolist() == [tonic, minor]


def test_a_semitone_is_more_dissonant_than_an_octave(extract):
    rough, smooth = (middle(extract("dissonance", chord(69, note)))[0] for note in (70, 81))
    assert rough > 2 * smooth


def test_loudness_of_the_standards_sine(extract):
    mono = tone(1000, 4, 10 ** (-23 / 20))
    opposed = Audio(mono.samples * [[1], [-1]], RATE)
    assert extract("loudness", opposed)[0] == pytest.approx([-23, 0], abs=0.1)
    assert extract("loudness", mono)[0] == pytest.approx([-26, 0], abs=0.1)
    assert middle(extract("loudness_curve", opposed)) == pytest.approx([-23, -23], abs=0.1)


def test_the_loudness_curve_keeps_time(extract):
    burst = joined(silence(1.8), tone(1000, 0.4), silence(1))
    assert extract("loudness_curve", burst)[:, 0].argmax() == 20


def test_tempo_and_beats_of_clicks_after_a_silence(registry, extract):
    signal = Signal(joined(silence(10.25), clicks(120, 8)), RATE, 2048, 512)
    assert extract("rhythm", signal)[0, 0] == pytest.approx(120, rel=0.02)
    beats = registry.make(Feature, "essentia.beats").of(signal).times
    assert len(beats) >= 12
    assert beats.min() > 10
    assert beats % 0.5 == pytest.approx(0.25, abs=0.05)


def test_a_pulse_is_more_danceable_than_a_swell(extract):
    swell = Audio(noise(10).samples * np.hanning(10 * RATE), RATE)
    assert extract("danceability", clicks(120, 10)) > 2 * extract("danceability", swell)


def test_music_extractor_declares_what_essentia_gives():
    audio = joined(*[chord(57, 60, 64, seconds=0.4), silence(0.1)] * 6)
    everything = extractor.MusicExtractor(statistics=get_args(extractor.Summary))
    found = extractor._descriptors(Signal(audio, 44_100, 2048, 512))
    wanted = {name for name in found if not name.startswith("metadata")}
    assert wanted - {"rhythm.beats_position"} == set(everything._widths())

    feature = extractor.MusicExtractor()
    values = dict(zip(feature.columns(), feature.of(audio).values[0], strict=True))
    assert values["essentia.rhythm.bpm"] == pytest.approx(120, rel=0.02)
    assert [values[f"essentia.tonal.key_edma.{part}"] for part in ("key", "scale")] == [9, 1]
    # Equal in a second run, although the audio has silent frames.
    assert values["essentia.lowlevel.mfcc.mean_2"] == found["lowlevel.mfcc.mean"][1]
    variance = pytest.approx(found["lowlevel.mfcc.var"][1], rel=0.02)
    assert values["essentia.lowlevel.mfcc.cov_14"] == variance


def test_what_essentia_cannot_measure_is_flagged(extract):
    quiet, wide = (Signal(AWKWARD[case], RATE, 2048, 512) for case in ("silence", "six channels"))
    extract("music_extractor", quiet)
    extract("loudness", wide)
    assert "too quiet" in quiet.flags.pop()
    assert "mono mix" in wide.flags.pop()
