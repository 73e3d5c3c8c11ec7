"""How plugins are found, what happens to faulty ones, and what an edit does to the cache."""

import pytest

import amuse_py
from amuse_py import InvalidInputError
from tests.support import command, read_rows, write_task

FEATURE = """
from amuse_py.plugin import TrackFeature, hookimpl

class Answer(TrackFeature):
    "A constant."
    name = "answer"
    def extract(self, signal):
        return 41
"""
HOOK = """
@hookimpl
def amuse_plugins():
    return [Answer]
"""


@pytest.fixture
def extract(run, table):
    def extract(features="answer", **options):
        dataset = {"type": "dataset", "table": table}
        return run(dataset, {"type": "extraction", "features": features}, **options)

    return extract


def outcome(results):
    return results["extraction/vectors"]["answer"][0].as_py(), results.record["work"]["computed"]


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import no_such_library", "No module named 'no_such_library'"),
        ("def (", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit"),
        (FEATURE + HOOK.replace("@hookimpl", ""), "needs a function amuse_plugins"),
        (FEATURE + HOOK.replace("amuse_plugins", "amuse_plugin"), "unknown hook"),
        (FEATURE + HOOK.replace("[Answer]", "[Answer, Answer()]"), "is not a plugin class"),
        (FEATURE.replace("def extract", "def extrakt") + HOOK, "Answer needs to define extract"),
    ],
)
def test_a_broken_package_stops_only_the_tasks_that_need_it(package, extract, cli, code, reason):
    package("broken", code)
    listed = cli("list", "statistic")
    assert (listed.exit_code, "mean" in listed.stdout, reason in listed.stderr) == (0, True, True)
    assert extract("rms").ok
    with pytest.raises(InvalidInputError, match=f"'answer'.*broken could not be loaded.*{reason}"):
        extract()


def test_two_plugins_with_one_name_are_an_error_that_names_both(package, extract):
    for name in ("first", "second"):
        package(name, FEATURE + HOOK)
    assert extract("rms").ok
    with pytest.raises(InvalidInputError, match=r"first\.Answer .* and second\.Answer .* both"):
        extract()


def test_a_local_file_cannot_replace_an_installed_plugin(extract, tmp_path):
    (tmp_path / "mine.py").write_text(FEATURE.replace('"answer"', '"rms"'))
    with pytest.raises(InvalidInputError, match=r"amuse_py_features.* and mine\.Answer"):
        extract("rms", plugins=[tmp_path / "mine.py"])


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        ("mine.py", "x = 1\n1 / 0", "mine.py:2 cannot be imported: ZeroDivisionError"),
        ("mine.py", "x = 1", "mine.py defines no plugin"),
        ("mine.py", FEATURE.replace("def extract", "def e"), "Answer needs to define extract"),
        ("mine.py", FEATURE + "    columns: int = 1", "cannot have a parameter 'columns'"),
        ("json.py", FEATURE, "json.py has the name of another module"),
        ("mine.txt", FEATURE, "mine.txt is not a Python file"),
    ],
)
@pytest.mark.filterwarnings("ignore:Field name")
def test_a_faulty_local_file_is_explained(cli, tmp_path, name, code, message):
    (tmp_path / name).write_text(code)
    result = cli("describe", "answer", "--plugin", name)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_an_edit_to_a_local_file_or_its_neighbour_recomputes_only_that(extract, tmp_path):
    file, neighbour = tmp_path / "mine.py", tmp_path / "my_numbers.py"
    file.write_text("import my_numbers" + FEATURE.replace("41", "my_numbers.ONE + 1"))
    neighbour.write_text("ONE = 1")

    def again():
        return outcome(extract(["rms", "answer"], plugins=[file]))

    assert (again(), again()) == ((2, 24), (2, 0))
    file.write_text(file.read_text("utf-8").replace("+ 1", "+ 2"))
    assert again() == (3, 12)
    neighbour.write_text("ONE = 5")
    assert again() == (7, 12)


def test_an_edit_reaches_the_workers_of_the_next_command(table, tmp_path):
    steps = {"type": "dataset", "table": table}, {"type": "extraction", "features": "answer"}
    task = write_task(tmp_path / "task.json", *steps)
    for answer in ("41", "420"):
        (tmp_path / "mine.py").write_text(FEATURE.replace("41", answer))
        done = command("exec", task, "--plugin", "mine.py", "--jobs", 1, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        assert read_rows(tmp_path / "results/task/extraction/vectors.csv")[0]["answer"] == answer


def test_a_package_edited_under_a_running_python_is_refused(package, extract):
    file = package("edited", FEATURE + HOOK)
    assert outcome(extract()) == (41, 12)
    file.write_text(FEATURE.replace("41", "420") + HOOK)
    with pytest.raises(InvalidInputError, match=r"edited\.py changed .* Restart Python"):
        extract()


def test_a_parameter_may_be_a_list(extract, tmp_path):
    code = FEATURE.replace("41", "sum(self.terms)") + "    terms: list[int] = [1]"
    (tmp_path / "mine.py").write_text(code)
    results = extract(
        ["answer", {"name": "answer", "terms": [2, 3]}], plugins=[tmp_path / "mine.py"]
    )
    assert list(results["extraction/vectors"].to_pylist()[0].values())[-2:] == [1, 5]


def test_a_model_names_the_plugin_that_it_lacks(run, table, tmp_path):
    (file := tmp_path / "mine.py").write_text(FEATURE)
    results = run(
        {"type": "dataset", "table": table},
        {"type": "extraction", "features": ["answer", "spectral_centroid"]},
        {"type": "training", "classifier": "naive_bayes"},
        plugins=[file],
    )
    path = results.output / "training" / "model.amuse"
    with pytest.raises(InvalidInputError, match=r"called 'answer'\. If it is .* --plugin\.$"):
        amuse_py.load_model(path)
    predicted = amuse_py.load_model(path, plugins=[file]).predict(table.parent / "low" / "0.wav")
    assert predicted["predicted"].to_pylist() == ["low"]
    with pytest.raises(InvalidInputError, match=r"called 'answer'\. .* --plugin\."):
        run({"type": "dataset", "table": table}, {"type": "extraction", "features": "answer"})
