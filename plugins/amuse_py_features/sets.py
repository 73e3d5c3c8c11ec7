"""The sets of Vatolkin's (2018) robustness study that reach beyond timbre.

The study's exact lists are lost. These hold every kind of feature that its Table 1 names, and at
least as many columns.
"""

from collections.abc import Sequence

from amuse_py.plugin import FeatureOrSet, FeatureSet, Plugin
from amuse_py_features import common, timbre
from amuse_py_features.harmony import chords, chroma, intervals, keys, tuning
from amuse_py_features.rhythm import beats, fluctuation, notes, periodicity


class Harmony(FeatureSet):
    """Pitch, tuning, chroma variants, keys, intervals and chords: 322 columns after mean and std.

    It stands for the harmony set of Vatolkin's robustness study.
    """

    name = "harmony"

    def members(self) -> Sequence[FeatureOrSet]:
        return [
            timbre.FundamentalFrequency(),
            timbre.Inharmonicity(),
            tuning.Tuning(),
            tuning.LocalTuning(),
            common.Chroma(),
            chroma.ChromaAmplitudes(),
            chroma.ChromaMaximum(),
            chroma.NnlsChroma(),
            chroma.BassChroma(),
            chroma.ChromaCens(),
            chroma.ChromaCrp(),
            keys.Key(),
            keys.KeyClarity(),
            keys.MajorKeyStrengths(),
            keys.MinorKeyStrengths(),
            keys.MajorMinorAlignment(),
            intervals.TonalCentroid(),
            intervals.HarmonicChange(),
            intervals.Consonance(),
            intervals.IntervalStrengths(),
            intervals.DominantIntervals(),
            chords.ChordVector(),
            chords.DistinctChords(),
            chords.ChordChanges(),
            chords.FrequentChordShares(),
        ]


class Rhythm(FeatureSet):
    """Tempo, periodicity, attacks, releases and fluctuation: 178 columns after mean and std."""

    name = "rhythm"

    def members(self) -> Sequence[FeatureOrSet]:
        return [
            common.Tempo(),
            common.OnsetStrength(),
            periodicity.LocalTempo(),
            periodicity.RhythmicClarity(),
            periodicity.PeriodicityPeaks(),
            periodicity.PeriodicitySum(),
            beats.OnsetsPerMinute(),
            beats.BeatsPerMinute(),
            beats.TatumsPerMinute(),
            notes.AttackDurations(),
            notes.AttackSlopes(),
            notes.ReleaseDurations(),
            notes.ReleaseSlopes(),
            fluctuation.FluctuationPattern(),
            fluctuation.FluctuationSummary(),
            fluctuation.FluctuationPeaks(),
        ]


class All(FeatureSet):
    """`timbre`, `harmony`, `rhythm` and the spectral peaks: 788 columns after mean and std.

    It stands for the largest set for genres in Vatolkin's robustness study.
    """

    name = "all"

    def members(self) -> Sequence[FeatureOrSet]:
        return [timbre.Timbre(), timbre.SpectralPeaks(), Harmony(), Rhythm()]


class AllInstruments(FeatureSet):
    """`timbre_erb`, pitch, chroma, spectral peaks and fluctuation, for single notes and chords.

    It stands for the largest set for instruments in Vatolkin's robustness study, and has 679
    columns when taken at attack, onset and release.
    """

    name = "all_instruments"

    def members(self) -> Sequence[FeatureOrSet]:
        return [
            timbre.TimbreErb(),
            timbre.SpectralPeaks(),
            timbre.FundamentalFrequency(),
            timbre.Inharmonicity(),
            common.Chroma(),
            chroma.ChromaAmplitudes(),
            chroma.NnlsChroma(),
            chroma.BassChroma(),
            fluctuation.FluctuationSummary(),
        ]


PLUGINS: list[type[Plugin]] = [Harmony, Rhythm, All, AllInstruments]
