"""Settings for our own processes, which must be made before the libraries load."""

import atexit
import gc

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

# glibc would hand every large array back to the system, and fault its pages in again for the next.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}

WORKER_ENVIRONMENT = ONE_THREAD | KEEP_MEMORY


def collect_rarely() -> None:
    """Looking for cycles among freshly imported objects takes a quarter of a short command."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
