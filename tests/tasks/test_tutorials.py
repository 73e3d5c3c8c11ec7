"""The tutorials work word for word in an empty folder, and print what they show."""

import os
import re
import shlex

import pytest

from amuse_py.plugin import FeatureOrSet
from tests.support import ROOT, command, prefetched

BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NUMBER = re.compile(r"\b(?:\d+\.\d+|[0-9a-f]{16})\b")
"""Decimals and hashes differ between processors."""


def pattern(shown):
    """Matches a printed line. `...` stands for any text."""
    return ".*".join(map(re.escape, NUMBER.sub("0", shown).split("...")))


def output(words, folder):
    if words[0] == "cat":
        return (folder / words[1]).read_text("utf-8")
    assert words[0] == "amuse-py"
    done = command(*words[1:], cwd=folder)
    assert done.returncode == 0, done.stderr
    assert "warning" not in done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("name", ["first-model", "playlist", "paper"])
def test_tutorial(name, registry, tmp_path):
    page = (ROOT / "docs" / "tutorials" / f"{name}.md").read_text("utf-8")
    if '"pretrained"' in page:
        prefetched(registry.make(FeatureOrSet, "pretrained"))
    compared = 0
    for file, language, block in BLOCK.findall(page):
        if file:
            (tmp_path / file).write_text(block, "utf-8")
        for example in block.split("$ ")[1:] if language == "console" else ():
            line, *shown = example.splitlines()
            printed = NUMBER.sub("0", output(shlex.split(line), tmp_path)).replace(os.sep, "/")
            for expected in shown:
                assert re.search(f"^{pattern(expected)}$", printed, re.MULTILINE), printed
            compared += len(shown)
    assert compared
