import subprocess
import sys

import platformdirs
import pytest

from amuse_py_labelling.source import CollectionSource
from amuse_py_workbench.label_file import table_path

QUICK = "--features", "mfcc", "-j", "1"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("label music/low/0.wav", "neither a folder nor"),
        ("label music --labels music/low/labels.csv", "lies among the audio"),
        ("label music --labels mine.xlsx", "CSV"),
        ("label music --labels mine.csv --features mfc", "Did you mean 'mfcc'"),
    ],
)
def test_mistakes_are_explained(cli, music, words, message):
    result = cli(*words.split(), *QUICK)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_help_lists_the_commands_without_loading_any_library():
    line = [sys.executable, "-X", "importtime", "-m", "amuse_py", "--help"]
    result = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "Open the workbench" in result.stdout
    assert not [name for name in ("numpy", "pydantic", "starlette") if name in result.stderr]


def test_the_default_place_of_labels_is_that_of_version_0_1(music):
    source = CollectionSource(music, (), None, ())
    source.path = "/music"
    folder = platformdirs.user_data_path("amuse-py").resolve()
    assert table_path(source, None) == folder / "music-08318dbf" / "labels.csv"
