"""The top level of a task, and what the keys of all steps share."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from amuse_py.plugin import (
    Parameters,
)

AudioFormat = Literal["wav", "flac"]
TableFormat = Literal["csv", "parquet", "npz", "arff"]
Cell = Annotated[
    str, BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)
]
Seed = Annotated[int, Field(ge=0, lt=1 << 63)]


def named(default: Any, **limits: Any) -> Any:
    """A field whose default is a plugin's name, looked up like one that a task gives."""
    return Field(default, validate_default=True, **limits)


class Settings(Parameters):
    """The top level of a task file."""

    version: Literal[1] = 1
    """The version of the task format."""
    description: str = ""
    """Words for the reader; the report shows them."""
    seed: Seed = 0
    """Every random choice derives from it."""
    max_failures: float = Field(0, ge=0)
    """How many tracks may fail before the exit status is 3: a count, or a share if below 1."""
    steps: list[dict[str, Any]] = Field(min_length=1, max_length=1000)
    """What to do, in order."""


class StepKeys(Parameters):
    type: ClassVar[str]

    id: str = Field(pattern=r"^\w[\w.-]*$", max_length=100)
    """What other steps and `--set` call it, and its folder in the output. Default: its type."""
    description: str = ""
    """Words for the reader."""
    input: str | None = None
    """The id of the step that it continues from. Default: the step before."""
    seed: Seed = 0
    """Default: the task's."""
