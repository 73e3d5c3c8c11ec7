import math
from pathlib import Path

import pytest

from amuse_py import InvalidInputError
from amuse_py.data.dataset import from_table
from amuse_py.data.vectors import from_vectors
from tests.java_import import files

WHOLE = ("milliseconds", 0, -1)


def test_times_become_seconds(tmp_path):
    rows = [
        ("a.wav", *WHOLE, 1),
        ("a.wav", "milliseconds", 1500, 2000, 0),
        ("a.wav", "samples", 22050, -1, 0.5),
    ]
    dataset = from_table(files.ground_truth(tmp_path / "truth.arff", ["Jazz"], rows))
    assert [(t.start, t.end) for t in dataset.tracks] == [(0, math.inf), (1.5, 2), (1, math.inf)]
    assert dataset.metadata["Jazz"] == ["1", "0", "0.5"]
    assert "22,050 Hz" in dataset.notes[0]


def test_the_old_form_gives_a_column_for_each_category(tmp_path):
    rows = [("a", *WHOLE, "Rock", "1.0"), ("b", *WHOLE, "Rock", 0), ("b", *WHOLE, "Pop", 1)]
    path = files.ground_truth(tmp_path / "old.arff", ["Category", "Relationship"], rows)
    cells = from_table(path).metadata
    assert (cells["Rock"], cells["Pop"]) == (["1", "0", ""], ["", "", "1"])


def test_the_highest_membership_becomes_the_label(tmp_path):
    rows = [(name, *WHOLE, *rest) for name, *rest in [("a", 1, 0), ("b", 0.2, 0.9), ("c", 0, "?")]]
    dataset = from_table(files.ground_truth(tmp_path / "t.arff", ["Jazz", "Rock"], rows))
    assert dataset.labelled_by(["jazz", "R*"]).metadata["label"] == ["Jazz", "Rock", ""]


def test_the_longest_old_folder_counts_and_only_whole_names_match(tmp_path):
    names = ["/old/a.wav", "/old/live/b.wav", "/older/c.wav", "D:\\\\Music\\\\d.wav"]
    path = files.table(tmp_path / "list.arff", *({"Id": 1, "Path": name} for name in names))
    roots = {"/old": Path("/new"), "/old/live/": Path("/stage"), "D:/Music": Path("/win")}
    found = [track.files[0] for track in from_table(path, roots).tracks]
    expected = ["/new/a.wav", "/stage/b.wav", "/older/c.wav", "/win/d.wav"]
    assert [Path(file).parts[1:] for file in found] == [Path(file).parts[1:] for file in expected]
    with pytest.raises(InvalidInputError, match=r"begins with /olf.*The first is /old/a\.wav"):
        from_table(path, {"/olf": Path("/new")})


@pytest.mark.parametrize(
    ("dataset", "training"),
    [({"label_from": ["High", "Low"]}, {}), ({}, {"target": ["High", "Low"]})],
)
def test_ground_truth_from_another_machine_is_validated(run, table, tmp_path, dataset, training):
    rows = [
        (f"/home/old/music/{label}/{number}.wav", *WHOLE, *memberships)
        for label, memberships in (("high", (0.9, 0)), ("low", (0.2, "1.0")))
        for number in range(6)
    ]
    truth = files.ground_truth(tmp_path / "truth.arff", ["High", "Low"], rows)
    results = run(
        {"type": "dataset", "table": truth, "reroot": {"/home/old/music": table.parent}, **dataset},
        {"type": "extraction", "features": "spectral_centroid"},
        {"type": "training", "classifier": "fuzzy_knn", **training},
        {"type": "validation", "method": {"name": "cross_validation", "folds": 3}},
    )
    first = results["validation/scores"].to_pylist()[0]
    assert first["measure"] == ("r2" if training else "accuracy")
    assert (first["value"], first["n"]) == (pytest.approx(1, abs=0.01), 12)


def test_in_ready_input_an_id_is_a_track_and_labels_are_no_features(tmp_path):
    head = "".join(f"@attribute {name} numeric\n" for name in ("x", "y", "Id", "Jazz", "Rock"))
    path = files.write(tmp_path / "r.arff", f"{head}@data\n1,2,7,1,0\n3,4,7,1,0\n5,6,8,0,1\n")
    dataset = from_vectors(path, ["Jazz"])
    assert dataset.features == ("x", "y")
    assert [track.vectors.tolist() for track in dataset.tracks] == [[[1, 2], [3, 4]], [[5, 6]]]
    assert dataset.metadata["Jazz"] == ["1", "0"]
