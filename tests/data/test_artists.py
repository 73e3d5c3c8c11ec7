import pytest

from amuse_py.plugin import split_artists


@pytest.mark.parametrize(
    ("cell", "artists"),
    [
        ("", ()),
        ("Ana; BO ;ana", ("ana", "bo")),
        ("Ana / Bo", ("ana", "bo")),
        ("Ana (Feat. Bo)", ("ana", "bo")),
        ("Ana ft.Bo vs Cy featuring Di", ("ana", "bo", "cy", "di")),
        ("Little Feat", ("littlefeat",)),
        ("Daft Punk", ("daftpunk",)),
        ("Earth, Wind & Fire", ("earth,wind&fire",)),
        ("Bjo\u0308rk", ("björk",)),
    ],
)
def test_split_artists(cell, artists):
    assert split_artists(cell) == artists
