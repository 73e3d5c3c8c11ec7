"""Tracks of one artist share a fold, unless that artist holds most of a class."""

import numpy as np
import pytest

from tests.support import overall, write_vectors

TRAIN = {"type": "training", "classifier": "naive_bayes", "decision": "uncalibrated"}
LABELS = np.repeat(["jazz", "pop", "rock"], 30)
ARTISTS = [f"Artist {row // 3}" for row in range(90)]


@pytest.fixture
def validated(run, tmp_path):
    """The results and each track's fold, for classes that are easy to tell apart."""

    def validated(keys=(), **columns):
        x = np.random.default_rng(0).normal(size=(90, 3)) + 9 * (LABELS[:, None] == LABELS[::30])
        file = write_vectors(tmp_path / "x.csv", x, path=range(100, 190), label=LABELS, **columns)
        results = run(
            {"type": "dataset", "vectors": file, **dict(keys)}, TRAIN, {"type": "validation"}
        )
        rows = sorted(results["validation/predictions"].to_pylist(), key=lambda row: row["path"])
        return results, np.array([row["fold"] for row in rows])

    return validated


def together(folds, size=3):
    return all(len(set(part)) == 1 for part in folds.reshape(-1, size))


@pytest.mark.parametrize("name", ["[unknown]", "N/A", "Unbekannter Künstler"])
def test_a_placeholder_that_holds_a_class_is_named_and_is_no_group(validated, name):
    results, folds = validated(artist=ARTISTS[:60] + [name] * 30)
    assert overall(results)[0]["value"] == 1
    assert together(folds[:60])
    assert f"'{name}' has 30 of the 30 tracks of 'rock'" in " ".join(results.record["notes"])


def test_a_named_group_is_kept_but_its_share_of_a_class_is_told(validated):
    results, folds = validated({"group": "artist"}, artist=ARTISTS[:70] + ["Abba"] * 20)
    assert together(folds[70:], 20)
    assert "'Abba' has 20 of the 30 tracks of 'rock'" in " ".join(results.record["notes"])


@pytest.mark.parametrize("ids", [[""] * 90, ["0"] * 90, np.c_[range(30), [[""] * 2] * 30].ravel()])
def test_names_group_tracks_whose_ids_do_not(validated, ids):
    assert together(validated(artist_id=ids, artist=ARTISTS)[1])


@pytest.mark.parametrize("keys", [{}, {"group": "artist"}])
def test_tracks_that_share_any_artist_share_a_fold(validated, keys):
    credits = ("Ana{0}", "ana{0} feat. Bo{0}", "Cy{0}; Bo{0}")
    assert together(validated(keys, artist=[c.format(n) for n in range(30) for c in credits])[1])


def test_a_chain_of_guests_through_a_class_falls_back_on_the_first_artists(validated):
    guests = [
        f"{name} feat. {guest}" for name, guest in zip(ARTISTS[60:], ARTISTS[59:89], strict=True)
    ]
    results, folds = validated(artist=ARTISTS[:60] + guests)
    assert together(folds)
    assert overall(results)[0]["value"] == 1
