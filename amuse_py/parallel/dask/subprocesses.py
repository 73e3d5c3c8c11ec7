"""What a Dask worker does with a job: it hands it to a process of its own.

So a track that crashes or hangs never costs the cluster a worker, with or without a nanny, and
jobs run exactly as in the local pool. Jobs and results pass through Dask as plain bytes.
"""

import multiprocessing
import pickle
import threading
import time
from functools import partial

from amuse_py.parallel.local import LocalPool
from amuse_py.parallel.worker import run_job

IDLE_TIMEOUT = 120
"""Seconds without a job after which a run's processes end, since the run may have been killed."""

_lock = threading.Lock()
_pools: dict[str, LocalPool] = {}
_used: dict[str, float] = {}


def run_in_subprocess(run: str, check: bytes, job: bytes) -> bytes:
    """The pickled result and error of a pickled job."""
    with _lock:
        if run not in _pools:
            # A nanny marks its worker as a daemon, which may have no children. Ours end with it.
            multiprocessing.current_process().daemon = False
            _pools[run] = LocalPool()
            threading.Thread(target=_reap, args=(run,), daemon=True).start()
        _used[run] = time.monotonic()
        future = _pools[run].start(partial(run_job, check, job))
    error = future.exception()
    return pickle.dumps((None if error else future.result(), error))


def release(run: str) -> None:
    """End the processes of a run."""
    with _lock:
        _release(run)


def _release(run: str) -> None:
    if run in _pools:
        del _used[run]
        _pools.pop(run).close()


def _reap(run: str) -> None:
    while run in _pools:
        time.sleep(IDLE_TIMEOUT / 10)
        with _lock:
            if run in _pools and _pools[run].busy:
                _used[run] = time.monotonic()
            elif time.monotonic() - _used.get(run, 0) > IDLE_TIMEOUT:
                _release(run)
