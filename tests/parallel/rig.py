"""A small study, and ways to watch the processes that run it."""

import json
import os
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
import soundfile

from tests.support import RATE, noise, write_task

TRACKS = 24
PLUGIN = Path(__file__).with_name("troubled.py")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
NOT_RESULTS = (
    "run*.json",
    "log*.jsonl",
    "report.html",
    "requirements.txt",
    ".amuse/*",
    ".amuse/*/*",
)
"""The tests' own process has more packages on its path than the command has."""


class Study:
    """Noise that is degraded and written, and classified under cross-validation."""

    def __init__(self, folder):
        self.folder, self.gate = folder, folder / "gate"
        rows = ["path,label"]
        for number in range(TRACKS):
            samples = noise((4000 + number) / RATE, 0.05 * (1 + number % 2), seed=number).samples
            soundfile.write(folder / f"{number}.wav", samples[0], RATE)
            rows.append(f"{number}.wav,{'ab'[number % 2]}")
        self.dataset = {"id": "music", "type": "dataset", "table": str(folder / "labels.csv")}
        (folder / "labels.csv").write_text("\n".join(rows))
        troubled = {"name": "troubled", "wait": [TRACKS // 2], "gate": self.gate}
        self.task = write_task(
            folder / "task.json",
            self.dataset,
            {"type": "degradation", "apply": "white_noise", "write": "flac"},
            {"type": "extraction", "features": [troubled]},
            {"type": "processing", "write": "csv"},
            {"type": "training", "target": "label", "classifier": "naive_bayes"},
            {"type": "validation", "method": {"name": "cross_validation", "folds": 3}},
        )

    def arguments(self, place, *more):
        folders = ("--output", place / "out", "--cache", place / "cache")
        return ["exec", self.task, "--plugin", PLUGIN, *folders, *more]

    @contextmanager
    def held(self, place, *more):
        """The command half-way, with the worker process that waits until the gate is opened."""
        self.gate.mkdir()
        try:
            with python("amuse_py", *self.arguments(place, *more), cwd=place) as process:
                until(lambda: any(self.gate.iterdir()) or process.poll() is not None)
                assert process.poll() is None, process.said()
                yield process, psutil.Process(int(next(self.gate.iterdir()).name))
        finally:
            self.open_gate()

    def open_gate(self):
        with suppress(FileNotFoundError):
            self.gate.rename(self.folder / f"gate-{time.monotonic_ns()}")


@contextmanager
def started(*line, **options):
    """A process in a group of its own, which ends with the block. `said()` is its output."""
    with tempfile.TemporaryFile("a+") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        # A shell starts background commands with Ctrl-C ignored, and children inherit that.
        options |= {
            "process_group": 0,
            "preexec_fn": partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
        }
        process = subprocess.Popen(list(map(str, line)), **streams, **options)
        process.said = lambda: os.pread(log.fileno(), 1 << 20, 0).decode()
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def python(module, *arguments, **options):
    return started(sys.executable, "-m", module, *arguments, **options)


@contextmanager
def scheduler(folder):
    file = folder / "scheduler.json"
    options = ("--port", 0, "--scheduler-file", file)
    with python("distributed.cli.dask_scheduler", *LOOPBACK, *options, cwd=folder) as process:
        until(lambda: file.exists() and file.read_text("utf-8").rstrip().endswith("\n}"))
        process.address = json.loads(file.read_text("utf-8"))["address"]
        yield process


@contextmanager
def worker(address, folder, *options, **settings):
    arguments = (address, *LOOPBACK, "--nthreads", 1, "--local-directory", folder, *options)
    with python("distributed.cli.dask_worker", *arguments, cwd=folder, **settings) as process:
        until(lambda: "Registered to" in process.said())
        yield process


def until(condition, seconds=180):
    """The first true value of `condition`. The limit is only there to end a broken test."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.05)
    return value


def family(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def ended(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True


def listeners(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += [c.laddr for c in process.net_connections() if c.status == psutil.CONN_LISTEN]
    return found


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def results(folder):
    """The bytes of every result file."""
    files = (file for file in folder.rglob("*") if file.is_file())
    return {
        file.relative_to(folder).as_posix(): file.read_bytes()
        for file in files
        if not any(map(file.match, NOT_RESULTS))
    }


def record(place, name="run.json"):
    return json.loads((place / "out" / name).read_text("utf-8"))


def events(place, kind):
    lines = (place / "out" / "log.jsonl").read_text("utf-8").splitlines()
    return [event for event in map(json.loads, lines) if event["event"] == kind]


def refuses_strangers(port):
    """Whether our own server on this port speaks TLS and drops a client without a certificate.

    Dask greets those whom it accepts.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with context.wrap_socket(socket.create_connection(("127.0.0.1", port), 60)) as connection:
        try:
            return not connection.recv(1)
        except (ssl.SSLError, ConnectionResetError):
            return True
