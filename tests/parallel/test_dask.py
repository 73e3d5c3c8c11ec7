"""Real schedulers and workers, each a process of its own on loopback."""

import os
import signal
import socket
import sys
from contextlib import ExitStack

import pytest

from amuse_py import AmuseError, InvalidInputError
from tests.parallel.rig import (
    PLUGIN,
    TRACKS,
    ended,
    events,
    family,
    free_ports,
    listeners,
    record,
    refuses_strangers,
    results,
    scheduler,
    until,
    worker,
)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with scheduler(tmp_path_factory.mktemp("scheduler")) as process:
        yield process.address


def test_two_workers_give_the_local_results_even_if_one_is_killed(
    address, study, expected, tmp_path
):
    with (
        worker(address, tmp_path, "--no-nanny") as plain,
        worker(address, tmp_path, "--nanny") as nannied,
    ):
        for kill in (False, True):
            (place := tmp_path / f"kill-{kill}").mkdir()
            with study.held(place, "--scheduler", address) as (process, busy):
                until(lambda place=place: len(events(place, "worker")) == 2)
                if kill:
                    [victim] = [each for each in (plain, nannied) if busy in family(each)]
                    os.killpg(victim.pid, signal.SIGKILL)
                study.open_gate()
                assert process.wait(180) == 0, process.said()
            assert bool(events(place, "worker_died")) == kill
            assert results(place / "out") == expected


def test_a_crash_costs_a_cluster_one_track_and_no_worker(address, run, study, tmp_path):
    crashing = {"type": "extraction", "features": {"name": "troubled", "crash": [4]}}
    with worker(address, tmp_path, "--no-nanny") as process:
        done = run(study.dataset, crashing, plugins=[PLUGIN], executor=None, scheduler=address)
        assert process.poll() is None
    assert [failure["path"] for failure in done.record["failures"]] == ["4.wav"]
    assert done.record["tracks"]["done"] == TRACKS - 1


def test_a_worker_with_other_versions_gets_no_work(address, run_study, tmp_path):
    (other := tmp_path / "site" / "soxr-0.0.1.dist-info").mkdir(parents=True)
    (other / "METADATA").write_text("Name: soxr\nVersion: 0.0.1\n")
    path = os.pathsep.join([str(other.parent), *sys.path])
    with (
        worker(address, tmp_path, "--no-nanny", env=os.environ | {"PYTHONPATH": path}),
        pytest.raises(AmuseError, match=r"a worker has soxr 0\.0\.1 instead of"),
    ):
        run_study(scheduler=address)
    assert not results(tmp_path / "out")


def test_losing_the_scheduler_stops_the_run_and_blames_no_track(study, tmp_path):
    with (
        scheduler(tmp_path) as doomed,
        worker(doomed.address, tmp_path, "--no-nanny"),
        study.held(tmp_path, "--scheduler", doomed.address) as (process, _),
    ):
        doomed.kill()
        assert process.wait(180) == 1
        assert f"error: the scheduler at {doomed.address}" in process.said()
        assert "Traceback" not in process.said()
    assert record(tmp_path)["failures"] == []


def test_an_unreachable_scheduler_is_named(run_study):
    import dask

    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*deaf.getsockname())
        with pytest.raises(AmuseError, match=f"{address} cannot be reached"):
            run_study(scheduler=address)


def test_a_local_cluster_listens_on_loopback_and_only_to_its_own(study, expected, tmp_path):
    [port] = free_ports(1)
    (file := tmp_path / "local.json").write_text(f'{{"type": "local", "cores": 1, "port": {port}}}')
    with study.held(tmp_path, "--cluster", file) as (process, _):
        processes = family(process)
        assert ("127.0.0.1", port) in listeners(processes)
        assert {each.ip for each in listeners(processes)} == {"127.0.0.1"}
        assert refuses_strangers(port)
        study.open_gate()
        assert process.wait(180) == 0, process.said()
        until(lambda: ended(processes))
    assert events(tmp_path, "worker")[0]["address"].startswith("tls://")
    assert results(tmp_path / "out") == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"type": "slrum"}', "slurm"),
        ('{"type": "slurm", "cores": 4}', '"memory"'),
        ('{"type": "sge", "cores": 4, "memory": "8GB"}', "-pe smp 4"),
        ('{"type": "local", "job": 4}', "jobs"),
        ('{"type": "local", "queue": "long"}', "takes no queue"),
    ],
)
def test_a_wrong_cluster_file_is_refused_before_any_work(run_study, tmp_path, text, complaint):
    (file := tmp_path / "cluster.json").write_text(text)
    with pytest.raises(InvalidInputError, match=f"cluster.json.*{complaint}"):
        run_study(cluster=file)
    assert not (tmp_path / "out").exists()


def test_a_run_ends_when_all_its_remaining_workers_are_refused(
    address, study, run, tmp_path, monkeypatch
):
    """The first worker is admitted, and leaves. The second has another version of a library."""
    monkeypatch.setattr("amuse_py.parallel.dask.pool.REFUSED_SECONDS", 0.5)
    (other := tmp_path / "other" / "soxr-99.dist-info").mkdir(parents=True)
    (other / "METADATA").write_text("Name: soxr\nVersion: 99\n")
    with ExitStack() as stack:
        first = stack.enter_context(worker(address, tmp_path, "--no-nanny"))

        def swap(progress):
            if progress.done and first.poll() is None:
                os.killpg(first.pid, signal.SIGKILL)
                first.wait()
                monkeypatch.setenv("PYTHONPATH", str(other.parent))
                stack.enter_context(worker(address, tmp_path, "--no-nanny"))

        rms = {"type": "extraction", "features": "rms"}
        with pytest.raises(
            AmuseError, match=r"soxr 99 instead of(.|\n)*no worker of the scheduler"
        ):
            run(study.dataset, rms, executor=None, scheduler=address, progress=swap)
