"""The set `common` beside librosa, from samples in memory to values per frame."""

from functools import cache, partial

import librosa
import numpy as np

from amuse_py.data.audio import decode
from amuse_py.plugin import Signal
from amuse_py_features.common import Common
from tests.benchmarks.timing import print_table, race
from tests.support import DATA, RATE, noise


def librosa_features(samples, rate=RATE, frame=2048, hop=512):
    """A function for each feature. They share one STFT and one mel spectrum, made on demand."""
    grid = {"sr": rate, "n_fft": frame, "hop_length": hop}
    framing = {"y": samples, "frame_length": frame, "hop_length": hop}
    feature = librosa.feature
    magnitude = cache(lambda: np.abs(librosa.stft(samples, n_fft=frame, hop_length=hop)))
    power = cache(lambda: magnitude() ** 2)
    log_mel = cache(lambda: librosa.power_to_db(feature.melspectrogram(S=power(), **grid)))
    centroid = cache(lambda: feature.spectral_centroid(S=magnitude(), **grid))
    strength = cache(lambda: librosa.onset.onset_strength(S=log_mel(), **grid))
    return {
        "mfcc": lambda: feature.mfcc(S=log_mel(), n_mfcc=13),
        "spectral_centroid": centroid,
        "spectral_bandwidth": lambda: feature.spectral_bandwidth(
            S=magnitude(), centroid=centroid(), **grid
        ),
        "spectral_rolloff": lambda: feature.spectral_rolloff(S=magnitude(), **grid),
        "spectral_contrast": lambda: feature.spectral_contrast(S=magnitude(), **grid),
        "spectral_flux": lambda: np.r_[0, np.linalg.norm(np.diff(magnitude()), axis=0)],
        "spectral_flatness": lambda: feature.spectral_flatness(S=magnitude()),
        "chroma": lambda: feature.chroma_stft(S=power(), tuning=0, **grid),
        "zero_crossing_rate": lambda: feature.zero_crossing_rate(**framing),
        "rms": lambda: feature.rms(**framing),
        "onset_strength": strength,
        "onsets": lambda: librosa.onset.onset_detect(
            onset_envelope=strength(), sr=rate, hop_length=hop, units="time"
        ),
        "tempo": lambda: feature.tempo(onset_envelope=strength(), sr=rate, hop_length=hop),
    }


def librosa_common(samples, rate=RATE, frame=2048, hop=512):
    """The whole set by name, as librosa shapes it: time is the last axis."""
    return {name: run() for name, run in librosa_features(samples, rate, frame, hop).items()}


def librosa_vector(samples, rate=RATE, frame=2048, hop=512):
    """The 82 columns of a whole track: means and deviations, the onset rate and the tempo."""
    values = librosa_common(samples, rate, frame, hop)
    onsets, tempo = values.pop("onsets"), values.pop("tempo")
    rows = np.vstack(list(values.values()))
    return np.r_[rows.mean(axis=1), rows.std(axis=1), len(onsets) * rate / len(samples), tempo]


def clips(count):
    """Real 30 s clips, mono at 22,050 Hz; noise where the reference data is absent."""
    paths = sorted((DATA / "genres").rglob("*.ogg"))
    if not paths:
        print(f"No clips in {DATA}; timing noise instead.\n")
        return [noise(30, seed=seed) for seed in range(count)]
    chosen = paths[:: len(paths) // count][:count]
    return [decode(path).audio.mono().resampled(RATE) for path in chosen]


def extract(features, audios):
    """Our features of each track, sharing what they share in a task."""
    for audio in audios:
        signal = Signal(audio, RATE, 2048, 512)
        for feature in features:
            feature.of(signal)


def _peer(features, audios):
    for audio in audios:
        peer = librosa_features(audio.samples[0], RATE, features[0].frame, features[0].hop)
        for feature in features:
            peer[feature.name]()


def _compare(features, audios):
    best = race(peer=partial(_peer, features, audios), ours=partial(extract, features, audios))
    peer, ours = best["peer"] / len(audios), best["ours"] / len(audios)
    return peer, ours, peer / ours


def main():
    audios = clips(4)
    sets = {frame: Common(frame=frame).expanded() for frame in (512, 2048)}
    rows = [["`common`", *(cell for group in sets.values() for cell in _compare(group, audios))]]
    for alike in zip(*sets.values(), strict=True):
        cells = (cell for feature in alike for cell in _compare([feature], audios[:1]))
        rows.append([f"`{alike[0].name}` alone", *cells])
    header = [text for frame in sets for text in (f"librosa, frame {frame}", "ours", "ratio")]
    print_table(["ms per 30 s clip", *header], rows)


if __name__ == "__main__":
    main()
