"""The step `explanation` finds planted cues, and nothing where there is none."""

import numpy as np
import pytest
import soundfile
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression

import amuse_py
from amuse_py.plugin import Audio
from amuse_py_explanation.audio import BandSwap, matched
from amuse_py_explanation.files import _settings
from tests.benchmarks.explanation import drum_hits, encode, overall, pulsed_noise, warns
from tests.support import RATE, noise, tone, tune, write_vectors

MFCC, TRAINING = {"type": "extraction", "features": "mfcc"}, {"type": "training"}
FOLDS = {"name": "cross_validation", "folds": "fold"}


def explanation(**keys):
    return {"type": "explanation", **keys}


def vectors(folder, x, **columns):
    table = write_vectors(folder / "vectors.csv", x, fold=np.arange(len(x)) % 4 + 1, **columns)
    return {"type": "dataset", "vectors": table, "features": "x*"}


def planted(folder, cue, count=32):
    """Tunes of several lengths, rates and channels. Every other one has the cue."""
    rng = np.random.default_rng(0)
    for number in range(count):
        samples = tune(1 + number // 2 % 2 / 4, number).samples[0]
        samples = samples + noise(len(samples) / RATE, 0.002, seed=number).samples[0]
        name, samples = ("cue", cue(samples, rng)) if number % 2 else ("plain", samples)
        audio = Audio([samples] * (1 + number // 4 % 2), RATE).resampled(
            (RATE, 32000)[number // 8 % 2]
        )
        (folder / "music" / name).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / "music" / name / f"{number}.wav", audio.samples.T, audio.rate)
    return {"type": "dataset", "folder": folder / "music"}


def findings(results, kind):
    return [each for each in results.record["steps"][-1]["findings"] if each["kind"] == kind]


def assert_leads(rows, part):
    assert rows[0]["part"] == part
    assert rows[0]["low"] > 0
    assert rows[0]["importance"] > 3 * rows[1]["importance"]


@pytest.mark.parametrize(("kind", "measure"), [("classifier", "accuracy"), ("regressor", "r2")])
def test_importances_agree_with_scikit_learn(run, tmp_path, kind, measure):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 4))
    y = x @ [3, 1.5, 0.7, 0] + rng.normal(size=400)
    y, estimator = (y, LinearRegression()) if measure == "r2" else (y > 0, LogisticRegression())
    training = TRAINING | {kind: estimator, "decision": "uncalibrated"}
    step = explanation(method=FOLDS, measure=measure, repeats=100)
    rows = overall(run(vectors(tmp_path, x, label=y), training, step))
    peer = [
        permutation_importance(
            estimator.fit(x[~test], y[~test]),
            x[test],
            y[test],
            n_repeats=30,
            random_state=rng.integers(99),
        ).importances_mean
        for test in np.arange(400) % 4 == np.c_[:4]
    ]
    assert [row["part"] for row in rows] == ["x0", "x1", "x2", "x3"]
    found = [row["importance"] for row in rows]
    assert found == pytest.approx(np.mean(peer, axis=0), abs=0.02, rel=0.05)


def test_copies_of_a_feature_are_also_swapped_together(run, tmp_path):
    x = np.random.default_rng(0).normal(size=(160, 6))
    x[:, 1:3] = x[:, :1] + 0.1 * x[:, 1:3]
    x[::7, 5] = np.nan
    rows = overall(run(vectors(tmp_path, x, label=x[:, 0] > 0), TRAINING, explanation()))
    assert rows[0]["part"] == "x0 + x1 + x2"
    assert rows[0]["importance"] > 2 * rows[1]["importance"]


def test_each_tag_has_its_own_feature(run, tmp_path):
    x = np.random.default_rng(0).normal(size=(120, 3))
    dataset = vectors(tmp_path, x, calm=x[:, 0] > 0, loud=x[:, 2] > 0)
    results = run(dataset, TRAINING | {"target": ["calm", "loud"]}, explanation())
    rows = results["explanation/importance"].to_pylist()
    clear = {(row["class"], row["part"]) for row in rows if row["class"] and row["low"] > 0}
    assert clear == {("calm", "x0"), ("loud", "x2")}


def test_random_labels_leave_few_intervals_above_zero(run, tmp_path):
    rng = np.random.default_rng(0)
    x, artists = rng.normal(size=(20, 60)).repeat(5, axis=0), np.arange(100) // 5
    labels = rng.permutation(20)[artists] % 2 == 0
    dataset = vectors(tmp_path, x + rng.normal(size=x.shape), label=labels, artist=artists)
    rows = overall(run(dataset | {"group": "artist"}, TRAINING, explanation(repeats=2)))
    assert len(rows) >= 60
    assert np.mean([row["low"] > 0 for row in rows]) <= 0.06


def test_leaving_one_group_out_still_finds_the_feature(run, tmp_path):
    x = np.random.default_rng(0).normal(size=(48, 3))
    x[:24, 1] += 6
    dataset = vectors(tmp_path, x, label=np.arange(48) < 24, artist=np.arange(48) // 3)
    step = explanation(method={"folds": "artist"})
    assert_leads(overall(run(dataset | {"group": "artist"}, TRAINING, step)), "x1")


def test_a_cue_in_one_octave_is_found_played_and_cached(run, tmp_path):
    window = {"type": "processing", "window": {"seconds": 0.5, "hop_seconds": 0.25}}
    features = {"type": "extraction", "features": {"name": "mfcc", "coefficients": 30}}
    cue = lambda samples, rng: samples + tone(2800, len(samples) / RATE, 0.05).samples[0]  # noqa: E731
    steps = (
        planted(tmp_path, cue),
        features,
        window,
        TRAINING,
        explanation(by=["bands", "features"]),
    )
    results = run(*steps)
    rows = [row for row in overall(results) if row["by"] == "bands"]
    assert_leads(rows, "2000-4000 Hz")
    assert {"0-125 Hz", "125-250 Hz", "8000-16000 Hz"} < {row["part"] for row in rows}
    assert "2000-4000 Hz" in findings(results, "answer")[0]["text"]
    page = (results.output / "report.html").read_text("utf-8")
    assert "The most telling swap" in page
    assert "Columns, best first" not in page
    assert not any(kind["computed"] for kind in run(*steps).record["work_by_kind"].values())


def test_a_cue_in_the_drums_is_found(run, tmp_path):
    step = explanation(by="stems", separator="hpss")
    results = run(planted(tmp_path, drum_hits), MFCC, TRAINING, step)
    assert_leads(overall(results), "drums")


def test_a_swap_takes_one_octave_from_the_partner_at_the_level_of_the_track():
    audio = Audio(tone(300).samples + tone(1500).samples, RATE)
    partner = Audio(
        0.1 * (tone(700, 0.5, rate=8000).samples + tone(1200, 0.5, rate=8000).samples), 8000
    )
    swap = BandSwap(rate=RATE)
    versions = dict(zip(swap.names(), swap.apply(audio, partner), strict=True))
    amplitudes = np.abs(np.fft.rfft(versions["1000-2000 Hz"].samples[0])) * 2 / RATE
    assert amplitudes[[300, 700, 1200, 1500]] == pytest.approx([0.5, 0, 0.5, 0], abs=0.01)
    assert not matched(Audio(np.zeros(9), RATE), audio).samples.any()


@pytest.mark.parametrize(("suffix", "codec"), [("mp3", "libmp3lame"), ("opus", "libopus")])
@pytest.mark.parametrize("other_rate", [48_000, 96_000])
def test_classes_at_different_bit_rates_are_reported(run, tmp_path, suffix, codec, other_rate):
    for number in range(24):
        (folder := tmp_path / "music" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        rate = (48_000, other_rate)[number % 2]
        encode(folder / f"{number}.{suffix}", noise(seed=number).samples[0], codec, rate)
    results = run(
        {"type": "dataset", "folder": folder.parent}, MFCC, TRAINING, explanation(by="files")
    )
    assert warns(results) == (other_rate == 96_000)
    if warns(results):
        assert "the files' bit rate alone" in findings(results, "answer")[0]["text"]


def test_variable_bit_rates_of_one_setting_count_as_equal():
    assert _settings(np.array([0, 170, 190, 215, 60, 66])).tolist() == [0, 2, 2, 2, 1, 1]


def test_a_degradation_is_blamed_on_the_feature_that_it_moves(run, tmp_path):
    dataset = planted(tmp_path, lambda samples, rng: pulsed_noise(samples, rng) * 3)
    worn = {
        "id": "worn",
        "type": "degradation",
        "apply": {"each": ["none", "quiet_20", "quiet_80"]},
    }
    features = {"type": "extraction", "input": "dataset", "features": ["rms", "zero_crossing_rate"]}
    validation = {"type": "validation", "test": "worn"}
    results = run(dataset, worn, features, TRAINING, validation, explanation(by="features"))
    rows = [
        row for row in results["explanation/degradation"].to_pylist() if "quiet_20" in row.values()
    ]
    assert [row["feature"] for row in rows] == ["rms", "zero_crossing_rate"]
    assert rows[0]["shift"] > 10 * rows[1]["shift"]
    assert rows[0]["low"] > 0
    relies, hurts = (answer["text"] for answer in findings(results, "answer"))
    assert "rms" in relies
    assert "quiet_20" in hurts
    assert "rms moves most" in hurts


def test_a_tree_is_shown_as_rules(run, tmp_path):
    x = np.c_[np.arange(60.0), np.zeros(60)]
    dataset = vectors(tmp_path, x, label=np.repeat(["low", "middle", "top"], 20))
    results = run(dataset, TRAINING | {"classifier": {"each": ["c45", "knn"]}}, explanation())
    (rules,) = findings(results, "text")
    assert rules["text"].splitlines() == [
        "low (100%) if x0 <= 19",
        "middle (100%) if x0 > 19 and x0 <= 39",
        "top (100%) if x0 > 39",
    ]
    assert [row[:2] for row in findings(results, "answer")[0]["table"][1:]] == [
        ["c45", "x0"],
        ["knn", "x0"],
    ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"by": "bands"}, "by: 'bands' needs audio"),
        ({"sources": "drum"}, "Did you mean 'drums'"),
        ({"measure": "accuracy"}, "measure: accuracy judges classes"),
    ],
)
def test_mistakes_are_named(run, tmp_path, keys, message):
    x = np.random.default_rng(0).normal(size=(20, 2))
    with pytest.raises(amuse_py.InvalidInputError, match=message):
        run(vectors(tmp_path, x, label=x[:, 0]), TRAINING, explanation(**keys))
