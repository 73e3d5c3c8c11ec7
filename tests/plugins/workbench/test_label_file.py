from amuse_py.data.dataset import Track
from amuse_py_workbench.labels import LabelFile
from tests.support import read_rows


def test_labels_that_an_old_copy_would_erase_are_kept(tmp_path):
    old_copy = f"path,mood\n{tmp_path / 'a.wav'},calm\n"
    (path := tmp_path / "labels.csv").write_text(old_copy)
    labels = LabelFile(path)
    with labels.edit() as changed:
        changed.set(Track("b.wav", (str(tmp_path / "b.wav"),)), {"mood": "sad"})
    assert not list(tmp_path.glob("*before*"))

    path.write_text(old_copy.replace("calm", "happy"))
    assert list(labels.read().of("mood").values()) == ["happy"]
    (kept,) = tmp_path.glob("labels.before-*.csv")
    assert [row["mood"] for row in read_rows(kept)] == ["calm", "sad"]
