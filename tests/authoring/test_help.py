"""`describe`, `schema`, completion and the reference pages."""

import json
import os

import jsonschema
import pytest
from typer.testing import CliRunner

from amuse_py.authoring.describe import describe, names
from amuse_py.authoring.parameters import parameters
from amuse_py.authoring.reference import pages
from amuse_py.authoring.schema import task_schema
from amuse_py.authoring.templates import templates
from amuse_py.cli import app
from amuse_py.taskfile.document import Document, read_document
from amuse_py.taskfile.task import read_task
from scripts.reference import FOLDER, first_party
from tests.authoring.test_rules import FEATURE
from tests.support import command


@pytest.fixture(scope="module")
def validator(registry):
    return jsonschema.Draft7Validator(task_schema(registry))


def test_the_reference_is_current():
    committed = {path.name: path.read_text("utf-8") for path in FOLDER.glob("*.md")}
    current = pages(first_party())
    stale = [name for name in committed | current if committed.get(name) != current.get(name)]
    assert not stale, "run: make reference"


def test_every_plugin_and_parameter_of_ours_is_described():
    ours = first_party()
    for name in names(ours):
        assert describe(name, ours).startswith(f"{name} (")
    plugins = [plugin for kind in ours.kinds() for plugin in ours.of_kind(kind)]
    assert not [(p.name, key.name) for p in plugins for key in parameters(p) if not key.description]


def test_describe(cli):
    text = " ".join(cli("describe", "mfcc").stdout.split())
    assert "13 values per frame. By default 26 columns: `mfcc_1_mean` … `mfcc_13_std`." in text
    assert "hop = 512 The step between frames in samples. Takes a whole number from 1" in text
    assert "target = " in cli("describe", "training").stdout
    assert "Did you mean 'mfcc'" in cli("describe", "mfc").stderr


def test_the_schema_is_valid_and_covers_a_local_plugin(cli, validator, tmp_path):
    (tmp_path / "mine.py").write_text(FEATURE)
    schema = json.loads(cli("schema", "--plugin", "mine.py").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    task = {"$schema": "s.json", "steps": [{"type": "extraction", "features": "answer"}]}
    assert jsonschema.Draft7Validator(schema).is_valid(task)
    assert not validator.is_valid(task)


@pytest.mark.parametrize("name", templates())
def test_the_schema_accepts_every_template(validator, name):
    validator.validate(read_document(templates()[name]).value)


@pytest.mark.parametrize(
    ("valid", "type", "keys"),
    [
        (True, "extraction", {"features": ["rms", {"name": "mfcc", "hop": {"each": [64, 128]}}]}),
        (True, "extraction", {"features": {"each": {"few": "rms", "more": ["rms", "mfcc"]}}}),
        (True, "training", {"classifier": {"name": "self_training", "classifier": "knn"}}),
        (True, "training", {"classifier": {"name": {"each": ["knn", "c45"]}}}),
        (True, "processing", {"window": {"seconds": 4}}),
        (True, "degradation", {"apply": {"name": "gain", "decibels": [-9, 0]}}),
        (True, "dataset", {"source": "notes", "where": {"fold": [1, 2], "vocal": True}}),
        (True, "validation", {"method": {"folds": "fold"}}),
        (False, "extraction", {"features": "mfc"}),
        (False, "extraction", {"feature": "mfcc"}),
        (False, "extraction", {"features": {"name": "spectral_rolloff", "fraction": 85}}),
        (False, "extraction", {"features": {"each": []}}),
        (False, "training", {"classifier": {"name": "knn", "trees": 3}}),
        (False, "training", {"classifier": {"each": ["knn", "mfcc"]}}),
        (False, "processing", {"window": "sliding"}),
        (False, "degradation", {}),
        (False, "trainig", {}),
    ],
)
def test_the_schema_agrees_with_the_reader(validator, registry, valid, type, keys):
    task = {"steps": [{"type": type, **keys}]}
    assert validator.is_valid(task) == valid
    assert (not read_task(Document(task), registry).problems) == valid


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("imp", "import-amuse"),
        ("describe spectral_cen", "spectral_centroid"),
        ("list cla", "classifier"),
        ("init dem", "demo"),
        ("new-plugin x --kind deg", "degradation"),
    ],
)
def test_completion(typed, offered):
    shell = {"COMP_WORDS": f"amuse-py {typed}", "COMP_CWORD": str(len(typed.split()))}
    shell["_AMUSE_PY_COMPLETE"] = "complete_bash"
    assert offered in CliRunner().invoke(app, env=shell, prog_name="amuse-py").stdout.split()


@pytest.mark.parametrize("words", [["list"], ["describe", "spectral_centroid"], ["init", "--list"]])
def test_output_survives_a_pipe_that_holds_only_ascii(words):
    done = command(*words, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout
