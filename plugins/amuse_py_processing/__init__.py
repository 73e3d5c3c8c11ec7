"""Processors, windows and statistics, which turn frames into vectors."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_processing import (
    course,
    derived,
    events,
    extremes,
    moments,
    notes,
    quantiles,
    sampling,
    windows,
)


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [
        course.RawFrames,
        course.StructuralComplexity,
        derived.Delta,
        derived.FillMissing,
        derived.RunningMean,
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
        sampling.Interval,
        sampling.Subsample,
        windows.Notes,
        windows.Sliding,
    ]
