import json
import subprocess
import sys
import threading
import time
from http.client import HTTPConnection
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

import pytest
import uvicorn
from playwright.sync_api import expect

from amuse_py.parallel.executor import InProcess
from amuse_py_labelling.source import CollectionSource
from amuse_py_workbench import label_file
from amuse_py_workbench.actions import PageQueries
from amuse_py_workbench.editing import LabelEdit, PageEdits
from amuse_py_workbench.server import application
from amuse_py_workbench.workbench import Workbench
from tests.report.conftest import browser  # noqa: F401
from tests.support import read_rows

FEATURES = "spectral_centroid", "rms"
PATIENCE = 40
"""Seconds that only a failing test waits for, however busy the machine is."""
expect.set_options(timeout=1000 * PATIENCE)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.03)
    return result


class Server:
    """A workbench with quick features. It runs in threads, which start sooner than a process."""

    def __init__(self, collection, folder):
        self.labels = folder / "labels" / "labels.csv"
        self.url = self.start(collection, folder)
        self.port, self.root = urlsplit(self.url).port, urlsplit(self.url).path
        self.ids = {track["path"]: track["id"] for track in self.analysed()}
        self.category = next(iter(self("state")["categories"]), "")

    def start(self, collection, folder):
        source = CollectionSource(collection, FEATURES, folder / "cache", ())
        self.workbench = Workbench(source, self.labels, 1).__enter__()
        app = application(self.workbench, "token", folder)
        self.uvicorn = uvicorn.Server(uvicorn.Config(app, port=0, log_config=None, lifespan="off"))
        self.thread = threading.Thread(target=self.uvicorn.run, daemon=True)
        self.thread.start()
        until(lambda: self.uvicorn.started)
        return f"http://127.0.0.1:{self.uvicorn.servers[0].sockets[0].getsockname()[1]}/token/"

    def stop(self):
        self.uvicorn.should_exit = self.uvicorn.force_exit = True
        self.thread.join()
        self.workbench.__exit__()

    def request(self, path, body=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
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

    def make(self, name="pitch", type="choice", classes=("high", "low"), **others):
        category = {"name": name, "type": type, "classes": classes}
        self.category = self("add_category", category=category, **others)["category"]
        return self.category

    def ask(self, action, status=200, **arguments):
        """An action about the category that was made last."""
        return self(action, status, **{"category": self.category} | arguments)

    def label(self, path, value, was="", status=200, span=None, **others):
        change = {"id": self.ids[path], "value": value, "was": was, "span": span}
        return self.ask("label", status, changes=[change], **others)

    def saved(self, column="pitch"):
        """The labels on disk, by the last two parts of each path."""
        rows = read_rows(self.labels)
        return {"/".join(Path(row["path"]).parts[-2:]): row[column] for row in rows if row[column]}


class Command(Server):
    """`amuse-py label` in a process of its own, which is stopped by a kill."""

    def start(self, collection, folder):
        line = [sys.executable, "-m", "amuse_py", "label", collection, "--labels", self.labels]
        line += [*(f"--features={name}" for name in FEATURES), "-j", "1", "--no-browser"]
        self.process = subprocess.Popen(line, cwd=folder, stdout=subprocess.PIPE, text=True)
        return self.process.stdout.readline().strip()

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


class Session:
    """A workbench in this process. It looks at the files only when it is told to."""

    def __init__(self, music, labels, features=("rms",)):
        source = CollectionSource(music, features, labels.parent / "cache", ())
        self.workbench = Workbench(source, labels, 1)
        self.queries, self.edits = PageQueries(self.workbench), PageEdits(self.workbench)
        self.rescan()

    def rescan(self):
        self.workbench.list_again()
        library = self.workbench.library
        library.read_tags()
        if pending := [
            track for track in range(len(library)) if not library.analysis.is_done[track]
        ]:
            library.analyse(pending)
        self.state = self.queries.state()
        self.tracks = {track["path"]: track for track in self.queries.tracks("")["tracks"]}
        self.ids = {column["name"]: id for id, column in self.state["categories"].items()}

    def label(self, path, name, value, span=None):
        track, category = self.tracks[path], self.ids[name]
        was = "" if span else track["labels"].get(category, "")
        self.edits.label(category, [LabelEdit(id=track["id"], span=span, value=value, was=was)])
        self.rescan()

    def labels(self, name):
        self.rescan()
        labels = {path: track["labels"].get(self.ids[name]) for path, track in self.tracks.items()}
        return {path: value for path, value in labels.items() if value}

    def undo(self):
        self.edits.undo(self.queries.state()["undo"]["revision"])
        self.rescan()


@pytest.fixture(autouse=True, scope="module")
def without_worker_processes():
    with patch("amuse_py_workbench.workbench.LocalPool", lambda jobs: InProcess()):
        yield


@pytest.fixture
def saves_are_complete_at_once(monkeypatch):
    monkeypatch.setattr(label_file, "SETTLE_SECONDS", 0)


@pytest.fixture
def open_page(browser):  # noqa: F811
    """Opens a server's page, and at the end checks that it had no error and asked no one else."""
    pages, errors, strays = [], [], []

    def open_page(server, view="", width=1200, script=""):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 800}))
        page.set_default_timeout(1000 * PATIENCE)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda sent: server.url in sent.url or strays.append(sent.url))
        page.add_init_script(script or ";")
        page.goto(f"{server.url}#{view}")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert errors == []
    assert [url for url in strays if not url.startswith("blob:")] == []


@pytest.fixture
def music(table):
    table.unlink()
    return table.parent


@pytest.fixture
def start(music, tmp_path):
    servers = []

    def start(collection=music, kind=Server):
        servers.append(kind(collection, tmp_path))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
