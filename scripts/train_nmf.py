"""Trains the weights of `nmf`: `python -m scripts.train_nmf SONGS`."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.random import Generator

from amuse_py.plugin import Floats, State, write_state
from amuse_py_separation import component_classifier, training_data
from amuse_py_separation.component_classifier import Examples
from amuse_py_separation.factorisation import Factoriser
from amuse_py_separation.nmf import WEIGHTS
from scripts.material import effects, pitched_parts, sample_library
from scripts.material.songs import band, read_songs
from scripts.material.synthetic_notes import MODELS, synthesise_notes
from scripts.soundfont import Note

INSTRUMENTS = ("piano", "trumpet", "saxophone")
HELD_OUT = {("piano", "iowa"), ("trumpet", "vsco2"), ("saxophone", "mtg"), ("violin", "vaquero")}
"""Recordings that are never trained on, so that the benchmark can score them on these."""
ENSEMBLES, BANDS = 1600, 900

Takes = dict[str, list[list[Floats]]]
"""For each instrument, the notes of each recording of it."""


def takes(rng: Generator) -> Takes:
    found: Takes = defaultdict(list)
    for (name, source), notes in sample_library.recorded_notes().items():
        if (name, source) not in HELD_OUT:
            found[name] += 2 * [list(notes.values())]  # A real recording counts double.
    for name, programs in pitched_parts.PROGRAMS.items():
        lowest, highest = pitched_parts.RANGES.get(name, (30, 55) if "bass" in name else (40, 88))
        for program in sorted(set(programs)):
            notes = (Note(0, 2, key, 60 + 13 * key % 60) for key in range(lowest, highest, 3))
            found[name].append(
                [sample_library.fluid().play(program, [note], 2.3) for note in notes]
            )
    found["trumpet"].append(sample_library.trumpet_phrases())
    for name, model in MODELS.items():
        # Half of the notes of these instruments are synthetic.
        synthetic = [synthesise_notes(model, rng) for _ in range(60)]
        found[name] = found[name] * (len(synthetic) // len(found[name])) + synthetic
    found["drums"] = [[drum[-1] for drums in sample_library.drums().values() for drum in drums]]
    return found


def any_factoriser(rng: Generator) -> Factoriser:
    """Mostly the defaults, and otherwise any of the paper's settings."""
    if rng.random() < 0.6:
        return Factoriser()
    return Factoriser(
        window_ms=effects.pick(rng, [20, 30, 40]),
        components=effects.pick(rng, [5, 10, 20, 30]),
        cost=effects.pick(rng, ["kullback_leibler"] * 4 + ["euclidean", "itakura_saito"]),
    )


def ensemble(recordings: Takes, rng: Generator) -> list[training_data.Part]:
    # The instruments that are easiest to confuse are mixed most often.
    names = [name for name in recordings if name in {*INSTRUMENTS, *MODELS} or rng.random() < 0.4]
    sounds = {name: effects.pick(rng, recordings[name]) for name in names}
    parts = training_data.ensemble(effects.pick(rng, INSTRUMENTS), sounds, rng)
    return [effects.pick(rng, parts)] if rng.random() < 0.08 else parts


def song(songs: list[State], rng: Generator) -> list[training_data.Part]:
    parts = band(effects.pick(rng, songs), rng)
    return [(name, samples) for name, source, samples in parts if (name, source) not in HELD_OUT]


def components(songs: list[State], rng: Generator) -> Examples:
    recordings = takes(rng)
    batches = []
    for number in range(ENSEMBLES + BANDS):
        parts = ensemble(recordings, rng) if number < ENSEMBLES else song(songs, rng)
        if rng.random() < 0.1:  # A low sample rate or a poor codec.
            high = effects.log_uniform(rng, 3000, 8000)
            parts = [(name, effects.equalised(part, rng, 0, high=high)) for name, part in parts]
        batches.append(training_data.labelled_components(parts, any_factoriser(rng), rng))
    return Examples.joined(batches)


def weights(examples: Examples, rng: Generator) -> State:
    names = ("drums", *INSTRUMENTS)
    return {
        "sources": {name: component_classifier.fit(examples, name, rng) for name in names},
        "other_spectra": component_classifier.typical_spectra(
            examples, 1 - examples.share_of(*names), rng
        ),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("songs", type=Path, help="the folder that scripts.material.songs wrote")
    songs = read_songs(parser.parse_args().songs)
    examples = components(songs, np.random.default_rng(0))
    write_state(WEIGHTS, weights(examples, np.random.default_rng(1)))
