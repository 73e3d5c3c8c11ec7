import csv

import numpy as np
import pytest
import soundfile

from tests.support import RATE

QUICK = "--features", "mfcc", "-j", "1"
SONGS = {"a": "Ana", "b": "Ana feat. Bo", "c": "Cy", "d": "cy; Di", "e": "Di", "f": ""}


def write_song(path, number, artist="", gain=1.0):
    """Six seconds of notes, which lie higher with the song's number."""
    rng, time = np.random.default_rng(number), np.arange(RATE // 4) / RATE
    pitches = 200 * 1.25**number * 2 ** rng.uniform(0, 1, (24, 3, 1))
    notes = np.sin(2 * np.pi * pitches * time).sum(axis=1) * np.exp(-9 * time)
    path.parent.mkdir(parents=True, exist_ok=True)
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        if artist:
            file.artist = artist
        file.write(gain * (0.2 * notes.ravel() + rng.normal(0, 0.003, notes.size)))


@pytest.fixture
def music(tmp_path):
    """Six songs, of which `a` and `c` also have an untagged copy at another level."""
    for number, (name, artist) in enumerate(SONGS.items()):
        write_song(tmp_path / f"music/album/{name}.flac", number, artist)
        if name in "ac":
            write_song(tmp_path / f"music/mix/{name}.wav", number, gain=0.9)
    return tmp_path / "music"


@pytest.fixture
def similar(cli, music):
    def similar(*words):
        result = cli("similar", *words, music, *QUICK)
        assert result.exit_code == 0, result.stderr
        return list(csv.DictReader(result.stdout.splitlines()))

    return similar


def names(rows):
    """The letters of the songs."""
    return "".join(sorted(row["neighbour"].split("/")[1][0] for row in rows))


def test_each_recording_is_listed_once_as_by_the_step(similar, run, music, tmp_path):
    write_song(song := tmp_path / "elsewhere.wav", 0, gain=0.8)
    rows = similar(song)
    assert names(rows) == names(similar(music / "album/a.flac")) == "bcdef"
    steps = {"type": "dataset", "folder": music}, {"type": "extraction", "features": "mfcc"}
    table = run(*steps, {"type": "similarity", "query": song})["similarity/neighbours"]
    assert list(rows[0]) == table.column_names
    assert [row["neighbour"] for row in rows] == table["neighbour"].to_pylist()
    similarities = [float(row["similarity"]) for row in rows]
    assert similarities == pytest.approx(table["similarity"].to_pylist(), abs=1e-5)


def test_any_shared_artist_counts(similar, music):
    assert names(similar(music / "mix/a.wav", music / "album/e.flac", "--other-artists")) == "cf"
    assert names(similar(music / "album/a.flac", "--per-artist", 1)) in ("bcef", "bdf")


def test_several_songs_or_their_playlist_give_one_list(similar, music, tmp_path):
    songs = music / "album/a.flac", music / "album/f.flac"
    highest = {}
    for row in (*similar(songs[0]), *similar(songs[1])):
        highest[names([row])] = max(float(row["similarity"]), highest.get(names([row]), -1))
    expected = sorted((highest[name] for name in "bcde"), reverse=True)
    (tmp_path / "list.m3u").write_text("music/album/a.flac\nD:\\Music\\album\\f.flac\n")
    for rows in (similar(*songs), similar(tmp_path / "list.m3u")):
        assert [float(row["similarity"]) for row in rows] == pytest.approx(expected, abs=1e-5)


def test_a_playlist_from_inside_the_folder_leaves_nothing_there(cli, music, monkeypatch, tmp_path):
    monkeypatch.chdir(music)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "cache")
    result = cli("similar", "album/f.flac", ".", "-n", 1, "--m3u", *QUICK)
    assert result.stdout.splitlines() == ["#EXTM3U", str(music / "album/e.flac")]
    assert sorted(file.name for file in music.iterdir()) == ["album", "mix"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("none.mp3 music", "none.mp3: the file does not exist"),
        ("music/album/f.flac music --other-artists", "has no artist tag"),
        ("music/album/a.flac nowhere", "nowhere does not exist"),
    ],
)
def test_mistakes_are_explained(cli, music, words, message):
    result = cli("similar", *words.split(), *QUICK)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_silence_is_like_nothing(cli, similar, music):
    before = similar(music / "album/a.flac")
    soundfile.write(music / "silent.wav", [0.0] * RATE, RATE)
    assert similar(music / "album/a.flac") == before
    refused = cli("similar", music / "silent.wav", music, *QUICK)
    assert (refused.exit_code, "silent.wav: it is silent" in refused.stderr) == (2, True)
