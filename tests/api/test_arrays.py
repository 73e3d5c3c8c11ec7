import numpy as np
import pytest
import soundfile

import amuse_py
from amuse_py import InvalidInputError
from amuse_py.plugin import TrackFeature
from tests.support import RATE, noise, tone

TONE = tone(1000).samples[0]


class Peak(TrackFeature):
    name = "peak"

    def extract(self, signal):
        return signal.samples.max()


def test_vectors_are_those_of_a_task(run, table):
    features = ["mfcc", "tempo", "onsets"]
    keys = {"apply": "delta", "window": {"seconds": 0.2}, "statistics": ["mean", "max"]}
    written = run(
        {"type": "dataset", "table": table},
        {"type": "extraction", "features": features, "hop": 256},
        {"type": "processing", **keys},
    )["processing/vectors"][:2]
    audio = amuse_py.read_audio(table.parent / "high" / "0.wav")
    vectors = amuse_py.extract(*audio, features, hop=256, **keys)
    assert ["path", "start", "end", *vectors.columns] == written.column_names
    np.testing.assert_array_equal(vectors.values.T, [written[name] for name in vectors.columns])
    np.testing.assert_allclose(vectors.spans.T, [written["start"], written["end"]])


def test_frames_by_name():
    samples = noise().samples[0]
    frames = amuse_py.extract_frames(samples, RATE, ["rms", {"name": "rms", "hop": 100}, "mfcc"])
    assert list(frames) == ["rms[hop=512]", "rms[hop=100]", "mfcc"]
    fine = frames["rms[hop=100]"]
    assert fine.values[50, 0] == pytest.approx(np.sqrt(np.mean(samples[3976:6024] ** 2)), 1e-4)
    assert fine.times[1] == pytest.approx(100 / RATE)
    assert (frames["mfcc"].columns[-1], frames["mfcc"].values.shape) == ("mfcc_13", (44, 13))


def test_the_rate_counts_and_a_plugin_may_be_an_object():
    vectors = amuse_py.extract(TONE, 2.0 * RATE, ["spectral_centroid", Peak()], statistics="median")
    assert vectors.values[0] == pytest.approx([2000, 0.5], rel=0.02)


@pytest.mark.parametrize("samples", [TONE, TONE[None], np.stack([TONE, TONE / 2]).astype(float)])
def test_results_have_the_shape_of_the_input_and_are_the_callers_own(samples):
    quiet = amuse_py.degrade(samples, RATE, {"name": "gain", "decibels": -20})
    np.testing.assert_allclose(quiet, samples / 10, atol=1e-7)
    stems = amuse_py.separate(samples, RATE, ["original", "drums", "harmonic"], method="hpss")
    np.testing.assert_allclose(stems["drums"] + stems["harmonic"], samples, atol=1e-4)
    assert stems["harmonic"].std() > 5 * stems["drums"].std()
    for result in (*stems.values(), amuse_py.degrade(samples, RATE, "none")):
        assert (result.shape, result.flags.writeable) == (samples.shape, True)
        assert not np.shares_memory(result, samples)


def test_the_seed_decides_the_noise():
    first, again, other = (amuse_py.degrade(TONE, RATE, "white_noise", seed=s) for s in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize(
    ("samples", "rate", "message"),
    [
        (np.stack([TONE, TONE], axis=1), RATE, r"pass samples\.T"),
        ((TONE * 32767).astype(np.int16), RATE, "int16.*Divide"),
        ("song.wav", RATE, "use read_audio"),
        (np.zeros(0), RATE, r"shape \(0,\)"),
        (np.zeros((1, 1, 9)), RATE, "shape"),
        (np.array([0, np.nan]), RATE, "NaN"),
        (TONE, 44.1, "the rate is 44.1"),
        (TONE, "mfcc", "the rate is 'mfcc'"),
        (RATE, TONE, "the rate is array"),
    ],
)
def test_audio_that_would_be_misread_is_refused(samples, rate, message):
    with pytest.raises(InvalidInputError, match=message):
        amuse_py.extract(samples, rate, "rms")


@pytest.mark.parametrize(
    ("function", "name", "nearest"),
    [("extract", "mfc", "mfcc"), ("degrade", "vinil", "vinyl"), ("separate", "drum", "drums")],
)
def test_a_wrong_name_gets_the_nearest(function, name, nearest):
    with pytest.raises(InvalidInputError, match=f"Did you mean '{nearest}'"):
        getattr(amuse_py, function)(TONE, RATE, name)


def test_what_a_task_flags_is_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="left no frame"):
        amuse_py.extract(np.zeros(RATE), RATE, "rms", apply="at_onsets")
    soundfile.write(file := tmp_path / "cut.wav", TONE, RATE)
    file.write_bytes(file.read_bytes()[:9000])
    with pytest.warns(UserWarning, match="truncated"):
        amuse_py.read_audio(file)
    with pytest.raises(InvalidInputError, match=r"gone\.wav"):
        amuse_py.read_audio(tmp_path / "gone.wav")


def test_extract_refuses_what_a_task_refuses():
    from amuse_py.plugin import Statistic

    class Endless(Statistic):
        name = "endless"

        def summarise(self, frames):
            return np.full(frames.values.shape[1], np.inf)

    with pytest.raises(amuse_py.AmuseError, match="rms: its processing gave infinite values"):
        amuse_py.extract(np.ones(2000), 22050, "rms", statistics=Endless())
