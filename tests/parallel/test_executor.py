import os
from contextlib import closing

import numpy as np
import pytest
import threadpoolctl

from amuse_py.environment import ONE_THREAD
from amuse_py.parallel import local as executor
from amuse_py.parallel.executor import InProcess, granted_cpus
from amuse_py.parallel.local import LocalPool


def threads():
    np.ones((2, 2)) @ np.ones(2)
    return {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}


@pytest.mark.parametrize("make", [InProcess, LocalPool])
def test_jobs_get_one_native_thread_whatever_the_caller_has(monkeypatch, make):
    for name in ONE_THREAD:
        monkeypatch.setenv(name, "4")
    with threadpoolctl.threadpool_limits(2), closing(make()) as pool:
        assert pool.submit(threads).result() == {1}
        assert 2 in threads()


@pytest.mark.parametrize(("slurm", "expected"), [("4", 4), ("500", 128), ("24(x2)", 128)])
def test_the_pool_takes_only_the_cpus_granted(monkeypatch, slurm, expected):
    monkeypatch.setattr("loky.cpu_count", lambda: 128)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", slurm)
    assert granted_cpus() == expected


def test_a_worker_is_kept_until_it_is_old(monkeypatch):
    with closing(LocalPool(1)) as pool:
        first, second = (pool.submit(os.getpid).result() for _ in range(2))
        monkeypatch.setattr(executor, "WORKER_LIFE", 0)
        assert first == second != pool.submit(os.getpid).result()
