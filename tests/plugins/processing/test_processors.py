from types import SimpleNamespace

import numpy as np
import pytest
from pydantic import ValidationError

from amuse_py.plugin import AmuseError, Audio, Feature, Frames, Processor, Signal, Timeline, Window
from tests.support import RATE, noise, silence, tone

NOTES = {"attack_starts": [1, 5], "attack_peaks": [2, 5.4], "release_ends": [4, 9]}


def clock(seconds=30, step=0.1):
    """Frames whose value is their own time."""
    times = step * np.arange(round(seconds / step) + 1)
    return Frames(times[:, None].astype(np.float32), times)


def timeline(seconds=30, **events):
    """A track whose events are given."""

    def feature(times):
        return SimpleNamespace(
            of=lambda _: Frames(np.ones((len(times), 1)), np.array(times, float))
        )

    signal = Signal(silence(seconds, 1000), 1000, 16, 16)
    return Timeline(signal, {name: feature(times) for name, times in events.items()})


def heard(registry, plugin, audio):
    """A track whose events come from the real features."""
    needed = {name: registry.make(Feature, name) for name in plugin.needs()}
    return Timeline(Signal(audio, RATE, 2048, 512), needed)


@pytest.fixture
def make(registry):
    return lambda name, **parameters: registry.make(Processor, {"name": name, **parameters})


@pytest.mark.parametrize("events", ["onsets", "beats", "tatums"])
def test_frames_at_and_between_events(make, events):
    track = timeline(**{events: [1, 2.02, 6]})
    at, between = make(f"at_{events}"), make(f"between_{events}")
    assert at.needs() == between.needs() == [events]
    assert at.apply(clock(), track).values[:, 0] == pytest.approx([1, 2, 6])
    assert between.apply(clock(), track).values[:, 0] == pytest.approx([0.5, 1.5, 4])


def test_a_long_frame_serves_every_gap_that_it_covers(make):
    result = make("between_onsets").apply(clock(step=5), timeline(onsets=[0, 1, 2, 6]))
    assert result.times.tolist() == [0.5, 1.5, 4]
    assert result.values[:, 0].tolist() == [0, 0, 5]


def test_no_events_select_nothing(make):
    for processor in make("between_onsets"), make("subsample", every="onsets"):
        assert len(processor.apply(clock(), timeline(onsets=[]))) == 0


def test_events_outside_an_interval_stay_out(make):
    track = timeline(onsets=[1, 12, 18, 25])
    excerpt = make("interval", seconds=10).apply(clock(), track)
    assert make("at_onsets").apply(excerpt, track).times.tolist() == [12, 18]


@pytest.mark.parametrize(("position", "start"), [("start", 0), ("middle", 10), ("end", 20)])
def test_interval_keeps_the_times_of_the_track(make, position, start):
    interval = make("interval", seconds=10, position=position)
    assert interval.span(0, 30, timeline()) == (start, start + 10)
    kept = interval.apply(clock(step=1), timeline())
    assert kept.times.tolist() == list(range(start, start + 10))


def test_interval_leaves_a_short_track_whole(make):
    assert len(make("interval").apply(clock(5), timeline(5))) == 51
    assert make("interval").span(0, 5, timeline(5)) == (0, 5)


def test_interval_between_long_frames_keeps_the_nearest(make):
    assert make("interval", seconds=1).apply(clock(step=7), timeline()).times.tolist() == [14]


def test_intervals_that_do_not_meet_are_an_error(make):
    with pytest.raises(AmuseError, match="outside the earlier interval"):
        make("interval", seconds=5, position="end").span(0, 5, timeline())


def test_subsample(make):
    assert make("subsample", every=100).apply(clock(), timeline()).times.tolist() == [0, 10, 20, 30]
    by_beats = make("subsample", every="beats").apply(clock(), timeline(beats=[1, 2]))
    assert by_beats.times.tolist() == [0, 15, 30]
    twice = make("subsample", every="beats", factor=2).apply(clock(), timeline(beats=[1]))
    assert twice.times.tolist() == [0, 15, 30]
    with pytest.raises(ValidationError):
        make("subsample", every=0)


def column(*values):
    return Frames(np.array(values, np.float32)[:, None], np.arange(len(values), dtype=float))


def test_delta(make):
    delta = make("delta", orders=[2, 1])
    assert delta.columns(["a"]) == ["a", "a_delta", "a_delta2"]
    result = delta.apply(column(0, 1, 4, 9), timeline())
    assert result.values.T.tolist() == [[0, 1, 4, 9], [1, 3, 5, 5], [2, 2, 2, 2]]
    assert delta.apply(column(7), timeline()).values.tolist() == [[7, 0, 0]]


def test_running_mean_skips_missing_values(make):
    mean = make("running_mean", frames=2, keep_original=False)
    assert mean.columns(["a"]) == ["a_running2"]
    result = mean.apply(column(1, 3, np.nan, np.nan, 8), timeline())
    np.testing.assert_array_equal(result.values[:, 0], [2, 3, np.nan, 8, 8])


def test_fill_missing(make):
    fill = make("fill_missing")
    assert fill.apply(column(1, np.nan, 2, 9), timeline()).values[:, 0].tolist() == [1, 2, 2, 9]
    assert fill.apply(column(np.nan), timeline()).values.tolist() == [[0]]


def test_many_notes_give_a_frame_each(make):
    points = ["attack_start", "attack", "onset", "release", "release_end"]
    result = make("attack_onset_release", points=points).apply(clock(), timeline(**NOTES))
    np.testing.assert_allclose(result.values, [[1, 1.5, 2, 3, 4], [5, 5.2, 5.4, 7.2, 9]], 1e-6)
    assert result.times.tolist() == [2, 5.4]


def test_thirteen_columns_become_thirty_nine(make):
    columns = make("attack_onset_release").columns([f"mfcc_{i}" for i in range(1, 14)])
    assert len(columns) == 39
    assert columns[::13] == ["mfcc_1_attack", "mfcc_1_onset", "mfcc_1_release"]


def test_many_without_a_note_keeps_its_columns_and_flags_the_track(make):
    track = timeline(rms=[0, 1], **{name: [] for name in NOTES})
    assert make("attack_onset_release").apply(clock(), track).values.shape == (1, 3)
    assert "no note" in track.signal.flags.pop()


@pytest.mark.parametrize("background", [0, 0.01])
@pytest.mark.parametrize(
    "envelope",
    [
        pytest.param(([0.5, 0.9, 2.1], [0, 1, 0]), id="struck"),
        pytest.param(([0.5, 0.9, 1.2, 1.9, 2.1], [0, 0.9, 0.7, 1, 0]), id="swelling"),
    ],
)
def test_one_note_is_found_amid_silence_or_noise(registry, make, envelope, background):
    gain = np.interp(np.arange(4 * RATE) / RATE, *envelope)
    audio = Audio(gain * tone(440, 4).samples + noise(4, background).samples, RATE)
    processor = make("attack_onset_release")
    result = processor.apply(clock(4, 0.01), heard(registry, processor, audio))
    np.testing.assert_allclose(result.values, [[0.7, 0.9, 1.5]], atol=0.05)


@pytest.mark.parametrize(
    ("seconds", "count"), [(30, 14), (29.95, 14), (30.05, 14), (29.5, 13), (31.5, 14), (4, 1)]
)
def test_sliding_windows_tolerate_codec_padding(registry, seconds, count):
    spans = registry.make(Window, {"seconds": 4, "hop_seconds": 2}).spans(0, seconds, timeline())
    assert spans.tolist() == [[2 * i, min(2 * i + 4, seconds)] for i in range(count)]


def test_sliding_windows_abut_by_default_and_cover_a_short_track(registry):
    window = registry.make(Window, {"seconds": 4})
    assert window.spans(10, 20, timeline()).tolist() == [[10, 14], [14, 18]]
    assert window.spans(0, 1.5, timeline()).tolist() == [[0, 1.5]]


def test_note_windows(registry):
    window, track = registry.make(Window, "notes"), timeline(**NOTES)
    assert window.spans(0, 30, track).tolist() == [[1, 4], [5, 9]]
    assert window.spans(4.5, 8, track).tolist() == [[5, 8]]
    assert not track.signal.flags
    assert window.spans(10, 20, track).tolist() == [[10, 20]]
    assert "no note" in track.signal.flags.pop()


def test_many_notes_are_found_in_audio(registry, make):
    gain = np.interp(np.arange(4 * RATE) / RATE % 1, [0.2, 0.25, 0.8], [0, 1, 0])
    audio = Audio(gain * tone(440, 4).samples, RATE)
    processor, window = make("attack_onset_release", notes="many"), registry.make(Window, "notes")
    track = heard(registry, processor, audio)
    onsets = processor.apply(clock(4, 0.01), track).times
    assert onsets == pytest.approx(0.25 + np.arange(4), abs=0.06)
    starts, ends = window.spans(0, 4, track).T
    assert ((starts < onsets) & (onsets < ends)).all()
