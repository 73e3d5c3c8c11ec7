"""A miniature of everything that the templates and the manual's examples name."""

import json

import numpy as np
import pytest
import soundfile

from tests.support import RATE, ROOT, noise, tone

GENRES = ["classical", "electronic", "pop", "rock"]


def _write(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE)


def _beat(seed, seconds=1.0):
    samples = noise(seconds, 0.2, seed=seed).samples[0]
    return samples * np.exp(-(np.arange(len(samples)) % (RATE // (2 + seed % 4))) / 300)


def _genres(folder):
    rows = ["path,genre,label,artist_id,artist,fold,split"]
    for number in range(20):
        genre, fold = GENRES[number % 4], number // 4
        path = f"audio/{genre}/{number}.wav"
        pitch = 200 * (1 + number % 4) + number
        _write(folder / path, tone(pitch, amplitude=0.2).samples[0] + _beat(number))
        rows.append(
            f"{path},{genre},{genre},{number},{number},{fold},{'train' if fold else 'test'}"
        )
    (folder / "labels.csv").write_text("\n".join(rows))
    ratings = (f"../genres/audio/{GENRES[n % 4]}/{n}.wav,{n},{n % 4 + n / 7}" for n in range(20))
    (folder.parent / "emotions").mkdir()
    text = "\n".join(["path,artist_id,calmness", *ratings])
    (folder.parent / "emotions" / "labels.csv").write_text(text)


def _instruments(folder):
    study = json.loads((ROOT / "tasks" / "robustness_instruments.json").read_text("utf-8"))
    rows = ["path,instrument,source"]
    for number, name in enumerate([*study["steps"][0]["source"]["instruments"], "saxophone"]):
        for source in (0, 1):
            pitch = 150 + 40 * number + 5 * source
            _write(folder / name / f"{source}.wav", tone(pitch, 0.3).samples[0])
            rows.append(f"{name}/{source}.wav,{name},studio {source}")
    (folder / "labels.csv").write_text("\n".join(rows))


def _stems(folder):
    drums, other = _beat(0), tone(330, amplitude=0.2).samples[0]
    for name, samples in {"mixture": drums + other, "drums": drums}.items():
        _write(folder / "song" / f"{name}.wav", samples)
    rows = "path,track,stem\nsong/mixture.wav,song,mixture\nsong/drums.wav,song,drums\n"
    (folder / "labels.csv").write_text(rows)


@pytest.fixture(scope="session")
def miniature(tmp_path_factory):
    """A folder laid out like the reference data, beside a stand-in for the checkout."""
    data = tmp_path_factory.mktemp("miniature") / "shared" / "data"
    _genres(data / "genres")
    _instruments(data / "instruments")
    _stems(data / "stems")
    (data.parents[1] / "checkout" / "tasks").mkdir(parents=True)
    return data
