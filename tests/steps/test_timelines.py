import csv
import io

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from amuse_py.cli import app
from tests.evaluation.test_events import onset_scores, regions
from tests.support import RATE, noise, overall, read_rows, tone

LOW, HIGH = 200, 2000
FRAMES = {"name": "accuracy", "level": "frame"}


@pytest.fixture
def song(tmp_path):
    """Two seconds low, one high and one low."""
    samples = np.concatenate([tone(hz).samples[0] for hz in (LOW, LOW, HIGH, LOW)])
    (tmp_path / "songs").mkdir()
    soundfile.write(tmp_path / "songs/song.wav", samples + noise(4, 0.02).samples[0], RATE)
    return tmp_path / "songs/song.wav"


def model(table, window=None, **keys):
    return (
        {"type": "dataset", "table": table},
        {"type": "extraction", "features": "zero_crossing_rate"},
        {"type": "processing", "statistics": "mean", "window": window or {"seconds": 0.5}},
        {"type": "training", "classifier": "knn", **keys},
    )


def test_the_step_and_the_command_give_the_same_timeline(run, table, song, tmp_path):
    songs = {"type": "dataset", "folder": song.parent}
    results = run(*model(table), songs, {"type": "classification", "windows": True})
    windows = results["classification/windows"]
    assert windows["start"].to_pylist() == [n / 2 for n in range(8)]
    assert windows["predicted"].to_pylist() == ["low"] * 4 + ["high"] * 2 + ["low"] * 2
    assert results["classification/predictions"]["score_low"][0].as_py() == pytest.approx(
        0.75, abs=0.01
    )
    (file,) = (tmp_path / "out/classification/timelines").rglob("*.txt")
    assert regions(file.read_text("utf-8")) == [(0, 2, "low"), (2, 3, "high"), (3, 4, "low")]

    line = ["classify", str(tmp_path / "out/training/model.amuse"), str(song)]
    assert CliRunner().invoke(app, [*line, "--audacity"]).stdout == file.read_text("utf-8")
    rows = csv.DictReader(io.StringIO(CliRunner().invoke(app, [*line, "--windows"]).stdout))
    assert [row["predicted"] for row in rows] == windows["predicted"].to_pylist()


def test_categories_of_a_segment_are_placed_in_the_whole_file(run, table, song, tmp_path):
    (tmp_path / "part.csv").write_text(f"path,start,end\n{song},1,4\n")
    run(
        *model(table, {"seconds": 0.3, "hop_seconds": 0.2}, one_vs_rest=True),
        {"type": "dataset", "table": tmp_path / "part.csv"},
        {"type": "classification", "windows": True},
    )
    (file,) = (tmp_path / "out/classification/timelines").rglob("*.txt")
    starts, ends, names = zip(*regions(file.read_text("utf-8")), strict=True)
    assert names == ("low", "high", "low")
    assert starts == pytest.approx([1, 2, 3], abs=0.15)
    assert starts[1:] == ends[:-1]


def test_windows_and_events_are_scored_against_labelled_segments(run, table, song, tmp_path):
    # The labels have the high part begin half a second early.
    rows = (f"{song},{part}" for part in ("0,1.5,low", "1.5,3,high", "3,4,low"))
    (tmp_path / "parts.csv").write_text("\n".join(["path,start,end,label", *rows]))
    by_window = [{"name": "accuracy"}, {"name": "event_f1"}, {"name": "event_deviation"}]
    by_window.append({"name": "event_f1", "tolerance": 0.2})
    results = run(
        {"id": "parts", "type": "dataset", "table": tmp_path / "parts.csv"},
        *model(table, combine={"each": ["vote", "mean"]}),
        {"type": "validation", "method": "holdout", "test": "parts"}
        | {
            "measures": [
                "accuracy",
                "event_f1",
                FRAMES,
                *(m | {"level": "window"} for m in by_window),
            ]
        },
        {"type": "comparison", "axis": "combine", "measure": {"name": "recall", "level": "window"}},
    )
    scores = {
        (r["measure"], r["class"] or ""): r["value"]
        for r in results["validation/scores"].to_pylist()
    }
    assert scores["accuracy", ""] == scores["event_f1", ""] == scores["window_event_f1", ""] == 1
    assert scores["frame_accuracy", ""] == 35 / 40
    assert scores["window_accuracy", ""] == 7 / 8
    assert scores["window_event_deviation", "high"] == 0.5
    assert [scores["window_event_f1(tolerance=0.2)", name] for name in ("high", "low")] == [0, 1]
    compared = results["comparison/comparison"].to_pylist()[0]
    assert (compared["measure"], compared["value"]) == ("window_recall", pytest.approx(5 / 6))


@pytest.mark.parametrize("window", [{"seconds": 1}, None])
def test_a_timeline_is_not_given_the_true_boundaries(run, table, song, tmp_path, window):
    """Each segment as a whole is right, but the audio changes 0.3 s after its labels."""
    rows = (f"{song},{part}" for part in ("0,1.7,low", "1.7,2.7,high", "2.7,3.7,low"))
    (tmp_path / "parts.csv").write_text("\n".join(["path,start,end,label", *rows]))
    dataset, extraction, processing, training = model(table)
    results = run(
        {"id": "parts", "type": "dataset", "table": tmp_path / "parts.csv"},
        *(dataset, extraction, processing | {"window": window}, training),
        {"type": "validation", "method": "holdout", "test": "parts"}
        | {"measures": ["accuracy", "event_deviation"]},
    )
    assert overall(results)[0]["value"] == 1
    assert overall(results, "event_deviation")[0]["value"] == pytest.approx(0.3, abs=0.13)


def test_annotated_recordings_are_scored_as_timelines_also_in_a_search(run, tmp_path):
    rows = ["path,start,end,label"]
    for number in range(6):
        samples = np.concatenate([tone(hz + number).samples[0] for hz in (LOW, HIGH, HIGH, LOW)])
        soundfile.write(tmp_path / f"{number}.wav", samples + noise(4, 0.02).samples[0], RATE)
        rows += (f"{number}.wav,{part}" for part in ("0,1,low", "1,3,high", "3,4,low"))
    (tmp_path / "parts.csv").write_text("\n".join(rows))
    windows = {"window": [{"seconds": 2}, {"seconds": 0.5}]}
    results = run(
        *model(tmp_path / "parts.csv", classifier="naive_bayes"),
        {"type": "optimization", "method": {"name": "search", "parameters": windows}}
        | {"objectives": "event_f1", "validation": {"folds": 2}},
        {"type": "validation", "method": {"folds": 3}},
    )
    assert all("0.5" in cell for cell in results["validation/choices"]["set_window"].to_pylist())
    for measure in ("frame_accuracy", "event_f1"):
        (row,) = overall(results, measure)
        assert 0.4 < row["low"] < row["value"] == 1


def test_data_reduction_counts_what_is_extracted_kept_and_read(run, table):
    expected = {
        "features": 13,
        "feature_share": 0.5,
        "frame_share": 11 / 22,
        "value_share": 11 / 22,
        "data_reduction": 2 * 13 / (22 * 13),
    }
    results = run(
        {"type": "dataset", "table": table},
        {"type": "extraction", "features": "mfcc"},
        {
            "type": "processing",
            "apply": {"name": "subsample", "every": 2},
            "window": {"seconds": 0.25},
        },
        {"type": "training", "classifier": "naive_bayes"}
        | {"prepare": [{"name": "select", "keep": "*_mean"}, {"name": "pca", "components": 2}]},
        {"type": "validation", "measures": list(expected)},
    )
    assert {name: overall(results, name)[0]["value"] for name in expected} == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("middle", "tags", "accuracy", "precision"),
    [
        # Of the 40 frames, 10 in the gap are taken for high and 5 for low.
        ([], True, (30 / 40 + 35 / 40) / 2, 1 / 2),
        (["1.5,3,,yes"], True, 1, 1),
        (["1.5,3,high,no"], True, 1, 1),
        ([], False, 1, 1 / 2),
    ],
    ids=["gap", "blank label", "left out", "choice among classes"],
)
def test_a_tag_in_a_gap_is_a_false_alarm(run, table, tmp_path, middle, tags, accuracy, precision):
    """The model hears two high parts. The first is labelled, and the second lies in the middle."""
    pitches = LOW, HIGH, LOW, LOW, HIGH, HIGH, LOW, LOW
    samples = np.concatenate([tone(hz * 1.03).samples[0, : RATE // 2] for hz in pitches])
    soundfile.write(tmp_path / "song.wav", samples + noise(4, 0.02).samples[0], RATE)
    parts = ["0,0.5,low,yes", "0.5,1,high,yes", "1,1.5,low,yes", *middle, "3,4,low,yes"]
    rows = (f"song.wav,{part}" for part in parts)
    (tmp_path / "parts.csv").write_text("\n".join(["path,start,end,label,use", *rows]))
    tested = {"id": "parts", "type": "dataset", "table": tmp_path / "parts.csv"}
    results = run(
        tested | {"where": {"use": "yes"}, "duplicates": False},
        *model(table, one_vs_rest=tags),
        {"type": "validation", "method": "holdout", "test": "parts"}
        | {"measures": [FRAMES, "event_precision"]},
    )
    scores = results["validation/scores"].to_pylist()
    assert overall(results, "frame_accuracy")[0]["value"] == pytest.approx(accuracy)
    (high,) = (r for r in scores if (r["measure"], r["class"]) == ("event_precision", "high"))
    assert high["value"] == pytest.approx(precision)


def write_recordings(folder, pause):
    """Six recordings of low and high pieces with silence between them; returns the table."""
    rng, rows = np.random.default_rng(0), ["path,start,end,label"]
    for number in range(6):
        parts, start = [], 0
        for label in rng.choice(["low", "high"], 5):
            seconds, rest = rng.integers(13, 28) / 10, rng.integers(21, 30) / 10
            sound = tone((LOW if label == "low" else HIGH) + 7 * number, seconds).samples[0]
            parts += [
                sound + noise(seconds, 0.02, seed=number).samples[0],
                np.zeros(round(rest * RATE)),
            ]
            rows.append(f"{number}.wav,{start:.1f},{start + seconds:.1f},{label}")
            if pause:
                rows.append(
                    f"{number}.wav,{start + seconds:.1f},{start + seconds + rest:.1f},{pause}"
                )
            start += seconds + rest
        soundfile.write(folder / f"{number}.wav", np.concatenate(parts), RATE)
    (folder / "pieces.csv").write_text("\n".join(rows), "utf-8")
    return folder / "pieces.csv"


@pytest.mark.parametrize("pause", ["", "Stille"])
@pytest.mark.parametrize("tags", [False, True])
def test_a_model_its_windows_and_its_label_files_score_alike(run, tmp_path, pause, tags):
    pieces = write_recordings(tmp_path, pause)
    paths = [f"{number}.wav" for number in range(6)]
    new = {"id": "new", "type": "dataset", "table": pieces, "where": {"path": paths[4:]}}
    old, *steps = model(pieces, {"seconds": 1, "hop_seconds": 0.7}, one_vs_rest=tags)
    (tmp_path / "whole.csv").write_text("\n".join(["path", *paths[4:]]), "utf-8")
    measures = {"measures": [FRAMES, {"name": "event_f1", "tolerance": 0.05}]}
    results = run(
        *(new, old | {"where": {"path": paths[:4]}}, *steps),
        {"type": "validation", "method": "holdout", "test": "new"} | measures,
        {"type": "dataset", "table": tmp_path / "whole.csv"},
        {"type": "classification", "windows": True},
        output=tmp_path / "first",
    )
    truth = {path: [] for path in paths[4:]}
    for row in read_rows(pieces):
        truth.get(row["path"], []).append((float(row["start"]), float(row["end"]), row["label"]))
    folder = results.output / "classification/timelines"
    written = {p: regions(next(folder.rglob(f"{p[0]}*.txt")).read_text("utf-8")) for p in truth}
    assert (pause in {label for *_, label in written["4.wav"]}) == bool(pause)

    def scores(results):
        rows = results["validation/scores"].to_pylist()
        return {(row["measure"][:5], row["class"] or ""): row["value"] for row in rows}

    expected = scores(results)
    for label in filter(None, ("low", "high", pause)):
        assert expected["event", label] == pytest.approx(
            onset_scores(truth, written, label, 0.05)[0]
        )
    assert expected["event", "high"] > 0.5
    table = {"predictions": results.output / "classification/windows.csv"}
    for existing in (
        {"model": results.output / "training/model.amuse"},
        table | ({"list_separator": ";"} if tags else {}),
    ):
        again = run(new, {"type": "validation"} | existing | measures)
        assert scores(again) == pytest.approx(expected)
