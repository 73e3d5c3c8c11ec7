"""The rows of a validation's `reliability.csv` and `coverage.csv`: how far confidence holds."""

from collections.abc import Iterator, Sequence

import numpy as np

from amuse_py.data.export import Row
from amuse_py.models.predictions import OVERALL, Predictions
from amuse_py.plugin import AxisValues, Floats, Mask

BINS = 10
THRESHOLDS = (np.arange(20) / 20).tolist()


def reliability_rows(axes: AxisValues, predictions: Sequence[Predictions]) -> Iterator[Row]:
    """For each tenth of the range of confidence that occurs: its mean, and the share right."""
    for name, confidence, right in _by_category(predictions):
        bins = np.minimum(confidence * BINS, BINS - 1).astype(np.intp)
        for index in np.unique(bins).tolist():
            own = bins == index
            yield {
                **axes,
                "class": name,
                "low": index / BINS,
                "high": (index + 1) / BINS,
                "confidence": float(confidence[own].mean()),
                "accuracy": float(right[own].mean()),
                "n": int(own.sum()),
            }


def coverage_rows(axes: AxisValues, predictions: Sequence[Predictions]) -> Iterator[Row]:
    """For each `min_confidence`: the share of predictions that remain, and the share right."""
    for name, confidence, right in _by_category(predictions):
        for threshold in THRESHOLDS:
            if (own := confidence >= threshold).any():
                yield {
                    **axes,
                    "class": name,
                    "min_confidence": threshold,
                    "coverage": float(own.mean()),
                    "accuracy": float(right[own].mean()),
                    "n": int(own.sum()),
                }


def _by_category(predictions: Sequence[Predictions]) -> Iterator[tuple[str, Floats, Mask]]:
    """Each prediction's confidence and whether it is right: of all, and then of each category."""
    parts = [
        (each.target.category, each.confidence, each.predicted == each.truth)
        for each in predictions
        if not np.isnan(each.confidence).any()
    ]
    if parts:
        _, confidences, rights = zip(*parts, strict=True)
        yield OVERALL, np.concatenate(confidences), np.concatenate(rights)
        yield from (part for part in parts if part[0])
