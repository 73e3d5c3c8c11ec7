"""The set `common` beside librosa, from samples in memory to values per frame."""

from functools import partial

from amuse_py.audio.decoding import decode
from amuse_py.plugin import Signal
from amuse_py_features.common import Common
from tests.benchmarks.peer_features import librosa_features
from tests.benchmarks.timing import print_table, race
from tests.support import DATA, RATE, noise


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
