"""Resolves the training keys `class_weights`, `decision` and `combine` into what they each do."""

import sys
from typing import Literal, NamedTuple, Self

from amuse_py.models.calibration import EVEN
from amuse_py.plugin import Classifier

Combine = Literal["vote", "mean"]
ClassWeights = Literal["balanced"]
DecisionRule = Literal["balanced", "most_probable", "uncalibrated"]


class Policy(NamedTuple):
    """How a fit treats uneven classes, and how its outputs become predictions."""

    combine: Combine
    """How the windows of a track decide."""
    calibrates: bool
    """Whether scores become probabilities, by those of held-out rows."""
    weight_ratio: float
    """The most by which rows' weights may differ, to give every class the same total."""
    balances_decision: bool
    """Whether predictions aim at the least balanced error, and not at the fewest mistakes."""
    even_ratio: float
    """Classes count as even if the largest is at most so many times the smallest."""
    shows_even_scores: bool
    """Whether the scores are the probabilities if all classes were equally common."""
    outputs_are_degrees: bool
    """Whether the outputs already estimate memberships."""

    @property
    def weighs_rows(self) -> bool:
        return self.weight_ratio > 1

    @classmethod
    def of(
        cls,
        classifier: Classifier | None,
        class_weights: ClassWeights | None,
        decision: DecisionRule,
        combine: Combine,
    ) -> Self:
        """`classifier` is None where a regressor learns the targets."""
        calibrates, weighted = decision != "uncalibrated", class_weights is not None
        weight_ratio = 1.0
        if weighted and classifier is not None:
            # Such a classifier finds a very rare class less often if its few rows get great
            # weights, and a calibrated decision evens out what is left.
            weight_ratio = 2 if classifier.multi_output and calibrates else sys.maxsize
        return cls(
            combine=combine,
            calibrates=calibrates,
            weight_ratio=weight_ratio,
            balances_decision=weighted or decision == "balanced",
            even_ratio=1 if weighted else EVEN,
            shows_even_scores=weighted,
            outputs_are_degrees=classifier is None or classifier.takes_joint,
        )
