"""Times rivals in turn, so that noise on the machine hits them alike."""

import math
import os
import time
from itertools import chain


def race(repeats=5, clock=time.process_time, **rivals):
    """The best time in milliseconds of each function, after one run to warm up."""
    best = dict.fromkeys(rivals, math.inf)
    for turn in range(repeats + 1):
        for name, run in rivals.items():
            start = clock()
            run()
            if turn:
                best[name] = min(best[name], 1000 * (clock() - start))
    return best


def children_time():
    """A clock for `race` that counts the CPU time of finished child processes."""
    times = os.times()
    return times.children_user + times.children_system


def print_table(header, rows):
    """Print a Markdown table, each row as soon as it is made."""
    for row in chain([header, ["---"] * len(header)], rows):
        cells = (
            f"{cell:,.{0 if cell >= 100 else 1 if cell >= 1 else 2}f}"
            if isinstance(cell, float)
            else str(cell)
            for cell in row
        )
        print(f"| {' | '.join(cells)} |")
