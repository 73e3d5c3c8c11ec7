"""Event measures equal mir_eval's on the timelines that are written, whatever these hold."""

import mir_eval
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amuse_py.data.dataset import Dataset, Track
from amuse_py.data.table import Table
from amuse_py.evaluation.given_predictions import read_predictions
from amuse_py.jobs.timelines import PredictedSpans, timeline_test
from amuse_py.models.decisions import Prediction
from amuse_py.models.predictions import by_class
from amuse_py.models.targets import Target
from amuse_py.models.timelines import stretches
from amuse_py.pipeline.silence import Silence
from amuse_py.plugin import Measure
from amuse_py.results.classification.timelines import timelines

LABELS = ("a", "b", "c")
CHOICE = [Target.of(column="label", classes=LABELS)]
TAGS = [Target.of(column="label", category=name, member=name, separator=";") for name in LABELS]


def regions(text):
    return [(float(a), float(b), name) for a, b, name in (x.split("\t") for x in text.splitlines())]


def onset_scores(truth, written, label, tolerance):
    """mir_eval's F-measure, precision and recall of one label, over recordings laid end to end."""

    def onsets(recordings):
        times = []
        for number, path in enumerate(truth):
            spans = [(start, end) for start, end, name in recordings[path] if name == label]
            starts = {t for t, _ in spans if t > 0 and not any(a < t <= b for a, b in spans)}
            times += [1000 * number + start for start in sorted(starts)]
        return np.array(times)

    true, predicted = onsets(truth), onsets(written)
    if not len(true) and not len(predicted):
        return np.nan, np.nan, np.nan
    return mir_eval.onset.f_measure(true, predicted, window=tolerance + 1e-7)


@st.composite
def recordings(draw, tags):
    """Labelled regions with gaps, and windows around silence. Only tags overlap."""
    marked, end = [], 0
    for _ in range(draw(st.integers(1, 6))):
        start = max(0, end + draw(st.integers(-30 if tags else 0, 30) | st.just(0)))
        end = start + draw(st.integers(1, 50))
        marked.append((start / 10, end / 10, draw(st.sampled_from(LABELS))))
    gaps = sorted(draw(st.sets(st.integers(0, 300), max_size=7)))
    silence = Silence(np.reshape(gaps[: len(gaps) // 2 * 2], (-1, 2)).astype(int), 10)
    starts = draw(st.integers(1, 30)) * np.arange(draw(st.integers(1, 15)))
    windows = silence.restored(np.c_[starts, starts + draw(st.integers(1, 30))] / 10)
    return marked, windows.round(6), (silence.gaps / 10).tolist()


def table_of(timelines, column):
    rows = [(path, *region) for path in timelines for region in timelines[path]]
    cells = [[str(row[index]) for row in rows] for index in range(4)]
    columns = dict(zip(("path", "start", "end", column), cells, strict=True))
    return rows, Table(column, columns, range(len(rows)))


@pytest.mark.filterwarnings("ignore:.*onsets are empty")
@pytest.mark.parametrize("targets", [CHOICE, TAGS], ids=["classes", "tags"])
@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(data=st.data(), tolerance=st.sampled_from([0.2, 0.5, 3]))
def test_events_are_mir_evals_on_the_written_timelines(registry, targets, data, tolerance):
    marked, windows, silence = zip(
        *data.draw(st.lists(recordings(targets is TAGS), min_size=1, max_size=3)), strict=True
    )
    truth = {f"{number}.wav": part for number, part in enumerate(marked)}
    rows, table = table_of(truth, "label")
    dataset = Dataset([Track(path, (path,), start=a, end=b) for path, a, b, _ in rows], table)
    counts = np.array(list(map(len, windows)))
    placed = stretches(np.concatenate(windows), counts, silence)

    # Any window may be withheld, and the last answer is the one for silence.
    answers, size = [], int(counts.sum()) + 1
    for target in targets:
        classes = st.integers(-1, len(target.classes) - 1)
        predicted = np.array(data.draw(st.lists(classes, min_size=size, max_size=size)))
        answers.append(Prediction(predicted, np.eye(len(target.classes))[predicted], np.ones(size)))
    labels = [t.labels(*a.take(placed.rows)[:2]) for t, a in zip(targets, answers, strict=True)]
    written = {f"{item}.wav": regions(text) for item, text in timelines(placed, labels)}

    def check(predictions):
        for index, name in enumerate(("event_f1", "event_precision", "event_recall")):
            measure = registry.make(Measure, {"name": name, "tolerance": tolerance})
            ours = by_class(measure, targets, [each.outcome() for each in predictions])
            for label in LABELS:
                theirs = onset_scores(truth, written, label, tolerance)[index]
                # mir_eval has 0 for the recall of a class that never begins.
                assert np.nan_to_num(ours[label][0]) == pytest.approx(np.nan_to_num(theirs))

    firsts = np.cumsum([0, *map(len, marked)])[placed.items]
    spans = PredictedSpans(firsts, 0 * firsts, placed.spans, placed.rows % size, {})
    check(list(timeline_test(dataset, targets, spans, 0, "event").beside(answers)))
    meets = any(
        min(b, d) - max(a, c) > 0.15 for a, b, _ in truth["0.wav"] for c, d, _ in written["0.wav"]
    )
    if meets and all(written.values()):
        predictions = read_predictions(table_of(written, "predicted")[1], dataset, targets, True)
        check(predictions.levels["event"])


def test_a_region_begins_with_its_sound():
    """The second window has only 0.5 s after the silence, which therefore go to the third."""
    windows = np.array([[0, 5], [5, 13], [13, 18]], float)
    placed = stretches(windows, np.array([3]), [[(9.5, 12.5)]])
    labels = [[("a", "a", "b", "")[row] for row in placed.rows]]
    assert regions(next(timelines(placed, labels))[1]) == [(0, 9.5, "a"), (12.5, 18, "b")]


def test_false_alarms_count_before_between_and_after_the_segments(registry):
    truth = [(10, 20, "a"), (30, 40, "a")]
    rows, table = table_of({"x.wav": truth}, "label")
    dataset = Dataset([Track(path, (path,), start=a, end=b) for path, a, b, _ in rows], table)
    alarms = [(2, 4, "a"), (24, 26, "a"), (48, 50, "a")]
    table = table_of({"x.wav": truth + alarms}, "predicted")[1]
    levels = read_predictions(table, dataset, TAGS[:1]).levels
    for level, name, value in ("event", "event_precision", 2 / 5), ("frame", "precision", 20 / 26):
        outcome = levels[level][0].outcome()
        assert registry.make(Measure, name).per_class(outcome)[0, 1] == pytest.approx(value)
