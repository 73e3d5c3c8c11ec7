"""The contracts of what makes, changes or compares audio."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from amuse_py.plugin import (
    Audio,
    Degradation,
    Oracle,
    Plugin,
    Separator,
    Source,
    State,
    StemMeasure,
    StemReader,
)
from amuse_py.plugin.checks.contract import (
    RATE,
    AudioContract,
    Contract,
    content,
    melody,
    require,
    require_audio,
    require_damage_refused,
    require_shape,
    rng,
    saved,
)


class DegradationContract(AudioContract[Degradation]):
    def run(self, audio: Audio) -> Any:
        drawn = self.plugin.draw(rng())
        result = self.plugin.apply(audio, drawn, self.fixtures.host)
        require_audio(result, audio, same_length=False)
        moved = self.plugin.move(
            np.array([0, audio.seconds]), audio.rate, drawn, self.fixtures.host
        )
        require_shape("the moved times", moved, 2)
        require(moved[0] <= moved[1], "`move` puts the end before the start")
        return result, moved

    def check_draws_replay(self) -> None:
        """The draws are recorded as JSON."""
        audio, drawn = melody(0.2), self.plugin.draw(rng())
        first, again = (
            content(self.plugin.apply(audio, choices, self.fixtures.host))
            for choices in (drawn, json.loads(json.dumps(drawn)))
        )
        require(first == again, "its recorded draws give other audio")


class SeparatorContract(AudioContract[Separator]):
    def run(self, audio: Audio) -> Mapping[str, Audio]:
        return self.stems(audio, None)

    def stems(self, audio: Audio, state: State | None) -> Mapping[str, Audio]:
        sources = self.plugin.sources(state)
        return _each_of(sources, self.plugin.separate(audio, sources, state, rng()), audio)

    @cached_property
    def state(self) -> State | None:
        """What it learns, if it can."""
        if type(self.plugin).learn is Separator.learn:
            return None
        return self.plugin.learn([("plucked", melody(1, seed=seed)) for seed in range(3)], rng())

    def check_sources_independent(self) -> None:
        audio = melody(0.3)
        for source, stem in self.run(audio).items():
            alone = self.plugin.separate(audio, [source], None, rng())[source]
            require(
                np.allclose(alone.samples, stem.samples, atol=1e-6),
                f"'{source}' depends on which other stems are asked for",
            )

    def check_saved_state(self) -> None:
        if self.state is not None:
            audio, loaded = melody(0.3), saved(self.state)
            self.plugin.check(loaded)
            require(
                content(self.stems(audio, loaded)) == content(self.stems(audio, self.state)),
                "its stems change when its state is saved and read again",
            )

    def check_damaged_state(self) -> None:
        if self.state is not None:
            require_damage_refused(
                saved(self.state), self.plugin.check, lambda state: self.stems(melody(0.1), state)
            )


class StemReaderContract(Contract[StemReader]):
    def ordinary(self, seed: int) -> str:
        return f"music/song_{seed}/track_{seed}.wav"

    def run(self, track: str) -> list[str]:
        files = [self.plugin.file(Path(track).absolute(), source) for source in ("drums", "bass")]
        require(all(Path(file).is_absolute() for file in files), f"{files[0]} is not absolute")
        require(files[0] != files[1], "two sources have the same file")
        return files


class OracleContract(AudioContract[Oracle]):
    def made_of(self, audio: Audio) -> tuple[Audio, dict[str, Audio]]:
        return audio, {"drums": _part(audio), "absent": Audio(0 * audio.samples, audio.rate)}

    def run(self, case: tuple[Audio, dict[str, Audio]]) -> Mapping[str, Audio]:
        audio, references = case
        return _each_of(list(references), self.plugin.separate(audio, references, rng()), audio)


class StemMeasureContract(AudioContract[StemMeasure]):
    def made_of(self, audio: Audio) -> tuple[Audio, Audio, Audio]:
        return Audio(audio.samples / 2, audio.rate), _part(audio), audio

    def run(self, case: tuple[Audio, Audio, Audio]) -> float:
        score = self.plugin.score(*case)
        require(np.ndim(score) == 0 and not np.isinf(score), f"it gave {score}, not a number")
        return score

    def check_perfect_and_silent_stems(self) -> None:
        _, reference, mixture = self.made_of(melody(0.3))
        stems = {"perfect": reference, "silent": Audio(np.zeros(mixture.length), RATE)}
        self.run_each({case: (stem, reference, mixture) for case, stem in stems.items()})


class SourceContract(Contract[Source]):
    def ordinary(self, seed: int) -> int:
        return seed

    def run(self, seed: int) -> Any:
        items = self.plugin.items(self.fixtures.host, rng(seed)).items
        require(items, "it lists no item")
        require(len({item.name for item in items}) == len(items), "two items have one name")
        for item in items:
            cells = item.cells.values()
            require(all(isinstance(c, str) for c in cells), f"a cell of {item.name} is not text")
            require(item.recipe is not None or len(item.files) == 1, f"{item.name} needs a recipe")
        rendered = []
        for item in items[:3]:
            parts = [self.fixtures.host.read_audio(file) for file in item.files]
            if item.recipe is not None:
                rendered.append(self.plugin.render(json.loads(json.dumps(item.recipe)), parts))
                require_audio(rendered[-1], rendered[-1], same_length=False)
        return items, rendered

    @classmethod
    def checks(cls) -> list[str]:
        """A source has no input."""
        return [name for name in super().checks() if name != "input_untouched"]


def _part(audio: Audio) -> Audio:
    """A stem that fades in."""
    return Audio(audio.samples * np.linspace(0.2, 0.8, audio.length), audio.rate)


def _each_of(
    sources: Sequence[str], stems: Mapping[str, Audio], audio: Audio
) -> Mapping[str, Audio]:
    for source in sources:
        require(source in stems, f"it gave no stem '{source}'")
        require_audio(stems[source], audio, same_length=True)
    return {source: stems[source] for source in sources}


CONTRACTS: dict[type[Plugin], type[Contract[Any]]] = {
    Source: SourceContract,
    Degradation: DegradationContract,
    Separator: SeparatorContract,
    StemReader: StemReaderContract,
    Oracle: OracleContract,
    StemMeasure: StemMeasureContract,
}
