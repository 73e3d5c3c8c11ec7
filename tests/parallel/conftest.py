import pytest

import amuse_py
from amuse_py.parallel.local import LocalPool
from tests.parallel.rig import PLUGIN, TRACKS, Study, results


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="session")
def expected(study):
    """The result files of an undisturbed run in the local pool."""
    folders = {"output": study.folder / "out", "cache": study.folder / "cache"}
    assert amuse_py.run(study.task, plugins=[PLUGIN], executor=LocalPool(1), **folders).ok
    found = results(folders["output"])
    assert {"processing/vectors.csv", "training/model.amuse", "validation/scores.csv"} < set(found)
    assert sum(name.endswith(".flac") for name in found) == TRACKS
    return found


@pytest.fixture
def run_study(study, tmp_path):
    """Run the study from this process, into `out` and `cache`."""

    def run(**options):
        folders = {"output": tmp_path / "out", "cache": tmp_path / "cache"}
        return amuse_py.run(study.task, plugins=[PLUGIN], **folders | options)

    return run
