"""The default separator of drums."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from pydantic import Field

from amuse_py.plugin import Audio, Floats, Separator, State
from amuse_py_separation import bands, network
from amuse_py_separation.stems import (
    DRUMS,
    HARMONIC,
    WEIGHTS_FOLDER,
    bundled_weights,
    expect_sources,
    remainder,
    silence_like,
)
from amuse_py_separation.stft import Grid

WEIGHTS = WEIGHTS_FOLDER / "learned_mask.zip"
BLOCK = 3072
"""Frames that the network takes at once: 36 s."""
CLEAR = 0.7
"""A source with this share of a cell clearly owns it. Mere attacks of notes seldom reach it."""


class LearnedMask(Separator):
    """Drums and harmonic by a small neural network; the best of the built-in separators.

    A U-Net estimates the drums' share of each of 128 bands in frames of 46 ms, and all channels
    are filtered alike. `harmonic` is the input less the drums, voices included. It analyses up to
    10 kHz at any sample rate, and what lies above follows the top band. It was trained on
    synthetic songs with a drum kit, so hand percussion may land in either stem.
    """

    name = "learned_mask"

    absent_db: float = Field(-40, ge=-200, le=-10)
    """A source is absent if what is clearly its own lies this far below the whole track. Its stem
    is then silent, and the other stem is the input."""

    def sources(self, state: State | None) -> Sequence[str]:
        return DRUMS, HARMONIC

    def separate(
        self, audio: Audio, sources: Sequence[str], state: State | None, rng: np.random.Generator
    ) -> Mapping[str, Audio]:
        expect_sources(sources, self.sources(state))
        grid = bands.grid_at(audio.rate)
        measured = _measured(audio, grid)
        shares = np.vstack(list(_drum_shares(measured)))
        power = measured[..., 0]
        least = 10 ** (self.absent_db / 10) * power.sum()
        if power[shares > CLEAR].sum() <= least:
            drums = silence_like(audio)
        elif power[shares < 1 - CLEAR].sum() <= least:
            drums = audio
        else:
            band = bands.band_of_bin().take(np.arange(grid.bins), mode="clip")
            tiles = grid.tiles(0, len(shares))
            drums = grid.filtered(audio, (shares[a:b].take(band, axis=1) for a, b in tiles))
        return {name: drums if name == DRUMS else remainder(audio, drums) for name in sources}


def _measured(audio: Audio, grid: Grid) -> Floats:
    # At a peak of 1, powers can neither overflow nor vanish.
    scale = 1 / max(float(audio.samples.max()), -float(audio.samples.min()), 1e-30)
    return np.vstack(
        [
            bands.measure(grid.spectra(audio, first - bands.LAG, last + bands.LAG) * scale)
            for first, last in grid.tiles(0, grid.count(audio), least=32)
        ]
    )


def _drum_shares(measured: Floats) -> Iterator[Floats]:
    """The mask in blocks, each with enough context to equal the mask of the whole track."""
    run = partial(network.evaluate, bundled_weights(WEIGHTS))
    margin = network.REACH + 2 * bands.SPAN  # The input has a local mean of a local mean.
    for first in range(0, len(measured), BLOCK):
        start = max(first - margin, 0)
        features = bands.network_input(measured[start : first + BLOCK + margin])
        padded = np.pad(features, [(0, -len(features) % network.STRIDE), (0, 0), (0, 0)], "edge")
        logits = network.logits(padded, run)[first - start : len(features)][:BLOCK]
        yield 0.5 + 0.5 * np.tanh(logits / 2)
