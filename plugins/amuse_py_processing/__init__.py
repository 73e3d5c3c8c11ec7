"""Processors, windows and statistics, which turn frames into vectors."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_processing import (
    events,
    extremes,
    frame_filters,
    frame_selection,
    moments,
    notes,
    quantiles,
    temporal,
    windows,
)


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [
        temporal.RawFrames,
        temporal.StructuralComplexity,
        frame_filters.Delta,
        frame_filters.FillMissing,
        frame_filters.RunningMean,
        events.AtBeats,
        events.AtOnsets,
        events.AtTatums,
        events.BetweenBeats,
        events.BetweenOnsets,
        events.BetweenTatums,
        extremes.Max,
        extremes.Min,
        moments.Kurtosis,
        moments.Mean,
        moments.Skewness,
        moments.Std,
        moments.Variance,
        notes.AttackOnsetRelease,
        quantiles.Median,
        quantiles.Quantiles,
        frame_selection.Interval,
        frame_selection.Subsample,
        windows.NoteWindows,
        windows.Sliding,
    ]
