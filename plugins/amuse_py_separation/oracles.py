"""Baselines for separation scores: the mixture itself, and masks made from the true stems."""

from collections.abc import Iterator, Mapping

import numpy as np
from pydantic import Field

from amuse_py.plugin import Audio, Floats, Oracle
from amuse_py_separation.factorisation import Factoriser
from amuse_py_separation.stems import remainder
from amuse_py_separation.stft import Grid


class Mixture(Oracle):
    """The unseparated mixture as every stem: the score to beat."""

    name = "mixture"

    def separate(
        self, audio: Audio, references: Mapping[str, Audio], rng: np.random.Generator
    ) -> Mapping[str, Audio]:
        return dict.fromkeys(references, audio)


class IdealMask(Oracle):
    """The mask |S| / (|S| + |rest|) from the true stem: roughly the best that masking can do."""

    name = "ideal_mask"

    window_ms: float = Field(46.4, ge=10, le=200)
    """The length of the Hann window, whose hop is a quarter. By default `learned_mask`'s."""

    def separate(
        self, audio: Audio, references: Mapping[str, Audio], rng: np.random.Generator
    ) -> Mapping[str, Audio]:
        grid = Grid.lasting(self.window_ms / 1000, audio.rate, overlap=4)

        def masks(parts: tuple[Audio, Audio]) -> Iterator[Floats]:
            for tile in grid.tiles(0, grid.count(audio)):
                source, rest = (np.abs(grid.spectra(part, *tile)) for part in parts)
                yield source / (source + rest + np.finfo(np.float32).tiny)

        return {
            name: grid.filtered(audio, masks(_with_rest(audio, reference)))
            for name, reference in references.items()
        }


class IdealComponents(Factoriser, Oracle):
    """Blind NMF components labelled from the true stems: `nmf` with hard labels and no SVM error.

    A component goes to a source if its mask passes more of that source's energy than of the
    rest's. A source that wins no component is silent.
    """

    name = "ideal_components"

    def separate(
        self, audio: Audio, references: Mapping[str, Audio], rng: np.random.Generator
    ) -> Mapping[str, Audio]:
        grid = self.grid(audio.rate)
        segments = {
            frames: self.factorise(grid.magnitudes(audio, *frames), rng)
            for frames in self.segments(audio)
        }

        def masks(parts: tuple[Audio, Audio]) -> Iterator[Floats]:
            for frames, factors in segments.items():
                source, rest = (
                    factors.masked_energy(grid.magnitudes(part, *frames)) for part in parts
                )
                yield factors.mask((source > rest).astype(np.float32))

        return {
            name: grid.filtered(audio, masks(_with_rest(audio, reference)))
            for name, reference in references.items()
        }


def _with_rest(audio: Audio, reference: Audio) -> tuple[Audio, Audio]:
    """A reference and the rest of the mixture; in mono if their channels differ."""
    if reference.channels != audio.channels:
        audio, reference = audio.mono(), reference.mono()
    return reference, remainder(audio, reference)
