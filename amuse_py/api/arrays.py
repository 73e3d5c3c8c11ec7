"""Features, degradations and stems of audio that is already in memory."""

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from amuse_py.api.plugins import installed
from amuse_py.data.audio import AudioError, decode, in_range
from amuse_py.data.dataset import from_files
from amuse_py.engine import ear
from amuse_py.engine.keys import generator
from amuse_py.engine.recipe import Recipe, distinct_columns
from amuse_py.engine.sound import Separation
from amuse_py.engine.threads import one_thread
from amuse_py.plugin import ORIGINAL, Audio, Floats, InvalidInputError, Plugin, Signal
from amuse_py.steps.extraction import as_vectors
from amuse_py.steps.separation import separation_by
from amuse_py.steps.stream import Stream
from amuse_py.taskfile.axes import PlacedError
from amuse_py.taskfile.models import DegradationKeys, ExtractionKeys, ProcessingKeys, SeparationKeys
from amuse_py.taskfile.task import defaults

Spec: TypeAlias = str | Mapping[str, Any] | Plugin
"""A plugin as a task names it, or the plugin itself."""
Specs: TypeAlias = Spec | Sequence[Spec]

MOST_CHANNELS = 64
RATES = range(1000, 768_001)


@dataclass(frozen=True, eq=False)
class Vectors:
    """A row of `values` for each window, whose start and end in seconds are in `spans`."""

    values: Floats
    columns: Sequence[str]
    spans: Floats


@dataclass(frozen=True, eq=False)
class FeatureFrames:
    """A row of `values` for each frame or event, at `times` in seconds."""

    values: Floats
    columns: Sequence[str]
    times: Floats


def read_audio(path: str | Path) -> tuple[Floats, int]:
    """A file's samples, of shape (channels, length), and their rate in Hz."""
    try:
        audio, flags = decode(Path(path))
    except AudioError as error:
        raise InvalidInputError(f"{path}: {error}") from None
    for flag in flags:
        warnings.warn(f"{path}: {flag}", stacklevel=2)
    return audio.samples.copy(), audio.rate


def extract(
    samples: ArrayLike,
    rate: float,
    features: Specs = "recommended",
    *,
    sample_rate: int | None = None,
    frame: int | None = None,
    hop: int | None = None,
    apply: Specs | None = None,
    window: Spec | None = None,
    statistics: Specs | None = None,
) -> Vectors:
    """The vectors that an `extraction` and a `processing` step with these keys give."""
    extraction = {"features": features, "sample_rate": sample_rate, "frame": frame, "hop": hop}
    processing = {"apply": apply, "window": window, "statistics": statistics}
    try:
        keys = json.dumps([extraction, processing])
    except TypeError:  # A plugin is given as an object.
        keys = ""
    recipe = _remembered(keys, os.getcwd()) if keys else recipe_of(extraction, processing)
    return vectors_of_audio(recipe, as_audio(samples, rate))


@one_thread()
def extract_frames(
    samples: ArrayLike,
    rate: float,
    features: Specs,
    *,
    sample_rate: int | None = None,
    frame: int | None = None,
    hop: int | None = None,
) -> dict[str, FeatureFrames]:
    """Each feature's values over time, by its name. A per-track value is one frame at time 0."""
    given = {"features": features, "sample_rate": sample_rate, "frame": frame, "hop": hop}
    chosen, signal = _stream(given).features, _signal(as_audio(samples, rate))
    names = distinct_columns(chosen, [[feature.name] for feature in chosen])
    results = {}
    for (name,), feature in zip(names, chosen, strict=True):
        frames = feature.of(signal)
        results[name] = FeatureFrames(frames.values.copy(), feature.columns(), frames.times.copy())
    _warn_of_flags(signal)
    return results


@one_thread()
def degrade(samples: ArrayLike, rate: float, apply: Specs, *, seed: int = 0) -> Floats:
    """The audio after one degradation or a chain. Equal seeds make equal random choices."""
    keys = defaults(DegradationKeys, installed(), apply=apply, seed=seed)
    audio = as_audio(samples, rate)
    heard = ear.degrade(ear.Heard(audio, [], 0, audio.seconds), keys.apply, generator(keys.seed))
    return _like(samples, heard.audio)


@one_thread()
def separate(
    samples: ArrayLike,
    rate: float,
    sources: str | Sequence[str] | None = None,
    *,
    method: Spec | None = None,
    seed: int = 0,
) -> dict[str, Floats]:
    """The stems that a `separation` step with these keys gives, each shaped like `samples`."""
    separation = separation_of({"sources": sources, "method": method, "seed": seed})
    stems = ear.separate(as_audio(samples, rate), separation, separation.sources)
    return {source: _like(samples, stems[source]) for source in separation.sources}


def as_audio(samples: ArrayLike, rate: float) -> Audio:
    """Refuse every array that would be misread."""
    array = np.asarray(samples)
    if not (isinstance(rate, Real) and float(rate).is_integer() and int(rate) in RATES):
        raise InvalidInputError(
            f"the rate is {rate!r:.40}, but should be a whole number of Hz from {RATES[0]:,} to "
            f"{RATES[-1]:,}"
        )
    if array.dtype.kind != "f":
        mends = {"i": "Divide them by their full scale.", "U": "To read a file, use read_audio."}
        raise InvalidInputError(
            f"the samples are {array.dtype.name}, but should be floats with full scale 1. "
            f"{mends.get(array.dtype.kind, '')}".strip()
        )
    if array.ndim not in (1, 2) or not array.size or len(np.atleast_2d(array)) > MOST_CHANNELS:
        raise InvalidInputError(
            f"the samples have the shape {array.shape}, but should be (length,) or (channels, "
            f"length) with 1 to {MOST_CHANNELS} channels. If channels come last, pass samples.T."
        )
    audio = Audio(array, int(rate))
    if not in_range(audio):
        raise InvalidInputError("the samples hold NaN or infinite values, or absurdly large ones")
    return audio


def separation_of(given: Mapping[str, Any]) -> Separation:
    keys = defaults(SeparationKeys, installed(), **_stated(given))
    try:
        return separation_by(keys)
    except PlacedError as error:
        raise InvalidInputError(*error.causes) from None


def recipe_of(
    extraction: Mapping[str, Any],
    processing: Mapping[str, Any],
    separation: Separation | None = None,
) -> Recipe:
    """The recipe of steps with these keys. None stands for a key's default."""
    keys = defaults(ProcessingKeys, installed(), **_stated(processing))
    recipe = as_vectors(_stream(extraction, separation), installed(), keys).recipe
    assert recipe is not None
    return recipe


@one_thread()
def vectors_of_audio(recipe: Recipe, audio: Audio) -> Vectors:
    audio, processing = recipe.loading.apply(audio), recipe.processing
    stems = ear.separate(audio, recipe.separation, recipe.stems) if recipe.separation else {}
    signals = {stem: _signal(sound) for stem, sound in {**stems, ORIGINAL: audio}.items()}
    spans = processing.spans(signals[ORIGINAL])
    blocks = [
        processing.vectors(feature, signals[stem], spans)
        for stem in recipe.stems
        for feature in recipe.features
    ]
    _warn_of_flags(*signals.values())
    return Vectors(np.hstack(blocks, dtype=np.float32), [c.name for c in recipe.columns], spans)


@lru_cache(maxsize=16)
def _remembered(keys: str, folder: str) -> Recipe:
    """For a short clip, making the recipe would cost half as much as using it."""
    return recipe_of(*json.loads(keys))


def _stream(extraction: Mapping[str, Any], separation: Separation | None = None) -> Stream:
    keys = defaults(ExtractionKeys, installed(), **_stated(extraction))
    return Stream(from_files([]), (), separation, extraction=keys)


def _stated(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}


def _signal(audio: Audio) -> Signal:
    """Each feature sets its own grid."""
    return Signal(audio, audio.rate, 1, 1)


def _like(given: ArrayLike, audio: Audio) -> Floats:
    return (audio.samples[0] if np.ndim(given) == 1 else audio.samples).copy()


def _warn_of_flags(*signals: Signal) -> None:
    for flag in sorted({flag for signal in signals for flag in signal.flags}):
        warnings.warn(flag, stacklevel=2)
