"""Reads a table of instrument samples, and divides it into a training and a test side."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from amuse_py.plugin import AmuseError, Host, Mask

FAMILIES = {
    "western": "acoustic_guitar bassoon cello clarinet double_bass electric_bass electric_guitar "
    "flute guitar harp horn oboe organ piano saxophone trombone trumpet tuba viola violin",
    "ethnic": "bagpipe balalaika bandura banjo banjolin bawu dilruba dung_dkar egyptian_fiddle "
    "erhu fiddle fujara harmonium kalimba koto melodica shamisen shehnai sitar tabla",
    "drums": "drums",
}
"""Instrument families for tables without that column, after Vatolkin (2018) and General MIDI."""
SEMITONES = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}
ACCIDENTALS = {"": 0, "#": 1, "♯": 1, "s": 1, "b": -1, "♭": -1}
TRIES = 4096


@dataclass(frozen=True)
class Sample:
    path: Path
    instrument: str
    family: str
    source: str
    key: float | None
    """The MIDI number of its pitch."""
    is_loop: bool


Side = dict[str, list[Sample]]
"""The samples of each instrument."""


def read_samples(table: Path, host: Host) -> list[Sample]:
    """The rows of a table; a file that it names twice counts once."""
    samples: dict[Path, Sample] = {}
    spellings: dict[tuple[str, str], str] = {}
    for path, row in host.read_dataset(table):
        cells = {normalised_name(heading): cell for heading, cell in row.items()}
        try:
            samples.setdefault(path.resolve(), _sample(path, cells))
            # Two spellings of one source would put it on both sides.
            for column in ("instrument", "family", "source"):
                cell = cells.get(column, "")
                if (first := spellings.setdefault((column, normalised_name(cell)), cell)) != cell:
                    raise ValueError(
                        f"the {column} '{cell}' differs from '{first}' only by case, spacing or "
                        "punctuation. Spell them alike, or clearly apart."
                    )
        except ValueError as error:
            raise AmuseError(f"{table}, at {path.name}: {error}") from None
    return list(samples.values())


def normalised_name(name: str) -> str:
    """A name without its case, its spacing and the marks that join its words."""
    return re.sub(r"\s|(?<=\D)[-_](?=\D)", "", name.casefold())


def _sample(path: Path, cells: Mapping[str, str]) -> Sample:
    if not (instrument := cells.get("instrument")):
        raise ValueError("every sample needs a name in the column 'instrument'")
    if cells.get("start") or cells.get("end"):
        raise ValueError("a sample is a whole file, so it cannot have a 'start' or an 'end'")
    family = cells.get("family") or _usual_families().get(normalised_name(instrument), "")
    key = midi_key(cells["pitch"]) if cells.get("pitch") else None
    is_loop = normalised_name(cells.get("kind", "")) == "loop"
    return Sample(path, instrument, family, cells.get("source", ""), key, is_loop)


@cache
def _usual_families() -> dict[str, str]:
    return {
        normalised_name(name): family
        for family, names in FAMILIES.items()
        for name in names.split()
    }


def midi_key(pitch: str) -> float:
    """The MIDI number of a pitch such as `C#4`, `Bb2` or `61`."""
    if re.fullmatch(r"\d+(\.\d*)?", pitch):
        return float(pitch)
    if not (parts := re.fullmatch(r"([A-Ga-g])([#♯sb♭]?)(-?\d)", pitch)):
        raise ValueError(f"the pitch '{pitch}' is neither a note such as C#4 nor a MIDI number")
    letter, accidental, octave = parts.groups()
    return 12 * (int(octave) + 1) + SEMITONES[letter.upper()] + ACCIDENTALS[accidental]


def split_samples(
    samples: Sequence[Sample], rng: np.random.Generator
) -> tuple[Side, Side, list[str]]:
    """A training and a test side that each hold every instrument, and how they were made."""
    instruments: Side = defaultdict(list)
    for sample in sorted(samples, key=lambda sample: sample.instrument):
        instruments[sample.instrument].append(sample)
    tested = _test_sources(instruments, rng)
    train: Side = {}
    test: Side = {}
    ways = defaultdict(list)
    for name, instrument_samples in instruments.items():
        way, in_test = _split_instrument(instrument_samples, tested, rng)
        ways[way].append(name)
        train[name] = [instrument_samples[index] for index in np.flatnonzero(~in_test)]
        test[name] = [instrument_samples[index] for index in np.flatnonzero(in_test)]
    notes = [f"Training and test use {way}: {', '.join(names)}." for way, names in ways.items()]
    return train, test, notes


def _test_sources(instruments: Side, rng: np.random.Generator) -> set[str]:
    """The sources for the test side that split the most instruments, and those most evenly.

    One choice serves all instruments, so that a studio's sound stays on one side too.
    """
    sources = sorted({sample.source for samples in instruments.values() for sample in samples})
    columns = {source: column for column, source in enumerate(sources)}
    counts = np.zeros((len(sources), len(instruments)))
    for number, samples in enumerate(instruments.values()):
        np.add.at(counts[:, number], [columns[sample.source] for sample in samples], 1)
    choices = rng.random((TRIES, len(sources))) < 0.5
    shares = choices @ counts / counts.sum(axis=0)
    smaller = np.minimum(shares, 1 - shares)
    best = np.lexsort((smaller.sum(axis=1).round(9), (smaller > 0).sum(axis=1)))[-1]
    return {source for source, chosen in zip(sources, choices[best], strict=True) if chosen}


def _split_instrument(
    samples: Sequence[Sample], tested: set[str], rng: np.random.Generator
) -> tuple[str, Mask]:
    """The strictest way to split one instrument's samples, and which of them it tests."""
    sources = [sample.source for sample in samples]
    if all(sources) and len(set(sources)) > 1:
        in_test = np.array([source in tested for source in sources])
        separated = in_test.any() and not in_test.all()
        return "disjoint recording sources", in_test if separated else _upper_half(sources)
    keys = [sample.key for sample in samples if sample.key is not None]
    if len(keys) == len(samples) and len(set(keys)) > 1:
        return "disjoint pitch ranges (low to train, high to test)", _upper_half(keys)
    if len(samples) == 1:
        raise AmuseError(
            f"'{samples[0].instrument}' has one sample, and training and test need one each. "
            "Add another, or leave it out of `instruments`."
        )
    way = "different files, for want of a second source or of pitches"
    return way, rng.permutation(len(samples)) >= len(samples) / 2


def _upper_half(values: Sequence[str] | Sequence[float]) -> Mask:
    """Where the values lie above the cut that comes nearest to halving them."""
    _, ranks, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ranks > np.argmin(np.abs(np.cumsum(counts)[:-1] - len(values) / 2))
