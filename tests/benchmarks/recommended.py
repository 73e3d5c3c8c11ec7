"""The set `recommended` beside essentia's MusicExtractor, with and without decoding."""

import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from amuse_py.audio.decoding import decode
from amuse_py.plugin import Signal, TrackFeature
from amuse_py_features.recommended import RecommendedFeatures as Features
from tests.benchmarks.timing import print_table, race
from tests.support import DATA, RATE

PEER = "essentia's MusicExtractor"


def vector(audio):
    """What default processing makes of the features."""
    signal, parts = Signal(audio, RATE, 2048, 512), []
    for feature in Features().expanded():
        values = feature.of(signal).values
        parts += (
            [values[0]] if isinstance(feature, TrackFeature) else [values.mean(0), values.std(0)]
        )
    return np.concatenate(parts)


def speed():
    try:
        import essentia.standard
    except ImportError:
        raise SystemExit("The peer, essentia, is absent.") from None
    essentia.log.infoActive = essentia.log.warningActive = False
    clips = [min(genre.iterdir()) for genre in sorted((DATA / "genres" / "audio").iterdir())][:3]
    totals = Counter()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "clip.wav")
        for clip in clips:
            audio = decode(clip).audio
            # At its own rate, so that the peer is spared its slow resampler.
            soundfile.write(file, audio.resampled(44100).samples.T, 44100)
            rivals = {
                PEER: lambda: essentia.standard.MusicExtractor()(str(file)),
                "`recommended`, from samples": partial(vector, audio),
                "`recommended`, from the peer's file": lambda: vector(decode(file).audio),
            }
            totals.update(race(2, **rivals))
    rows = [(name, ms / len(clips), totals[PEER] / ms) for name, ms in totals.items()]
    print_table(["Features", "ms per clip", "Times as fast as MusicExtractor"], rows)


if __name__ == "__main__":
    speed()
