import math

import numpy as np
import pytest

from amuse_py import InvalidInputError
from amuse_py.data.vectors import from_vectors
from tests.java_import import files
from tests.support import reference

WHOLE = ("milliseconds", 0, -1)


@pytest.fixture(scope="module")
def real():
    """AMUSE's own frames of a track, and the windows that it made of them."""
    root = reference("amuse-arff")
    return [from_vectors(root / folder, []) for folder in ("Features", "Processed_Features")]


def test_real_files_have_their_values_and_times(real):
    (frames,), (windows,) = (dataset.tracks for dataset in real)
    assert frames.name == windows.name == "demo/brahms_000"
    assert real[0].features[3:5] == (
        "19_Spectral crest factor_4",
        "28_Mel frequency cepstral coefficients_1",
    )
    assert frames.vectors.shape == (1291, 17)
    assert frames.vectors[3, [0, 3, 4]].tolist() == [2.052088, 1.8061045, -335.7657415]
    assert np.isnan(frames.vectors).sum(axis=0).tolist() == [3] * 4 + [1291 - 520] * 13
    assert frames.spans[1] == pytest.approx([512 / 22050, 1024 / 22050])
    assert windows.vectors.shape == (14, 34)
    assert windows.spans.tolist() == [[start, start + 4] for start in range(0, 28, 2)]


def test_real_frames_give_amuses_windows_by_amuses_rule(real):
    (frames,), (windows,) = (dataset.tracks for dataset in real)
    crest = frames.vectors[:, :4]
    filled = np.where(np.isnan(crest), np.sort(crest, axis=0)[(1291 - 3) // 2], crest)
    values, size = np.hstack([filled, frames.vectors[:, 4:]]), 22050 * 4 / 512
    for k, expected in enumerate(windows.vectors):
        held = values[max(math.floor(k * size / 2), 1) - 1 : math.ceil(k * size / 2 + size) - 1]
        ours = np.column_stack([held.mean(axis=0), held.var(axis=0)]).ravel()
        known = 34 if k < 5 else 8
        np.testing.assert_allclose(ours[:known], expected[:known], rtol=1e-9)


def test_processing_real_frames_comes_close_to_amuse(real, run):
    results = run(
        {"type": "dataset", "vectors": reference("amuse-arff"), "suffix": 19},
        {"type": "processing", "apply": "fill_missing", "statistics": ["mean", "variance"]}
        | {"window": {"seconds": 4, "hop_seconds": 2}},
    )
    table, (windows,) = results["processing/vectors"], real[1].tracks
    assert table["start"].to_pylist() == windows.spans[:, 0].tolist()
    for band in range(4):  # A window's edge may differ by one frame in 172.
        mean = table[f"19_Spectral crest factor_{band + 1}_mean"]
        np.testing.assert_allclose(mean, windows.vectors[:, 2 * band], rtol=0.01)


def test_a_single_file_serves(real):
    (file,) = reference("amuse-arff", "Processed_Features").rglob("*.arff")
    np.testing.assert_array_equal(
        from_vectors(file, []).tracks[0].vectors, real[1].tracks[0].vectors
    )


def test_long_frames_and_whole_track_values_repeat_and_events_are_left_out(tmp_path):
    files.feature(tmp_path, "rock/a_1", "4", [1, 2, 3, 4, 5])
    files.feature(tmp_path, "rock/a_1", "4_1", [10, 20], size=1024)
    files.feature(tmp_path, "rock/a_1", "400", [30], size=-1, name="Duration")
    files.feature(tmp_path, "rock/a_1", "419", [0.1, 0.2], size=-1, name="Onset times")
    dataset = from_vectors(tmp_path, [])
    assert dataset.features == ("4_Level", "400_Duration", "4_1_Level")
    expected = [[1, 2, 3, 4, 5], [30] * 5, [10, 10, 20, 20, np.nan]]
    np.testing.assert_array_equal(dataset.tracks[0].vectors.T, expected)
    assert (dataset.tracks[0].name, dataset.metadata["label"]) == ("rock/a_1", ["rock"])
    assert "419" in dataset.notes[0]


@pytest.fixture
def workspace(tmp_path):
    """Processed files whose names are the same in two genres, and their ground truth."""
    rows = []
    for level, genre in enumerate(["jazz", "rock"]):
        for number in range(4):
            values = [10 * level + number / 10 + window / 100 for window in range(3)]
            files.processed(tmp_path / "Processed_Features", f"{genre}/{number}", values)
            rows.append((f"/home/old/music/{genre}/{number}.mp3", *WHOLE, level))
    return tmp_path / "Processed_Features", rows


def test_a_folder_is_joined_with_ground_truth_and_a_lost_track_fails(workspace, run, tmp_path):
    folder, rows = workspace
    rows = [*reversed(rows), ("/home/old/music/pop/0.mp3", *WHOLE, 0)]
    truth = files.ground_truth(tmp_path / "truth.arff", ["Rock"], rows)
    results = run(
        {"type": "dataset", "vectors": folder, "labels": truth},
        {"type": "training", "target": "Rock", "classifier": "naive_bayes"},
        {"type": "validation", "method": {"name": "cross_validation", "folds": 2}},
    )
    assert results.record["tracks"] == {"requested": 9, "done": 8, "failed": 1, "excluded": 0}
    assert results.record["failures"][0]["path"] == "/home/old/music/pop/0.mp3"
    for row in results["validation/predictions"].to_pylist():
        assert row["predicted"] == row["truth"] == str(int("rock" in row["path"]))


def test_each_processing_of_frames_has_its_own_fits_and_the_same_tracks(run, tmp_path):
    for number in range(8):  # The classes differ in their spread alone.
        values = np.array([-1, 1, -1, 1]) * (1 + number / 100) * (1, 9)[number % 2]
        files.feature(tmp_path / "Features", f"{'ab'[number % 2]}/{number}", 4, values)
    results = run(
        {"type": "dataset", "vectors": tmp_path / "Features"},
        {"type": "processing", "statistics": {"each": ["mean", "std"]}},
        {"type": "training", "classifier": "naive_bayes"},
        {"type": "validation", "method": {"name": "cross_validation", "folds": 2}},
    )
    scores = [r for r in results["validation/scores"].to_pylist() if r["measure"] == "accuracy"]
    assert {r["statistics"]: r["value"] for r in scores if not r["class"]} == {
        "mean": 0.5,
        "std": 1,
    }
    assert results.record["tracks"]["done"] == results.record["tracks"]["requested"] == 8


def test_a_labelled_segment_takes_only_its_windows(workspace, tmp_path):
    rows = [("rock/1.mp3", "milliseconds", 3000, 5000, 1)]
    truth = files.ground_truth(tmp_path / "truth.arff", ["Rock"], rows)
    (track,) = from_vectors(workspace[0], [], truth).tracks
    assert (track.vectors.tolist(), track.spans.tolist()) == ([[10.11]], [[2, 6]])


def test_a_name_that_fits_two_tracks_is_refused(workspace, tmp_path):
    truth = files.ground_truth(tmp_path / "truth.arff", ["Rock"], [("1.mp3", *WHOLE, 1)])
    with pytest.raises(InvalidInputError, match=r"1\.mp3 cannot be told apart"):
        from_vectors(workspace[0], [], truth)


def test_two_processing_strings_need_a_choice(workspace):
    files.processed(workspace[0], "rock/0", [7], suffix="1__2__-1ms_-1ms_tag")
    with pytest.raises(InvalidInputError, match='Choose with "suffix"'):
        from_vectors(workspace[0], [])
    (track,) = from_vectors(workspace[0], [], None, ["1__2__-1ms_-1ms_tag"]).tracks
    assert track.vectors.tolist() == [[7]]


def test_a_file_overwritten_with_other_features_is_refused(workspace):
    files.processed(workspace[0], "rock/2", [1], name="Mean_1(Other)")
    with pytest.raises(InvalidInputError, match=r"rock.2..* has other columns than .*jazz.0"):
        from_vectors(workspace[0], [])


def test_a_processor_that_needs_audio_is_refused(workspace, run):
    with pytest.raises(InvalidInputError, match="at_onsets needs audio"):
        run(
            {"type": "dataset", "vectors": workspace[0]},
            {"type": "processing", "apply": "at_onsets"},
        )
