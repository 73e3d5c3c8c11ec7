"""The weights come once, through pip or from a named file, and are checked by their hash."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from pydantic import ValidationError

from amuse_py.plugin import AmuseError, FeatureOrSet
from amuse_py_pretrained import download
from amuse_py_pretrained.download import SHA256, WHEEL


def test_workers_at_once_run_pip_once_and_never_again(index, wheel, monkeypatch):
    shutil.copy(wheel, index)
    calls, real = [], download._download
    monkeypatch.setattr(download, "_download", lambda folder: calls.append(1) or real(folder))
    with ThreadPoolExecutor(3) as pool:
        sizes = list(pool.map(lambda _: len(download.wheel()), range(3)))
    assert sizes == [wheel.stat().st_size] * 3
    assert download.wheel() == download.cached_path().read_bytes()
    assert len(calls) == 1
    assert {path.suffix for path in download.cached_path().parent.iterdir()} <= {".whl", ".lock"}


def test_without_a_network_the_error_says_what_to_put_where(index):
    with pytest.raises(AmuseError, match="No matching distribution") as caught:
        download.wheel()
    assert "pip download --no-deps --only-binary=:all: musicnn==0.1.0" in str(caught.value)
    assert f"put {WHEEL} (29 MB) into {download.cached_path().parent}" in str(caught.value)


def test_another_file_under_that_name_is_not_kept(index, wheel):
    (index / WHEEL).write_bytes(wheel.read_bytes() + b"\0")
    with pytest.raises(AmuseError, match=f"is not the published .* {SHA256}"):
        download.wheel()
    assert not download.cached_path().exists()


def test_a_damaged_copy_is_replaced(index, wheel):
    download.cached_path().parent.mkdir()
    download.cached_path().write_bytes(wheel.read_bytes()[:1000])
    assert download.wheel(wheel) == download.cached_path().read_bytes() == wheel.read_bytes()


@pytest.mark.parametrize(("program", "words"), [("pip3", ""), ("uv", "tool run pip ")])
def test_an_environment_without_pip_uses_the_users_programs(
    index, wheel, tmp_path, monkeypatch, program, words
):
    (script := index / program).write_text(
        f"#!{sys.executable}\nimport shutil, sys\n"
        f"assert ' '.join(sys.argv[1:]).startswith('{words}download --no-deps')\n"
        f"shutil.copy({str(wheel)!r}, sys.argv[-1])\n"
    )
    monkeypatch.setattr(download, "find_spec", lambda name: None)
    monkeypatch.setenv("PATH", str(index))
    with pytest.raises(AmuseError, match="neither pip nor uv"):
        download.wheel()
    script.chmod(0o755)
    assert download.wheel() == wheel.read_bytes()


def test_uv_is_tried_after_a_broken_pip(index, wheel, monkeypatch):
    (index / "pip").write_text(f"#!{sys.executable}\nimport no_such_pip\n")
    (index / "uv").write_text(f"#!{sys.executable}\nraise SystemExit('error: no route')\n")
    for name in ("pip", "uv"):
        (index / name).chmod(0o755)
    monkeypatch.setattr(download, "find_spec", lambda name: None)
    monkeypatch.setenv("PATH", str(index))
    with pytest.raises(AmuseError, match=r"pip: .*'no_such_pip'; uv: error: no route"):
        download.wheel()
    (index / "uv").write_text(
        f"#!{sys.executable}\nimport shutil, sys\nshutil.copy({str(wheel)!r}, sys.argv[-1])\n"
    )
    assert download.wheel() == wheel.read_bytes()


class ProxyThatWantsAPassword(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(407)

    def do_CONNECT(self):
        self.send_error(407)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_wants_a_password_is_named(index, monkeypatch, scheme):
    with HTTPServer(("127.0.0.1", 0), ProxyThatWantsAPassword) as proxy:
        Thread(target=proxy.serve_forever, args=(0.01,)).start()
        address = f"127.0.0.1:{proxy.server_port}"
        monkeypatch.delenv("PIP_NO_INDEX")
        monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
        monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
        monkeypatch.setenv("PIP_INDEX_URL", f"{scheme}://ana:secret@{address}/simple")
        monkeypatch.setenv("PIP_PROXY", f"http://{address}")
        monkeypatch.setenv("PIP_RETRIES", "0")
        try:
            with pytest.raises(AmuseError, match=r"407.* Proxy Authentication Required") as caught:
                download.wheel()
        finally:
            proxy.shutdown()
    assert "secret" not in str(caught.value)


def test_a_named_file_is_cached_and_known_by_its_hash(index, wheel, registry, tmp_path):
    shutil.copy(wheel, tmp_path / "my copy.zip")
    named = registry.make(FeatureOrSet, {"name": "musicnn", "weights": "my copy.zip"}, tmp_path)
    assert named == registry.make(FeatureOrSet, "musicnn")
    assert named.spec()["weights"] == f"sha256:{SHA256}"
    assert download.cached_path().read_bytes() == wheel.read_bytes()


@pytest.mark.parametrize(
    ("weights", "message"),
    [("notes.txt", "is not the published"), ("nots.txt", "Did you mean"), ("sha256:0", "knows")],
)
def test_other_weights_are_refused(registry, tmp_path, weights, message):
    (tmp_path / "notes.txt").write_text("no weights")
    with pytest.raises(ValidationError, match=message):
        registry.make(FeatureOrSet, {"name": "pretrained", "weights": weights}, tmp_path)


def test_a_cache_that_cannot_be_made_is_named(index, tmp_path):
    (tmp_path / "weights").write_text("a file")
    with pytest.raises(AmuseError, match="Set AMUSE_WEIGHTS"):
        download.wheel()
