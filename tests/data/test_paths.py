import pytest

from amuse_py.data.paths import PathIndex

NAMES = ["a.wav", "rock/a.wav", "pop/b.wav", "jazz/b.wav", "keys/C.wav", "keys/c.wav", "x/Jóga.mp3"]


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("./a.wav", ["a.wav"]),
        ("D:\\Music\\ROCK\\a.wav", ["rock/a.wav"]),
        ("music/pop/b", ["pop/b.wav"]),
        ("file:///old/x/Jo%CC%81ga.mp3", ["x/Jóga.mp3"]),
        ("/old/keys/C.wav", ["keys/C.wav"]),
        ("b.wav", ["pop/b.wav", "jazz/b.wav"]),
        ("folk/b.wav", []),
        ("", []),
    ],
)
def test_a_path_is_matched_by_its_ending(path, names):
    assert PathIndex((name, f"/data/music/{name}") for name in NAMES).find(path) == names
