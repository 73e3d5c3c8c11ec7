"""A plugin's step gets audio, frames, and the predictions of folds for audio that it changes."""

from typing import ClassVar

import numpy as np
import pytest

import amuse_py
from amuse_py.plugin import AudioChange, DataType, Measure, Phase, Step, VectorStep
from tests.support import overall


class Lengths(VectorStep):
    """Each track's length, and its first frame."""

    name = "lengths"
    tables: ClassVar = {"lengths": "The lengths."}

    def compute(self, tracks, rng):
        every = range(len(tracks.paths))
        seconds = [tracks.audio(index).seconds for index in every]
        first = [tracks.frames(index)["mfcc"].values[0, 1] for index in every]
        return {"lengths": {"path": tracks.paths, "seconds": seconds, "first": first}}


class Swap(AudioChange):
    name = "swap"

    def apply(self, audio, partner):
        return [audio, partner]


class Swapped(Step):
    """The accuracy on the tracks, on an unchanged version, and on a track of the other class."""

    name = "swapped"
    takes = (DataType.MODEL,)
    tables: ClassVar = {"accuracy": "The accuracies."}

    def plan(self, inputs, planning):
        return inputs["input"], planning.registry.make(Measure, "accuracy")

    @classmethod
    def run(cls, step, run):
        ((model, accuracy),) = step.values
        tracks = run.request_held_out(model)
        changed = tracks.request_changed(Swap(), np.arange(len(tracks.paths))[::-1])
        run.reserve(file := f"{step.id}/accuracy.csv")
        yield Phase.FITS
        outcomes = map(tracks.predict, [tracks.rows, *changed()])
        values = [tracks.scores(accuracy, each)[""][0] for each in outcomes]
        run.write_columns(file, [{"value": np.array(values)}])


def test_audio_and_frames(run, table):
    steps = {"type": "dataset", "table": table}, {"type": "extraction", "features": "mfcc"}
    row = run(*steps, {"type": "lengths"}, plugins=[Lengths])["lengths/lengths"].to_pylist()[3]
    frames = amuse_py.extract_frames(*amuse_py.read_audio(table.parent / row["path"]), "mfcc")
    assert (row["seconds"], row["first"]) == pytest.approx((0.5, frames["mfcc"].values[0, 1]), 1e-4)


def test_folds_predict_changed_audio_with_the_fits_of_a_validation(run, table):
    steps = [
        {"type": "dataset", "table": table},
        {"type": "extraction", "features": "mfcc"},
        {"id": "model", "type": "training"},
    ]
    assert overall(run(*steps, {"type": "validation"}))[0]["value"] == 1
    results = run(*steps, {"type": "swapped"}, plugins=[Swapped])
    assert results["swapped/accuracy"]["value"].to_pylist() == [1, 1, 0]
    assert results.record["work_by_kind"]["fits"]["computed"] == 0
