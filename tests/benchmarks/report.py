"""What the report costs: `python -m tests.benchmarks.report [TASK]`, by default for the demo.

Each round runs the task in a fresh process, twice in a row. Results stay cached, but the
report and its excerpts are made anew in the first run of each round.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.timing import print_table

ROUNDS = 3


def timed(function, seconds):
    def wrapper(*arguments):
        start = time.process_time()
        result = function(*arguments)
        seconds.append(time.process_time() - start)
        return result

    return wrapper


def once(task, folder, salt):
    """Print the CPU seconds of the excerpts, of the rest of the report and of the whole process."""
    import amuse_py
    from amuse_py.jobs.outputs import previews
    from amuse_py.parallel.executor import InProcess
    from amuse_py.report import publish
    from amuse_py.runner import execution

    seconds = []
    key_of = previews.key_of
    previews.key_of = lambda *values: key_of(salt, *values)
    execution.compute_previews = timed(execution.compute_previews, seconds)
    publish.publish = timed(publish.publish, seconds)
    amuse_py.run(task, output=folder, executor=InProcess(), quiet=True)
    print(*seconds, time.process_time())


def main(task):
    with tempfile.TemporaryDirectory() as folder:

        def child(salt):
            line = [sys.executable, "-m", __spec__.name, task, folder, salt]
            return [1000 * float(word) for word in subprocess.check_output(line).split()]

        salts = [os.urandom(8).hex() for _ in range(ROUNDS)]
        firsts, reruns = zip(*((child(salt), child(salt)) for salt in salts), strict=True)
        size = Path(folder, "report.html").stat().st_size
    print_table(
        ["CPU ms", "excerpts", "page and files", "whole run, results cached"],
        [
            [name, *map(min, zip(*runs, strict=True))]
            for name, runs in (("new report", firsts), ("rerun", reruns))
        ],
    )
    print(f"\nreport.html: {size / 1e6:.2f} MB")


if __name__ == "__main__":
    arguments = sys.argv[1:] or [str(Path(__file__).parents[2] / "tasks" / "demo.json")]
    (once if arguments[1:] else main)(*arguments)
