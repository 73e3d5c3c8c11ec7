"""Parameter types that several plugins share."""

from typing import Annotated, TypeVar

from pydantic import AfterValidator

from amuse_py.plugin import Many

T = TypeVar("T")

Rising = Annotated[Many[T], AfterValidator(lambda items: tuple(sorted(set(items))))]
"""A list whose order and repeats mean nothing, so that they change no column and no cache key."""
