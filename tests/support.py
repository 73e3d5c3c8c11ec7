"""Signals with known answers, and the way to the reference data."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from amuse_py.plugin import AmuseError, Audio, FeatureOrSet
from amuse_py.plugin.base import prefetch_all

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("AMUSE_DATA", ROOT.parent / "shared" / "data")).resolve()
RATE = 22050


def reference(*parts):
    """A path in the reference data. Without it the test skips; in CI it fails."""
    path = DATA.joinpath(*parts)
    if not path.exists():
        _lacking(f"no reference data at {path}; set AMUSE_DATA")
    return path


def prefetched(plugin):
    """The plugin, with what it downloads. Without that the test skips; in CI it fails."""
    try:
        prefetch_all(plugin.expanded() if isinstance(plugin, FeatureOrSet) else [plugin])
    except AmuseError as error:
        _lacking(str(error))
    return plugin


def _lacking(reason):
    if os.environ.get("AMUSE_REQUIRE_DATA"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def tone(hz, seconds=1.0, amplitude=0.5, rate=RATE):
    return Audio(amplitude * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate), rate)


def noise(seconds=1.0, sd=0.1, channels=1, rate=RATE, seed=0):
    return Audio(np.random.default_rng(seed).normal(0, sd, (channels, round(seconds * rate))), rate)


def plucked(hz, seconds, seed=0):
    """Notes at uneven times over noise, so that no feature of rhythm or timbre is degenerate."""
    rng, times = np.random.default_rng(seed), np.arange(round(seconds * RATE)) / RATE
    onsets = np.r_[0, np.cumsum(rng.uniform(0.15, 0.6, int(seconds / 0.15)))]
    age = times - onsets[np.searchsorted(onsets, times, "right") - 1]
    note = 0.5 * np.sin(2 * np.pi * hz * times) * np.exp(-3 * age)
    return Audio(note + rng.normal(0, 0.02, len(times)) * (1 + 4 * np.exp(-30 * age)), RATE)


def tune(seconds, seed=0):
    """Random notes with overtones that ring into each other. Each seed is another piece."""
    rng, times = np.random.default_rng(seed), np.arange(RATE // 2, dtype=np.float32) / RATE
    samples = np.zeros(round(seconds * RATE) + len(times), np.float32)
    for start in rng.integers(0, len(samples) - len(times), int(seconds * 10) + 2).tolist():
        phase = 2 * np.pi * 70 * 2 ** float(rng.uniform(0, 4)) * times
        note = (np.sin(phase) + np.sin(2 * phase) / 2 + np.sin(3 * phase) / 3) * np.exp(-9 * times)
        samples[start : start + len(times)] += rng.uniform(0.03, 0.15) * note
    return Audio(samples[: -len(times)], RATE)


def encoded(audio, format):
    """The bytes of a file in one of libsndfile's formats."""
    soundfile.write(file := io.BytesIO(), audio.samples.T, audio.rate, format=format)
    return file.getvalue()


def silence(seconds=1.0, rate=RATE):
    return Audio(np.zeros(round(seconds * rate)), rate)


def write_collection(folder, per_class=6, seconds=0.5):
    """Noisy tones in the classes `high` and `low`, two tracks to an artist; returns the table."""
    rows = ["path,label,artist,fold"]
    for label, hz in (("high", 2000), ("low", 200)):
        (folder / label).mkdir(parents=True)
        for number in range(per_class):
            samples = (
                tone(hz * (1 + number / 50), seconds).samples
                + noise(seconds, 0.02, seed=number).samples
            )
            soundfile.write(folder / label / f"{number}.wav", samples[0], RATE)
            rows.append(f"{label}/{number}.wav,{label},{label}_{number // 2},{number // 2 % 3 + 1}")
    (folder / "labels.csv").write_text("\n".join(rows) + "\n")
    return folder / "labels.csv"


def write_task(path, *steps, **settings):
    path.write_text(json.dumps({**settings, "steps": steps}, indent=1, default=str))
    return path


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def command(*arguments, cwd=None, **options):
    """Run the real command line in a process of its own."""
    line = [sys.executable, "-m", "amuse_py", *map(str, arguments)]
    return subprocess.run(
        line, cwd=cwd, capture_output=True, encoding="utf-8", check=False, **options
    )


def write_vectors(path, x, /, **columns):
    """A table of ready vectors, with the given columns before them."""
    with open(path, "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*columns, *(f"x{number}" for number in range(x.shape[1]))])
        writer.writerows(zip(*columns.values(), *x.T, strict=True))
    return path


def overall(results, measure="accuracy", step="validation"):
    """The overall row of a measure for each combination."""
    rows = results[f"{step}/scores"].to_pylist()
    return [row for row in rows if row["measure"] == measure and not row["class"]]
