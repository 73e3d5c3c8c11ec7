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


def collect_garbage_rarely() -> None:
    """Make Python look for reference cycles rarely, and not at all on exit."""
    # A search among the freshly imported objects would take a tenth of a short command.
    gc.set_threshold(600_000)
    atexit.register(gc.freeze)
