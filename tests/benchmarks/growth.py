"""Whether cost grows no faster than the job, and how soon input past a limit is refused."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import soundfile

from tests.benchmarks.common import clips
from tests.benchmarks.timing import print_table
from tests.support import RATE, write_task, write_vectors

CAPS = {resource.RLIMIT_DATA: 4 << 30, resource.RLIMIT_CPU: 300}


def cost(folder, *arguments):
    """The exit status, CPU seconds and peak MB of a command under the caps, and its last words."""

    def cap():
        for kind, most in CAPS.items():
            resource.setrlimit(kind, (most, most))

    with tempfile.TemporaryDirectory(dir=folder) as here, tempfile.TemporaryFile("w+") as log:
        line = [sys.executable, "-m", "amuse_py", *map(str, arguments)]
        process = subprocess.Popen(line, cwd=here, stdout=log, stderr=log, preexec_fn=cap)
        _, status, usage = os.wait4(process.pid, 0)
        log.seek(0)
        seconds = usage.ru_utime + usage.ru_stime
        return os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss / 1e3, log.read()


def track(folder, minutes, features):
    samples = np.resize(np.hstack([clip.samples[0] for clip in clips(4)]), minutes * 60 * RATE)
    (folder / "long").mkdir(exist_ok=True)
    soundfile.write(folder / "long" / "track.wav", samples, RATE)
    return {"type": "dataset", "folder": "long"}, {"type": "extraction", "features": features}


def table(folder, rows=1000, classes=5, combinations=1):
    labels = np.arange(rows) % classes
    x = np.random.default_rng(0).normal(size=(rows, 50)) + np.eye(50)[labels]
    write_vectors(folder / "vectors.csv", x.round(4), label=labels)
    return (
        {"type": "dataset", "vectors": "vectors.csv"},
        {"type": "training", "target_type": "class", "classifier": "naive_bayes"},
        {"type": "validation", "seed": {"each": list(range(combinations))}},
    )


GROWING = {
    "`recommended`, minutes of one track": ((5, 50), lambda f, n: track(f, n, "recommended")),
    "`all`, minutes of one track": ((5, 50), lambda f, n: track(f, n, "all")),
    "Rows of 50 columns": ((10_000, 100_000), lambda f, n: table(f, rows=n)),
    "Classes": ((5, 50), lambda f, n: table(f, classes=n)),
    "Combinations": ((100, 1000), lambda f, n: table(f, rows=200, combinations=n)),
}


def oversized(folder):
    """For each limit, a command that passes it."""
    notes = {"type": "dataset", "source": "notes"}
    wide = {key: {"each": list(range(1000, 2000))} for key in ("frame", "hop", "sample_rate")}
    (folder / "large.json").write_text(json.dumps({"description": "x" * (50 << 20)}))
    (folder / "deep.json").write_text("[" * 100_000 + "]" * 100_000)
    (folder / "deep.xml").write_text("<task>" + "<a>" * 100_000)
    write_task(folder / "wide.json", notes, {"type": "extraction", **wide})
    with (
        zipfile.ZipFile(folder / "bomb.amuse", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb,
        bomb.open("state.json", "w", force_zip64=True) as member,
    ):
        member.writelines([bytes(1 << 24)] * 260)
    (folder / "endless").mkdir()
    with soundfile.SoundFile(folder / "endless" / "a.flac", "w", 44100, 2) as file:
        for _ in range(180):
            file.write(np.zeros((60 * 44100, 2), np.int16))
    write_task(
        folder / "endless.json",
        notes | {"source": None, "folder": "endless"},
        {"type": "degradation", "apply": "white_noise"},
        {"type": "extraction"},
    )
    return {
        "A task of 50 MiB": ("exec", folder / "large.json"),
        "JSON nested 100,000 deep": ("exec", folder / "deep.json"),
        "XML nested 100,000 deep": ("exec", folder / "deep.xml"),
        "A billion combinations": ("exec", folder / "wide.json"),
        "A model that unpacks to 4.1 GiB": ("classify", folder / "bomb.amuse", folder / "endless"),
        "Degrading three hours of CD audio": ("exec", folder / "endless.json"),
    }


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = Path(scratch), []
        for name, (sizes, steps) in GROWING.items():
            rows.append([name, " → ".join(f"{size:,}" for size in sizes)])
            costs = []
            for size in sizes:
                task = write_task(folder / "task.json", *steps(folder, size))
                status, seconds, peak, log = cost(folder, "exec", task, "--jobs", 1)
                assert status == 0, log
                costs.append((f"{seconds:.1f}", f"{peak:,.0f}"))
            rows[-1] += map(" → ".join, zip(*costs, strict=True))
        print_table(["Ten times the job", "Size", "CPU s", "Peak MB"], rows)
        print()
        rows = []
        for name, arguments in oversized(folder).items():
            status, seconds, peak, log = cost(folder, *arguments)
            assert status in (2, 3), log
            assert "limit" in log or "more than" in log, log
            rows.append([name, seconds, peak])
        print_table(["Refused", "CPU s", "Peak MB"], rows)


if __name__ == "__main__":
    main()
