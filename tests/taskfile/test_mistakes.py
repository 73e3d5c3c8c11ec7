"""Typical mistakes, in JSON and in XML: each gets its place, its cause and its mend."""

import json

import pytest
from typer.testing import CliRunner

from amuse_py.cli import app
from amuse_py.taskfile import xml
from tests.support import write_task

MUSIC = {"id": "music", "type": "dataset", "table": "music/labels.csv"}
MODEL = {"type": "training", "target": "label", "classifier": "knn"}
TWO = {"each": ["knn", "naive_bayes"]}

MISTAKES = {
    "step type": ([MUSIC, {"type": "extracton"}], "steps[1].type", "Did you mean 'extraction'?"),
    "key": (
        [MUSIC, {"type": "extraction", "feature": "mfcc"}],
        "steps[1].feature: unknown key",
        "'features'?",
    ),
    "feature": (
        [MUSIC, {"type": "extraction", "features": ["rms", "mfc"]}],
        "steps[1].features[1]",
        "'mfcc'?",
    ),
    "parameter": (
        [MUSIC, {**MODEL, "classifier": {"name": "knn", "neighbors": 3}}],
        "classifier.neighbors",
        "'neighbours'?",
    ),
    "range": (
        [MUSIC, {"type": "extraction", "features": {"name": "spectral_rolloff", "fraction": 85}}],
        "features.fraction: it is 85",
        "less than",
    ),
    "number": (
        [MUSIC, {"type": "extraction", "frame": "long"}],
        'steps[1].frame: it is "long"',
        "valid integer",
    ),
    "inside each": (
        [MUSIC, {**MODEL, "classifier": {"each": ["knn", "svn"]}}],
        "classifier.each[1]",
        "no classifier is called 'svn'",
    ),
    "wrong kind": (
        [MUSIC, {"type": "processing", "apply": "mean"}],
        "steps[1].apply",
        "'mean' is a statistic",
    ),
    "list for one": (
        [MUSIC, {**MODEL, "classifier": ["knn", "c45"]}],
        "steps[1].classifier",
        '{"each": [...]}',
    ),
    "file": ([{**MUSIC, "table": "music/label.csv"}], "steps[0].table", "'labels.csv'?"),
    "folder as table": ([{**MUSIC, "table": "music"}], "steps[0].table", '"folder"'),
    "two origins": ([{**MUSIC, "folder": "music"}], "steps[0]", "only one of table and folder"),
    "no origin": ([{"type": "dataset"}], "steps[0]", "table, folder, vectors, source"),
    "target": ([MUSIC, {**MODEL, "target": "lable"}], "steps[1].target", "'label'?"),
    "group": ([{**MUSIC, "group": "artists"}], "steps[0].group", "'artist'?"),
    "where": ([{**MUSIC, "where": {"label": "hihg"}}], "steps[0].where", "'high'?"),
    "one class": (
        [{**MUSIC, "where": {"label": "high"}}, MODEL],
        "steps[1].target",
        "needs from 2",
    ),
    "fold column": (
        [MUSIC, MODEL, {"type": "validation", "method": {"folds": "folds"}}],
        "steps[2].method",
        "'fold'?",
    ),
    "one fold": (
        [MUSIC, MODEL, {"type": "validation", "method": {"folds": 1}}],
        "method.folds",
        "from 2 up",
    ),
    "too many folds": (
        [MUSIC, MODEL, {"type": "validation", "method": {"folds": 13}}],
        "steps[2]",
        "the tracks form 6",
    ),
    "unknown input": ([MUSIC, {**MODEL, "input": "musik"}], "steps[1].input", "'music'?"),
    "order": (
        [MUSIC, {"type": "validation"}],
        "steps[1].input",
        "Name a training or",
    ),
    "no dataset": ([MODEL], "steps[0]", "Put a dataset step before it"),
    "repeated id": ([MUSIC, {**MODEL, "id": "music"}], "steps[1].id", "another id"),
    "id of a result": ([{**MUSIC, "id": "run.json"}], "steps[0].id", "Choose another"),
    "id as path": ([{**MUSIC, "id": "../up"}], "steps[0].id", "letters, digits"),
    "required key": ([MUSIC, {"type": "degradation"}], "steps[1].apply", "required"),
    "format": ([MUSIC, {"type": "extraction", "write": "wav"}], "steps[1].write", "'csv'"),
    "axis clash": (
        [MUSIC, {**MODEL, "classifier": TWO}, {**MODEL, "input": "music", "classifier": TWO}],
        "steps[2].classifier",
        'another name with "as"',
    ),
    "axis labels": (
        [
            MUSIC,
            {
                "type": "extraction",
                "frame": {"each": [512, 1024], "as": "x"},
                "hop": {"each": [512, 256], "as": "x"},
            },
        ],
        "steps[1].hop",
        "need the same labels",
    ),
    "axis name": (
        [
            MUSIC,
            {**MODEL, "classifier": TWO},
            {"type": "validation"},
            {"type": "comparison", "axis": "clasifier"},
        ],
        "steps[3].axis",
        "'classifier'?",
    ),
    "baseline": (
        [
            MUSIC,
            {**MODEL, "classifier": TWO},
            {"type": "validation"},
            {"type": "comparison", "axis": "classifier", "baseline": "kn"},
        ],
        "steps[3].baseline",
        "'knn'?",
    ),
    "combinations": (
        [
            MUSIC,
            {
                "type": "extraction",
                **{
                    key: {"each": list(range(1000, 1100))}
                    for key in ("frame", "hop", "sample_rate")
                },
            },
        ],
        "steps[1]",
        "limit of 20,000",
    ),
    "no unlabelled": (
        [MUSIC, {**MODEL, "classifier": "self_training"}],
        "steps[1].classifier",
        'Add "unlabelled"',
    ),
    "model file": (
        [MUSIC, {"type": "classification", "model": "music/labels.csv"}],
        "steps[1].model",
        "not a usable model",
    ),
}


@pytest.fixture
def refusal(table, monkeypatch):
    monkeypatch.chdir(table.parents[1])

    def refusal(task, *options):
        result = CliRunner().invoke(app, ["exec", str(task), *options], catch_exceptions=False)
        assert result.exit_code == 2
        assert {path.name for path in table.parents[1].iterdir()} == {"music", task.name}
        return [line for line in result.stderr.splitlines() if line.startswith("error")]

    return refusal


@pytest.mark.parametrize("suffix", ["json", "xml"])
@pytest.mark.parametrize(("steps", "place", "mend"), MISTAKES.values(), ids=MISTAKES)
def test_mistake(tmp_path, refusal, suffix, steps, place, mend):
    task = tmp_path / f"task.{suffix}"
    task.write_text({"json": json.dumps, "xml": xml.write}[suffix]({"steps": steps}))
    (error,) = refusal(task)
    assert f"task.{suffix}:" in error
    assert place in error
    assert mend in error


def test_all_errors_come_at_once_with_their_lines(tmp_path, refusal):
    (tmp_path / "task.json").write_text("""{"sead": 1, "steps": [
        {"type": "dataset", "table": "music/labels.csv", "group": "artists"},
        {"type": "extraction",
         "features": "mfc", "hops": 5},
        {"type": "training", "target": "lable", "classifier": "kn"},
        {"type": "validation", "measures": ["f1", "acuracy"]}]}""")
    places = [
        error.split("task.json:")[1].split(": ")[:2] for error in refusal(tmp_path / "task.json")
    ]
    assert places == [
        ["1", "sead"],
        ["2", "steps[0].group"],
        ["4", "steps[1].features"],
        ["4", "steps[1].hops"],
        ["5", "steps[2].classifier"],
        ["5", "steps[2].target"],
        ["6", "steps[3].measures[1]"],
    ]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("musik.group=x", "'music'?"),
        ("music.group", "ID.KEY=VALUE"),
        ("music.grup=x", "--set music.grup=x: steps[0].grup"),
        ("music.where={a", "not valid JSON"),
    ],
)
def test_mistake_in_set(tmp_path, refusal, option, message):
    (error,) = refusal(write_task(tmp_path / "task.json", MUSIC), "--set", option)
    assert message in error


def test_setting_a_parameter_of_an_axis_shows_how(tmp_path, refusal):
    task = write_task(tmp_path / "task.json", MUSIC, MODEL | {"classifier": TWO})
    (error,) = refusal(task, "--set", "training.classifier.neighbours=3")
    assert "each.0.neighbours" in error
