"""Non-negative matrix factorisation of spectrograms by over-relaxed multiplicative updates."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from pydantic import Field

from amuse_py.plugin import Audio, Floats, Parameters
from amuse_py_separation.stft import Grid

Cost = Literal["kullback_leibler", "euclidean", "itakura_saito"]

TILE = 1 << 16
"""Cells in a tile of frames, which stays in the cache for the updates of both factors."""
LEAST = np.float32(1e-9)
"""The floor of both factors. It keeps the model positive and the arithmetic out of subnormals."""
QUIETEST = np.float32(1e-5)
"""Added to magnitudes of mean 1, since the Itakura-Saito cost of a zero is infinite."""
SAMPLE_SHARE, SAMPLE_FRAMES = 1 / 6, 128
"""The warm-up sees this share of the frames, but at least this many."""
GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Factors:
    """Magnitudes ≈ gains @ spectra."""

    gains: Floats
    """Shape (frames, components)."""
    spectra: Floats
    """Shape (components, bins)."""

    def mask(self, labels: Floats, power: float = 1) -> Floats:
        """Each cell's share of a source that owns `labels` (0 to 1) of each component."""
        source = (self.gains * labels.astype(np.float32)) @ self.spectra
        whole = self.gains @ self.spectra
        share = np.minimum(source / whole, 1)
        return share if power == 1 else share**power / (share**power + (1 - share) ** power)

    def importance(self) -> Floats:
        """Each component's share of the energy."""
        energies = np.square(self.gains).sum(axis=0) * np.square(self.spectra).sum(axis=1)
        return energies / energies.sum(dtype=np.float64)

    def masked_energy(self, magnitudes: Floats) -> Floats:
        """The energy of a source's magnitudes that passes each component's mask."""
        relative = np.square(magnitudes / (self.gains @ self.spectra), dtype=np.float64)
        return (relative @ np.square(self.spectra).T * np.square(self.gains)).sum(axis=0)


class Factoriser(Parameters):
    """How a track is factorised."""

    window_ms: float = Field(40, ge=10, le=200)
    """The length of the square-root Hann window, which overlaps by half. It is rounded to a size
    with a fast transform. The paper tried 20, 30 and 40."""
    components: int = Field(20, ge=2, le=200)
    """The number of free components. The paper tried 5 to 30."""
    cost: Cost = "kullback_leibler"
    """The divergence between the magnitudes and their model."""
    warm_up: int = Field(60, ge=0, le=10_000)
    """Cheap first updates on a sixth of the frames, which find the rough shape of the spectra."""
    iterations: int = Field(33, ge=1, le=10_000)
    """Updates on all frames. With the default `warm_up` and `acceleration`, 33 fit recorded music
    about as well as 100 plain ones."""
    acceleration: float = Field(1.9, ge=1, le=1.95)
    """The power to which each update's ratio is raised; 1 gives Lee and Seung's plain updates."""
    segment_seconds: float = Field(30, ge=1, le=600)
    """A longer track is cut into equal parts of about this length, each factorised on its own."""

    def grid(self, rate: int) -> Grid:
        return Grid.lasting(self.window_ms / 1000, rate, overlap=2)

    def segments(self, audio: Audio) -> Iterator[tuple[int, int]]:
        """The first frame of each segment, and the one after its last."""
        count = self.grid(audio.rate).count(audio)
        pieces = min(max(round(audio.seconds / self.segment_seconds), 1), count)
        return pairwise(count * piece // pieces for piece in range(pieces + 1))

    def factorise(
        self,
        magnitudes: Floats,
        rng: np.random.Generator,
        fixed: Floats | None = None,
        free: bool = True,
    ) -> Factors:
        """Factors with the `fixed` spectra first, and then the free ones unless `free` is false."""
        start = self.start(magnitudes, rng, fixed, free)
        return self.improved(magnitudes, start, 0 if fixed is None else len(fixed))

    def start(
        self,
        magnitudes: Floats,
        rng: np.random.Generator,
        fixed: Floats | None = None,
        free: bool = True,
    ) -> Factors:
        """Random factors whose product is near 1."""
        frames, bins = magnitudes.shape
        spectra = np.abs(rng.standard_normal((self.components * free, bins), np.float32))
        if fixed is not None:
            spectra = np.vstack([fixed / (fixed.mean(axis=1, keepdims=True) + LEAST), spectra])
        gains = np.abs(rng.standard_normal((frames, len(spectra)), np.float32)) / len(spectra)
        return Factors(gains + LEAST, spectra + LEAST)

    def improved(self, magnitudes: Floats, start: Factors, fixed: int = 0) -> Factors:
        """A model of the magnitudes, scaled to a mean of 1. The first `fixed` spectra stay."""
        target = magnitudes / np.float32(max(magnitudes.mean(dtype=np.float64), 1e-37)) + QUIETEST
        if self.warm_up:
            start = self._warmed(target, start, fixed)
        return self._updated(target, start, fixed, self.iterations)

    def _warmed(self, target: Floats, start: Factors, fixed: int) -> Factors:
        # Evenly spread, yet with no period that a beat could fall between.
        seen = np.arange(len(target)) * GOLDEN % 1 < max(SAMPLE_SHARE, SAMPLE_FRAMES / len(target))
        few = Factors(start.gains[seen], start.spectra)
        rough = self._updated(target[seen], few, fixed, self.warm_up)
        usual = rough.gains.mean(axis=0)
        # A bin that has sunk to the floor could not rise in time for the frames that are new.
        rough.spectra[fixed:] += 0.1 * (usual @ rough.spectra) / usual.sum()
        return Factors(np.tile(usual, (len(target), 1)), rough.spectra)

    def _updated(self, target: Floats, start: Factors, fixed: int, iterations: int) -> Factors:
        gains, spectra = start.gains.copy(), start.spectra.copy()
        step = max(TILE // target.shape[1], 16)
        scratch = np.empty_like(target[:step])
        tiles = [
            (target[at : at + step], gains[at : at + step]) for at in range(0, len(target), step)
        ]
        for iteration in range(iterations):
            # Over-relaxation leaves the scale swinging, so the first and last updates are plain.
            power = np.float32(self.acceleration if 0 < iteration < iterations - 1 else 1)
            across = np.ascontiguousarray(spectra.T)
            totals = spectra.sum(axis=1)
            rise, fall = np.zeros((2, *spectra[fixed:].shape), np.float32)
            for cells, part in tiles:
                model = scratch[: len(part)]
                up, down = _gradient_parts(self.cost, cells, np.matmul(part, spectra, out=model))
                _update(part, up @ across, totals if down is None else down @ across, power)
                if len(rise):
                    up, down = _gradient_parts(
                        self.cost, cells, np.matmul(part, spectra, out=model)
                    )
                    free = part[:, fixed:].T
                    rise += free @ up
                    if down is not None:
                        fall += free @ down
            if self.cost == "kullback_leibler":
                fall += gains[:, fixed:].sum(axis=0)[:, None]
            _update(spectra[fixed:], rise, fall, power)
        return Factors(gains, spectra)


def _gradient_parts(cost: Cost, target: Floats, model: Floats) -> tuple[Floats, Floats | None]:
    """The negative and positive parts of the gradient; None for ones. Overwrites `model`."""
    if cost == "kullback_leibler":
        return np.divide(target, model, out=model), None
    if cost == "euclidean":
        return target, model
    inverse = np.reciprocal(np.maximum(model, LEAST, out=model), out=model)
    return target * inverse * inverse, inverse


def _update(factor: Floats, rise: Floats, fall: Floats, power: np.float32) -> None:
    rise /= fall
    factor *= np.power(rise, power, out=rise)
    np.maximum(factor, LEAST, out=factor)
