"""Each timbre feature alone, from samples in memory, beside its nearest equivalents."""

from functools import partial
from importlib.util import find_spec

import librosa

from amuse_py.plugin import FeatureOrSet, Registry
from tests.benchmarks.common import clips, extract
from tests.benchmarks.timing import print_table, race
from tests.support import RATE

LIBROSA = {
    "delta_mfcc": lambda y: librosa.feature.delta(librosa.feature.mfcc(y=y, n_mfcc=13), width=5),
    "lpc": lambda y: librosa.lpc(
        librosa.util.frame(y, frame_length=2048, hop_length=512), order=10, axis=0
    ),
    "spectral_regression": lambda y: librosa.feature.poly_features(y=y),
    "spectral_peaks": lambda y: librosa.piptrack(y=y),
    "fundamental_frequency": lambda y: librosa.yin(y, fmin=32, fmax=4500),
    "mel_spectrum": lambda y: librosa.feature.melspectrogram(y=y),
    "magnitude_spectrum": lambda y: abs(librosa.stft(y)),
}

# The algorithms that follow framing. An input takes the output of its name, or else the latest.
SPECTRUM = ["Windowing", "Spectrum"]
HARMONICS = [*SPECTRUM, "PitchYinFFT", "SpectralPeaks", "HarmonicPeaks"]
ESSENTIA = {
    "zero_crossing_rate": ["ZeroCrossingRate"],
    "rms": ["RMS"],
    "mfcc": [*SPECTRUM, "MFCC"],
    "spectral_centroid": [*SPECTRUM, "Centroid"],
    "spectral_contrast": [*SPECTRUM, "SpectralContrast"],
    "spectral_flux": [*SPECTRUM, "Flux"],
    "lpc": ["Windowing", "LPC"],
    "spectral_skewness": [*SPECTRUM, "CentralMoments", "DistributionShape"],
    "spectral_extent": [*SPECTRUM, "RollOff"],
    "spectral_brightness": [*SPECTRUM, "EnergyBandRatio"],
    "spectral_regression": [*SPECTRUM, "Decrease"],
    "band_crest": [*SPECTRUM, "Crest"],
    "band_flatness": [*SPECTRUM, "Flatness"],
    "subband_energy_ratio": [*SPECTRUM, "FrequencyBands"],
    "bark_bands": [*SPECTRUM, "BarkBands"],
    "erb_rms": [*SPECTRUM, "ERBBands"],
    "mel_spectrum": [*SPECTRUM, "MelBands"],
    "magnitude_spectrum": SPECTRUM,
    "spectral_peaks": [*SPECTRUM, "SpectralPeaks"],
    "roughness": [*SPECTRUM, "SpectralPeaks", "Dissonance"],
    "fundamental_frequency": [*SPECTRUM, "PitchYinFFT"],
    "inharmonicity": [*HARMONICS, "Inharmonicity"],
    "tristimulus": [*HARMONICS, "Tristimulus"],
}
SETTINGS = {
    "MFCC": {"highFrequencyBound": 11000},
    "MelBands": {"highFrequencyBound": 11000, "numberBands": 128},
    "ERBBands": {"highFrequencyBound": 11000, "numberBands": 10},
    "FrequencyBands": {"frequencyBands": [0, 2756, 5512, 8268, 11025]},
    "SpectralPeaks": {"minFrequency": 20, "maxFrequency": 11000},
    "PitchYinFFT": {"maxFrequency": 4500},
}


def essentia_chain(names):
    """A function of the samples that runs the algorithms on each frame; they are set up once."""
    from essentia import standard

    steps = []
    for name in names:
        kind = getattr(standard, name)
        rate = {"sampleRate": RATE} if "sampleRate" in kind().parameterNames() else {}
        algorithm = kind(**rate, **SETTINGS.get(name, {}))
        outputs = [key.removeprefix("harmonic").lower() for key in algorithm.outputNames()]
        steps.append((algorithm, algorithm.inputNames(), outputs))

    def run(samples):
        for first in range(0, len(samples) - 2047, 512):
            known, latest = {}, samples[first : first + 2048]
            for algorithm, inputs, outputs in steps:
                latest = algorithm(*(known.get(key, latest) for key in inputs))
                known.update(zip(outputs, latest if len(outputs) > 1 else [latest], strict=True))

    return run


def main():
    registry, (audio,) = Registry.installed(), clips(1)
    samples = audio.samples[0].copy()
    chains = ESSENTIA if find_spec("essentia") else {}
    if not chains:
        print("essentia is not installed; its column is empty.\n")

    def expanded(*names):
        return [part for name in names for part in registry.make(FeatureOrSet, name).expanded()]

    members = [feature.name for feature in expanded("timbre_erb")]
    rows = []
    for name in dict.fromkeys([*members, *ESSENTIA, *LIBROSA]):
        rivals = {"ours": partial(extract, expanded(name), [audio])}
        if name in LIBROSA:
            rivals["librosa"] = partial(LIBROSA[name], samples)
        if name in chains:
            rivals["essentia"] = partial(essentia_chain(chains[name]), samples)
        best = race(3, **rivals)
        ours = best.pop("ours")
        ratio = min(best.values()) / ours if best else ""
        rows.append([f"`{name}`", ours, best.get("librosa", ""), best.get("essentia", ""), ratio])
    for names in (["timbre"], ["timbre_erb", "fundamental_frequency", "inharmonicity"]):
        best = race(3, ours=partial(extract, expanded(*names), [audio]))
        rows.append([" + ".join(f"`{name}`" for name in names), best["ours"], "", "", ""])
    print_table(["ms per 30 s clip", "ours", "librosa", "essentia", "faster peer / ours"], rows)


if __name__ == "__main__":
    main()
