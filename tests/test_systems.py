"""What Windows does differently from POSIX, and must end the same for the user."""

import os
import subprocess
import sys
from pathlib import Path

import psutil

from amuse_py.cache.file_hashes import stat_signature
from tests.parallel.rig import until
from tests.plugins.workbench.conftest import Server
from tests.support import read_rows, write_task

PARENT = """
import os, time
from amuse_py.parallel.local import LocalPool
print(LocalPool(1).submit(os.getpid).result(), flush=True)
time.sleep(600)
"""


def test_a_signature_changes_with_the_content_alone(tmp_path):
    (file := tmp_path / "é ♪.wav").write_bytes(b"old")
    status, before = file.stat(), stat_signature(str(file))
    assert stat_signature(str(file)) == before

    def rewritten():  # The clock of a file system ticks only every few milliseconds.
        file.write_bytes(b"new")
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
        return stat_signature(str(file)) != before

    until(rewritten)


def test_output_to_a_pipe_is_utf_8(tmp_path):
    task = write_task(tmp_path / "task.json", {"type": "dataset", "folder": "−♪"})
    line = [sys.executable, "-m", "amuse_py", "check", task]
    assert "−♪ does not exist".encode() in subprocess.run(line, capture_output=True).stderr
    line = [sys.executable, "-m", "amuse_py", "describe", "consonance"]
    assert "−0.71".encode() in subprocess.check_output(line)


def test_a_worker_ends_with_a_parent_that_is_killed():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


def test_the_workbench_serves_its_page_and_saves_a_label(table, tmp_path):
    server = Server(table.parent, tmp_path)
    try:
        status, page = server.request("")
        assert (status, b"<html" in page) == (200, True)
        audio = table.parent / "low/0.wav"
        assert server.request(f"audio/{server.ids['low/0.wav']}") == (200, audio.read_bytes())
        server.make()
        server.label("low/0.wav", "low")
        until(lambda: server.labels.exists() and any(r["pitch"] for r in read_rows(server.labels)))
    finally:
        server.stop()
    (row,) = (row for row in read_rows(server.labels) if row["pitch"])
    assert Path(server.labels.parent, row["path"]).samefile(audio)
    assert row["pitch"] == "low"
