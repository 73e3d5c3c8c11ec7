"""numba kernels that cost nothing until they are called."""

import atexit
import os
import platform
import shutil
import tempfile
from collections.abc import Callable
from functools import cache, cached_property, partial, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, overload

import platformdirs

F = TypeVar("F", bound=Callable[..., Any])

# Lets sums vectorise, yet keeps NaN and infinity meaningful.
REORDER = {"reassoc", "contract", "arcp", "nsz"}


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
        return self._dispatcher(*args, **kwargs)

    @property
    def _numba_type_(self) -> Any:
        return self._dispatcher._numba_type_

    @cached_property
    def _dispatcher(self) -> Any:
        import filelock
        import numba

        numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = str(compiled_folder())
        dispatcher = numba.njit(cache=True, nogil=True, **self.targetoptions)(self.py_func)
        # Two processes that fill numba's cache at once can corrupt it for good.
        name = f"{self.py_func.__module__}.{self.py_func.__name__}.lock"
        lock = filelock.FileLock(compiled_folder() / name)
        compile_signature = dispatcher.compile

        def compile_alone(signature: Any) -> Any:
            with lock:
                return compile_signature(signature)

        dispatcher.compile = compile_alone
        return dispatcher


@cache
def compiled_folder() -> Path:
    """Where compiled code is kept: per user and host, or in a temporary folder without a home."""
    usual = platformdirs.user_cache_path("amuse-py") / "compiled" / platform.node()
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or usual)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="amuse-py-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
