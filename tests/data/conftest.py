import pytest

from amuse_py.api.tasks import planned
from amuse_py.parallel.events import EventLog
from amuse_py.parallel.executor import InProcess
from amuse_py.runner.options import Options
from tests.support import write_task


@pytest.fixture
def files(tmp_path):
    """Write files with this text or these bytes. Further names become empty files."""

    def files(texts, *empty):
        for name, text in (texts | dict.fromkeys(empty, "")).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)

    return files


@pytest.fixture
def listed(tmp_path):
    """The dataset of a step with these keys, in a task in `tmp_path`."""

    def listed(**keys):
        task = write_task(tmp_path / "task.json", {"type": "dataset", **keys})
        options = Options(tmp_path / "out", tmp_path / ".cache")
        with planned(task, options, (), (), InProcess(), EventLog(quiet=True)) as execution:
            return execution.steps[0].values[0].dataset

    return listed
