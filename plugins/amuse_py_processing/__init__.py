"""Processors, windows and statistics, which turn frames into vectors."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_processing import events, moments, windows


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [
        events.AtBeats,
        events.AtOnsets,
        events.AtTatums,
        events.BetweenBeats,
        events.BetweenOnsets,
        events.BetweenTatums,
        moments.Kurtosis,
        moments.Mean,
        moments.Skewness,
        moments.Std,
        moments.Variance,
        windows.Sliding,
    ]
