"""The cache follows the helpers of a plugin, and the content of a file that is in use."""

import os
import sys

import pytest

from amuse_py import InvalidInputError
from amuse_py.cache import code_hash
from amuse_py.plugin import TrackFeature
from tests.support import command, read_rows, write_task

FEATURE = """
from amuse_py.plugin import TrackFeature

class Answer(TrackFeature):
    "A constant."
    name = "answer"
    def extract(self, signal):
        from {helper}.outer import value
        return value()
"""


def write_plugin(folder, helpers, name):
    """A plugin file that imports a package inside a function, which imports a module."""
    (helpers / name).mkdir(parents=True)
    (helpers / name / "outer.py").write_text(f"import os, {name}_inner as i\nvalue = lambda: i.N")
    (inner := helpers / f"{name}_inner.py").write_text("N = 1")
    (plugin := folder / f"{name}_plugin.py").write_text(FEATURE.format(helper=name))
    return plugin, inner


@pytest.fixture
def steps(table):
    return {"type": "dataset", "table": table}, {"type": "extraction", "features": "answer"}


@pytest.mark.parametrize("kind", ["package", "folder"])
def test_an_edit_to_a_helper_beside_the_plugin_recomputes(run, steps, tmp_path, kind):
    plugin, inner = write_plugin(tmp_path, tmp_path, name := f"helper_{kind}")
    if kind == "package":
        (tmp_path / name / "__init__.py").touch()

    def outcome():
        results = run(*steps, plugins=[plugin])
        return results["extraction/vectors"]["answer"][0].as_py(), results.record["work"][
            "computed"
        ]

    assert (outcome(), outcome()) == ((1, 12), (1, 0))
    inner.write_text("N = 2")
    assert outcome() == (2, 12)
    (outer := tmp_path / name / "outer.py").write_text(outer.read_text("utf-8") + " + 1")
    assert outcome() == (3, 12)
    inner.chmod(0o600)
    assert outcome() == (3, 0)


def test_a_helper_elsewhere_on_the_path_is_followed(run, steps, tmp_path, monkeypatch):
    plugin, inner = write_plugin(tmp_path, tmp_path / "library", "distant")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "library"), prepend=os.pathsep)
    monkeypatch.syspath_prepend(tmp_path / "library")
    run(*steps, plugins=[plugin], cache=tmp_path / ".amuse-cache")
    inner.write_text("N = 20")
    with pytest.raises(InvalidInputError, match=r"distant_inner\.py changed .* Restart Python"):
        run(*steps, plugins=[plugin])
    task = write_task(tmp_path / "task.json", *steps)
    done = command("exec", task, "--plugin", plugin, "--jobs", 1, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert read_rows(tmp_path / "results/task/extraction/vectors.csv")[0]["answer"] == "20"


def test_an_installed_helper_counts_by_its_version_and_its_list_of_files(tmp_path, monkeypatch):
    (site := tmp_path / "site-packages").mkdir()
    (site / "shelf.py").touch()
    (info := site / "shelf-1.dist-info").mkdir()
    monkeypatch.setattr(sys, "path", [*sys.path, str(site)])
    found = set()
    for version, hashed in ((1, "a"), (2, "a"), (2, "b")):
        (info / "METADATA").write_text(f"Name: shelf\nVersion: {version}\n")
        (info / "RECORD").write_text(f"shelf.py,sha256={hashed},0\n")
        code_hash.forget_code()
        found.add(code_hash._module_code("shelf"))
    assert len(found) == 3


def _overwrite(file):
    status = file.stat()
    file.write_bytes(file.read_bytes()[:-2] + b"\1\1")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "failures"),
    [
        (lambda file: file.chmod(0o600), []),
        (lambda file: os.link(file, file.with_suffix(".link")), []),
        (_overwrite, [{"path": "low/5.wav", "reason": "the file changed during the run"}]),
    ],
)
def test_only_other_content_fails_a_track_during_a_run(run, steps, table, change, failures):
    pending = [table.parent / "low/5.wav"]

    class Answer(TrackFeature):
        """Changes the last file while the first is worked on."""

        name = "answer"

        def extract(self, signal):
            while pending:
                change(pending.pop())
            return 1

    assert run(*steps, plugins=[Answer]).record["failures"] == failures
