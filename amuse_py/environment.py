"""Settings for our own processes, which must be made before the libraries load."""

import atexit
import ctypes
import gc
import sys

ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
    ),
    "1",
)

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def tune_memory() -> None:
    """Look for cycles rarely, and keep the memory of one track for the next."""
    # A search among the freshly imported objects would take a tenth of a short command.
    gc.set_threshold(600_000)
    atexit.register(gc.freeze)
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # glibc would hand each large array back to the system, and fault its pages in again for
        # the next. Before version 2.35 it refuses the larger size.
        for size in 32 << 20, 64 << 20:
            mallopt(M_MMAP_THRESHOLD, size)
        mallopt(M_TRIM_THRESHOLD, 256 << 20)
