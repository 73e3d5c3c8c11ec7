"""A run from Python: progress, cancellation, errors as data, and steps from other packages."""

import pickle
import threading
from typing import ClassVar

import numpy as np
import pytest
import soundfile

import amuse_py
from amuse_py.parallel.local import LocalPool
from amuse_py.plugin import AmuseError, TrackFeature, VectorStep
from tests.support import noise, write_task, write_vectors

RMS = {"type": "extraction", "features": "rms"}


class Loudest(VectorStep):
    """Names the track with the highest first column."""

    name = "loudest"
    tables: ClassVar = {"winner": "The <loudest> track."}

    shows: str = "label"

    def columns(self):
        return [self.shows]

    def compute(self, tracks, rng):
        if len(tracks.paths) < 3:
            raise AmuseError("it needs three tracks")
        best = int(tracks.x[:, 0].argmax())
        cells = {"path": tracks.paths[best], "shown": tracks.column(self.shows)[best]}
        return {"winner": cells | {"width": len(tracks.columns)}}


class Rated(TrackFeature):
    """Flags each track with its sample rate."""

    name = "rated"

    def extract(self, signal):
        signal.flags.add(f"sampled at {signal.audio.rate} Hz")
        return np.zeros(1)


def test_progress_counts_every_stage_to_its_end(run, table):
    seen = []
    run({"type": "dataset", "table": table}, RMS, {"type": "training"}, progress=seen.append)
    assert [seen[0], seen[-1]] == [("tracks", 0, 12), ("fits", 1, 1)]
    tracks = [event.done for event in seen if event.stage == "tracks"]
    assert tracks == sorted(tracks)
    assert tracks[-1] == 12


def test_a_cancelled_run_stops_its_workers_and_resumes(run, table, tmp_path):
    cancel, pool = threading.Event(), LocalPool(1)
    steps = {"type": "dataset", "table": table}, RMS
    with pytest.raises(amuse_py.CancelledError):
        run(*steps, executor=pool, cancel=cancel, progress=lambda p: p.done and cancel.set())
    assert not pool.workers
    stopped = amuse_py.open_results(tmp_path / "out")
    assert (stopped.record["status"], stopped.ok, len(stopped.tables)) == ("interrupted", False, 0)
    assert 0 < run(*steps).record["work"]["computed"] < 12


def test_an_error_has_its_place_as_data(table, tmp_path):
    steps = {"type": "dataset", "table": table}, {"type": "extraction", "features": ["rms", "mfc"]}
    task = write_task(tmp_path / "task.json", *steps)
    with pytest.raises(amuse_py.InvalidInputError) as raised:
        amuse_py.run(task, output=tmp_path / "out")
    (problem,) = pickle.loads(pickle.dumps(raised.value)).problems
    assert (problem.file, problem.location) == (str(task), ("steps", 1, "features", 1))
    assert task.read_text("utf-8").splitlines()[problem.line - 1].strip() == '"mfc"'
    assert problem.cause.startswith("no feature is called 'mfc'")


@pytest.fixture
def ready(tmp_path):
    x = np.array([[1.0, 5], [9, 0], [2, 7]])
    vectors = write_vectors(tmp_path / "v.csv", x, path=["a", "b", "c"], year=[1990, 1991, 1992])
    return {"type": "dataset", "vectors": vectors}


def test_a_step_of_another_package_has_axes_columns_and_a_place_in_the_report(run, ready):
    results = run(ready, {"type": "loudest", "shows": {"each": ["year", "path"]}}, plugins=Loudest)
    assert results["loudest/winner"].to_pylist() == [
        {"shows": "year", "path": "b", "shown": "1991", "width": 2},
        {"shows": "path", "path": "b", "shown": "b", "width": 2},
    ]
    page = (results.output / "report.html").read_text("utf-8")
    assert "The &lt;loudest&gt; track." in page
    assert "1991" in page


def test_its_mistakes_are_placed(run, ready):
    with pytest.raises(amuse_py.InvalidInputError, match=r"steps\[1\].*no column 'yaer'"):
        run(ready, {"type": "loudest", "shows": "yaer"}, plugins=Loudest)
    with pytest.raises(AmuseError, match=r"steps\[1\]: it needs three tracks"):
        run(ready | {"where": {"path": "a"}}, {"type": "loudest", "shows": "path"}, plugins=Loudest)


def test_a_warning_gives_the_numbers_of_its_flag(run, tmp_path):
    for name, rate in {"a": 8000, "b": 8000, "c": 11025}.items():
        soundfile.write(tmp_path / f"{name}.wav", noise(rate=rate).samples[0], rate)
    steps = {"type": "dataset", "folder": tmp_path}, {"type": "extraction", "features": "rated"}
    warnings = run(*steps, plugins=Rated).record["warnings"]
    assert warnings == ["sampled at 8000 Hz: a.wav, b.wav; likewise c.wav"]
