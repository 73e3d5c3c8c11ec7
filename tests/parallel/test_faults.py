"""Workers, runs and disks that die."""

import os
import resource
import signal
import sys
from concurrent.futures import Future
from importlib import metadata

import numpy as np
import pytest

from amuse_py import AmuseError
from amuse_py.cache.store import Store, read
from amuse_py.jobs import tracks
from amuse_py.parallel import dispatch
from amuse_py.parallel.events import EventLog
from amuse_py.parallel.executor import InProcess, WorkerDiedError, WorkerLostError
from amuse_py.parallel.local import LocalPool
from amuse_py.plugin.compiled import private_numba_cache
from tests.parallel.rig import PLUGIN, TRACKS, ended, family, record, results, started, until
from tests.support import command, write_task, write_vectors


def extraction(**trouble):
    return {"type": "extraction", "features": [{"name": "troubled", **trouble}]}


@pytest.mark.parametrize(
    ("trouble", "time_limit", "cause"),
    [
        ("crash", None, "crashed its worker twice (SIGSEGV)"),
        ("hang", 3, "passed the time limit of 3 s"),
        ("killed", None, "as when memory runs out"),
        ("greedy", None, "ran out of memory"),
    ],
)
def test_a_deadly_track_costs_only_itself(run, study, tmp_path, trouble, time_limit, cause):
    options = {"plugins": [PLUGIN], "executor": LocalPool(1), "time_limit": time_limit}
    done = run(study.dataset, extraction(**{trouble: [4]}), **options)
    [failure] = record(tmp_path)["failures"]
    assert failure["path"] == "4.wav"
    assert cause in failure["reason"]
    survivors = [number for number in range(TRACKS) if number != 4]
    assert done["extraction/vectors"]["troubled"].to_pylist() == survivors


def test_a_plugin_that_kills_every_worker_stops_the_run(run, study, monkeypatch):
    monkeypatch.setattr(tracks, "MAX_INITIAL_CRASHES", 0)
    every = extraction(crash=list(range(TRACKS)))
    with pytest.raises(AmuseError, match=r"none of the first .* survived: it crashed"):
        run(study.dataset, every, plugins=[PLUGIN], executor=LocalPool(1))


class Unlucky(InProcess):
    """Raises each of these errors in place of the first jobs that hold unit 3."""

    def __init__(self, *errors):
        self.errors = list(errors)

    def submit(self, job):
        if 3 not in job() or not self.errors:
            return super().submit(job)
        future = Future()
        future.set_exception(self.errors.pop())
        return future


@pytest.mark.parametrize(
    ("errors", "blamed"),
    [
        ([WorkerDiedError], []),
        ([WorkerDiedError] * 2, [3]),
        ([WorkerLostError] * 3, []),
        ([WorkerLostError] * 4, [3]),
    ],
)
def test_batch_mates_are_retried_and_bad_luck_is_forgiven(errors, blamed):
    executor, journal = Unlucky(*(error() for error in errors)), EventLog(quiet=True)
    ends = list(dispatch.dispatch(executor, range(50), lambda batch: batch, journal, ""))
    assert sorted(unit for batch, _ in ends for unit in batch) == list(range(50))
    assert [
        u for batch, end in ends if isinstance(end, dispatch.WorkerCrash) for u in batch
    ] == blamed


def test_having_no_workers_is_reported(monkeypatch, capsys):
    class Late(InProcess):
        asked = 0

        def slots(self, wanted=0):
            self.asked += 1
            return int(self.asked > 2)

    monkeypatch.setattr(dispatch, "WARN_INTERVAL", 0)
    assert list(dispatch.dispatch(Late(), [1], len, EventLog(), "")) == [([1], 1)]
    assert "there have been no workers" in capsys.readouterr().err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_resumes(study, expected, run_study, tmp_path, stop):
    with study.held(tmp_path, "--jobs", 1) as (process, _):
        processes = family(process)
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        status = process.wait(60)
        until(lambda: ended(processes))
        if stop != signal.SIGKILL:
            assert (status, record(tmp_path)["status"]) == (1, "interrupted")
            assert f"to resume, run again: amuse-py exec {study.task}" in process.said()
            assert "Traceback" not in process.said()
    assert run_study(executor=InProcess()).record["work"]["cached"] > 0
    assert results(tmp_path / "out") == expected


@pytest.mark.parametrize("format", ["wav", "flac", None])
def test_a_full_disk_stops_the_run_and_damages_nothing(run, study, tmp_path, format):
    """Past the limit on file size, writes fail part-way just as on a full disk."""
    written = [{"type": "degradation", "apply": "none", "write": format}]
    steps = [study.dataset, *(written if format else [extraction()])]

    class Cramped(InProcess):
        def submit(self, job):
            limits = resource.getrlimit(resource.RLIMIT_FSIZE)
            private_numba_cache()  # Chosen while there is room.
            resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
            try:
                return super().submit(job)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with pytest.raises(AmuseError, match="cannot be written: File too large"):
        run(*steps, plugins=[PLUGIN], executor=Cramped())
    assert record(tmp_path)["failures"] == []
    assert not results(tmp_path / "out")
    assert all(read(entry.path) for entry in Store(tmp_path / "cache").entries())
    assert run(*steps, plugins=[PLUGIN]).ok


def test_compiling_does_not_count_towards_the_time_limit():
    script = """if True:
        import time
        from amuse_py.plugin.deadline import DEADLINE
        DEADLINE.set(0.5)
        with DEADLINE.lifted():
            time.sleep(1)
        print("compiled", flush=True)
        time.sleep(600)"""
    with started(sys.executable, "-c", script) as process:
        assert (process.wait(60), process.said()) == (1, "compiled\n")


NUMBA_USER = """
import os
import numba
from amuse_py.plugin import TrackFeature
from amuse_py.plugin.compiled import kernel

ours = kernel(lambda: 1)
foreign = numba.njit(cache=True)(lambda: 2)

class Compiled(TrackFeature):
    name = "compiled"
    def extract(self, signal):
        open(os.path.join(os.environ["TMPDIR"], f"{os.getpid()}.pid"), "w").close()
        return ours() + foreign()
"""


def test_without_a_home_or_a_writable_install_each_worker_has_its_numba_cache(study, tmp_path):
    """A file in the place of a folder stops even root from writing there."""
    blocked, temporary = tmp_path / "__pycache__", tmp_path / "tmp"
    blocked.touch()
    temporary.mkdir()
    (tmp_path / "numba_user.py").write_text(NUMBA_USER)
    unset = ("NUMBA_CACHE_DIR", "AMUSE_COMPILED", "XDG_CACHE_HOME")
    env = {name: value for name, value in os.environ.items() if name not in unset}
    task = write_task(
        tmp_path / "task.json", study.dataset, {"type": "extraction", "features": "compiled"}
    )
    arguments = ("exec", task, "--plugin", "numba_user.py", "--jobs", 2)
    done = command(*arguments, cwd=tmp_path, env=env | {"HOME": blocked, "TMPDIR": temporary})
    assert done.returncode == 0, done.stderr
    folder = temporary / f"amuse-py-{os.getuid()}"
    assert folder.stat().st_mode & 0o077 == 0
    assert len(list(folder.glob("*/*.nbi"))) == 1
    assert len(list(folder.glob("process-*/*/*.nbi"))) == len(list(temporary.glob("*.pid"))) == 2


def test_a_fit_that_never_ends_stops_the_run(run, tmp_path):
    (tmp_path / "endless.py").write_text(
        "import time\n"
        "from amuse_py_learning import SklearnClassifier\n"
        "class Endless(SklearnClassifier):\n"
        "    name = 'endless'\n"
        "    def estimator(self): time.sleep(600)\n"
    )
    vectors = write_vectors(tmp_path / "v.csv", np.eye(4), label="aabb")
    steps = {"type": "dataset", "vectors": vectors}, {"type": "training", "classifier": "endless"}
    with pytest.raises(AmuseError, match=r"endless for 'label' did not end within 1\.2 s"):
        run(*steps, plugins=[tmp_path / "endless.py"], executor=None, time_limit=0.1)


def test_a_run_ends_on_a_machine_without_pgrep(table, tmp_path):
    steps = {"type": "dataset", "table": table}, {"type": "extraction", "features": "rms"}
    task = write_task(tmp_path / "task.json", *steps)
    done = command("exec", task, cwd=tmp_path, env=os.environ | {"PATH": ""}, timeout=300)
    assert done.returncode == 0, done.stderr
    assert any(need.startswith("psutil") for need in metadata.requires("amuse-py"))


def test_classify_gives_up_on_a_file_that_hangs(run, study, tmp_path):
    hanging = {"type": "extraction", "features": {"name": "troubled", "hang": [0]}}
    others = study.dataset | {"where": {"path": ["1.wav", "2.wav", "3.wav", "4.wav"]}}
    training = {"type": "training", "classifier": "naive_bayes"}
    model = run(others, hanging, training, plugins=[PLUGIN]).output / "training" / "model.amuse"
    files = study.folder / "0.wav", study.folder / "1.wav"
    done = command("classify", model, *files, "--plugin", PLUGIN, "--time-limit", 2, timeout=300)
    assert done.returncode == 3
    assert "0.wav: it passed the time limit of 2 s" in done.stderr
    assert "1.wav" in done.stdout
