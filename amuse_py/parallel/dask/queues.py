"""What differs between Slurm, LSF, PBS and SGE: a job's options, its submission and its status."""

import asyncio
import re
import shlex
import signal
import subprocess
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

from amuse_py.parallel.dask.config import ClusterFile

STATUS = {
    "slurm": (
        "squeue --noheader --states=all --format=%T --jobs",
        "COMPLETED|FAIL|CANCELLED|TIMEOUT|OUT_OF_MEMORY|DEADLINE|PREEMPTED|Invalid job id",
    ),
    "lsf": ("bjobs -noheader -o stat", "DONE|EXIT|is not found"),
    "pbs": ("qstat -f", "job_state = [CF]|Unknown Job Id|has finished"),
    "sge": ("qstat -j", "do not exist|error reason"),
}
"""The command that takes a job's id, and what it prints once that job will never run."""
STATUS_TIMEOUT = 30


def queue_options(file: ClusterFile, cores: int) -> dict[str, Any]:
    """For dask-jobqueue. Slurm and LSF pass the environment on by themselves."""
    from dask.utils import parse_bytes

    directives = ["-V"] * (file.type in ("pbs", "sge")) + list(file.directives)
    options: dict[str, Any] = {
        "account" if file.type in ("slurm", "pbs") else "project": file.account,
        "job_extra_directives": directives or None,
    }
    if file.type == "sge":  # It counts memory for each slot.
        options["resource_spec"] = f"mem_free={parse_bytes(file.memory or '') // cores >> 20}M"
    return options


def job_class(queue: str) -> Any:
    """dask-jobqueue's class for the jobs of this queue."""
    # On import, dask-jobqueue makes Ctrl-C exit with status 0 and without a word.
    interrupt = signal.getsignal(signal.SIGINT)
    base = getattr(import_module(f"dask_jobqueue.{queue}"), f"{queue.upper()}Job")
    if signal.getsignal(signal.SIGINT) is not interrupt:
        signal.signal(signal.SIGINT, interrupt)
    return type(base.__name__, (base,), {"_submit_job": _bsub}) if queue == "lsf" else base


async def _bsub(job: Any, script: str) -> str:
    """dask-jobqueue's own version discards what `bsub` says when it refuses a job."""
    line = f"{job.submit_command} {'< ' * bool(job.use_stdin)}{shlex.quote(script)}"
    return await job._call([line], shell=True)


async def has_ended(queue: str, job_id: str) -> bool:
    """False if the queue does not answer, since a busy controller is no reason to submit more."""
    command, ended = STATUS[queue]
    line = [*command.split(), job_id]
    with suppress(OSError, subprocess.TimeoutExpired):
        ask = partial(
            subprocess.run,
            line,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=STATUS_TIMEOUT,
        )
        answer = await asyncio.to_thread(ask)
        return bool(re.search(ended, answer.stdout + answer.stderr))
    return False
