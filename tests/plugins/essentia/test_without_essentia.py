import subprocess
import sys

import pytest
from pydantic import ValidationError

from amuse_py.plugin import Feature


def test_a_missing_library_is_answered_with_the_install_command(registry, monkeypatch):
    monkeypatch.setitem(sys.modules, "essentia", None)
    with pytest.raises(ValidationError, match=r"pip install --pre essentia.*Linux.*macOS"):
        registry.make(Feature, "essentia.key")


def test_columns_are_known_without_importing_it():
    script = (
        "import sys, amuse_py_essentia\n"
        "for plugin in amuse_py_essentia.amuse_plugins():\n"
        "    plugin.unavailable(), plugin().columns()\n"
        "assert 'essentia' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
