"""Features, degradations and stems of audio that is already in memory."""

import json
import math
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from amuse_py.api.plugins import installed
from amuse_py.audio.decoding import decode, in_range
from amuse_py.audio.files import AudioError, AudioSource
from amuse_py.cache.digests import seeded_rng
from amuse_py.data.dataset import UNCHANGED
from amuse_py.models.batch import Batch
from amuse_py.parallel.threads import one_thread
from amuse_py.pipeline import render
from amuse_py.pipeline.audio_spec import Separation
from amuse_py.pipeline.options import ExtractionOptions, ProcessingOptions, make_recipe
from amuse_py.pipeline.recipe import Recipe, distinct_columns
from amuse_py.pipeline.vectorize import audible, renderer_of, vectorize_recipe
from amuse_py.plugin import (
    Audio,
    Floats,
    InvalidInputError,
    LocatedError,
    Parameters,
    Plugin,
    Registry,
    Signal,
    suggest,
)

Spec: TypeAlias = str | Mapping[str, Any] | Plugin
"""A plugin as a task names it, or the plugin itself."""
Specs: TypeAlias = Spec | Sequence[Spec]

MAX_CHANNELS = 64
RATES = range(1000, 768_001)
STEM_KEYS = {"sources": "sources", "separator": "method"}
"""The keys of a separation step, by their names among the keys of other steps."""

M = TypeVar("M", bound=Parameters)


@dataclass(frozen=True, eq=False)
class WindowVectors:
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


def read_audio(path: AudioSource, start: float = 0, end: float | None = None) -> tuple[Floats, int]:
    """A file's samples, of shape (channels, length), and their rate in Hz.

    `path` may also be the file's bytes, or a file that is open for reading bytes. With `start` or
    `end` in seconds, only that part is read.
    """
    name = path if isinstance(path, str | os.PathLike) else getattr(path, "name", "the audio")
    if not 0 <= start < (end := math.inf if end is None else end):
        raise InvalidInputError(f"a segment cannot run from {start:g} s to {end:g} s")
    try:
        audio, flags = decode(path, start, end)
    except AudioError as error:
        raise InvalidInputError(f"{name}: {error}") from None
    for flag in flags:
        warnings.warn(f"{name}: {flag}", stacklevel=2)
    samples = audio.samples.view()
    samples.flags.writeable = True  # Nothing else holds them.
    return samples, audio.rate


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
) -> WindowVectors:
    """The vectors that an `extraction` and a `processing` step with these keys give."""
    keys = {"features": features, "sample_rate": sample_rate, "frame": frame, "hop": hop}
    keys |= {"apply": apply, "window": window, "statistics": statistics}
    try:
        text = json.dumps(keys)
    except TypeError:  # A plugin is given as an object.
        text = ""
    recipe = _remembered(text, os.getcwd()) if text else recipe_of(keys)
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
    keys = {"features": features, "sample_rate": sample_rate, "frame": frame, "hop": hop}
    chosen, audio = _options(ExtractionOptions, keys).expanded(), as_audio(samples, rate)
    signal = Signal(audio, audio.rate, 1, 1)  # Each feature sets its own grid.
    names = distinct_columns(chosen, [[feature.name] for feature in chosen])
    results = {}
    for (name,), feature in zip(names, chosen, strict=True):
        frames = feature.of(signal)
        results[name] = FeatureFrames(frames.values.copy(), feature.columns(), frames.times.copy())
    _warn(signal.flags)
    return results


@one_thread()
def degrade(samples: ArrayLike, rate: float, apply: Specs, *, seed: int = 0) -> Floats:
    """The audio after one degradation or a chain. Equal seeds make equal random choices."""
    from amuse_py.steps.degradation import DegradationStep

    step = _options(DegradationStep, {"apply": apply, "seed": seed})
    audio = as_audio(samples, rate)
    whole = render.DegradedAudio(audio, [], 0, audio.seconds)
    return _like(samples, render.degrade(whole, step.apply, seeded_rng(step.seed)).audio)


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
    separation = separation_of({"sources": sources, "method": method}, seed)
    stems = render.separate(as_audio(samples, rate), separation, separation.sources)
    return {source: _like(samples, stems[source]) for source in separation.sources}


def as_audio(samples: ArrayLike, rate: float) -> Audio:
    """The samples as `Audio`. An array that would be misread is refused."""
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
    if array.ndim not in (1, 2) or not array.size or len(np.atleast_2d(array)) > MAX_CHANNELS:
        raise InvalidInputError(
            f"the samples have the shape {array.shape}, but should be (length,) or (channels, "
            f"length) with 1 to {MAX_CHANNELS} channels. If channels come last, pass samples.T."
        )
    audio = Audio(array, int(rate))
    if not in_range(audio):
        raise InvalidInputError("the samples hold NaN or infinite values, or absurdly large ones")
    return audio


def separation_of(
    keys: Mapping[str, Any], seed: int = 0, registry: Registry | None = None
) -> Separation:
    from amuse_py.steps.separation import SeparationStep

    step = _options(SeparationStep, {**keys, "seed": seed}, registry)
    try:
        return step.separation(step.seed)
    except LocatedError as error:
        raise InvalidInputError(*error.causes) from None


def recipe_of(keys: Mapping[str, Any], registry: Registry | None = None) -> Recipe:
    """The recipe of the keys of extraction and processing, and of `sources` and `separator`."""
    known = [*ExtractionOptions.model_fields, *ProcessingOptions.model_fields, *STEM_KEYS]
    if unknown := [key for key in keys if key not in known]:
        raise InvalidInputError(f"{unknown[0]}: unknown key. {suggest(unknown[0], known)}")
    stems = {name: keys.get(key) for key, name in STEM_KEYS.items()}
    return make_recipe(
        registry or installed(),
        UNCHANGED,
        separation_of(stems, registry=registry) if any(stems.values()) else None,
        _options(ExtractionOptions, keys, registry),
        _options(ProcessingOptions, keys, registry),
    )


@one_thread()
def vectors_of_audio(recipe: Recipe, audio: Audio) -> WindowVectors:
    vectors, flags = _rendered_vectors(recipe, renderer_of(audio, recipe))
    _warn(flags)
    return vectors


@one_thread()
def batch_of_audio(recipe: Recipe, audio: Audio) -> Batch:
    """The vectors of audio as a model takes them."""
    renderer = renderer_of(audio, recipe)
    vectors, flags = _rendered_vectors(recipe, renderer)
    _warn(flags)
    _, silence = audible(renderer, recipe.undegraded[0], recipe.processing)
    profiles, _ = _rendered_vectors(recipe.profiling, renderer)
    return Batch(
        x=vectors.values,
        counts=np.array([len(vectors.values)]),
        spans=vectors.spans.round(6),
        profiles=dict(zip(profiles.columns, profiles.values.T, strict=True)),
        flags=["; ".join(flags)],
        silence=[(silence.gaps / silence.rate).round(6).tolist()],
        absences=[""],
    )


def _rendered_vectors(
    recipe: Recipe, renderer: render.TrackRenderer
) -> tuple[WindowVectors, list[str]]:
    spans, values = vectorize_recipe(renderer, recipe)
    flags = sorted({flag for spec in recipe.undegraded for flag in renderer.flags(spec)})
    return WindowVectors(values, [column.name for column in recipe.columns], spans), flags


@lru_cache(maxsize=16)
def _remembered(keys: str, folder: str) -> Recipe:
    """The recipe of these keys, kept because making it costs half as much as a short clip."""
    return recipe_of(json.loads(keys))


def _options(model: type[M], keys: Mapping[str, Any], registry: Registry | None = None) -> M:
    """The parameters of those keys that are the model's. None stands for a key's default."""
    stated = {k: v for k, v in keys.items() if v is not None and k in model.model_fields}
    return (registry or installed()).parameters(model, **stated)


def _warn(flags: Iterable[str]) -> None:
    for flag in sorted(flags):
        warnings.warn(flag, stacklevel=2)


def _like(samples: ArrayLike, audio: Audio) -> Floats:
    return (audio.samples[0] if np.ndim(samples) == 1 else audio.samples).copy()
