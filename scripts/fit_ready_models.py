"""Fits the weights of the ready models `tempo` and `key`: `python -m scripts.fit_ready_models`.

It reads GTZAN's clips from the reference data, and first prints the scores of five folds of
consecutive clips, since an artist's clips have neighbouring numbers. It writes the weights of
those two, and prints the three numbers of musicnn's `voice`.
"""

import csv
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import mir_eval
import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

import amuse_py
from amuse_py.plugin import Audio, Floats, Ints, Mask, State, write_state
from amuse_py_pretrained import key, tempo
from amuse_py_pretrained.candidates import RATE, WEIGHTS_FOLDER, probabilities
from amuse_py_pretrained.ready_models import MusicnnModel, tag_scores, voice_inputs
from scripts.material import pulses_and_keys as synthetic
from tests.support import DATA

FOLDS = 5
SYNTHETIC = -1
"""The fold of the examples that are always trained on."""


class Clip(NamedTuple):
    samples: Floats
    bpm: float
    key: str
    fold: int


class Example(NamedTuple):
    inputs: Any
    right: Mask
    """Which candidates are right, if any."""
    fold: int
    weight: float


def read_clips() -> list[Clip]:
    with (DATA / "gtzan" / "labels.csv").open() as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["path"])
    sizes, seen, clips = Counter(row["genre"] for row in rows), Counter[str](), []
    for row in rows:
        audio = Audio(*amuse_py.read_audio(DATA / "gtzan" / row["path"])).mono().resampled(RATE)
        fold = seen[row["genre"]] * FOLDS // sizes[row["genre"]]
        seen[row["genre"]] += 1
        clips.append(Clip(scaled(audio.samples[0]), float(row["bpm"]), row["key"], fold))
    return clips


def scaled(samples: Floats) -> Floats:
    return (samples / np.abs(samples).max()).astype(np.float32)


def cropped(rng: Generator, samples: Floats, shortest: float) -> Floats:
    """A part of up to 16 s, so that the confidence also holds for short audio."""
    length = int(shortest * (16 / shortest) ** rng.random() * RATE)
    return samples[rng.integers(len(samples) - length) :][:length]


def correlation_of(samples: Floats) -> Floats:
    return tempo.autocorrelation([tempo.onset_envelopes(scaled(samples))])


def tempo_example(samples: Floats, bpm: float, fold: int, weight: float) -> Example:
    """A tempo of 0 stands for no pulse."""
    found = tempo.candidates(correlation_of(samples), len(samples) / RATE)
    return Example(found.inputs, abs(found.bpm - bpm) < 0.04 * bpm, fold, weight)


def tempo_examples(rng: Generator, clips: list[Clip]) -> Iterator[Example]:
    for samples, bpm, _, fold in clips:
        yield tempo_example(samples, bpm, fold, 0.3)
        yield tempo_example(cropped(rng, samples, 1), bpm, fold, 0.2)
        for speed in (rng.uniform(0.85, 0.97), rng.uniform(1.03, 1.18)):
            rate = 25 * round(RATE / speed / 25)
            changed = Audio(samples, RATE).resampled(rate).samples[0]
            yield tempo_example(changed, bpm * RATE / rate, fold, 0.25)
    for _ in range(240):
        bpm = 37 * 2 ** rng.uniform(0, 2.75)
        samples = synthetic.metronome(rng, bpm, rng.uniform(6, 32))
        yield tempo_example(samples, bpm, SYNTHETIC, 0.3)
    for _ in range(150):
        bpm = rng.uniform(75, 175)
        yield tempo_example(synthetic.drum_loop(rng, bpm, rng.uniform(6, 32)), bpm, SYNTHETIC, 0.2)
    kinds = synthetic.noise, synthetic.random_notes, synthetic.random_clicks, synthetic.drone
    for make in 60 * kinds:
        yield tempo_example(make(rng, 2 ** rng.uniform(0, 5)), 0, SYNTHETIC, 0.3)


def key_example(samples: Floats, name: str, fold: int, weight: float) -> Example:
    """An empty name stands for no key."""
    return Example(key.key_inputs([scaled(samples)]), np.array(key.KEYS) == name, fold, weight)


def key_examples(rng: Generator, clips: list[Clip]) -> Iterator[Example]:
    for samples, _, name, fold in clips:
        if name:
            yield key_example(samples, name, fold, 0.8)
            yield key_example(cropped(rng, samples, 5), name, fold, 0.2)
    # GTZAN has no keys for solos, nor for classical music with its major dominant in minor keys.
    for number, name in 4 * list(enumerate(key.KEYS)):
        piece = number % 12, name.split()[1], rng.uniform(8, 32)
        yield key_example(synthetic.cadences(rng, *piece), name, SYNTHETIC, 0.4)
        # These random melodies show that a solo has a key, but too vaguely which one.
        solo = key_example(synthetic.melody(rng, *piece), name, SYNTHETIC, 0.1)
        yield solo._replace(right=np.ones(len(key.KEYS), bool))
    for _ in range(40):
        seconds = rng.uniform(2, 32)
        for beats in (synthetic.drum_loop, synthetic.metronome):
            yield key_example(beats(rng, rng.uniform(70, 180), seconds), "", SYNTHETIC, 0.4)
        kinds = synthetic.noise, synthetic.single_note, *2 * [synthetic.random_notes]
        for make in (*kinds, *6 * [synthetic.percussion]):
            yield key_example(make(rng, seconds), "", SYNTHETIC, 0.4)


def fit_network(examples: list[Example], units: int, penalty: float, seed: int) -> State:
    """The weights under which the right candidates, or none, are likeliest."""
    inputs = np.concatenate([example.inputs for example in examples], dtype=np.float32)
    centre, width = inputs.mean(axis=0), inputs.shape[1]
    inputs -= centre
    right = np.array([[*example.right, not example.right.any()] for example in examples])
    weights = np.array([example.weight for example in examples])[:, None]
    targets = weights * right / right.sum(axis=1, keepdims=True)
    ends: Ints = np.cumsum([1, width, width * units, units])

    def loss(values: Floats) -> tuple[float, Floats]:
        bias, linear, kernel, hidden_bias, output = np.split(values.astype(np.float32), ends)
        hidden = np.maximum(inputs @ kernel.reshape(width, units) + hidden_bias, 0)
        scores = (inputs @ linear + hidden @ output + bias).reshape(len(examples), -1)
        logs = log_softmax(np.pad(scores.astype(float), ((0, 0), (0, 1))), axis=1)
        errors = (weights * np.exp(logs) - targets)[:, :-1].ravel().astype(np.float32)
        inner = (hidden > 0) * np.outer(errors, output)
        parts = errors.sum(), errors @ inputs, (inputs.T @ inner).ravel(), inner.sum(axis=0)
        shrunk = np.r_[0, values[1:]]
        gradient = np.hstack([*parts, errors @ hidden]) + penalty * shrunk
        return penalty / 2 * shrunk @ shrunk - (targets * logs).sum(), gradient

    start = np.random.default_rng(seed).normal(0, 0.1, ends[-1] + units)
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 150}).x
    bias, linear, kernel, hidden_bias, output = np.split(found, ends)
    kernel = kernel.reshape(width, units)
    return {
        "bias": bias - centre @ linear,
        "linear": linear,
        "hidden": kernel,
        "hidden_bias": hidden_bias - centre @ kernel,
        "output": output,
    }


def fit(examples: list[Example], units: int, penalty: float, networks: int = 1) -> State:
    """Several networks as one, whose scores are the mean of theirs."""
    fits = [fit_network(examples, units, penalty, seed) for seed in range(networks)]
    merged = {
        "bias": np.mean([each["bias"] for each in fits], axis=0),
        "linear": np.mean([each["linear"] for each in fits], axis=0),
        "hidden": np.hstack([each["hidden"] for each in fits]),
        "hidden_bias": np.hstack([each["hidden_bias"] for each in fits]),
        "output": np.hstack([each["output"] for each in fits]) / networks,
    }
    return {name: values.astype(np.float32) for name, values in merged.items()}


def fit_tempo(examples: list[Example]) -> State:
    return fit(examples, units=12, penalty=3.5, networks=3)


def fit_key(examples: list[Example]) -> State:
    keys = [each._replace(inputs=each.inputs.keys) for each in examples if each.right.sum() == 1]
    tonality = [
        each._replace(inputs=each.inputs.tonality, right=each.right.any(keepdims=True))
        for each in examples
    ]
    return {
        "keys": fit(keys, units=0, penalty=0.04),
        "tonality": fit(tonality, units=12, penalty=0.1, networks=3),
    }


def outside(examples: list[Example], fold: int) -> list[Example]:
    return [example for example in examples if example.fold != fold]


def calibration_error(confidences: Floats, right: Mask) -> float:
    """The mean gap between confidence and accuracy in ten bins of equal width."""
    bins = np.minimum(10 * confidences, 9).astype(int)
    return float(np.abs(np.bincount(bins, confidences - right)).sum() / len(right))


def print_tempo_scores(clips: list[Clip], fits: list[State]) -> None:
    answers = []
    for clip in clips:
        correlation = correlation_of(clip.samples)
        found = tempo.candidates(correlation, len(clip.samples) / RATE)
        chances = probabilities(fits[clip.fold], found.inputs)
        bpm = tempo.refined(correlation, found.bpm[chances.argmax()])
        answers.append((bpm / clip.bpm, chances.max()))
    ratios, confidences = np.array(answers).T
    errors = np.abs(ratios[:, None] * [1, 2, 3, 1 / 2, 1 / 3] - 1)
    right, nearest = errors[:, 0] < 0.04, errors.min(axis=1)
    print(
        f"tempo: within 4 % {right.mean():.3f}; with factors of 2 and 3 "
        f"{np.mean(nearest < 0.04):.3f}, and within 1 % {np.mean(nearest < 0.01):.3f}; "
        f"calibration error {calibration_error(confidences, right):.3f}"
    )


def print_key_scores(clips: list[Clip], fits: list[State]) -> None:
    answers = []
    for clip in (clip for clip in clips if clip.key):
        chances = key.key_chances(fits[clip.fold], key.key_inputs([clip.samples]))
        score = mir_eval.key.weighted_score(clip.key, key.KEYS[chances.argmax()])
        answers.append((score, chances.max()))
    scores, confidences = np.array(answers).T
    print(
        f"key: weighted score {scores.mean():.3f}; right {np.mean(scores == 1):.3f}; "
        f"calibration error {calibration_error(confidences, scores == 1):.3f}"
    )


def print_voice_weights() -> None:
    """GTZAN has no labels for the voice, so its genres stand for them. Blues is often either."""
    with (DATA / "gtzan" / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["genre"] != "blues"]
    features = MusicnnModel().features(timeline=False)
    audios = (Audio(*amuse_py.read_audio(DATA / "gtzan" / row["path"])) for row in rows)
    values = [[feature.of(audio).values[0] for feature in features] for audio in audios]
    inputs = voice_inputs(tag_scores([np.array(block) for block in zip(*values, strict=True)]))
    sung = np.array([row["genre"] not in ("classical", "jazz") for row in rows])
    # The classes are weighed as if two in three tracks were sung.
    weights = {True: 2 / 3 / sung.mean(), False: 1 / 3 / (1 - sung.mean())}
    model = LogisticRegression(class_weight=weights).fit(inputs, sung)
    print(f"voice: weights {model.coef_[0].round(2)}, bias {model.intercept_[0]:.2f}")


def main() -> None:
    print_voice_weights()
    clips = read_clips()
    for name, make_examples, fit_model, print_scores in (
        ("tempo", tempo_examples, fit_tempo, print_tempo_scores),
        ("key", key_examples, fit_key, print_key_scores),
    ):
        examples = list(make_examples(np.random.default_rng(0), clips))
        print_scores(clips, [fit_model(outside(examples, fold)) for fold in range(FOLDS)])
        write_state(WEIGHTS_FOLDER / f"{name}.zip", fit_model(examples))


if __name__ == "__main__":
    main()
