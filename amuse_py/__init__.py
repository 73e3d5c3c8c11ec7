"""amuse-py: music classification from task files. docs/python.md describes these functions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from amuse_py.api import Results, run
    from amuse_py.plugin import AmuseError, InvalidInputError

__all__ = ["AmuseError", "InvalidInputError", "Results", "run"]


def __getattr__(name: str) -> Any:
    """Load the interface on first use, so that the command line starts at once."""
    if name not in __all__:
        raise AttributeError(f"module 'amuse_py' has no attribute '{name}'")
    return getattr(import_module("amuse_py.api"), name)
