"""Sharing devices between real processes. A function of arrays takes the place of the network."""

import multiprocessing
import sys
import time

import numpy as np
import pytest

from amuse_py.plugin import AmuseError

WORKER = '''
import os, platform, time
import numpy as np
from amuse_py_embeddings import gpu

def describe(device, inputs):
    """For each chunk: its first value, the batch's size, the device and the process."""
    x = inputs["x"]
    if (x < 0).any():
        raise MemoryError("the device is full")
    time.sleep(0.1)
    return np.array([[row[0], len(x), int(device[-1]), os.getpid()] for row in x])

def ask(devices, value, width=1):
    if os.environ["GPU_TEST_SYSTEM"] == "macOS":  # Its kind of socket exists on Linux too.
        platform.system = lambda: "Darwin"
    return gpu.run(devices, gpu.DeviceCall(describe, (), 4), {"x": np.full((2, width), value)})
'''


@pytest.fixture(params=["this system", "macOS"] if sys.platform == "linux" else ["this system"])
def start(tmp_path, monkeypatch, request):
    """Starts a worker process, and gives the function that asks it."""
    monkeypatch.setenv("GPU_TEST_SYSTEM", request.param)
    (tmp_path / "gpu_worker.py").write_text(WORKER)
    monkeypatch.syspath_prepend(tmp_path)
    from gpu_worker import ask

    pools = []

    def start():
        pools.append(pool := multiprocessing.get_context("spawn").Pool(1))
        return pool, lambda *arguments: pool.apply_async(ask, arguments)

    yield start
    for pool in pools:
        pool.terminate()


def test_each_device_has_one_owner_and_workers_share_its_batches(start):
    workers = [start()[1] for _ in range(4)]
    for warm in [ask(["cpu:2"], 0) for ask in workers]:
        warm.get(60)
    devices, values = ["cpu:0", "cpu:1"], range(24)
    pending = [workers[value % 4](devices, value, 1 + (value % 4 == 3)) for value in values]
    value, size, device, owner = np.vstack([result.get(30) for result in pending]).T
    assert value.tolist() == np.repeat(values, 2).tolist()
    assert size.max() == 4
    assert [len(set(owner[device == number])) for number in (0, 1)] == [1, 1]


def test_another_worker_takes_over_from_an_owner_that_ends(start):
    (pool, first), (_, second) = start(), start()
    owner = first(["cpu:0"], 1).get(30)[0, 3]
    assert second(["cpu:0"], 2).get(30)[0, 3] == owner
    pending = second(["cpu:0"], 3)
    time.sleep(0.02)
    pool.terminate()
    assert pending.get(30)[0, 0] == 3
    assert second(["cpu:0"], 4).get(30)[0, 3] != owner


def test_an_error_on_the_device_reaches_the_worker_and_stops_no_other_request(start):
    _, ask = start()
    with pytest.raises(AmuseError, match="cpu:0: MemoryError: the device is full"):
        ask(["cpu:0"], -1).get(30)
    assert ask(["cpu:0"], 5).get(30)[0, 0] == 5
