"""numba kernels that cost nothing until they are called."""

import os
import platform
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, partial, update_wrapper
from itertools import count
from pathlib import Path
from typing import Any, TypeVar, overload

import platformdirs

from amuse_py.plugin.deadline import DEADLINE

F = TypeVar("F", bound=Callable[..., Any])

# Lets sums vectorise, yet keeps NaN and infinity meaningful.
REORDER = {"reassoc", "contract", "arcp", "nsz"}
ROOM = 1 << 20
"""Bytes that must fit into a folder for compiled code; home quotas are often used up."""
PRIVATE = stat.S_IFDIR | 0o700


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(**options: Any) -> Callable[[F], F]: ...
def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Like `numba.njit`, but numba is imported at the first call and the code cached per user.

    Kernels may call each other. Floating-point sums may be reordered; pass `fastmath=False`
    for exact arithmetic. Division by zero follows numpy.
    """
    return partial(kernel, **options) if function is None else _Kernel(function, options)


class _Kernel:
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self.py_func = function
        # numba reads these two attributes to inline a kernel into another.
        self.targetoptions = {"fastmath": REORDER, "error_model": "numpy", **options}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.dispatcher(*args, **kwargs)

    @cached_property
    @DEADLINE.lifted()
    def dispatcher(self) -> Any:
        import filelock
        import numba

        _teach_numba_about_kernels()
        foreign = private_numba_cache().lock_file
        numba.config.CACHE_DIR = str(compiled_folder())
        dispatcher = numba.njit(cache=True, nogil=True, **self.targetoptions)(self.py_func)
        numba.config.CACHE_DIR = os.path.dirname(foreign)
        # Two processes that fill numba's cache at once can corrupt it for good.
        name = f"{self.py_func.__module__}.{self.py_func.__name__}.lock"
        lock = filelock.FileLock(compiled_folder() / name)
        compile_signature = dispatcher.compile

        def compile_alone(signature: Any) -> Any:
            with DEADLINE.lifted(), lock:
                return compile_signature(signature)

        dispatcher.compile = compile_alone
        return dispatcher


@cache
def _teach_numba_about_kernels() -> None:
    """Let compiled code call a kernel as it would the kernel's dispatcher."""
    import numba.extending

    register = numba.extending.typeof_impl.register(_Kernel)
    register(lambda called, _: numba.typeof(called.dispatcher))


@cache
def compiled_folder() -> Path:
    """Where compiled code is kept: per user and host, so that no lock has to cross a network.

    Without a home that has room, it is a temporary folder.
    """
    usual = platformdirs.user_cache_path("amuse-py") / "compiled"
    # Child processes inherit this choice, and a NUMBA_CACHE_DIR that is no longer the user's.
    base = os.environ.setdefault("AMUSE_COMPILED", os.environ.get("NUMBA_CACHE_DIR") or str(usual))
    with suppress(OSError):
        (folder := Path(base, platform.node())).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as trial:
            trial.write(bytes(ROOM))
        return folder
    with suppress(OSError, AttributeError):  # Windows has no user ids.
        user = os.getuid()
        (folder := Path(tempfile.gettempdir(), f"amuse-py-{user}")).mkdir(0o700, exist_ok=True)
        # Whoever else could write there could make us run their code.
        if (folder.lstat().st_uid, folder.lstat().st_mode & ~stat.S_ISGID) == (user, PRIVATE):
            return folder
    return Path(tempfile.mkdtemp(prefix="amuse-py-"))


@cache
def private_numba_cache() -> Any:
    """Give code that uses numba directly, such as librosa, a cache that no other process fills.

    The result is the lock that reserves it for as long as this process lives.
    """
    import filelock

    for number in count(1):
        folder = compiled_folder() / f"process-{number}"
        lock = filelock.FileLock(folder / "lock", thread_local=False)
        with suppress(filelock.Timeout):
            lock.acquire(blocking=False)
            break
    os.environ["NUMBA_CACHE_DIR"] = str(folder)
    return lock
