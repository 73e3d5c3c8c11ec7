"""Little pieces with known parts, played on the bundled notes."""

from functools import cache

import numpy as np

from amuse_py.audio.decoding import decode
from amuse_py.plugin import Audio
from amuse_py_datasets.notes import TABLE
from amuse_py_separation.measures import SiSdrImprovement
from tests.support import RATE

gain_db = SiSdrImprovement().score


def separated(separator, audio, *sources, state=None, seed=0):
    wanted = sources or separator.sources(state)
    return separator.separate(audio, wanted, state, np.random.default_rng(seed))


def sounds(instrument, pattern="*"):
    return [decode(path).audio for path in sorted((TABLE.parent / instrument).glob(f"{pattern}.*"))]


def played(notes, every, start=0, seconds=4):
    """The notes in turn, at a root mean square of 0.1."""
    track = np.zeros((seconds + 3) * RATE)
    for number, time in enumerate(np.arange(start, seconds, every)):
        note = notes[number % len(notes)].samples[0]
        track[round(time * RATE) :][: len(note)] += note
    return Audio(0.1 * track[: seconds * RATE] / track[: seconds * RATE].std(), RATE)


def mixed(*parts):
    return Audio(sum(part.samples for part in parts), RATE)


@cache
def band():
    """A mixture, its drums, and the rest."""
    drums = played(sounds("drums", "kick_2") + sounds("drums", "snare_1"), 0.5, 0.1)
    rest = mixed(played(sounds("cello"), 0.9), played(sounds("flute"), 0.7))
    return mixed(drums, rest), drums, rest
