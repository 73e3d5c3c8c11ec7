"""Every stored output of the Audio Degradation Toolbox."""

import json

import numpy as np
import pytest
import soundfile

from amuse_py.plugin import Audio
from amuse_py_degradations import noise
from tests.support import reference

GOLDEN = reference("adt", "golden")
ASSETS = reference("adt", "assets")
CASES = {
    case["id"]: case for case in json.loads((GOLDEN / "manifest.json").read_text("utf-8"))["cases"]
}
RECORDINGS = {
    "GoogleNexusOneFrontMic": ASSETS / "IR_GoogleNexusOneFrontMic.flac",
    "GoogleNexusOneFrontSpeaker": ASSETS / "IR_GoogleNexusOneFrontSpeaker.flac",
    "PubEnvironment1": ASSETS / "restaurant08.flac",
}
TOOLBOX = {"toolbox": True}
# The toolbox's unit: ours, the settings that imitate it, and whether the toolbox normalises.
UNITS = {
    "normalizeAudio": ("normalise", {}, False),
    "addNoise": ("noise", {}, True),
    "addSound": ("sound", {}, True),
    "applyAliasing": ("aliasing", {}, True),
    "applyClipping": ("overdrive", {}, False),
    "applyClippingAlternative": ("clipping", {}, False),
    "applyDelay": ("delay", {}, False),
    "applyDynamicRangeCompression": ("compressor", TOOLBOX, True),
    "applyHarmonicDistortion": ("harmonic_distortion", {}, True),
    "applyHighpassFilter": ("high_pass", TOOLBOX, False),
    "applyLowpassFilter": ("low_pass", TOOLBOX, False),
    "applyImpulseResponse": ("impulse_response", {"timing": "toolbox"}, True),
    "applySpeedup": ("speed_up", {}, True),
    "applyWowResampling": ("wow", TOOLBOX, False),
    "applyMp3Compression": ("mp3", {}, True),
    "adaptiveEqualizer": ("adaptive_equaliser", TOOLBOX, True),
    "applyMfccMeanAdaption": ("mfcc_adaptation", TOOLBOX, True),
}
PARAMETERS = {
    "maxAmplitude": "peak",
    "noiseColor": "colour",
    "snrRatio": "snr",
    "dsFrequency": "rate",
    "percentOfSamples": "percent",
    "numSamplesClipped": "count",
    "nSample": "samples",
    "forgettingTime": "memory",
    "compressorThreshold": "threshold",
    "compressorSlope": "slope",
    "attackTime": "attack",
    "releaseTime": "release",
    "delayTime": "lookahead",
    "stopFrequency": "stop_edge",
    "passFrequency": "pass_edge",
    "changeInPercent": "percent",
    "intensityOfChange": "percent",
    "frequencyOfChange": "frequency",
    "upsamplingFactor": "oversampling",
}
SWITCHES = {
    "normalizeOutputAudio",
    "clipAPercentageOfSamples",
    "loadInternalMagFreqResp",
    "computeMagFreqRespFromAudio",
}


def read(name):
    samples, rate = soundfile.read(GOLDEN / name, always_2d=True)
    return Audio(samples.T, rate)


def translated(case):
    """The case's chain as our units."""
    for step in case["chain"]:
        name, settings, normalises = UNITS[step["unit"]]
        spec = {"name": name, **settings}
        if name == "impulse_response" and case["revision"] == "2014":
            spec["timing"] = "toolbox_2014"
        for key, value in step["parameters"].items():
            if isinstance(value, dict):
                spec["file"] = GOLDEN / value["file"]
            elif value in RECORDINGS:
                spec["file"] = RECORDINGS[value]
            elif key == "compressionLevel":
                spec["kbps"] = {"maximum": 32, "strong": 64}[value]
            elif key == "preNormalization":
                spec["drive" if name == "overdrive" else "input_level"] = value
            elif key not in SWITCHES:
                spec[PARAMETERS[key]] = value
        yield spec
        if step["parameters"].get("normalizeOutputAudio", normalises):
            yield {"name": "normalise"}


def as_preset(case):
    """The preset that the case ran, given the case's recordings."""
    name = case.get("preset") or case["id"].removeprefix("standin_")
    keys = {"impulse_response": "response_file", "sound": "sound_file"}
    files = {keys[spec["name"]]: spec["file"] for spec in translated(case) if "file" in spec}
    return [{"name": f"adt.{name}", **files}]


def stored_noise(seed, channels, length):
    source = read("in/uniform.flac").samples[0]
    return source[: channels * length].reshape(channels, length).copy()


def snr(original, coded):
    coded = coded * (original @ coded) / (coded @ coded)
    return 10 * np.log10(np.sum(original**2) / np.sum((original - coded) ** 2))


def bandwidth(original, coded):
    """Where, in Hz, the codec has made the audio 10 dB weaker than it makes it overall."""
    before, after = (np.abs(np.fft.rfft(x[: 4 * 22050]))[1:] ** 2 for x in (original, coded))
    gains = after.reshape(-1, 300).sum(axis=1) / before.reshape(-1, 300).sum(axis=1)
    return 75 * np.flatnonzero(gains > 0.1 * np.median(gains)).max()


def check(case, specs, make, host):
    source, expected = read(case["input"]), read(case["output"])
    audio, times = source, np.array(case["times_in"])
    for spec in specs:
        plugin = make(**spec)
        drawn = plugin.draw(np.random.default_rng(0))
        times = plugin.move(times, audio.rate, drawn, host)
        audio = plugin.apply(audio, drawn, host)
    np.testing.assert_allclose(times, case["times_out"], rtol=0, atol=1e-8)
    if case["kind"] != "codec":
        np.testing.assert_allclose(audio.samples, expected.samples, rtol=0, atol=1e-6, strict=True)
        return
    late = 576 if case["id"] == "mp3_maximum" else 0
    original, ours, theirs = source.samples[0], audio.samples[0], expected.samples[0, late:]
    theirs = theirs[: source.length]
    assert audio.length == source.length
    assert snr(original, ours) == pytest.approx(snr(original, theirs), abs=2)
    assert snr(original, ours) > max(snr(original, np.roll(ours, lag)) for lag in (-1, 1))
    assert bandwidth(original, ours) == pytest.approx(bandwidth(original, theirs), abs=300)


@pytest.fixture(autouse=True)
def _the_toolbox_noise(monkeypatch):
    monkeypatch.setattr(noise, "uniform", stored_noise)


def test_all_cases_are_found():
    assert len(CASES) == 43


@pytest.mark.parametrize("name", CASES)
def test_units(name, make, host):
    check(CASES[name], translated(CASES[name]), make, host)


@pytest.mark.parametrize("name", [n for n in CASES if n.startswith(("preset_", "standin_"))])
def test_presets(name, make, host):
    check(CASES[name], as_preset(CASES[name]), make, host)
