"""Both routes through a real Slurm, and the job scripts for the other queues."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace

import pytest

from amuse_py import AmuseError
from amuse_py.parallel.dask.cluster import ManagedCluster
from amuse_py.parallel.dask.config import read_cluster_file
from amuse_py.parallel.dask.queues import has_ended
from amuse_py.parallel.executor import granted_cpus
from tests.parallel import slurm
from tests.parallel.rig import (
    TRACKS,
    ended,
    events,
    family,
    free_ports,
    listeners,
    python,
    record,
    refuses_strangers,
    results,
    until,
)
from tests.support import ROOT

EXAMPLES = ROOT / "examples" / "batch"


@pytest.fixture(scope="module")
def node():
    if obstacle := slurm.obstacle():
        (pytest.fail if os.environ.get("AMUSE_REQUIRE_DATA") else pytest.skip)(obstacle)
    with pytest.MonkeyPatch.context() as patch, slurm.single_node(patch):
        yield


def cluster_file(folder, **changes):
    """The shipped example, scaled down to the node."""
    small = {
        "jobs": 1,
        "cores": 1,
        "memory": "2GB",
        "interface": "lo",
        "logs": str(folder / "logs"),
    }
    settings = json.loads((EXAMPLES / "slurm.json").read_text("utf-8")) | small | changes
    (folder / "cluster.json").write_text(json.dumps(settings))
    return folder / "cluster.json"


def test_a_slurm_cluster_is_safe_and_replaces_a_job_that_ends(node, study, expected, tmp_path):
    [port] = free_ports(1)
    with study.held(tmp_path, "--cluster", cluster_file(tmp_path, port=port)) as (process, busy):
        [key] = (f for f in (tmp_path / "cache").rglob("*.tmp") if b"PRIVATE KEY" in f.read_bytes())
        assert key.stat().st_mode & 0o777 == 0o600
        # "interface" places the two TLS ports. The two HTTP ports follow no setting.
        found = listeners([*family(process), busy.parent()])
        assert [each.ip for each in found] == 4 * ["127.0.0.1"]
        secure = {port, int(events(tmp_path, "worker")[0]["address"].rpartition(":")[2])}
        assert all(map(refuses_strangers, secure))
        for other in {each.port for each in found} - secure:
            with closing(HTTPConnection("127.0.0.1", other)) as http:
                http.request("GET", "/health")
                assert http.getresponse().status == 404
        slurm.ask("scancel", *slurm.queue())
        until(lambda: ended([busy]))
        study.open_gate()
        assert process.wait(180) == 0, process.said()
    assert len(events(tmp_path, "job")) == 2
    assert results(tmp_path / "out") == expected
    assert not key.exists()
    assert not slurm.ask("squeue", "--noheader", "--states=PENDING,RUNNING")


def test_stopping_a_run_cancels_its_waiting_jobs(node, study, tmp_path):
    file = cluster_file(tmp_path, jobs=2, directives="--hold")
    with python("amuse_py", *study.arguments(tmp_path, "--cluster", file)) as process:
        until(lambda: process.said().count("submitted job") == 2 or process.poll())
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 1
        assert "to resume" in process.said()
    assert not slurm.ask("squeue", "--noheader", "--states=PENDING,RUNNING")


def test_the_queue_s_refusal_is_passed_on(node, run_study, tmp_path):
    with pytest.raises(AmuseError, match=r"no slurm job could be started: .*invalid partition"):
        run_study(cluster=cluster_file(tmp_path, queue="absent"))


def test_the_shipped_job_array_gives_the_local_results(node, study, expected, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    line = [EXAMPLES / "array.sh", "2", *study.arguments(tmp_path)[1:]]
    subprocess.run(line, cwd=tmp_path, env=os.environ | {"CPUS": "1", "PATH": path}, check=True)
    until(lambda: not slurm.queue())
    assert record(tmp_path, "run-2-of-2.json")["tracks"]["done"] == TRACKS // 2
    assert record(tmp_path)["work_by_kind"]["tracks"]["computed"] == 0
    assert results(tmp_path / "out") == expected


@pytest.mark.parametrize(
    ("kind", "directives"),
    [
        ("slurm", ["#SBATCH --cpus-per-task=4", "#SBATCH -p long", "#SBATCH -A music"]),
        ("lsf", ["#BSUB -n 4", "#BSUB -M 2", "#BSUB -q long", '#BSUB -P "music"']),
        (
            "pbs",
            ["#PBS -l select=1:ncpus=4:mem=1908MB", "#PBS -V", "#PBS -q long", "#PBS -A music"],
        ),
        ("sge", ["#$ -pe smp 4", "#$ -l mem_free=476M", "#$ -V", "#$ -q long", "#$ -P music"]),
    ],
)
def test_job_scripts_ask_for_the_cores_and_use_tls(tmp_path, kind, directives):
    site = {"queue": "long", "account": "music", "prologue": "module load python"}
    site |= {"lsf": {"options": {"use_stdin": True}}, "sge": {"directives": "-pe smp 4"}}.get(
        kind, {}
    )
    cluster = ManagedCluster(read_cluster_file(cluster_file(tmp_path, type=kind, cores=4, **site)))
    cluster.scheduler = SimpleNamespace(address="tls://127.0.0.1:1")
    cluster.credentials = tmp_path / "a key"
    script = cluster.job("name").job_script()
    common = ["module load python", "--nthreads 4", "--dashboard-address 127.0.0.1:0"]
    for part in [*directives, *common, f"--tls-key '{cluster.credentials}'", "--protocol tls"]:
        assert part in script


def test_jobs_that_die_before_they_join_end_the_run(node, run_study, tmp_path, monkeypatch):
    monkeypatch.setattr("amuse_py.parallel.dask.cluster.STATUS_SECONDS", 0.5)
    with pytest.raises(AmuseError, match="like every job before it, ended before its worker"):
        run_study(cluster=cluster_file(tmp_path, prologue="exit 1"))
    assert len(events(tmp_path, "job")) == 2


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Puts shell scripts on the path, in place of the programs of a queue that is not here."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def install(**scripts):
        for name, script in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)

    return install


@pytest.mark.parametrize("kind", ["lsf", "pbs", "sge"])
def test_each_queue_s_refusal_is_passed_on(programs, run_study, tmp_path, kind):
    refusal = "echo 'absent: no such queue' >&2; exit 255"
    programs(bsub=refusal, qsub=refusal, lsid="echo IBM Spectrum LSF 10.1.0")
    with pytest.raises(AmuseError, match=f"no {kind} job could be started: absent: no such queue"):
        run_study(cluster=cluster_file(tmp_path, type=kind))


def test_bsub_reads_the_job_script_from_its_input(programs, run_study, tmp_path):
    programs(bsub="grep 'BSUB -J' >&2; exit 255", lsid="echo IBM Spectrum LSF 10.1.0")
    with pytest.raises(AmuseError, match="could be started: #BSUB -J amuse-py"):
        run_study(cluster=cluster_file(tmp_path, type="lsf"))


@pytest.mark.parametrize(
    ("kind", "answer", "ended"),
    [
        ("lsf", "PEND", False),
        ("lsf", "EXIT", True),
        ("pbs", "    job_state = Q", False),
        ("pbs", "qstat: Unknown Job Id 7.server", True),
        ("sge", "job_number: 7", False),
        ("sge", "Following jobs do not exist: 7", True),
        ("sge", "error: commlib error: got select error", False),
    ],
)
def test_a_job_has_ended_only_if_its_queue_says_so(programs, kind, answer, ended):
    programs(bjobs=f"echo '{answer}'", qstat=f"echo '{answer}' >&2")
    assert asyncio.run(has_ended(kind, "7")) == ended


@pytest.mark.parametrize("variable", ["LSB_DJOB_NUMPROC", "NSLOTS", "NCPUS"])
def test_a_queue_s_count_of_cpus_is_honoured(monkeypatch, variable):
    monkeypatch.setattr("loky.cpu_count", lambda: 64)
    monkeypatch.setenv(variable, "3")
    assert granted_cpus() == 3
