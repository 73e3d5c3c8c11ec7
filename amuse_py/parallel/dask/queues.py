"""What differs between Slurm, LSF, PBS and SGE: a job's options, its submission and its status."""

import asyncio
import re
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
    """The options for dask-jobqueue. Slurm and LSF pass the environment on by themselves."""
    from dask.utils import parse_bytes

    directives = list(file.directives)
    if file.type in ("pbs", "sge"):
        directives.insert(0, "-V")
    options: dict[str, Any] = {
        "account" if file.type in ("slurm", "pbs") else "project": file.account,
        "job_extra_directives": directives or None,
    }
    if file.type == "sge":  # SGE counts memory for each slot.
        options["resource_spec"] = f"mem_free={parse_bytes(file.memory or '') // cores >> 20}M"
    return options


def job_class(queue: str) -> Any:
    """dask-jobqueue's class for the jobs of this queue."""
    # On import, dask-jobqueue makes Ctrl-C exit with status 0 and without a word.
    interrupt = signal.getsignal(signal.SIGINT)
    base = getattr(import_module(f"dask_jobqueue.{queue}"), f"{queue.upper()}Job")
    if signal.getsignal(signal.SIGINT) is not interrupt:
        signal.signal(signal.SIGINT, interrupt)
    return partial(_lsf_job, base) if queue == "lsf" else base


def _lsf_job(base: Any, *arguments: Any, **options: Any) -> Any:
    """A job that reports why `bsub` refuses it, which dask-jobqueue's `use_stdin` discards."""
    job = base(*arguments, **options)
    if job.use_stdin:
        job.use_stdin, job.submit_command = False, """sh -c 'bsub < "$0"'"""
    return job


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
