"""Features from essentia (AGPL), which is imported only when one of them is extracted."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_essentia import extractor, loudness, nnls, rhythm, tonal


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [
        extractor.MusicExtractor,
        loudness.Loudness,
        loudness.LoudnessCurve,
        nnls.BassChroma,
        nnls.NnlsChroma,
        nnls.SemitoneSpectrum,
        rhythm.Beats,
        rhythm.Danceability,
        rhythm.Rhythm,
        tonal.Chords,
        tonal.Dissonance,
        tonal.Hpcp,
        tonal.Key,
        tonal.Tuning,
    ]
