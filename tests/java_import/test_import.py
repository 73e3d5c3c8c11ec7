"""`import-amuse`, on a workspace whose paths are those of another machine."""

import json

import pytest

from amuse_py.java_import import methods
from amuse_py.java_import.rows import Remarks
from amuse_py.plugin import Classifier, Processor, Transform
from tests.java_import import files
from tests.plugins.learning.cases import blobs, transformed
from tests.support import write_collection

OLD = "/home/old/amuse"
MODE = {
    "AttributesToPredict": "[0, 1]",
    "AttributesToIgnore": "[]",
    "RelationshipType": "BINARY",
    "LabelType": "MULTICLASS",
    "MethodType": "SUPERVISED",
}
FEATURES = {
    "InputFeatures": "1-9-8[true_false_false]__0[true_true]__200ms_100ms_mine",
    "InputFeatureType": "PROCESSED_FEATURES",
}
PROCESSING = {
    "FileList": f"{OLD}/tracks.arff",
    "InputSourceType": "RAW_FEATURE_LIST",
    "Input": f"{OLD}/tasks/lists/features.arff",
    "ReductionSteps": "1-9-8[true_false_false]",
    "Unit": "MILLISECONDS",
    "AggregationWindowSize": 200,
    "AggregationWindowStepSize": 100,
    "MatrixToVectorMethod": "0[true_true]",
    "FeatureDescription": "mine",
}
TRAINING = FEATURES | MODE
TRAINING |= {
    "AlgorithmId": "3[2]",
    "PreprocessingAlgorithmId": -1,
    "GroundTruthSource": 7,
    "GroundTruthSourceType": "CATEGORY_ID",
    "PathToOutputModel": f"{OLD}/my_model-1.mod",
}
VALIDATION = FEATURES | MODE
VALIDATION |= {
    "ValidationMethodId": "1[3_5]",
    "MeasureList": f"{OLD}/measures.arff",
    "InputToValidate": 7,
    "GroundTruthSourceType": "CATEGORY_ID",
    "ClassificationAlgorithmId": "4",
}
CLASSIFICATION = FEATURES | MODE
CLASSIFICATION |= {
    "InputSource": f"{OLD}/tracks.arff",
    "InputSourceType": "FILE_LIST",
    "AlgorithmId": "1[10]",
    "GroundTruthCategoryId": 7,
    "PathToInputModel": -1,
    "MergeTrackResults": 1,
}


@pytest.fixture
def home(tmp_path):
    home = write_collection(tmp_path / "amuse" / "music").parents[1]
    rows = [
        (f"{OLD}/music/{label}/{number}.wav", "milliseconds", 0, -1, *memberships)
        for label, memberships in (("high", (1, 0)), ("low", (0, 1)))
        for number in range(6)
    ]
    files.ground_truth(home / "truth.arff", ["High", "Low"], rows)
    files.ground_truth(home / "even.arff", ["High", "Low"], rows[::2])
    files.ground_truth(home / "odd.arff", ["High", "Low"], rows[1::2])
    files.table(home / "tracks.arff", *({"Id": 1, "Path": row[0]} for row in rows))
    known = {7: "truth", 8: "even", 9: "odd"}
    files.table(
        home / "config" / "multipleTracksAnnotationTable.arff",
        *({"Id": id, "Path": f"{OLD}/{name}.arff"} for id, name in known.items()),
    )
    feature_table(home, (14, "Centroid", 512, 512), ("4_1", "RMS", 1024, 256), (601, "Parts", 1, 1))
    measures = [(104, "Accuracy", "false"), (115, "Balanced", "true"), (999, "Mine", "false")]
    columns = ("Id", "Name", "CalculateForWindows")
    files.table(home / "measures.arff", *(dict(zip(columns, row, strict=True)) for row in measures))
    files.table(home / "tasks" / "processing.arff", PROCESSING)
    return home


def feature_table(home, *rows):
    names = ("Id", "Description", "WindowSize", "StepSize")
    rows = (dict(zip(names, row, strict=True)) for row in rows)
    files.table(home / "tasks" / "lists" / "features.arff", *rows)


@pytest.fixture
def imported(cli, home, tmp_path):
    def imported(*rows, options=()):
        result = cli("import-amuse", files.table(home / "tasks" / "mine.arff", *rows), *options)
        assert result.exit_code == 0, result.stderr
        return json.loads((tmp_path / "mine.json").read_text("utf-8"))["steps"], result.stderr

    return imported


def accuracy(results, step="validation"):
    first = results[f"{step}/scores"].to_pylist()[0]
    assert first["measure"] == "accuracy"
    return first["value"], first["n"]


def test_a_validation_finds_its_features_labels_and_audio(imported, run):
    steps, said = imported(VALIDATION)
    assert steps == [
        {"type": "dataset", "table": "amuse/truth.arff", "reroot": {"/home/old": "."}}
        | {"label_from": ["High", "Low"]},
        {
            "type": "extraction",
            "features": [
                {"name": "spectral_centroid", "frame": 512},
                {"name": "rms", "frame": 1024, "hop": 256},
            ],
        },
        {
            "type": "processing",
            "apply": ["fill_missing", {"name": "delta", "orders": [1], "keep_original": True}],
            "window": {"seconds": 0.2, "hop_seconds": 0.1},
            "track_features": "track",
            "statistics": ["mean", "variance"],
        },
        {"type": "training", "target": "label", "classifier": "naive_bayes", "prepare": ["minmax"]},
        {"type": "validation", "seed": 5}
        | {
            "measures": [
                "accuracy",
                "balanced_error",
                {"name": "balanced_error", "level": "window"},
            ]
        }
        | {"method": {"name": "cross_validation", "folds": 3}},
    ]
    assert "features have no counterpart: 601 (Parts)" in said
    assert "measures have no counterpart: 999 (Mine)" in said
    assert accuracy(run(*steps)) == (1, 12)


def test_each_row_has_its_own_results(imported, run):
    single = {"LabelType": "SINGLELABEL", "AttributesToPredict": "[1]"}
    steps, _ = imported(VALIDATION | single, VALIDATION | {"LabelType": "MULTILABEL"})
    assert [step["target"] for step in steps if "target" in step] == ["Low", ["High", "Low"]]
    results = run(*steps)
    assert accuracy(results, "validation_1") == accuracy(results, "validation_2") == (1, 12)


def test_every_measure_imports_and_runs(imported, home, run):
    rows = (
        {"Id": id, "CalculateForWindows": int(id) > 100}
        for id in [*methods.MEASURES, *methods.NO_SCORES]
    )
    files.table(home / "measures.arff", *rows)
    steps, said = imported(VALIDATION)
    assert "measures have no" not in said
    scored = set(run(*steps)["validation/scores"]["measure"].to_pylist())
    assert len(scored) == len(steps[-1]["measures"]) == 37


def test_a_saved_model_is_trained_anew_and_scored_on_other_tracks(imported, home, run):
    files.table(
        home / "tasks" / "training.arff",
        TRAINING | {"GroundTruthSource": 8, "PreprocessingAlgorithmId": "1[5]"},
    )
    method = f"0[|{TRAINING['PathToOutputModel']}|]"
    steps, _ = imported(VALIDATION | {"ValidationMethodId": method, "InputToValidate": 9})
    assert steps[3]["classifier"] == {"name": "knn", "neighbours": 2}
    assert steps[3]["prepare"] == ["minmax", {"name": "remove_outliers", "method": "distance"}]
    assert accuracy(run(*steps)) == (1, 6)


def test_classification(imported, run):
    predictions = run(*imported(CLASSIFICATION)[0])["classification/predictions"]
    assert predictions["predicted"].to_pylist() == ["High"] * 6 + ["Low"] * 6


def test_a_folder_of_tasks_gives_a_file_for_each(cli, home, run, tmp_path):
    extraction = {"MusicFileList": PROCESSING["FileList"], "FeatureTable": PROCESSING["Input"]}
    files.table(home / "tasks" / "extraction.arff", extraction)
    files.table(home / "tasks" / "search.arff", {"CategoryId": 7, "CategoryOptimizationId": -3})
    said = cli("import-amuse", home / "tasks", "-o", "new").stderr
    assert "the steps 9 are left out" in said
    assert "Wrote nothing from" in said
    for name, rows in (("extraction", 12), ("processing", 48)):
        task = json.loads((tmp_path / "new" / f"{name}.json").read_text("utf-8"))
        assert len(run(*task["steps"], output=tmp_path / name)[f"{name}/vectors"]) == rows
    (tmp_path / "new" / "extraction.json").unlink()
    again = cli("import-amuse", home / "tasks", "-o", "new")
    assert (again.exit_code, "processing.json already exists" in again.stderr) == (2, True)
    assert not (tmp_path / "new" / "extraction.json").exists()


def test_ready_input_is_indexed_over_all_its_attributes(imported, home, run):
    head = "".join(f"@attribute {name} numeric\n" for name in ("x", "leak", "Id", "Rock"))
    body = files.lines((n % 2 + n / 100, n % 2, n, n % 2) for n in range(12))
    ready = files.write(home / "ready.arff", f"{head}@data\n{body}")
    given = {"InputToValidate": ready, "GroundTruthSourceType": "READY_INPUT"}
    given |= {"AttributesToPredict": "[3]", "AttributesToIgnore": "[1]", "LabelType": "SINGLELABEL"}
    steps, _ = imported(VALIDATION | given)
    assert (steps[0]["ignore"], steps[1]["target"]) == (["leak"], "Rock")
    assert accuracy(run(*steps)) == (1, 12)


@pytest.mark.parametrize(
    ("window", "expected", "frames"),
    [
        ({"ClassificationWindowSize": 400, "ClassificationWindowOverlap": 100}, (0.4, 0.3), 35),
        ({"ClassificationWindowSize": 400, "ClassificationWindowOverlap": 0}, (0.4, 0.4), 35),
        (
            {"Unit": "SAMPLES", "ClassificationWindowSize": 20, "ClassificationWindowStepSize": 10},
            (20 * 256 / 22050, 10 * 256 / 22050),
            20,
        ),
    ],
)
def test_raw_features_and_older_windows(imported, window, expected, frames):
    raw = {"InputFeatureType": "RAW_FEATURES", "InputFeatures": PROCESSING["Input"]}
    step = imported(TRAINING | raw | window)[0][2]
    assert tuple(step["window"].values()) == pytest.approx(expected, abs=1e-6)
    assert step["statistics"] == [{"name": "raw_frames", "count": frames}]


def test_every_feature_id_imports_and_runs(imported, home, registry, run):
    feature_table(home, *((id, "", 512, 512) for id in registry.java_features()))
    files.table(home / "tracks.arff", {"Id": 1, "Path": f"{OLD}/music/low/0.wav"})
    steps, said = imported(PROCESSING | {"ReductionSteps": 1, "AggregationWindowSize": -1})
    assert "warning" not in said
    results = run(*steps)
    assert (results.ok, len(results["processing/vectors"])) == (True, 1)


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"AlgorithmId": "7[|/my_net.py|_100]"}, "the Keras network"),
        ({"AlgorithmId": "5[neural_1_2_1_0_0_0]"}, "the SVM kernel 'neural'"),
        ({"AlgorithmId": "42"}, "the classifier 42"),
        ({"AlgorithmId": "1[0]"}, "mend classifier.trees: it is 0"),
        ({"PreprocessingAlgorithmId": "9[5]"}, "the preprocessing 9[5]"),
        ({"AttributesToIgnore": "[2]"}, "the attributes 2 are not ignored"),
        ({"InputFeatures": "1__2__-1ms_-1ms"}, "1__2__-1ms_-1ms does not tell its features"),
        ({"InputFeatures": "77-1__2__-1ms_-1ms"}, "the processing step 77"),
        ({"InputFeatures": "1__3[4]__-1ms_-1ms"}, "the converter 3[4]"),
        (
            {"InputFeatureType": "RAW_FEATURES", "InputFeatures": f"{OLD}/tasks/lost/mine.arff"},
            f"{OLD}/tasks/lost/mine.arff is not here",
        ),
        ({"GroundTruthSource": 99}, "the category 99 is unknown"),
    ],
)
def test_gaps_are_named_on_screen_and_in_the_task(imported, tmp_path, change, warning):
    assert f"line {len(TRAINING) + 3}: {warning}" in imported(TRAINING | change)[1]
    assert warning in json.loads((tmp_path / "mine.json").read_text("utf-8"))["description"]


def test_audio_elsewhere_needs_reroot(imported, home, run, tmp_path):
    (home / "music").rename(tmp_path / "far")
    assert "--reroot OLD=NEW" in imported(VALIDATION)[1]
    (tmp_path / "mine.json").unlink()
    steps, _ = imported(VALIDATION, options=["--reroot", f"{OLD}/music=far"])
    assert accuracy(run(*steps)) == (1, 12)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (TRAINING | {"AlgorithmId": "forest"}, "'forest' is not an id"),
        (TRAINING | {"AttributesToPredict": "[2]"}, "has no attribute 2; it has: High, Low"),
        (TRAINING | {"MethodType": "REGRESSION"}, "REGRESSION has no counterpart"),
        (PROCESSING | {"ReductionSteps": "7[x]"}, "'x' in 7[x] should be t or b"),
        (CLASSIFICATION | {"PathToInputModel": "a.mod"}, "a.mod cannot be opened"),
        ({"Id": 1, "Path": "a.wav"}, "is no task file of Java AMUSE"),
    ],
)
def test_what_cannot_be_imported_writes_nothing(cli, home, tmp_path, row, message):
    result = cli("import-amuse", files.table(home / "tasks" / "mine.arff", row))
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert not (tmp_path / "mine.json").exists()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7", "between_onsets"),
        ("3[t]", "at_beats"),
        ("0[b]", "between_tatums"),
        ("4[o]", {"name": "subsample", "every": "onsets"}),
        ("4[b_0.5]", {"name": "subsample", "every": "beats", "factor": 0.5}),
        ("4[3]", {"name": "subsample", "every": 3}),
        ("6[10000_b]", {"name": "interval", "seconds": 10, "position": "start"}),
        ("8[false_true_true]", {"name": "delta", "orders": [2], "keep_original": False}),
        ("10[5]", {"name": "running_mean", "frames": 5}),
        ("11[one_false_true_true_true_false]", {"name": "attack_onset_release", "notes": "one"}),
        (
            "11[true_false_false_false_true]",
            {"name": "attack_onset_release", "points": ["attack_start", "release_end"]}
            | {"notes": "many"},
        ),
    ],
)
def test_processing_steps(registry, text, expected):
    (spec,) = methods.processors(methods.method(text))
    assert registry.make(Processor, spec) == registry.make(Processor, expected)


def test_every_other_counterpart_is_installed(registry):
    for id in (2, 5, 9, 12, 13):
        registry.make(Transform, methods.transform(methods.method(str(id))))
    remarks = Remarks()
    made = [
        registry.make(Classifier, methods.classifier(methods.method(text), remarks))
        for text in ("0[0.25]", "1", "3", "4", "5", "6[3]", "8", "5[radial_0.5_2_1_0_4.0_0]")
    ]
    assert (made[-1].gamma, made[-1].cost, remarks.gaps) == (0.5, 4, [])


def test_pca_keeps_its_share_of_the_components(registry):
    pca = registry.make(Transform, methods.transform(methods.method("5[10]")))
    assert transformed(pca, blobs(120, 40)).shape == (120, 4)


def test_the_empty_table_of_categories_that_amuse_ships_is_a_gap(imported, home):
    header = "@RELATION r\n@ATTRIBUTE Id NUMERIC\n@ATTRIBUTE Path STRING\n@DATA\n"
    files.write(home / "config" / "multipleTracksAnnotationTable.arff", header)
    assert "the category 7 is unknown" in imported(TRAINING)[1]
