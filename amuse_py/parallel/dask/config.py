"""The file that `--cluster` names."""

import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from amuse_py.plugin import InvalidInputError, Many, Parameters
from amuse_py.plugin.errors import explain
from amuse_py.taskfile.document import read_document

LOCAL_KEYS = frozenset({"type", "jobs", "cores", "port"})


class ClusterFile(Parameters):
    """The jobs that carry a run's workers."""

    type: Literal["slurm", "lsf", "pbs", "sge", "local"]
    """The queue. A `local` cluster takes only `jobs`, `cores` and `port`."""
    jobs: int = Field(1, ge=1, le=10_000)
    """The most jobs that are queued or running at once."""
    cores: int | None = Field(None, ge=1, le=4096)
    """The cores of each job, which each take one track at a time. A queue requires it, and a local
    cluster shares out the CPUs granted."""
    memory: str | None = None
    """The memory of each job, such as `32GB`. A queue requires it."""
    walltime: str | None = None
    """The time limit of each job, as the queue writes it. Default: 30 minutes."""
    queue: str | None = None
    """The partition. Default: the site's."""
    account: str | None = None
    """The project. Default: the site's."""
    interface: str | None = None
    """The network between the coordinator and the nodes, such as `ib0`. Default: all."""
    port: int = Field(0, ge=0, le=65_535)
    """The scheduler's port, if a firewall allows only some. 0 takes any free one."""
    directives: Many[str] = ()
    """More options for the queue, such as `--qos=long`. SGE needs one like `-pe smp 16`."""
    prologue: Many[str] = ()
    """Shell lines that run before the worker, such as `module load python`."""
    worker_arguments: Many[str] = ()
    """More arguments for `dask worker`."""
    logs: str = "amuse-logs"
    """The folder for the jobs' output, relative to the current one."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Anything else that dask-jobqueue takes. SGE jobs request `mem_free` for each slot, which
    `{"resource_spec": "..."}` overrides."""

    @field_validator("memory")
    @classmethod
    def _has_a_unit(cls, memory: str | None) -> str | None:
        if memory is not None and not re.fullmatch(r"\d+(\.\d+)? ?[kKMGT]i?B", memory):
            raise ValueError(f'it is "{memory}", but it should be a size such as 32GB.')
        return memory

    @field_validator("logs")
    @classmethod
    def _is_one_word(cls, logs: str) -> str:
        if not re.fullmatch(r"\S+", logs):
            raise ValueError(f'it is "{logs}", but a queue needs a folder without blanks.')
        return logs

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if self.type == "local":
            if useless := sorted(self.model_fields_set - LOCAL_KEYS):
                raise ValueError(f"a local cluster takes no {', '.join(useless)}")
        elif not (self.cores and self.memory):
            raise ValueError('give the "cores" and the "memory" of one job')
        elif self.type == "sge" and self.cores > 1 and "-pe " not in " ".join(self.directives):
            raise ValueError(f'SGE grants cores only by "directives" like "-pe smp {self.cores}"')
        return self


def read_cluster_file(path: Path) -> ClusterFile:
    document = read_document(path)
    try:
        return ClusterFile.model_validate(document.value)
    except ValidationError as error:
        problems = (document.problem(p["loc"], explain(p)) for p in error.errors())
        raise InvalidInputError(*problems) from None
