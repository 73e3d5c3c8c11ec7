"""The embeddings plugin without its extras. `make test-embeddings` runs the tests of PyTorch."""

import subprocess
import sys

import pytest

from amuse_py import InvalidInputError


@pytest.mark.parametrize("library", ["torch", "transformers"])
@pytest.mark.parametrize("feature", ["embedding", "embedding_frames"])
def test_a_task_is_refused_with_the_install_command(run, table, monkeypatch, library, feature):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InvalidInputError, match=r'features.*pip install "\.\[embeddings\]"'):
        run({"type": "dataset", "table": str(table)}, {"type": "extraction", "features": feature})


def test_it_is_listed_without_importing_its_libraries():
    script = (
        "import sys\n"
        "for name in 'huggingface_hub onnx onnxruntime safetensors torch transformers'.split():\n"
        "    sys.modules[name] = None\n"
        "from amuse_py.cli import main\n"
        "main()"
    )
    line = [sys.executable, "-c", script, "list", "feature"]
    listed = subprocess.run(line, check=True, capture_output=True, text=True).stdout
    assert any(row.split()[:3] == ["embedding", "(not", "available"] for row in listed.split("\n"))


def test_onnx_is_refused_with_its_install_command(run, table, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InvalidInputError, match=r'features.*pip install "\.\[onnx\]"'):
        run({"type": "dataset", "table": str(table)}, {"type": "extraction", "features": "onnx"})


def test_demucs_is_refused_with_its_install_command(run, table, monkeypatch):
    monkeypatch.setitem(sys.modules, "demucs", None)
    with pytest.raises(InvalidInputError, match=r'method.*pip install "\.\[demucs\]"'):
        run({"type": "dataset", "table": str(table)}, {"type": "separation", "method": "demucs"})
