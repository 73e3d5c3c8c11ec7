"""Tests and benchmarks run on one native thread, which must be set before numpy loads."""

import os

from amuse_py.environment import ONE_THREAD

os.environ.update(ONE_THREAD)
