"""What the report says, against the tables of the run and against known answers."""

import base64
import io
import re
import shutil

import numpy as np
import pytest
import soundfile
from scipy.stats import kruskal

from amuse_py.cli.summary import summary
from amuse_py.jobs.outputs import previews
from amuse_py.plugin import Audio
from tests.report.pages import SVG, answers, clusters, figure, header, page_of, saved, texts, words
from tests.support import RATE, noise, overall, read_rows, tone

TRAIN = {"type": "training", "classifier": "naive_bayes"}
VALIDATE = {"type": "validation"}


def test_it_opens_with_the_score(tmp_path, run):
    results = run(clusters(tmp_path), TRAIN, VALIDATE)
    (row,), (answer,) = overall(results), answers(results)
    assert "{value:.3f} accuracy 95 % interval {low:.3f} to {high:.3f}".format(**row) in answer
    assert "36 of 36 tracks" in answer
    assert "commonest answer scores 0.333" in answer
    counts = [row["count"] for row in results["validation/confusion"].to_pylist()]
    squares = [
        g for g in figure(results, "validation-confusion").iter(f"{SVG}g") if len(texts(g)) == 1
    ]
    assert [int(texts(square)[0] or 0) for square in squares] == counts


@pytest.mark.parametrize("measure", ["accuracy", "balanced_error"])
def test_best_follows_the_direction_of_the_measure(tmp_path, run, measure):
    knn = {"name": "knn", "neighbours": {"each": [28, 3, 27]}}
    results = run(clusters(tmp_path), TRAIN | {"classifier": knn}, VALIDATE | {"measures": measure})
    assert re.match(r"neighbours = 3 has the best .* among 3 configurations", answers(results)[0])


def test_seeds_are_averaged(tmp_path, run):
    results = run(clusters(tmp_path), TRAIN, VALIDATE, seed={"each": [5, 6, 7]})
    (answer,), values = answers(results), [row["value"] for row in overall(results)]
    assert "best" not in answer
    assert "means of 3 seeds" in answer
    (row,) = saved(results, "validation-scores")
    assert float(row["accuracy"]) == pytest.approx(np.mean(values))


@pytest.mark.parametrize(
    "knn",
    [
        {"name": "knn", "neighbours": {"each": [25, 1, 9], "as": "k"}},
        {
            "each": ["naive_bayes", *({"name": "knn", "neighbours": k} for k in (25, 1, 9))],
            "as": "k",
        },
    ],
)
def test_a_numeric_axis_gives_a_curve(tmp_path, run, knn):
    results = run(clusters(tmp_path), TRAIN | {"classifier": knn}, VALIDATE)
    (line,) = figure(results, "validation-curve-k").iter(f"{SVG}polyline")
    x, y = np.array([pair.split(",") for pair in line.get("points").split()], float).T
    far, near, middle = (row["value"] for row in overall(results)[-3:])
    assert (x[1] - x[0]) / (x[2] - x[0]) == pytest.approx(8 / 24, abs=0.01)
    assert np.corrcoef(y, [near, middle, far])[0, 1] == pytest.approx(-1, abs=1e-3)


def test_features_are_rated_as_by_kruskal_and_wallis(tmp_path, run):
    step = clusters(tmp_path)
    rows = saved(run(step, TRAIN), "training-features")
    assert (rows[0]["column"], rows[0]["highest in"]) == ("x1", "c")
    for row in rows:
        values = np.array([float(cells[row["column"]]) for cells in read_rows(step["vectors"])])
        statistic = kruskal(*values.reshape(3, -1)).statistic
        assert float(row["variance explained"]) == pytest.approx(statistic / 35)


@pytest.mark.parametrize("one_vs_rest", [False, True])
def test_a_mislabelled_track_is_the_worst(tmp_path, run, one_vs_rest):
    labels = np.repeat(["a", "b"], 20)
    labels[25] = "a"
    step = clusters(tmp_path, "ab", 20, label=labels, path=[f"{n}.wav" for n in range(40)])
    results = run(step, TRAIN | {"one_vs_rest": one_vs_rest}, VALIDATE)
    worst = saved(results, "validation-hardest")[0]
    assert (worst["track"], worst["true"], worst["predicted"]) == ("25.wav", "a", "b")


def test_every_misclassified_track_is_listed(tmp_path, run):
    labels = np.random.default_rng(0).permutation(np.repeat(["a", "b"], 60))
    results = run(clusters(tmp_path, "ab", 60, label=labels), TRAIN, VALIDATE)
    rows = results["validation/predictions"].to_pylist()
    wrong = {(r["row"], r["truth"], r["predicted"]) for r in rows if r["truth"] != r["predicted"]}
    assert len(wrong) > 40
    listed = saved(results, "validation-hardest")
    assert {(row["track"], row["true"], row["predicted"]) for row in listed} == wrong


def test_a_misclassified_track_is_heard_and_its_folder_is_left_alone(run, table):
    soundfile.write(table.parent / "low" / "0.wav", tone(2950, 20).samples[0], RATE)
    before = set(table.parent.rglob("*"))
    features = {"type": "extraction", "features": "spectral_centroid"}
    knn = TRAIN | {"classifier": {"name": "knn", "neighbours": 3}}
    page = page_of(run({"type": "dataset", "table": table}, features, knn, VALIDATE))
    sound = re.search(r'base64,([^"]*)"></audio>low/0.wav', page)[1]
    samples, rate = soundfile.read(io.BytesIO(base64.b64decode(sound)))
    assert len(samples) / rate == pytest.approx(8, abs=0.1)
    pitch = np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)
    assert pitch == pytest.approx(2950, abs=2)
    assert set(table.parent.rglob("*")) == before


def test_numbers_are_drawn_against_the_truth(tmp_path, run):
    ratings = np.repeat([2.5, 5.5, 8.5], 12) + np.linspace(0, 1, 36)
    ratings[3] = 9.5
    results = run(clusters(tmp_path, label=ratings), {"type": "training"}, VALIDATE)
    rows = results["validation/predictions"].to_pylist()
    dots = list(figure(results, "validation-against-truth").iter(f"{SVG}circle"))
    for place, column, sign in (("cx", "truth", 1), ("cy", "predicted", -1)):
        drawn, values = [float(dot.get(place)) for dot in dots], [row[column] for row in rows]
        assert np.corrcoef(drawn, values)[0, 1] == pytest.approx(sign, abs=1e-4)
    worst = saved(results, "validation-hardest")[0]
    assert float(worst["true"]) == 9.5
    assert float(worst["predicted"]) == pytest.approx(rows[3]["predicted"], rel=1e-6)


def test_confidence_is_drawn_for_the_best_configuration(tmp_path, run):
    knn = {"name": "knn", "neighbours": {"each": [60, 9]}}
    results = run(clusters(tmp_path, size=30), TRAIN | {"classifier": knn}, VALIDATE)
    rows = [r for r in results["validation/predictions"].to_pylist() if r["neighbours"] == "9"]
    right = [row["truth"] == row["predicted"] for row in rows if row["confidence"] >= 0.8]
    said = f"keeps {len(right) / 90:.0%}, and then {np.mean(right):.0%} of {len(right)} predictions"
    assert f"{said} are right. Shown for neighbours = 9" in words(page_of(results))
    assert "confidence" in texts(figure(results, "validation-reliability"))


def test_uneven_classes_lead_with_a_measure_that_is_explained(tmp_path, run):
    results = run(clusters(tmp_path, "aaab"), TRAIN, VALIDATE)
    assert re.match(r"Balanced error \(lower .* rare class counts as much", answers(results)[0])
    terms = re.findall("<dt>(.*?)</dt>", page_of(results))
    assert {"balanced error", "f1", "cross validation"} <= set(terms)
    assert "transductive" not in terms


def test_duplicates_neighbours_and_written_audio_are_listed(run, table):
    shutil.copy(table.parent / "low" / "0.wav", table.parent / "low" / "1.wav")
    results = run(
        {"id": "music", "type": "dataset", "table": table},
        {"type": "extraction", "features": "spectral_centroid"},
        {"type": "similarity", "neighbours": 1},
        {"type": "degradation", "input": "music", "apply": "quiet_20", "write": "wav"},
    )
    text = words(page_of(results))
    assert re.search("duplicate_of .*low/1.wav low/0.wav", text)
    assert re.search(r"Neighbours .*low/0.wav 1 low/[2-5]\.wav", text)
    offered = re.search(r'download="neighbours.csv" href="[^,]*,([^"]*)', page_of(results))[1]
    assert base64.b64decode(offered) == (results.output / "similarity/neighbours.csv").read_bytes()
    links = re.findall(r'href="\./([^"]*\.wav)"', page_of(results))
    assert len(links) == 12
    assert all((results.output / link).exists() for link in links)


def test_heat_map_has_the_clean_error_and_the_marks(run, table):
    one_sided = {"name": "mcnemar", "alternative": "worse"}
    drowned = {"name": "noise", "snr": -40}
    results = run(
        {"id": "music", "type": "dataset", "table": table},
        {"id": "worn", "type": "degradation", "apply": {"each": [drowned, "quiet_20", "none"]}},
        {"type": "extraction", "input": "music", "features": "spectral_centroid"},
        TRAIN,
        VALIDATE | {"test": "worn"},
        {"type": "comparison", "axis": "apply", "baseline": "none", "test": one_sided},
    )
    # All six tracks of one class turn wrong.
    assert texts(figure(results, "comparison-heat-map"))[-3:] == ["0.000", "0.500**", "0.000"]
    best, change = answers(results)
    assert "apply none" in best
    assert "noise worse (+0.500, Holm's p" in change

    sounds = re.findall(r"data:audio/mpeg;base64,([^\"]*)", page_of(results))
    original, _, quiet = (soundfile.read(io.BytesIO(base64.b64decode(s)))[0] for s in sounds)
    assert quiet.std() / original.std() == pytest.approx(0.2, rel=0.1)


def test_spectrogram_puts_a_tone_in_its_place():
    late = np.hstack([np.zeros((1, RATE)), tone(1000).samples])
    decibels = previews.spectrogram(Audio(late, RATE))
    assert decibels[:, :90].max() < -150
    assert decibels[:, 150].max() == pytest.approx(-6, abs=1.5)
    height = np.log(1000 / 60) / np.log(RATE / 2 / 60)
    assert 1 - (decibels[:, 150].argmax() + 0.5) / len(decibels) == pytest.approx(height, abs=0.012)


def test_stems_stand_beside_their_yardsticks(tmp_path, run):
    drums = noise(1, 0.3).samples[0] * (np.arange(RATE) % 5000 < 200)
    soundfile.write(tmp_path / "drums.wav", drums, RATE)
    soundfile.write(tmp_path / "mix.wav", drums + tone(440, amplitude=0.2).samples[0], RATE)
    (tmp_path / "songs.csv").write_text("path,drums\nmix.wav,drums.wav\n")
    results = run(
        {"type": "dataset", "table": tmp_path / "songs.csv"},
        {"type": "separation", "method": {"each": ["hpss", "learned_mask"]}, "sources": "drums"},
        VALIDATE | {"measures": "si_sdr", "oracles": ["mixture", "ideal_mask"]},
    )
    rows = [r for r in results["validation/scores"].to_pylist() if r["estimate"] == r["method"]]
    best = max(rows, key=lambda row: row["value"])
    assert re.match(
        f"Median si_sdr of drums .* best of 2 .* separator {best['method']}", answers(results)[0]
    )
    labels = texts(figure(results, "validation-si_sdr"))
    assert [labels.count(name) for name in ("hpss", "mixture", "ideal_mask")] == [1, 1, 1]
    assert "drums (hpss)" in page_of(results)


def test_predictions_are_counted(tmp_path, run):
    results = run(clusters(tmp_path, "ab"), TRAIN, {"type": "classification", "input": "dataset"})
    predicted = results["classification/predictions"]["predicted"].to_pylist()
    assert "The whole table is classification/predictions.csv" in page_of(results)
    bars = texts(figure(results, "classification-counts"))
    assert bars[bars.index("a") + 1] == str(predicted.count("a"))


def test_failures_come_first(run, table):
    (table.parent / "low" / "0.wav").write_text("not audio")
    results = run({"type": "dataset", "table": table}, {"type": "extraction", "features": "rms"})
    assert "11 tracks done (1 failed). More failed than max_failures" in header(results)
    assert saved(results, "failures") == [
        {"track": "low/0.wav", "cause": results.record["failures"][0]["reason"]}
    ]


def test_a_thousand_combinations_stay_readable(tmp_path, run):
    # Labels that stand for the same few models make many combinations at little cost.
    many = lambda name, value: {"as": name, "each": {f"{name} {n}": value(n) for n in range(10)}}  # noqa: E731
    knn = many("model", lambda n: {"name": "knn", "neighbours": n + 1})
    results = run(
        clusters(tmp_path, "ab", 20),
        TRAIN
        | {
            "classifier": knn,
            "prepare": many("scaling", lambda _: "zscore"),
            "combine": many("vote", lambda _: "vote"),
        },
        VALIDATE | {"method": "holdout", "measures": "accuracy"},
        {"type": "comparison", "axis": "model"},
    )
    assert len(saved(results, "validation-scores")) == 1000
    assert "Only 48 of the 100 configurations" in page_of(results)
    assert "Only 16 of the 1,000 combinations" in page_of(results)
    assert len(page_of(results)) < 2_000_000


def test_a_degradation_with_its_own_axis_is_no_configuration(run, table):
    noisy = {"name": "noise", "snr": {"each": [-40, 0, 40]}}
    results = run(
        {"id": "music", "type": "dataset", "table": table},
        {"id": "worn", "type": "degradation", "apply": {"each": [noisy, "none"]}},
        {"type": "extraction", "input": "music", "features": "spectral_centroid"},
        TRAIN | {"classifier": {"each": ["naive_bayes", "knn"]}},
        VALIDATE | {"test": "worn"},
    )
    clean, degraded = answers(results)
    assert re.match(".* among 2 configurations .* apply none ", clean)
    assert (
        "The mean over 3 test sets. The worst is 0.500, with apply = noise, snr = -40" in degraded
    )
    assert len(list(figure(results, "validation-curve-snr-noise").iter(f"{SVG}polyline"))) == 2


def test_the_front_is_drawn_and_the_fair_score_leads(tmp_path, run):
    selection = {"type": "optimization", "validation": {"folds": 3}, "budget": {"evaluations": 32}}
    results = run(clusters(tmp_path), TRAIN, selection, VALIDATE | {"method": {"folds": 2}})
    front = results["optimization/front"].to_pylist()
    drawing = figure(results, "optimization-front")
    assert sorted(tip.text for tip in drawing.iter(f"{SVG}title")) == sorted(
        "features {features:.4g}, balanced_error {balanced_error:.4g}".format(**row)
        for row in front
    )
    _, fair, choice = answers(results)
    assert f"{overall(results)[0]['value']:.3f} accuracy" in fair
    assert re.search(r"chose \d of 4 columns .*optimization/model.amuse", choice)
    assert len(saved(results, "validation-choices")) == 2


def test_a_search_lists_its_settings(tmp_path, run):
    search = {"name": "search", "parameters": {"classifier.neighbours": [27, 3]}}
    results = run(
        clusters(tmp_path),
        TRAIN | {"classifier": "knn"},
        {"type": "optimization", "method": search},
    )
    assert "chose classifier neighbours 3." in answers(results)[0]
    assert {"3", "27"} <= set(texts(figure(results, "optimization-front")))
    assert results["optimization/front"]["set_classifier.neighbours"].to_pylist() == ["3"]


def test_a_measure_of_windows_can_lead(run, table):
    results = run(
        {"type": "dataset", "table": table},
        {"type": "extraction", "features": "spectral_centroid"},
        {"type": "processing", "window": {"seconds": 0.2}},
        TRAIN,
        VALIDATE | {"measures": {"name": "accuracy", "level": "window"}},
    )
    assert re.match(".* 1.000 window accuracy .* answer scores 0.500", answers(results)[0])


def test_too_few_categories_are_not_passed_off_as_no_effect(tmp_path, run):
    knn = {"name": "knn", "neighbours": {"each": [3, 70]}}
    results = run(
        clusters(tmp_path, size=30),
        TRAIN | {"classifier": knn, "one_vs_rest": True, "decision": "uncalibrated"},
        VALIDATE,
        {"type": "comparison", "axis": "neighbours", "test": "wilcoxon"},
    )
    rows = results["comparison/comparison"].to_pylist()
    found = sum(row["p_holm"] < 0.05 for row in rows if row["class"])
    assert f"could be significant. Category by category, {found} of 3 tests" in answers(results)[1]
    assert texts(figure(results, "comparison-heat-map"))[-1] == "0.500†"


def test_a_mean_says_how_many_categories_it_covers(tmp_path, run):
    split = ["train", "test"] * 12 + ["train"] * 12
    results = run(
        clusters(tmp_path, split=split),
        TRAIN | {"one_vs_rest": True},
        VALIDATE | {"measures": "roc_auc"},
    )
    assert "mean of 2 of 3 categories" in summary(results)
    assert "mean of 2 of 3 categories" in answers(results)[0]
    assert saved(results, "validation-scores")[0]["categories"] == "2 of 3"


def test_a_corrected_p_value_is_called_so(tmp_path, run):
    knn = {"name": "knn", "neighbours": {"each": [3, 27, 28]}}
    comparison = {"type": "comparison", "axis": "neighbours"}
    results = run(clusters(tmp_path), TRAIN | {"classifier": knn}, VALIDATE, comparison)
    assert summary(results).count("Holm's p ") == 2


def test_a_comparison_tests_a_reported_measure_and_says_what_it_covers(tmp_path, run):
    results = run(
        clusters(tmp_path, split=["train", "test"] * 12 + ["train"] * 12),
        TRAIN | {"one_vs_rest": True, "classifier": {"each": ["naive_bayes", "knn"]}},
        VALIDATE | {"measures": "roc_auc"},
        {"type": "comparison", "axis": "classifier"},
    )
    assert "comparison: roc auc against" in summary(results)
    assert "over 2 of 3 classes" in summary(results)
    assert saved(results, "comparison")[0]["classes"] == "2 of 3"


@pytest.mark.parametrize("format", ["m3u", "csv"])
def test_tracks_that_are_only_listed_count_as_done(run, table, format):
    results = run({"type": "dataset", "table": table, "where": {"label": "low"}, "write": format})
    assert "6 tracks done (6 left out by the task)" in summary(results)


def test_a_search_is_set_beside_the_same_model_without_it(tmp_path, run):
    search = {"name": "search", "parameters": {"classifier.neighbours": [60, 5]}}
    knn = {"classifier": {"name": "knn", "neighbours": 72}, "decision": "uncalibrated"}
    steps = clusters(tmp_path, size=30), TRAIN | knn
    (without,) = overall(run(*steps, VALIDATE))
    results = run(*steps, {"type": "optimization", "method": search}, VALIDATE)
    scores = f"{overall(results)[0]['value']:.3f} with it and {without['value']:.3f} without"
    assert answers(results)[0].startswith(f"The search helped: accuracy is {scores}")
    assert "chose classifier neighbours 5 in 5 of 5" in answers(results)[0]
    assert "set_" not in words(page_of(results).partition("Provenance</h2>")[0])


def test_only_the_columns_that_a_model_sees_are_rated(tmp_path, run):
    prepare = {
        "each": {"all": "zscore", "alike": "minmax", "blind": {"name": "select", "drop": "x1"}}
    }
    results = run(clusters(tmp_path), TRAIN | {"prepare": prepare}, VALIDATE)
    rows = results["validation/features"].to_pylist()
    assert {row["prepare"] for row in rows if row["column"] == "x1"} == {"all", "alike"}
    assert {row["prepare"] for row in rows} == {"all", "alike", "blind"}


@pytest.mark.parametrize("measure", ["accuracy", "fold_accuracy"])
def test_a_class_is_scored_by_its_recall_even_where_that_is_not_reported(tmp_path, run, measure):
    recalls = run(clusters(tmp_path), TRAIN, VALIDATE)["validation/scores"].to_pylist()
    expected = {f"{r['value']:.3f}" for r in recalls if r["measure"] == "recall" and r["class"]}
    results = run(clusters(tmp_path), TRAIN, VALIDATE | {"measures": measure})
    assert expected | {"recall (higher is better)"} <= set(
        texts(figure(results, "validation-classes"))
    )
    assert {f"{float(r['recall']):.3f}" for r in saved(results, "validation-classes")} == expected


def test_huge_numbers_are_not_taken_for_counts(tmp_path, run):
    plays = clusters(tmp_path, plays=np.linspace(1e11, 9e11, 36))
    results = run(plays, {"type": "training", "target": "plays", "regressor": "knn"}, VALIDATE)
    (scores,) = saved(results, "validation-scores")
    assert float(scores["squared error"]) == overall(results, "squared_error")[0]["value"]


def test_each_target_of_an_axis_has_its_mistakes(tmp_path, run):
    step = clusters(tmp_path, year=np.repeat([1990, 2000, 2010], 12) + np.arange(36) % 12)
    kinds = {"each": {"label": "class", "year": "number"}, "as": "target"}
    targets = {"target": {"each": ["label", "year"], "as": "target"}, "target_type": kinds}
    results = run(step, {"type": "training", **targets}, VALIDATE)
    text = words(page_of(results))
    assert "Misclassified tracks" in text
    assert re.search(r"largest errors .* target = year.* 20[01]\d ", text)
    assert "2,0" not in text.partition("Provenance")[0]
