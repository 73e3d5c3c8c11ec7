"""Notes, beats, periodicity and fluctuation."""

from amuse_py.plugin import Plugin
from amuse_py_features.rhythm import beats, fluctuation, notes, periodicity

PLUGINS: list[type[Plugin]] = [
    notes.AttackStarts,
    notes.AttackPeaks,
    notes.ReleaseEnds,
    notes.AttackDurations,
    notes.AttackSlopes,
    notes.ReleaseDurations,
    notes.ReleaseSlopes,
    notes.LatestAttackDuration,
    notes.LatestAttackSlope,
    beats.Beats,
    beats.Tatums,
    beats.OnsetsPerMinute,
    beats.BeatsPerMinute,
    beats.TatumsPerMinute,
    periodicity.LocalTempo,
    periodicity.RhythmicClarity,
    periodicity.PeriodicityPeaks,
    periodicity.PeriodicitySum,
    fluctuation.FluctuationPattern,
    fluctuation.FluctuationSummary,
    fluctuation.FluctuationPeaks,
]
