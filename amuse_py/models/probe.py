"""Shows whether the plugins of a saved model still compute what they did in training.

A model stores what its recipe gave for a fixed test signal, and what a third party's estimator
gave for fixed rows. Values are compared, not code, so a harmless upgrade changes nothing. Each
value's tolerance comes from how far it moves when the input moves by a little more than rounding
does, so one that merely reads rounding noise cannot refuse a model on another processor.
"""

import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from amuse_py.audio.decoding import DecodedAudio
from amuse_py.cache.code_hash import built_in, packages_of
from amuse_py.data.dataset import Track
from amuse_py.pipeline.recipe import Recipe
from amuse_py.pipeline.render import TrackRenderer
from amuse_py.pipeline.vectorize import vectorize
from amuse_py.plugin import Audio, Floats, Mask, Plugin, State, StateError, abridge, expect_floats
from amuse_py.plugin.errors import one_line

JITTER = 1e-5
TRIALS = 2
RELATIVE = 1e-3
"""The share by which any value may differ."""


def foreign(parts: Iterable[Any]) -> list[Plugin]:
    """The plugins among these that do not come with the framework."""
    return [p for p in parts if isinstance(p, Plugin) and not packages_of(type(p)) <= built_in()]


def probe_recipe(recipe: Recipe) -> State:
    """What to store for `check_recipe`."""
    return {"key": recipe.key, **_measured(lambda trial: _vectors(recipe, trial, []))}


def check_recipe(recipe: Recipe, probe: State) -> None:
    """Our own plugins are not run again while their code and libraries are the same."""
    others = foreign(recipe.parts())
    if not others and probe["key"] == recipe.key:
        return
    errors: list[str] = []
    wrong = _differing(_vectors(recipe, 0, errors), probe).any(axis=0)
    widths = list(map(len, recipe.feature_columns))
    owners = np.tile(np.repeat([f.name for f in recipe.features], widths), len(recipe.stems))
    if wrong.any():
        shared = [plugin.name for plugin in others if plugin not in recipe.features]
        raise _changed([*shared, *owners[wrong].tolist()], errors)


def probe_outputs(outputs: Callable[[Floats], Floats], vectors: Floats) -> State:
    """What to store for `check_outputs`. Its rows are blends, so that none lies on a threshold."""
    rng = np.random.default_rng(0)
    pairs = np.nan_to_num(vectors[rng.integers(len(vectors), size=(2, 16))])
    rows = 0.81 * pairs[0] + 0.19 * pairs[1]
    return {"rows": rows, **_measured(lambda trial: outputs(_jittered(rows, trial)))}


def check_outputs(outputs: Callable[[Floats], Floats], probe: State, names: Sequence[str]) -> None:
    if _differing(outputs(expect_floats(probe, "rows", None, None)), probe).any():
        raise _changed(names, [])


def _changed(names: Iterable[str], errors: Sequence[str]) -> StateError:
    cause = f" ({errors[0]})" if errors else ""
    return StateError(
        f"other values than in training now come from {abridge(dict.fromkeys(names))}{cause}. "
        "Restore the code, libraries or files that it was trained with, or train it again."
    )


def _measured(compute: Callable[[int], Floats]) -> State:
    values, *jittered = map(compute, range(1 + TRIALS))
    tolerance = 20 * np.abs(np.array(jittered) - values).max(axis=0) + RELATIVE * np.abs(values)
    # A value that is missing in only some trials says nothing.
    unsteady = (np.isnan(jittered) != np.isnan(values)).any(axis=0)
    return {"values": values, "tolerance": np.where(unsteady, np.inf, tolerance + 1e-9)}


def _differing(values: Floats, probe: State) -> Mask:
    stored, tolerance = probe["values"], probe["tolerance"]
    if values.shape != stored.shape:
        raise StateError(f"its probe has the shape {stored.shape}, not {values.shape}")
    differing = (np.abs(values - stored) > tolerance) | (np.isnan(values) != np.isnan(stored))
    return differing & ~np.isinf(tolerance)


def _jittered(values: Floats, trial: int) -> Floats:
    if not trial:
        return values
    return values * (1 + JITTER * np.random.default_rng(trial).standard_normal(values.shape))


def _vectors(recipe: Recipe, trial: int, errors: list[str]) -> Floats:
    """The mean row of each test signal, with NaN for whatever cannot be computed from it."""
    features = list(zip(recipe.features, map(len, recipe.feature_columns), strict=True))
    rows = np.full((len(_signals()), len(recipe.columns)), np.nan)
    for row, signal in zip(rows, _signals(), strict=True):
        audio, start = DecodedAudio(Audio(_jittered(signal.samples, trial), signal.rate)), 0
        with warnings.catch_warnings(action="ignore"):
            try:
                renderer = TrackRenderer(Track("the probe"), "", recipe.undegraded, audio)
                stems = [
                    vectorize(renderer, s, recipe.processing, features) for s in recipe.undegraded
                ]
            except Exception as error:  # A plugin need not work on any audio but its user's.
                errors.append(one_line(error))
                continue
            for stem in stems:
                errors += stem.errors
                for block, (_, width) in zip(stem.blocks, features, strict=True):
                    if block is not None:
                        row[start : start + width] = np.nanmean(block, axis=0)
                    start += width
    return rows


@cache
def _signals() -> tuple[Audio, Audio]:
    """Stored models depend on these samples, so they must never change."""
    return _music(10, 22_050, [0.9]), _music(4, 44_100, [0.15, 0.1])


def _music(seconds: int, rate: int, gains: Sequence[float]) -> Audio:
    """Notes and bursts on a beat, over noise."""
    rng = np.random.RandomState(rate)  # Unlike that of a `Generator`, its stream is fixed for good.
    times = np.arange(round(0.27 * rate)) / rate
    beats = []
    for beat in range(round(seconds / 0.27)):
        phase = 2 * np.pi * 55 * 2 ** (rng.choice([0, 4, 7, 12, 16, 19, 26, 31, 45]) / 12) * times
        note = (2 * np.sin(phase) + np.sin(2 * phase) + np.sin(3 * phase)) * np.exp(-6 * times)
        burst = 0.04 + (0.3 if beat % 2 else 1) * np.exp(-40 * times)
        beats.append(rng.uniform(0.5, 1) * (note + burst * rng.uniform(-2, 2, len(times))) / 5)
    samples = np.concatenate(beats)
    return Audio(np.array([gain * np.roll(samples, 9 * n) for n, gain in enumerate(gains)]), rate)
