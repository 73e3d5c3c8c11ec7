"""One native thread for work in the caller's process, as in a worker.

Our matrices are small. More threads gain nothing, and on a busy machine they are many times slower.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController


@contextmanager
def one_thread() -> Iterator[None]:
    with _controller(len(sys.modules)).limit(limits=1):
        yield


@lru_cache(maxsize=1)
def _controller(modules: int) -> ThreadpoolController:
    """Finding the native libraries takes milliseconds, and only an import adds one."""
    return ThreadpoolController()
