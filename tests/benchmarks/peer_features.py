"""The set `common` as a careful user of librosa would compute it."""

from functools import cache

import librosa
import numpy as np


def librosa_features(samples, rate=22050, frame=2048, hop=512):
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


def librosa_common(samples, rate=22050, frame=2048, hop=512):
    """The whole set by name, as librosa shapes it: time is the last axis."""
    return {name: run() for name, run in librosa_features(samples, rate, frame, hop).items()}


def librosa_vector(samples, rate=22050, frame=2048, hop=512):
    """The 82 columns of a whole track: means and deviations, the onset rate and the tempo."""
    values = librosa_common(samples, rate, frame, hop)
    onsets, tempo = values.pop("onsets"), values.pop("tempo")
    rows = np.vstack(list(values.values()))
    return np.r_[rows.mean(axis=1), rows.std(axis=1), len(onsets) * rate / len(samples), tempo]
