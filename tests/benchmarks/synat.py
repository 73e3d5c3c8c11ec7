"""`synat` and each essentia feature beside essentia's own MusicExtractor, on 30 s clips."""

import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import soundfile

from amuse_py.audio.decoding import decode
from amuse_py_essentia import amuse_plugins
from amuse_py_essentia.library import RATE, Essentia, algorithms
from amuse_py_features.synat import Synat
from tests.benchmarks.timing import print_table, race
from tests.support import DATA

PEER = "essentia's MusicExtractor"


def main():
    features = {"`synat`": Synat(), "`synat` at 22,050 Hz": Synat(sample_rate=22_050)}
    if reason := Essentia.unavailable():
        raise SystemExit(f"The peer is absent: {reason}")
    features |= {f"`{plugin.name}`": plugin() for plugin in amuse_plugins()}
    clips = [min(genre.iterdir()) for genre in sorted((DATA / "genres" / "audio").iterdir())][:3]
    totals = Counter()
    with algorithms() as standard, tempfile.TemporaryDirectory() as folder:
        file = str(Path(folder, "clip.wav"))
        for clip in clips:
            audio = decode(clip).audio
            # At its own rate, so that the peer is spared its slow resampler.
            soundfile.write(file, audio.resampled(RATE).samples.T, RATE)
            rivals = {name: partial(feature.of, audio) for name, feature in features.items()}
            totals.update(race(2, **{PEER: lambda: standard.MusicExtractor()(file)}, **rivals))
    rows = [(name, ms / len(clips), totals[PEER] / ms) for name, ms in totals.items()]
    print_table(["Feature", "ms per clip", "Times as fast as MusicExtractor"], rows)


if __name__ == "__main__":
    main()
