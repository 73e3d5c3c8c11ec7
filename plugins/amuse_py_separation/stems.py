"""What the separators share: their two usual stems, and their bundled weights."""

from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

import numpy as np

from amuse_py.plugin import AmuseError, Audio, State, read_state, suggest

DRUMS, HARMONIC = "drums", "harmonic"
WEIGHTS_FOLDER = Path(__file__).parent / "weights"


@cache
def bundled_weights(path: Path) -> State:
    return read_state(path)


def expect_sources(wanted: Iterable[str], offered: Collection[str]) -> None:
    for source in wanted:
        if source not in offered:
            raise AmuseError(f"no source is called '{source}'. {suggest(source, offered)}")


def silence_like(audio: Audio) -> Audio:
    return Audio(np.zeros(audio.samples.shape, np.float32), audio.rate)


def remainder(audio: Audio, stem: Audio) -> Audio:
    """The audio less a stem. The two sum to the audio, and no transform is needed."""
    return Audio(audio.samples - stem.samples, audio.rate)
