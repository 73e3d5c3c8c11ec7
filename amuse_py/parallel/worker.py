"""How a worker process starts and works, on this machine or behind a Dask worker."""

import ctypes
import gc
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from amuse_py.environment import tune_memory
from amuse_py.plugin.compiled import private_numba_cache

PR_SET_PDEATHSIG = 1
OPEN_FILES = 8192
"""Each worker takes seven of its parent's, so the usual limit of 1,024 fails on a large node."""


@contextmanager
def spawning() -> Iterator[None]:
    """A worker started in this block ignores Ctrl-C even before `init_worker` has run."""
    if sys.platform == "win32":
        yield
        return
    import resource
    from multiprocessing import resource_tracker

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < soft < OPEN_FILES:
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, OPEN_FILES), hard))
    resource_tracker.ensure_running()  # Its first start would unblock the signal.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def init_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, never outlive it, and go before it when memory runs out."""

    def watch() -> None:
        if sys.platform == "win32":  # There, a process keeps the id of a parent that has ended.
            import psutil

            with suppress(psutil.NoSuchProcess):
                psutil.Process(parent).wait()
            os._exit(1)
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    tune_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    if sys.platform == "linux":
        # Unlike the thread, this also ends native code that holds the interpreter.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
    private_numba_cache()


def run_job(check: bytes, job: bytes) -> Any:
    """Run a pickled job. The check comes first, as it may show where the job's plugins are."""
    _pass(check)
    try:
        work = pickle.loads(job)
        _freeze("imports")
        return work()
    finally:
        gc.collect(1)  # A cycle may hold a track's audio.
        _freeze("first job")


@cache
def _freeze(after: str) -> None:
    """What a worker has loaded so far stays, so later searches for cycles can pass over it."""
    gc.freeze()


@cache
def _pass(check: bytes) -> None:
    if check:
        pickle.loads(check)()
