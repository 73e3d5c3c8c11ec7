"""The ready models behind `amuse-py classify musicnn`, `tempo` and `key`."""

from collections.abc import Mapping, Sequence

import numpy as np

from amuse_py.plugin import Feature, Floats, ReadyModel, Signal, TrackFeature
from amuse_py_pretrained.features import UNITS, Musicnn, Pretrained
from amuse_py_pretrained.key import KEYS, KeyEstimate
from amuse_py_pretrained.network import RATE, network
from amuse_py_pretrained.patches import STEP
from amuse_py_pretrained.tags import CATEGORIES, NOT_VOCAL, TAGS, VOCAL
from amuse_py_pretrained.tempo import TempoEstimate

OUTPUTS = [tag for tags in TAGS.values() for tag in tags]
"""The tags of both networks. A tag that both have is taken from `msd`, which comes first."""
VOICE_WEIGHTS, VOICE_BIAS = (-1.76, 0.38), -6.24
"""The log odds of singing from `voice_inputs`, as `scripts.fit_ready_models` prints them."""


def tag_scores(values: Sequence[Floats]) -> Floats:
    """The score of each of `OUTPUTS`, from the mean dense layer of each network."""
    pairs = zip(TAGS, values, strict=True)
    return np.hstack([network(model).tags(layers[:, :UNITS]) for model, layers in pairs])


def _columns(scores: Floats, tags: Sequence[str]) -> Floats:
    return scores[:, [OUTPUTS.index(tag) for tag in tags]]


def voice_inputs(scores: Floats) -> Floats:
    """The log of `msd`'s tag "instrumental", and of `mtt`'s vocal tags over their denials."""
    instrumental, vocal, not_vocal = (
        np.log(_columns(scores, tags).sum(axis=1) + 1e-6)
        for tags in (["instrumental"], VOCAL, NOT_VOCAL)
    )
    return np.column_stack([instrumental, vocal - not_vocal])


class TooShort(TrackFeature):
    """1 for less than a second of sound, and otherwise 0. It is a sound check of `musicnn`.

    The network hears shorter audio repeated to 3 s, and would tag the buzz of that repetition.
    """

    name = "too_short"

    def columns(self) -> Sequence[str]:
        return ["less_than_a_second_of_sound"]

    def extract(self, signal: Signal) -> float:
        return float(signal.seconds < 1)


class MusicnnModel(ReadyModel):
    """Tags of genre, mood and instrument, and sung or instrumental, from the network musicnn."""

    name = "musicnn"
    seconds = STEP / RATE
    gives_tags = True
    sound_checks = ("non_music", TooShort())

    def categories(self) -> Mapping[str, Sequence[str]]:
        lowered = {name: [tag.lower() for tag in tags] for name, tags in CATEGORIES.items()}
        return lowered | {"voice": ["instrumental", "sung"]}

    def features(self, timeline: bool) -> Sequence[Feature]:
        # `pretrained` begins with the dense layer, and is what `similar` and the workbench read.
        msd = [Musicnn()] if timeline else Pretrained().members()
        # `mtt` was trained on softer clips, and misses classical music that is made louder.
        return [*msd, Musicnn(model="mtt", patches=12, level=-22)]

    def scores(self, values: Sequence[Floats]) -> Sequence[Floats]:
        scores = tag_scores(values)
        sung = 1 / (1 + np.exp(-voice_inputs(scores) @ VOICE_WEIGHTS - VOICE_BIAS))
        voice = np.column_stack([1 - sung, sung])
        voice[voice < 0.5] = 0  # Unlike tags, the two exclude each other.
        return [*(_columns(scores, tags) for tags in CATEGORIES.values()), voice]


class TempoModel(ReadyModel):
    """The tempo in BPM, with the chance that it is right within 4 %."""

    name = "tempo"
    seconds = 15

    def categories(self) -> Mapping[str, Sequence[str]]:
        return {"tempo": ()}

    def features(self, timeline: bool) -> Sequence[Feature]:
        return [TempoEstimate()]

    def scores(self, values: Sequence[Floats]) -> Sequence[Floats]:
        bpm, confidence = values[0].astype(float).T
        return [np.column_stack([np.where(bpm > 0, bpm.round(1), np.nan), confidence])]


class KeyModel(ReadyModel):
    """The key, such as `F# minor`, with the chance that it is right."""

    name = "key"
    seconds = 15

    def categories(self) -> Mapping[str, Sequence[str]]:
        return {"key": KEYS}

    def features(self, timeline: bool) -> Sequence[Feature]:
        return [KeyEstimate()]

    def scores(self, values: Sequence[Floats]) -> Sequence[Floats]:
        return values
