"""The named sets beside MusicExtractor, harmony and rhythm beside their peers, and every cost."""

from functools import partial
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import librosa
import soundfile

import amuse_py_features
from amuse_py.plugin import Feature, FeatureOrSet, Registry
from tests.benchmarks.common import clips, extract
from tests.benchmarks.timing import print_table, race

TARGETS = {"recommended": 30, "synat": 20, "all": 5}
SETS = [*TARGETS, "common", "timbre", "harmony", "rhythm", "timbre_erb", "all_instruments"]


def _tonnetz(y):
    return librosa.feature.tonnetz(chroma=librosa.feature.chroma_stft(y=y, tuning=0))


# Each peer's cheapest way to the like. essentia's algorithms run through our plugin for them.
LIBROSA = {
    "tuning": lambda y: librosa.estimate_tuning(y=y),
    "chroma_amplitudes": lambda y: librosa.feature.chroma_stft(y=y, norm=None),
    "chroma_cens": lambda y: librosa.feature.chroma_cens(y=y, hop_length=2048),
    "tonal_centroid": _tonnetz,
    "beats": lambda y: librosa.beat.beat_track(y=y),
    "local_tempo": lambda y: librosa.feature.tempo(y=y, aggregate=None),
    "periodicity_peaks": lambda y: librosa.feature.tempogram(y=y),
    "attack_starts": lambda y: librosa.onset.onset_detect(y=y, backtrack=True),
}
ESSENTIA = {
    "tuning": "essentia.tuning",
    "chroma_amplitudes": "essentia.hpcp",
    "semitone_spectrum": "essentia.semitone_spectrum",
    "nnls_chroma": "essentia.nnls_chroma",
    "bass_chroma": "essentia.bass_chroma",
    "key": "essentia.key",
    "chords": "essentia.chords",
    "beats": "essentia.beats",
}


def music_extractor(paths):
    import essentia

    essentia.log.infoActive = essentia.log.warningActive = False
    import essentia.standard

    for path in paths:
        essentia.standard.MusicExtractor()(str(path))


def compare_sets(runner, audios, with_essentia):
    rivals = {name: runner(name, audios) for name in SETS}
    with TemporaryDirectory() as folder:
        if with_essentia:
            # It reads only files. These are at its own rate, which spares it the resampling.
            paths = [Path(folder, f"{number}.wav") for number in range(len(audios))]
            for path, audio in zip(paths, audios, strict=True):
                soundfile.write(path, audio.resampled(44100).samples[0], 44100, "FLOAT")
            rivals["MusicExtractor"] = partial(music_extractor, paths)
        best = {name: ms / len(audios) for name, ms in race(2, **rivals).items()}
    peer = best.pop("MusicExtractor", None)
    rows = [
        [f"`{name}`", ms, peer / ms if peer else "", TARGETS.get(name, "")]
        for name, ms in best.items()
    ]
    header = ["Set", "ms per 30 s clip", "MusicExtractor / ours", "target"]
    print_table(header, [["essentia's MusicExtractor", peer or "", "", ""], *rows])


def compare_features(runner, audio, with_essentia):
    rows = []
    for name in {**LIBROSA, **ESSENTIA}:
        rivals = {"ours": runner(name, [audio])}
        if name in LIBROSA:
            rivals["librosa"] = partial(LIBROSA[name], audio.samples[0].copy())
        if name in ESSENTIA and with_essentia:
            rivals["essentia"] = runner(ESSENTIA[name], [audio])
        best = race(2, **rivals)
        ours = best.pop("ours")
        ratio = min(best.values()) / ours if best else ""
        rows.append([f"`{name}`", ours, best.get("librosa", ""), best.get("essentia", ""), ratio])
    print_table(["ms per 30 s clip", "ours", "librosa", "essentia", "faster peer / ours"], rows)


def list_costs(runner, audio, across=4):
    """Each feature alone, and so with the whole cost of what it would share in a set."""
    plugins = amuse_py_features.amuse_plugins()
    names = sorted(plugin.name for plugin in plugins if issubclass(plugin, Feature))
    costs = race(3, **{name: runner(name, [audio]) for name in names})
    cells = [(f"`{name}`", ms) for name, ms in costs.items()]
    height = -(-len(cells) // across)
    columns = [cells[first : first + height] for first in range(0, len(cells), height)]
    rows = [sum(row, ()) for row in zip_longest(*columns, fillvalue=("", ""))]
    print_table(["Feature alone", "ms"] * len(columns), rows)


def main():
    registry, audios, with_essentia = Registry.installed(), clips(3), bool(find_spec("essentia"))
    if not with_essentia:
        print("essentia is not installed; its figures are empty.\n")

    def runner(name, audios):
        return partial(extract, registry.make(FeatureOrSet, name).expanded(), audios)

    compare_sets(runner, audios, with_essentia)
    print()
    compare_features(runner, audios[0], with_essentia)
    print()
    list_costs(runner, audios[0])


if __name__ == "__main__":
    main()
