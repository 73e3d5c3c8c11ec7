"""Swaps an octave or a stem of each track with that of another track.

A part that is merely removed leaves a sound unlike any music, and the model then fails whichever
part it was. A swapped part leaves music, and takes away only what the part says of this track.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, pairwise

import numpy as np

from amuse_py.plugin import (
    Audio,
    AudioChange,
    HeldOutTracks,
    Measure,
    Separator,
    fast_length,
    rfft,
)
from amuse_py_explanation.importance import Importances

LOWEST_EDGE = 125
HIGHEST_EDGE = 32_000


class BandSwap(AudioChange):
    """Swaps each octave that can be heard at a sample rate."""

    name = "band_swap"

    rate: int

    def edges(self) -> list[int]:
        edges = [0, LOWEST_EDGE]
        while edges[-1] < min(self.rate / 2, HIGHEST_EDGE):
            edges.append(2 * edges[-1])
        return edges

    def names(self) -> Sequence[str]:
        return [f"{low}-{high} Hz" for low, high in pairwise(self.edges())]

    def apply(self, audio: Audio, partner: Audio) -> Iterator[Audio]:
        size = fast_length(audio.length)
        difference = rfft(matched(partner, audio).samples - audio.samples, size)
        for low, high in pairwise(-(-edge * size // audio.rate) for edge in self.edges()):
            band = np.zeros_like(difference)
            band[:, low:high] = difference[:, low:high]
            yield Audio(audio.samples + np.fft.irfft(band, size)[:, : audio.length], audio.rate)


class StemSwap(AudioChange):
    """Swaps each source that a separator finds."""

    name = "stem_swap"

    separator: Separator
    sources: tuple[str, ...]
    seed: int

    def names(self) -> Sequence[str]:
        return self.sources

    def apply(self, audio: Audio, partner: Audio) -> Iterator[Audio]:
        ours, theirs = (
            self.separator.separate(each, self.sources, None, np.random.default_rng(self.seed))
            for each in (audio, matched(partner, audio))
        )
        for source in self.sources:
            yield Audio(audio.samples - ours[source].samples + theirs[source].samples, audio.rate)


def matched(partner: Audio, audio: Audio) -> Audio:
    """The partner with the track's rate, channels, length and level. A short one is repeated."""
    start = max(0, (partner.seconds - audio.seconds) / 2)
    partner = partner.cut(start, start + audio.seconds + 1)
    if partner.channels != audio.channels:
        partner = partner.mono()
    samples = partner.resampled(audio.rate).samples
    samples = np.tile(samples, (audio.channels // len(samples), -(-audio.length // len(samples.T))))
    samples = samples[:, : audio.length]
    level = float(np.linalg.norm(samples))
    return Audio(samples * (np.linalg.norm(audio.samples) / level if level else 0), audio.rate)


class SwappedAudio:
    """Making one requests the swapped versions of all tracks."""

    def __init__(self, tracks: HeldOutTracks, swap: BandSwap | StemSwap, seed: int) -> None:
        self.tracks, self.swap = tracks, swap
        order = np.random.default_rng(seed).permutation(len(tracks.paths))
        self.partners = np.roll(order, 1)[order.argsort()]
        self.versions = tracks.request_changed(swap, self.partners.tolist())

    def importances(self, measure: Measure) -> tuple[Importances, Callable[[], dict[str, Audio]]]:
        """The losses, and a function for the sounds of the worst part in the worst-hit track."""
        versions = self.versions()
        before = self.tracks.predict(self.tracks.rows.of(versions[0].tracks))
        outcomes = list(map(self.tracks.predict, versions))
        found = Importances.of(self.swap.names(), self.tracks.losses(measure, before, outcomes))
        part, harm = found.parts.index(next(iter(found.ranked()))), np.zeros(len(self.partners))
        for old, new in zip(before, outcomes[part], strict=True):
            errors = np.abs(new.scores - new.memberships) - np.abs(old.scores - old.memberships)
            harm[new.fact("track").astype(np.intp)] += errors.sum(axis=1)
        return found, partial(self.sounds, part, int(harm.argmax()))

    def sounds(self, part: int, track: int) -> dict[str, Audio]:
        """A track, its partner as it is used, and the track with the partner's part."""
        other, paths = self.partners[track], self.tracks.paths
        audio, partner = self.tracks.audio(track), self.tracks.audio(other)
        swapped = next(islice(self.swap.apply(audio, partner), part, None))
        return {
            paths[track]: audio,
            f"the other track, {paths[other]}": matched(partner, audio),
            f"the first with the other's {self.swap.names()[part]}": swapped,
        }
