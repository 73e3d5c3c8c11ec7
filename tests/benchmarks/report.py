"""What the report costs: `python -m tests.benchmarks.report [TASK]`, by default for the demo."""

import sys
import tempfile

import amuse_py
from amuse_py.report.page import report_files
from tests.benchmarks.timing import print_table, race
from tests.support import ROOT


def main(task=ROOT / "tasks" / "demo.json"):
    with tempfile.TemporaryDirectory() as folder:
        output = amuse_py.run(task, output=folder, quiet=True).output
        (ms,) = race(3, report=lambda: report_files(amuse_py.open_results(output))).values()
        size = (output / "report.html").stat().st_size
    print_table(["Page and files, CPU ms", "report.html, MB"], [[ms, size / 1e6]])


if __name__ == "__main__":
    main(*sys.argv[1:])
