"""Features from essentia (AGPL), which is imported only when one of them is extracted."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_essentia import extractor, loudness, nnls, rhythm, tonal


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [
        extractor.MusicExtractor,
        loudness.Loudness,
        loudness.LoudnessCurve,
        nnls.EssentiaBassChroma,
        nnls.EssentiaNnlsChroma,
        nnls.EssentiaSemitoneSpectrum,
        rhythm.EssentiaBeats,
        rhythm.Danceability,
        rhythm.EssentiaRhythm,
        tonal.EssentiaChords,
        tonal.Dissonance,
        tonal.Hpcp,
        tonal.EssentiaKey,
        tonal.EssentiaTuning,
    ]
