"""Tuning, chroma variants, keys, intervals and chords."""

from amuse_py.plugin import Plugin
from amuse_py_features.harmony import chords, chroma, intervals, keys, tuning

PLUGINS: list[type[Plugin]] = [
    tuning.Tuning,
    tuning.LocalTuning,
    chroma.ChromaAmplitudes,
    chroma.ChromaMaximum,
    chroma.StrongestPitchClass,
    chroma.SemitoneSpectrum,
    chroma.NnlsChroma,
    chroma.BassChroma,
    chroma.ChromaCens,
    chroma.ChromaCrp,
    chroma.CrpCooccurrences,
    keys.Key,
    keys.LocalKey,
    keys.KeyClarity,
    keys.MajorKeyStrengths,
    keys.MinorKeyStrengths,
    keys.MajorMinorAlignment,
    intervals.TonalCentroid,
    intervals.HarmonicChange,
    intervals.Consonance,
    intervals.IntervalStrengths,
    intervals.DominantIntervals,
    chords.Chords,
    chords.ChordVector,
    chords.DistinctChords,
    chords.ChordChanges,
    chords.FrequentChordShares,
]
