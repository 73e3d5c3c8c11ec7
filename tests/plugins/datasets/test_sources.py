import csv
from collections import Counter

import librosa
import numpy as np
import pytest
from pydantic import ValidationError

from amuse_py.plugin import AmuseError, Audio
from amuse_py_datasets.mixtures import Mixtures
from amuse_py_datasets.notes import TABLE, NoteSource
from amuse_py_datasets.samples import midi_key
from tests.support import reference, silence, tone


def listed(host, seed=0, **parameters):
    return Mixtures(**parameters).items(host, np.random.default_rng(seed))


def rows_by_side(host, table, listing):
    """For each side and instrument, the table's rows that its chords use."""
    rows = dict(host.read_dataset(table))
    sides = {"train": {}, "test": {}}
    for item in listing.items:
        for file in item.files:
            sides[item.cells["split"]].setdefault(rows[file]["instrument"], []).append(rows[file])
    return sides["train"], sides["test"]


def table_of(folder, *rows, header=("instrument", "source", "pitch")):
    with (folder / "samples.csv").open("w", newline="") as file:
        csv.writer(file).writerow(["path", *header])
        for number, row in enumerate(rows):
            (folder / f"{number}.wav").touch()
            csv.writer(file).writerow([f"{number}.wav", *row])
    return folder / "samples.csv"


def test_the_bank_is_small_complete_and_credited(host):
    items = NoteSource().items(host, np.random.default_rng(0)).items
    assert sum(path.stat().st_size for path in TABLE.parent.rglob("*.*")) < 4_000_000
    assert {item.files[0] for item in items} == set(TABLE.parent.rglob("*.flac"))
    assert Counter(item.cells["family"] for item in items) == {
        "western": 9 * 12,
        "ethnic": 8 * 12,
        "drums": 12,
    }
    assert "Frank Wen" in (TABLE.parent / "LICENCE.txt").read_text(encoding="utf-8")


def test_notes_sound_at_their_pitch(host):
    for item in NoteSource().items(host, np.random.default_rng(0)).items[5:-12:6]:
        audio = host.read_audio(item.files[0])
        power = np.abs(np.fft.rfft(audio.samples[0] * np.hanning(audio.length))) ** 2
        harmonic = np.fft.rfftfreq(audio.length, 1 / audio.rate)
        harmonic /= 440 * 2 ** ((midi_key(item.cells["pitch"]) - 69) / 12)
        on_a_harmonic = np.abs(harmonic - harmonic.round()) < 0.15
        assert power[on_a_harmonic].sum() > 0.6 * power.sum(), item.name


@pytest.mark.parametrize("pitch", ["C4", "A#2", "Bb2", "E♭5", "C-1"])
def test_pitches_are_read_as_librosa_reads_them(pitch):
    assert midi_key(pitch) == librosa.note_to_midi(pitch)


def test_labels_name_the_notes_of_each_chord(host):
    items = listed(host, count=200, require=["western", "ethnic"]).items
    rows = dict(host.read_dataset(TABLE))
    assert Counter(item.cells["split"] for item in items) == {"train": 100, "test": 100}
    assert {len(item.files) for item in items} == {3, 4}
    for item in items:
        labelled = [name for name, cell in item.cells.items() if cell == "1"]
        assert labelled == sorted(rows[file]["instrument"] for file in item.files)
        assert {"western", "ethnic"} <= {rows[file]["family"] for file in item.files}


def test_the_seed_decides_the_chords(host):
    assert listed(host, 1, count=40) == listed(host, 1, count=40) != listed(host, 2, count=40)


def test_one_source_is_parted_by_pitch(host):
    listing = listed(host, count=400)
    train, test = rows_by_side(host, TABLE, listing)
    for name in train.keys() - {"drums"}:
        low, high = ([midi_key(row["pitch"]) for row in side[name]] for side in (train, test))
        assert max(low) < min(high)
    assert {row["path"] for row in train["drums"]}.isdisjoint(row["path"] for row in test["drums"])
    assert "pitch ranges" in next(note for note in listing.notes if "violin" in note)


@pytest.mark.parametrize("seed", range(3))
def test_few_chords_still_hold_every_instrument_on_both_sides(host, seed):
    train, test = rows_by_side(host, TABLE, listed(host, seed, count=12))
    assert len(train) == len(test) == 18


def test_real_samples_are_parted_by_source_where_there_are_several(host):
    table = reference("instruments", "labels.csv")
    listing = listed(host, samples=table, count=1000, require=["western", "ethnic"])
    train, test = rows_by_side(host, table, listing)
    several = next(note for note in listing.notes if "recording sources" in note)
    names = several.rstrip(".").split(": ")[1].split(", ")
    trained, tested = (
        {row["source"] for name in names for row in side[name]} for side in (train, test)
    )
    assert len(train) == len(test) == 18
    assert len(names) == 10
    assert trained.isdisjoint(tested)
    assert not any(row["kind"] == "loop" for rows in train.values() for row in rows)


def test_sources_that_no_common_choice_parts_are_still_parted(host, tmp_path):
    pairs = {"oboe": "ab", "harp": "bc", "tuba": "ca"}
    table = table_of(tmp_path, *((name, s, "") for name, pair in pairs.items() for s in pair))
    train, test = rows_by_side(host, table, listed(host, samples=table, count=20, notes=2))
    for name in pairs:
        assert train[name][0]["source"] != test[name][0]["source"]


@pytest.mark.parametrize("instrument", ["instrument", "Instrument"])
def test_a_table_as_people_write_it_keeps_sources_apart(host, tmp_path, instrument):
    rows = [("Double bass", source, "Note") for source in "aaaabbbb"]
    header = instrument, "Source", "KIND"
    table = table_of(tmp_path, *rows, ("Double bass", "a", "Loop"), header=header)
    listing = listed(host, samples=table, count=100, notes=1, require="western")
    sides = {
        frozenset(item.files[0].stem for item in listing.items if item.cells["split"] == split)
        for split in ("train", "test")
    }
    assert sides == {frozenset("0123"), frozenset("4567")}


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"require": "ethnik"}, "Did you mean 'ethnic'"),
        ({"instruments": ["piano", "flute"]}, "need as many instruments"),
        ({"count": 4}, "Raise `count`"),
    ],
)
def test_impossible_requests_are_explained(host, parameters, message):
    with pytest.raises(AmuseError, match=message):
        listed(host, **parameters)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("harp", "a", "C4"), "'harp' has one sample"),
        (("oboe", "a", "high"), "2.wav: the pitch 'high'"),
        (("", "a", "C4"), "column 'instrument'"),
        (("split", "a", "C4"), "cannot be called 'split'"),
        (("Start", "a", "C4"), "cannot be called 'Start'"),
        (("Oboe", "a", "C6"), "2.wav: the instrument 'Oboe' differs from 'oboe' only"),
        (("oboe", "A", "C6"), "2.wav: the source 'A' differs from 'a' only"),
    ],
)
def test_bad_tables_are_explained(host, tmp_path, row, message):
    table = table_of(tmp_path, ("oboe", "a", "C4"), ("oboe", "a", "C5"), row)
    with pytest.raises(AmuseError, match=message):
        listed(host, samples=table, notes=1)


def test_more_rules_than_notes_are_refused():
    with pytest.raises(ValidationError, match="asks for 2 notes"):
        Mixtures(notes=1, require=["western", "ethnic"])


def test_notes_of_any_rate_and_level_are_mixed_at_their_gains():
    stereo = Audio(np.tile(tone(1000, 5, 0.01, 44100).samples, (2, 1)), 44100)
    recipe = {"gains_db": [0, -6, 0], "seconds": 2}
    chord = Mixtures().render(recipe, [tone(300, 2, 0.8, 8000), stereo, silence()])
    spectrum = np.abs(np.fft.rfft(chord.cut(0.5, 1.5).samples[0]))
    assert (chord.rate, chord.channels, chord.seconds) == (44100, 1, 2)
    assert 20 * np.log10(spectrum[1000] / spectrum[300]) == pytest.approx(-6, abs=0.05)
    assert np.abs(chord.samples).max() == pytest.approx(0.9)
    assert chord.samples[0, -1] == 0
