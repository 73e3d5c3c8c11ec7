import csv
import subprocess
import sys

import pytest
import soundfile

from tests.support import RATE, tone

QUICK = "--features", "mfcc", "-j", "1"


def test_similar_agrees_with_the_step(cli, run, music):
    song = music / "low/2.wav"
    rows = list(csv.DictReader(cli("similar", song, music, *QUICK).stdout.splitlines()))
    steps = {"type": "dataset", "folder": music}, {"type": "extraction", "features": "mfcc"}
    table = run(*steps, {"type": "similarity", "query": song})["similarity/neighbours"]
    assert list(rows[0]) == table.column_names
    assert [row["neighbour"] for row in rows] == table["neighbour"].to_pylist()
    similarities = [float(row["similarity"]) for row in rows]
    assert similarities == pytest.approx(table["similarity"].to_pylist(), abs=1e-5)


def test_a_playlist_by_other_artists_from_inside_the_folder(cli, tmp_path, monkeypatch):
    (music := tmp_path / "music").mkdir()
    for name, artist in (("../song", "Abba"), ("same", "ABBA"), ("other", "Cher")):
        with soundfile.SoundFile(music / f"{name}.flac", "w", RATE, 1) as file:
            file.artist = artist
            file.write(tone(100 * len(name)).samples[0])
    monkeypatch.chdir(music)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    result = cli("similar", "../song.flac", ".", "--other-artists", "--m3u", *QUICK)
    assert result.stdout.split() == ["#EXTM3U", str(music / "other.flac")]
    assert sorted(file.name for file in music.iterdir()) == ["other.flac", "same.flac"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("similar none.mp3 music", "none.mp3: the file does not exist"),
        ("similar music/low/0.wav music --other-artists", "has no artist tag"),
        ("similar music/low/0.wav nowhere", "nowhere does not exist"),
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


def test_silence_is_like_nothing(cli, music):
    before = cli("similar", music / "low/2.wav", music, "-n", 20, *QUICK).stdout
    soundfile.write(music / "silent.wav", [0.0] * RATE, RATE)
    after = cli("similar", music / "low/2.wav", music, "-n", 20, *QUICK)
    assert (after.exit_code, after.stdout) == (0, before)
    refused = cli("similar", music / "silent.wav", music, *QUICK)
    assert (refused.exit_code, "silent.wav: it is silent" in refused.stderr) == (2, True)
