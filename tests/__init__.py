"""Tests and benchmarks run on one native thread, which must be set before numpy loads."""

import os
import sys

from amuse_py.environment import ONE_THREAD

os.environ.update(ONE_THREAD)
# The Makefile installs pandas here, so that the commands under test do not import it.
sys.path.append(os.path.join(sys.prefix, "test-only"))
