import json
import subprocess
import sys
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.report.conftest import browser  # noqa: F401
from tests.support import read_rows


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.03)
    return result


class Server:
    """`amuse-py label` in a process of its own, with quick features."""

    def __init__(self, collection, folder):
        self.labels = folder / "labels" / "labels.csv"
        line = [sys.executable, "-m", "amuse_py", "label", collection, "--labels", self.labels]
        line += ["--features", "spectral_centroid", "--features", "rms", "-j", "1", "--no-browser"]
        self.process = subprocess.Popen(line, cwd=folder, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().strip()
        self.port, self.root = urlsplit(self.url).port, urlsplit(self.url).path
        self.ids = {track["path"]: track["id"] for track in self.analysed()}

    def request(self, path, body=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port)
        try:
            whole = path if path.startswith("/") else self.root + path
            connection.request("GET" if body is None else "POST", whole, body, headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def __call__(self, action, status=200, **arguments):
        found, body = self.request(f"api/{action}", json.dumps(arguments))
        assert found == status, body
        return json.loads(body)

    def analysed(self):
        until(lambda: (state := self("state"))["analysed"] == state["total"])
        return self("tracks", category="")["tracks"]

    def make(self, name="pitch", type="choice", classes=("high", "low")):
        self("save_category", name=name, category={"type": type, "classes": classes})

    def label(self, path, value, was="", category="pitch", status=200, **others):
        change = {"id": self.ids[path], "value": value, "was": was, **others}
        return self("label", status, category=category, changes=[change])

    def saved(self, column="pitch"):
        """The labels on disk, by the last two parts of each path."""
        rows = read_rows(self.labels)
        return {"/".join(row["path"].split("/")[-2:]): row[column] for row in rows if row[column]}

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def music(table):
    table.unlink()
    return table.parent


@pytest.fixture
def start(music, tmp_path):
    servers = []

    def start(collection=music):
        servers.append(Server(collection, tmp_path))
        return servers[-1]

    yield start
    for server in servers:
        server.process.terminate()
        server.process.wait(30)
        server.process.stdout.close()
