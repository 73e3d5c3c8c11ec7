"""The table of librosa's functions that are offered, with their parameters and defaults."""

from typing import Annotated, Any, Literal

from pydantic import Field, create_model

from amuse_py_librosa.wrapper import GRID, Beats, Events, Librosa, PerFrame, PerTrack, Pitch

FEATURES: list[type[Librosa]] = []

# A parameter is given as its default, or as its type and its default.
COUNT = Annotated[int, Field(ge=1, le=1 << 16)] | None, None
RATE = Annotated[int, Field(ge=1000, le=384_000)] | None, None
NUMBER = float | None, None
NORM = Literal["inf"] | float | None
HOP = {"hop_length": COUNT}
FRAMES = {"frame_length": COUNT, **HOP, "center": True}
STFT = {"n_fft": COUNT, **HOP, "win_length": COUNT, "window": "hann", "center": True}
STFT |= {"pad_mode": "constant"}
BANDS = {"n_mels": 128, "fmin": 0.0, "fmax": NUMBER, "htk": False}
CHROMA = {**HOP, "fmin": NUMBER, "n_octaves": 7, "norm": (NORM, "inf")}
CQT = {**CHROMA, "tuning": NUMBER, "n_chroma": 12, "bins_per_octave": 36, "cqt_mode": "full"}
TEMPOGRAM = {**HOP, "win_length": 384, "center": True, "window": "hann"}
TEMPO = {"start_bpm": 120.0, "std_bpm": 1.0, "max_tempo": 320.0}
# librosa has no default range of pitches, and recommends C2 to C7.
YIN = {**FRAMES, "pad_mode": "constant", "fmin": 440 * 2**-2.75, "fmax": 440 * 2**2.25}


def _offer(function: str, summary: str, kind: type[Librosa] = PerFrame, /, **fixed: Any) -> None:
    name = function.rpartition(".")[2]
    fields: dict[str, Any] = {}
    for key, value in {"sr": RATE, **fixed}.items():
        annotation, default = value if isinstance(value, tuple) else (type(value), value)
        same = GRID.get(key)
        meaning = f"librosa's name for `{same}`, which it overrides." if same else "As in librosa."
        limit = 1 << 16 if annotation is int else None
        fields[key] = annotation, Field(default, le=limit, description=meaning)
    text = f"{summary}\n\nIt calls `librosa.{function}`, whose manual explains the parameters."
    feature = create_model(name, __base__=kind, __module__=__name__, __doc__=text, **fields)
    feature.name, feature.function = f"librosa.{name}", function
    globals()[name] = feature  # Workers find a pickled feature's class by this name.
    FEATURES.append(feature)


# fmt: off
_offer("feature.melspectrogram", "The power in mel bands.", **STFT, **BANDS, power=2.0,
       norm=(Literal["slaney"] | float | None, "slaney"))
_offer("feature.mfcc", "Mel-frequency cepstral coefficients.", **STFT, **BANDS, power=2.0,
       n_mfcc=20, dct_type=2, norm=(Literal["ortho"] | None, "ortho"), lifter=0.0,
       mel_norm=(Literal["slaney"] | float | None, "slaney"))
_offer("cqt", "The magnitudes of the constant-Q transform.", **HOP, fmin=NUMBER, n_bins=84,
       bins_per_octave=12, tuning=(float | None, 0.0), filter_scale=1.0, window="hann", scale=True)
_offer("feature.rms", "The root mean square of each frame.", **FRAMES, pad_mode="constant")
_offer("feature.zero_crossing_rate", "The share of samples that change sign.", **FRAMES)
_offer("feature.spectral_centroid", "The spectrum's mean frequency in Hz.", **STFT)
_offer("feature.spectral_bandwidth", "The spectrum's width in Hz.", **STFT, norm=True, p=2.0)
_offer("feature.spectral_contrast", "Peaks against valleys in octave bands.", **STFT, fmin=200.0,
       n_bands=6, quantile=0.02, linear=False)
_offer("feature.spectral_flatness", "How much the spectrum is like noise.", **STFT, amin=1e-10,
       power=2.0)
_offer("feature.spectral_rolloff", "The frequency below which most of the spectrum lies.", **STFT,
       roll_percent=0.85)
_offer("feature.poly_features", "A polynomial fitted to each spectrum.", **STFT, order=1)

_offer("feature.chroma_stft", "Pitch classes from the power spectrum.", **STFT, n_chroma=12,
       norm=(NORM, "inf"), tuning=NUMBER)
_offer("feature.chroma_cqt", "Pitch classes from the constant-Q transform.", **CQT, threshold=0.0)
_offer("feature.chroma_cens", "Quantised and smoothed pitch classes.",
       **CQT | {"norm": (NORM, 2.0)}, win_len_smooth=(int | None, 41), smoothing_window="hann")
_offer("feature.chroma_vqt", "Pitch classes from the variable-Q transform.", **CHROMA,
       intervals="equal", bins_per_octave=12, gamma=0.0, threshold=0.0)
_offer("feature.tonnetz", "The tonal centroid's six coordinates.", **CQT, threshold=0.0)
_offer("estimate_tuning", "The deviation from A = 440 Hz, in bins.", PerTrack, n_fft=COUNT,
       resolution=0.01, bins_per_octave=12)
_offer("yin", "The fundamental frequency in Hz, by YIN.", **YIN, trough_threshold=0.1)
_offer("pyin", "The fundamental in Hz by pYIN, missing where unvoiced, and the voicing.", Pitch,
       **YIN, n_thresholds=100, boltzmann_parameter=2.0, resolution=0.1, max_transition_rate=35.92,
       switch_prob=0.01, no_trough_prob=0.01)

_offer("onset.onset_strength", "The onset envelope: spectral flux over mel bands.", n_fft=COUNT,
       **HOP, **BANDS, lag=1, max_size=1, detrend=False, center=True)
_offer("onset.onset_detect", "The times of onsets.", Events, **HOP, backtrack=False, normalize=True,
       delta=0.07)
_offer("beat.beat_track", "The times of beats.", Beats, **HOP, start_bpm=120.0, tightness=100.0,
       trim=True, bpm=NUMBER)
_offer("beat.plp", "The predominant local pulse.", **HOP, win_length=384, tempo_min=30.0,
       tempo_max=300.0)
_offer("feature.tempo", "The tempo in beats per minute.", PerTrack, **HOP, **TEMPO, ac_size=8.0)
_offer("feature.tempogram", "The local autocorrelation of the onset envelope.", **TEMPOGRAM,
       norm=(NORM, "inf"))
_offer("feature.fourier_tempogram", "The magnitudes of the onset envelope's short-time spectrum.",
       **TEMPOGRAM)
_offer("feature.tempogram_ratio", "The tempogram at multiples of the tempo.", **TEMPOGRAM, **TEMPO,
       norm=(NORM, "inf"))
# fmt: on
