"""Benchmarks, run as `python -m tests.benchmarks.NAME`, all on one native thread."""

import os

from amuse_py.environment import ONE_THREAD

os.environ.update(ONE_THREAD)
