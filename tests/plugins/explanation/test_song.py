"""`explain` finds the stretch and the feature that hold a cue."""

import re

import numpy as np
import pytest
import soundfile

import amuse_py
from amuse_py.parallel.executor import InProcess
from amuse_py_explanation.song import Stretch, explain, find_stretches
from tests.support import RATE, silence, tone, tune

FEATURES = ["spectral_centroid", "rms"]


def song(seconds, seed, whistle=(0, 0)):
    samples = tune(seconds, seed).samples[0].copy()
    first, last = (round(time * RATE) for time in whistle)
    samples[first:last] += tone(6000, seconds, 0.03).samples[0, first:last]
    return samples


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("songs")
    for seed in range(20):
        soundfile.write(folder / f"{seed}.wav", song(2, seed, (0, 2 * (seed % 2))), RATE)
    return [folder / f"{seed}.wav" for seed in range(20)]


def fit(paths, labels=("plain", "whistle") * 10, window=None, **keys):
    vectors = amuse_py.vectorize(paths, FEATURES, cache=None, executor=InProcess(), window=window)
    return amuse_py.fit(vectors, labels, **keys)


@pytest.mark.parametrize("keys", [{}, {"window": {"seconds": 1}}])
def test_the_stretch_with_the_cue_comes_first(paths, keys):
    (found,) = explain(fit(paths, **keys), song(40, 99, (11, 16)), RATE, of="whistle")
    first, second = found.stretches[:2]
    assert (first.start, first.end) == pytest.approx((11, 16), abs=2)
    assert first.weight > 3 * abs(second.weight)


def test_the_features_add_up_to_the_difference_from_the_training_tracks(paths):
    model = fit(paths)
    (found,) = explain(model, song(2, 99, (0, 2)), RATE)
    assert (found.answer, found.withheld) == ("whistle", "")
    assert found.features["spectral_centroid"] > 3 * abs(found.features["rms"])
    assert sum(found.features.values()) == pytest.approx(found.score - 0.5, abs=0.05)


def test_overlapping_windows_place_a_cue_where_they_agree():
    spans = np.arange(7.0)[:, None] + [0, 2]
    assert find_stretches(spans, np.array([0, 0, 0.5, 1, 0.5, 0, 0])) == [Stretch(3, 5, 0.5)]


def test_the_command_explains_a_class_a_number_and_silence(paths, cli):
    soundfile.write("song.wav", song(30, 99, (10, 15)), RATE)
    soundfile.write("silence.wav", silence().samples[0], RATE)
    fit(paths).save("class.amuse")
    fit(paths, [0.5, 90.5] * 10, target_type="number").save("number.amuse")
    lines = cli("explain", "class.amuse", "song.wav", "--class", "whistle").stdout.splitlines()
    assert re.fullmatch(r" +for whistle +\+0\.\d+  0:10\.0 to 0:15\.0", lines[2])
    assert "0:10.0 to 0:15.0" in cli("explain", "number.amuse", "song.wav").stdout.splitlines()[2]
    assert "no answer (silent)" in cli("explain", "class.amuse", "silence.wav").stdout
    wrong = cli("explain", "class.amuse", "song.wav", "--class", "wistle")
    assert wrong.exit_code == 2
    assert "Did you mean 'whistle'" in wrong.stderr
