"""Separation by NMF components that an SVM labels, as in Rosner and Kostek (2017)."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from amuse_py.plugin import (
    ORIGINAL,
    AmuseError,
    Audio,
    Floats,
    Many,
    Separator,
    State,
    StateError,
)
from amuse_py_separation import component_classifier, training_data
from amuse_py_separation.components import BIN_HZ, describe, regridded
from amuse_py_separation.factorisation import Factoriser, Factors
from amuse_py_separation.stems import (
    DRUMS,
    HARMONIC,
    WEIGHTS_FOLDER,
    bundled_weights,
    expect_sources,
    remainder,
    silence_like,
)

WEIGHTS = WEIGHTS_FOLDER / "nmf.zip"
AUDIBLE = 0.003
"""A component with less of the energy than this cannot show that a source is present."""
MIXTURES = 160
"""How many mixtures `learn` makes for each label."""


class Nmf(Factoriser, Separator):
    """Drums, harmonic, piano, trumpet and saxophone from labelled NMF components.

    The magnitudes are factorised once for all sources. One SVM for each source judges every
    component by its spectrum and its gains, and a source's mask is its share of the model
    (Rosner and Kostek 2017). `harmonic` is the input less the drums, so it includes the pitched
    instruments. A source that no component resembles is silent. It can learn further sources
    from `examples`.
    """

    name = "nmf"

    labels: Literal["soft", "hard"] = "soft"
    """`soft` gives a source the share of each component that its SVM expects; `hard`, as in the
    paper, gives it all or nothing, and often finds no drums where they are quiet."""
    presence: float = Field(0.3, ge=0, le=0.5)
    """A source is absent from a segment unless it is expected to own this much of a component."""
    mask_power: float = Field(1, ge=0.5, le=8)
    """1 masks by the ratio of magnitudes, as in the paper; 2 by that of powers."""
    mode: Literal["blind", "semi_supervised", "supervised"] = "blind"
    """`semi_supervised` adds fixed spectra of known sources to the free components. `supervised`
    has fixed spectra only: theirs, and some for all other sounds."""
    dictionary: Many[str] = ()
    """The sources whose spectra are fixed, unless `mode` is `blind`; by default all."""

    @model_validator(mode="after")
    def _uses_its_dictionary(self) -> Self:
        if self.dictionary and self.mode == "blind":
            raise ValueError("`dictionary` needs `mode` to be semi_supervised or supervised")
        return self

    def sources(self, state: State | None) -> Sequence[str]:
        fixed = self._fixed(state)
        names = fixed if self.mode == "supervised" else _all_sources(state)
        return [each for name in names for each in ((name, HARMONIC) if name == DRUMS else (name,))]

    def separate(
        self, audio: Audio, sources: Sequence[str], state: State | None, rng: np.random.Generator
    ) -> Mapping[str, Audio]:
        expect_sources(sources, self.sources(state))
        grid = self.grid(audio.rate)
        owners, fixed = self._dictionary(state, audio.rate)
        segments = [
            self.factorise(grid.magnitudes(audio, *frames), rng, fixed, self.mode != "supervised")
            for frames in self.segments(audio)
        ]
        features = [describe(factors, grid, audio.rate) for factors in segments]

        def stem(name: str) -> Audio:
            source = _all_sources(state)[name]
            labels = [
                self._labels(
                    name, factors, component_classifier.probabilities(source, rows), owners
                )
                for factors, rows in zip(segments, features, strict=True)
            ]
            if not np.any(labels):
                return silence_like(audio)
            if np.min(labels) == 1:
                return audio
            masks = (
                f.mask(segment_labels, self.mask_power)
                for f, segment_labels in zip(segments, labels, strict=True)
            )
            return grid.filtered(audio, masks)

        stems = {name: stem(name) for name in {DRUMS if s == HARMONIC else s for s in sources}}
        return {s: remainder(audio, stems[DRUMS]) if s == HARMONIC else stems[s] for s in sources}

    def _labels(
        self, name: str, factors: Factors, expected: Floats, owners: Sequence[str | None]
    ) -> Floats:
        """How much of each component goes to a source."""
        evidence = expected[factors.importance() >= min(AUDIBLE, factors.importance().max())]
        if evidence.max() < self.presence:
            return np.zeros_like(expected)
        if evidence.min() > 0.5:  # The source plays alone, so the rest must be silent.
            return np.ones_like(expected)
        labels = expected.round() if self.labels == "hard" else expected.copy()
        if name in owners:
            labels[: len(owners)] = [owner == name for owner in owners]
        return labels

    def _fixed(self, state: State | None) -> dict[str, State]:
        known = _all_sources(state)
        expect_sources(self.dictionary, known)
        return {name: known[name] for name in self.dictionary or known}

    def _dictionary(self, state: State | None, rate: int) -> tuple[list[str | None], Floats | None]:
        """The source of each fixed spectrum, and the spectra on the grid for `rate`."""
        if self.mode == "blind":
            return [], None
        spectra: dict[str | None, Floats] = {
            name: source["spectra"] for name, source in self._fixed(state).items()
        }
        if self.mode == "supervised":
            spectra[None] = bundled_weights(WEIGHTS)["other_spectra"]
        grid = self.grid(rate)
        rows = regridded(np.vstack(list(spectra.values())), BIN_HZ, rate / grid.frame, grid.bins)
        # Above the dictionary's range, each spectrum goes on at the level of its top.
        top = min(int(9900 * grid.frame / rate), grid.bins)
        rows[:, top:] = rows[:, int(0.9 * top) : top].mean(axis=1, keepdims=True)
        return [name for name, templates in spectra.items() for _ in templates], rows.astype(
            np.float32
        )

    def learn(self, examples: Iterable[tuple[str, Audio]], rng: np.random.Generator) -> State:
        """Examples labelled `harmonic` are not a source, but something to tell the others from."""
        excerpts = training_data.sample_excerpts(examples, rng)
        names = sorted(set(excerpts) - {HARMONIC})
        if not names or ORIGINAL in names:
            raise AmuseError(f"nmf needs examples with labels other than {HARMONIC} and {ORIGINAL}")
        sounds = training_data.bundled_notes() | excerpts
        components = component_classifier.Examples.joined(
            [
                training_data.labelled_components(
                    training_data.ensemble(lead, sounds, rng), self, rng
                )
                for lead in sorted(excerpts) * MIXTURES
            ]
        )
        return {
            "sources": {name: component_classifier.fit(components, name, rng) for name in names}
        }

    def check(self, state: State) -> None:
        sources = state.get("sources")
        if not isinstance(sources, dict) or not all(isinstance(s, dict) for s in sources.values()):
            raise StateError("'sources' is not a table of sources")
        for source in sources.values():
            component_classifier.check(source)


def _all_sources(state: State | None) -> dict[str, State]:
    """The shipped sources and the learned ones, which replace their namesakes."""
    return bundled_weights(WEIGHTS)["sources"] | (state["sources"] if state else {})
