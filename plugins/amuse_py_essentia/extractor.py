"""The descriptors of essentia's MusicExtractor."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, get_args

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Many, Signal, TrackFeature
from amuse_py_essentia.library import RATE, Essentia, algorithms, pitch_class, stereo

Summary = Literal[
    "mean", "stdev", "var", "median", "min", "max", "dmean", "dvar", "dmean2", "dvar2"
]


def _each(prefix: str, names: str, width: int = 1) -> dict[str, int]:
    return {prefix + name: width for name in names.split()}


# The width of each descriptor that essentia summarises over frames.
PER_FRAME = {
    "lowlevel.barkbands": 27,
    **_each("lowlevel.", "erbbands melbands", 40),
    "lowlevel.melbands128": 128,
    **_each("lowlevel.barkbands_", "crest flatness_db kurtosis skewness spread"),
    **_each("lowlevel.erbbands_", "crest flatness_db kurtosis skewness spread"),
    **_each("lowlevel.melbands_", "crest flatness_db kurtosis skewness spread"),
    **_each("lowlevel.", "gfcc mfcc", 13),
    **_each("lowlevel.", "dissonance hfc pitch_salience zerocrossingrate"),
    **_each("lowlevel.loudness_ebu128.", "momentary short_term"),
    **_each("lowlevel.silence_rate_", "20dB 30dB 60dB"),
    **_each("lowlevel.spectral_", "centroid complexity decrease energy entropy flux kurtosis"),
    **_each("lowlevel.spectral_", "rms rolloff skewness spread strongpeak"),
    **_each("lowlevel.spectral_contrast_", "coeffs valleys", 6),
    **_each("lowlevel.spectral_energyband_", "low middle_low middle_high high"),
    "rhythm.beats_loudness": 1,
    "rhythm.beats_loudness_band_ratio": 6,
    "tonal.hpcp": 36,
    **_each("tonal.", "hpcp_crest hpcp_entropy chords_strength"),
}
PER_TRACK = {
    **_each("lowlevel.", "gfcc.cov mfcc.cov", 13 * 14 // 2),
    **_each("lowlevel.", "average_loudness dynamic_complexity"),
    **_each("lowlevel.loudness_ebu128.", "integrated loudness_range"),
    **_each("rhythm.", "beats_count bpm danceability onset_rate"),
    "rhythm.bpm_histogram": 250,
    **_each("rhythm.bpm_histogram_first_peak_", "bpm weight"),
    **_each("rhythm.bpm_histogram_second_peak_", "bpm weight spread"),
    "tonal.chords_histogram": 24,
    **_each("tonal.chords_", "changes_rate number_rate key scale"),
    **_each("tonal.key_edma.", "key scale strength"),
    **_each("tonal.key_krumhansl.", "key scale strength"),
    **_each("tonal.key_temperley.", "key scale strength"),
    "tonal.thpcp": 36,
    **_each("tonal.tuning_", "frequency diatonic_strength"),
    **_each("tonal.tuning_", "equal_tempered_deviation nontempered_energy_ratio"),
}


class MusicExtractor(Essentia, TrackFeature):
    """The low-level, rhythm and tonal descriptors of essentia's `MusicExtractor`, per track.

    Columns carry essentia's names: `essentia.lowlevel.mfcc.mean_1`, `essentia.rhythm.bpm`. A key
    is given as semitones above C, a scale as 1 for minor and a covariance matrix as its upper
    triangle; inverse covariances, beat positions and metadata are left out. Silent frames stay
    silent, where essentia would add random noise to them.

    essentia refuses a track that is very quiet or mostly silent. That gives 0 in every column and
    is flagged. A descriptor that it leaves undefined, as for a clip without beats, is 0.
    """

    name = "essentia.music_extractor"

    statistics: Many[Summary] = Field(("mean", "stdev"), min_length=1)
    """essentia's summaries of each descriptor over its frames. Those that begin with `d` are of the
    absolute first or second differences."""

    def _widths(self) -> dict[str, int]:
        summaries = {
            f"{name}.{statistic}": width
            for name, width in PER_FRAME.items()
            for statistic in self.statistics
        }
        return dict(sorted((summaries | PER_TRACK).items()))

    def columns(self) -> Sequence[str]:
        return [
            f"essentia.{name}" if width == 1 else f"essentia.{name}_{number}"
            for name, width in self._widths().items()
            for number in range(1, width + 1)
        ]

    def extract(self, signal: Signal) -> Floats:
        found = _descriptors(signal)
        values = np.hstack(list(self._numbers(found)))
        return np.nan_to_num(values, posinf=0, neginf=0)

    def _numbers(self, found: dict[str, Any]) -> Iterator[Any]:
        for name, width in self._widths().items():
            match found.get(name, np.zeros(width)):
                case str(text):
                    yield text == "minor" if name.endswith("scale") else pitch_class(text)
                case value:
                    yield value


def _descriptors(signal: Signal) -> dict[str, Any]:
    import soundfile

    summaries = list(get_args(Summary))
    with algorithms() as standard, TemporaryDirectory(prefix="amuse-py-") as folder:
        # The extractor reads only files, and crashes on some formats, so it gets plain samples.
        file = Path(folder, "track.wav")
        soundfile.write(file, stereo(signal), RATE, "FLOAT", format="RF64")
        extractor = standard.MusicExtractor(
            lowlevelSilentFrames="keep",
            tonalSilentFrames="keep",
            mfccStats=summaries,
            gfccStats=summaries,
        )
        try:
            pool, frames = extractor(str(file))
        except RuntimeError as error:
            if "silent file" not in str(error):
                raise
            signal.flags.add("too quiet for essentia's MusicExtractor; its columns are 0")
            return {}
    found = {name: pool[name] for name in pool.descriptorNames()}
    # essentia inverts any covariance that it computes, and fails on a singular one.
    for name in ("lowlevel.gfcc", "lowlevel.mfcc"):
        if len(frames[name]) > 1:
            found[f"{name}.cov"] = np.cov(frames[name].T)[np.triu_indices(13)]
    return found
