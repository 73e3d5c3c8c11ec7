"""The Python interface. The command line calls the same functions."""

from amuse_py.api.tasks import Results, run
from amuse_py.plugin import AmuseError, InvalidInputError

__all__ = ["AmuseError", "InvalidInputError", "Results", "run"]
