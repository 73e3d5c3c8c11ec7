"""Chords mixed from single notes, as in Vatolkin (2018)."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from amuse_py.plugin import (
    AmuseError,
    Audio,
    Floats,
    Host,
    InputPath,
    Item,
    Listing,
    Many,
    Source,
    abridge,
    suggest,
)
from amuse_py_datasets.notes import TABLE
from amuse_py_datasets.samples import Sample, Side, normalised_name, read_samples, split_samples

RESERVED = {"path", "start", "end", "split"}
LOUDEST_SECONDS = 0.1
FADE_SECONDS = 0.05
PEAK = 0.9


class Mixtures(Source):
    """Chords of random notes, with a 0/1 column for each instrument and a `split` column.

    A chord's notes come from different instruments and start together. Each is brought to the
    same level over its loudest 0.1 s, give or take `spread_db`; the sum is mono and peaks at 0.9.

    `split` is `train` or `test`. No sample is on both sides and every instrument is. An
    instrument's samples are parted by recording source if it has several, else into a low and a
    high pitch range, else file by file; the run says which. Chords on one side share samples, so
    validate with `holdout`: cross-validation is refused.
    """

    name = "mixtures"

    samples: InputPath | None = None
    """A table with `path` and `instrument`, and if known `source`, `pitch` and `family`. Rows
    whose `kind` is `loop` are left out. By default the bundled bank."""
    count: int = Field(600, ge=2, le=1_000_000)
    """The number of chords on both sides together."""
    test_share: float = Field(0.5, gt=0, lt=1)
    """The share of the chords that are for testing."""
    notes: Many[Annotated[int, Field(ge=1, le=16)]] = Field((3, 4), min_length=1)
    """The numbers of notes that a chord may have, each as likely."""
    instruments: Many[str] = ()
    """The instruments or families to use; by default all."""
    require: Many[Many[str]] = ()
    """Every chord has a note from each of these: an instrument, a family or a list of them. The
    paper's rule is `["western", "ethnic"]`. Without a `family` column, well-known instruments
    get their family by name."""
    spread_db: float = Field(3, ge=0, le=40)
    """Each note's level is drawn evenly from this far below to this far above the common one."""
    seconds: float = Field(3, ge=0.1, le=600)
    """The greatest length of a chord. Longer notes are faded out."""

    @model_validator(mode="after")
    def _has_room_for_its_rules(self) -> Self:
        if len(self.require) > min(self.notes):
            raise ValueError(
                f"`require` asks for {len(self.require)} notes, "
                f"but a chord may have only {min(self.notes)}"
            )
        if not all(self.require):
            raise ValueError("`require` holds an empty list, which no note can satisfy")
        return self

    def items(self, host: Host, rng: np.random.Generator) -> Listing:
        rows = read_samples(self.samples or TABLE, host)
        samples = [sample for sample in rows if not sample.is_loop]
        loops = len(rows) - len(samples)
        if self.instruments:
            wanted = _named_instruments(self.instruments, samples)
            samples = [sample for sample in samples if sample.instrument in wanted]
        names = sorted({sample.instrument for sample in samples})
        if len(names) < max(self.notes):
            raise AmuseError(
                f"chords of {max(self.notes)} notes need as many instruments, but there are "
                f"{len(names)} ({abridge(names)}). Lower `notes`."
            )
        if clashes := [name for name in names if normalised_name(name) in RESERVED]:
            raise AmuseError(
                f"an instrument cannot be called '{clashes[0]}', as a column already is"
            )
        rules = [_named_instruments(rule, samples) for rule in self.require]
        train, test, notes = split_samples(samples, rng)
        tested = min(max(round(self.count * self.test_share), 1), self.count - 1)
        items = [
            self._item(f"mixtures/{split}_{number:05}", split, chord, names, rng)
            for split, side, count in (
                ("train", train, self.count - tested),
                ("test", test, tested),
            )
            for number, chord in enumerate(self._chords(side, count, rules, rng), 1)
        ]
        return Listing(items, [*notes, f"Loops left out: {loops}."] if loops else notes)

    def _chords(
        self, side: Side, count: int, rules: Sequence[set[str]], rng: np.random.Generator
    ) -> Iterator[list[Sample]]:
        unused = set(side)
        for _ in range(count):
            size = self.notes[rng.integers(len(self.notes))]
            chord: list[str] = []
            while len(chord) < size:
                unmet = (rule for rule in rules if rule.isdisjoint(chord))
                allowed = next(unmet, set(side)).difference(chord)
                # Instruments not yet used come first, so that few chords cover them all.
                choices = sorted(allowed & unused or allowed)
                chord.append(choices[rng.integers(len(choices))])
            unused.difference_update(chord)
            yield [side[name][rng.integers(len(side[name]))] for name in chord]
        if unused:
            raise AmuseError(
                f"the {count} chords of one side have no room for {abridge(sorted(unused))}. "
                "Raise `count` or `notes`, or name fewer `instruments`."
            )

    def _item(
        self,
        name: str,
        split: str,
        chord: Sequence[Sample],
        instruments: Sequence[str],
        rng: np.random.Generator,
    ) -> Item:
        present = {sample.instrument for sample in chord}
        labels = {instrument: str(int(instrument in present)) for instrument in instruments}
        gains = rng.uniform(-self.spread_db, self.spread_db, len(chord)).round(2)
        recipe = {"gains_db": gains.tolist(), "seconds": self.seconds}
        return Item(name, tuple(note.path for note in chord), {"split": split, **labels}, recipe)

    def render(self, recipe: Mapping[str, Any], parts: Sequence[Audio]) -> Audio:
        rate = max(part.rate for part in parts)
        notes = [part.cut(0, recipe["seconds"]).mono().resampled(rate).samples[0] for part in parts]
        chord = np.zeros(max(len(note) for note in notes), np.float32)
        for note, gain in zip(notes, recipe["gains_db"], strict=True):
            chord[: len(note)] += note * (10 ** (gain / 20) / (_level(note, rate) or 1))
        if any(part.seconds > recipe["seconds"] for part in parts):
            tail = chord[-round(FADE_SECONDS * rate) :]
            tail *= np.linspace(1, 0, len(tail))
        return Audio(chord * (PEAK / (np.abs(chord).max() or 1)), rate)


def _named_instruments(names: Sequence[str], samples: Sequence[Sample]) -> set[str]:
    """The instruments that some names of instruments or families stand for."""
    known = {name for sample in samples for name in (sample.instrument, sample.family) if name}
    for name in names:
        if name not in known:
            raise AmuseError(f"no instrument or family is called '{name}'. {suggest(name, known)}")
    return {s.instrument for s in samples if s.instrument in names or s.family in names}


def _level(note: Floats, rate: int) -> float:
    """The root mean square of the loudest stretch, which a long quiet decay does not lower."""
    size = round(LOUDEST_SECONDS * rate)
    energies = np.add.reduceat(np.square(note), np.arange(0, len(note), size))
    return float(np.sqrt(energies.max() / size))
