import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amuse_py.authoring.templates import convert
from amuse_py.plugin import InvalidInputError
from amuse_py.taskfile import xml
from amuse_py.taskfile.document import as_text, read_document
from tests.support import ROOT

WORDS = st.sampled_from(
    [
        "name",
        "each",
        "as",
        "value",
        "list",
        "entry",
        "key",
        "label",
        "option",
        "type",
        "mfcc",
        "a b",
        "5",
        "true",
        "1.10",
        "",
        " x ",
        "<&>",
        "xmlns",
        "\r\n",
    ]
)
TEXT = WORDS | st.text(st.characters(min_codepoint=32, max_codepoint=0x2FFF), max_size=4)
SCALARS = (
    TEXT
    | st.integers(-(10**20), 10**20)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.booleans()
    | st.none()
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=10,
)


def read(tmp_path, content, name="task.xml"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_document(tmp_path / name)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(TEXT, VALUES, max_size=3), st.dictionaries(TEXT, VALUES, max_size=2))
def test_any_task_survives_xml_and_json(step, top):
    task = {**top, "steps": [{**step, "type": "training"}]}
    exact = json.dumps(task, sort_keys=True)
    assert json.dumps(xml.read(xml.write(task).encode(), "task", 40)[0], sort_keys=True) == exact
    assert json.dumps(json.loads(as_text(task, ".json")), sort_keys=True) == exact


@pytest.mark.parametrize(
    "task", sorted((ROOT / "tasks").glob("*.json")), ids=lambda path: path.stem
)
def test_convert_goes_both_ways(tmp_path, task):
    convert(task, tmp_path / "task.xml")
    convert(tmp_path / "task.xml", tmp_path / "task.json")
    assert json.loads((tmp_path / "task.json").read_text("utf-8")) == json.loads(
        task.read_text("utf-8")
    )


def test_convert_overwrites_nothing(tmp_path):
    (tmp_path / "mine.xml").write_text("mine")
    with pytest.raises(InvalidInputError, match="already exists"):
        convert(ROOT / "tasks" / "genre.json", tmp_path / "mine.xml")
    assert (tmp_path / "mine.xml").read_text("utf-8") == "mine"


def test_xml_as_people_write_it(tmp_path):
    document = read(
        tmp_path,
        """<task version="1" seed="0"><!-- a comment -->
          <dataset table="labels.csv">
            <where><split>train</split><id><value>007</value><value>8</value></id></where></dataset>
          <extraction><features><mfcc/><spectral_rolloff fraction="0.9"/></features></extraction>
          <processing>
            <window hop_seconds="2"><seconds><each as="w"><value>4</value></each></seconds></window>
          </processing>
          <training target="genre" one_vs_rest="true">
            <classifier><each><c45/><knn neighbours="3"/></each></classifier>
          </training>
          <validation><method name="cross_validation" folds="fold"/></validation>
        </task>""",
    )
    assert document.value == {
        "version": 1,
        "seed": 0,
        "steps": [
            {
                "type": "dataset",
                "table": "labels.csv",
                "where": {"split": "train", "id": ["007", 8]},
            },
            {
                "type": "extraction",
                "features": ["mfcc", {"name": "spectral_rolloff", "fraction": 0.9}],
            },
            {
                "type": "processing",
                "window": {"hop_seconds": 2, "seconds": {"each": [4], "as": "w"}},
            },
            {
                "type": "training",
                "target": "genre",
                "one_vs_rest": True,
                "classifier": {"each": ["c45", {"name": "knn", "neighbours": 3}]},
            },
            {"type": "validation", "method": {"name": "cross_validation", "folds": "fold"}},
        ],
    }


@pytest.mark.parametrize(
    "content",
    [
        '{"steps": [{"type": "dataset", "table": "é"}]}'.encode("utf-8-sig"),
        '{"steps": [{"type": "dataset", "table": "é"}]}'.encode("utf-16"),
        '<task><dataset table="é"/></task>'.encode("utf-8-sig"),
        '<?xml version="1.0" encoding="ISO-8859-1"?><task><dataset table="é"/></task>'.encode(
            "latin-1"
        ),
        '<?xml version="1.0" encoding="windows-1252"?><task><dataset table="é"/></task>'.encode(
            "cp1252"
        ),
        '<?xml version="1.0" encoding="UTF-16"?><task><dataset table="é"/></task>'.encode("utf-16"),
    ],
)
def test_marks_and_declared_encodings(tmp_path, content):
    assert read(tmp_path, content, "task.txt").value == {
        "steps": [{"type": "dataset", "table": "é"}]
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"steps": [],\n "steps": []}', ':2: the key "steps" is already given on line 1'),
        ('{"steps": [1,\n]}', "Remove the comma"),
        ('{"steps": [{}\n {}]}', ":2:2: not valid JSON. A comma"),
        ("{'steps': []}", "straight double quotes"),
        ('{// note\n"steps": []}', "JSON has no comments"),
        ('{"a": True}', "lower case"),
        ('{"a": "C:\\music"}', "backslash twice"),
        ('{"steps": [', "ends too early"),
        ("", "ends too early"),
        ("[" * 50 + "]" * 50, "deeper than the limit of 40"),
        ("[" * 100_000, "deeper than the limit of 40"),
        ("<task>" + "<a>" * 100_000, "deeper than the limit of 40"),
        (" " * (5 << 20), "larger than the limit of 4 MiB"),
        ('<!DOCTYPE t [<!ENTITY a "aaaa">]><task seed="&a;"/>', "entities are not allowed"),
        (
            "<task>\n<dataset>\n</task>",
            ":3:3: not valid XML (mismatched tag) inside <dataset> of line 2",
        ),
        ('<task><dataset table="a"><table>b</table></dataset></task>', "gives 'table' twice"),
        ("<task><dataset>labels.csv</dataset></task>", "stray text: 'labels.csv'"),
        ("<steps/>", "Use <task>"),
    ],
    ids=lambda value: value[:30],
)
def test_malformed_files_get_a_place_and_a_mend(tmp_path, content, message):
    with pytest.raises(InvalidInputError, match=re.escape(message)):
        read(tmp_path, content)
