"""The keys of training and of a search, as steps and searches share them."""

from pydantic import Field

from amuse_py.models.policy import ClassWeights, Combine, DecisionRule
from amuse_py.models.targets import TargetType
from amuse_py.plugin import Classifier, Many, Parameters, Regressor, Transform, named

ESTIMATOR_KEYS = (
    "classifier",
    "regressor",
    "prepare",
    "class_weights",
    "decision",
    "balance",
    "combine",
)
"""The keys that say how a model learns, and not what. `fit` takes them, and a search tunes them."""


class Balance(Parameters):
    """Train on equally many tracks of each class, drawn from the training side of each fold."""

    tracks: int | None = Field(None, ge=2)
    """The size of the training set. Default: as many as the smallest class allows."""


class TrainingOptions(Parameters):
    target: Many[str] = Field(("label",), min_length=1)
    """The columns to predict. Patterns such as `is_*` stand for all that match."""
    target_type: TargetType | None = None
    """`class`, `membership` (a degree from 0 to 1) or `number`. Default: what the cells show."""
    classifier: Classifier = named("recommended")
    """What learns classes."""
    regressor: Regressor = named("recommended")
    """What learns numbers and memberships. Default: the one of the classifier's name."""
    prepare: Many[Transform] = ()
    """Scaling, selection and projection, fitted on the training rows of each fold."""
    one_vs_rest: bool = False
    """Train a yes-or-no model for each class."""
    joint: bool = False
    """Fit one classifier to all the categories at once, instead of one to each."""
    list_separator: str | None = Field(None, min_length=1)
    """What parts several labels in one cell, as `;` does in `calm;sad`. Each is a category."""
    commonest: int | None = Field(None, ge=2)
    """Keep only this many tags: of a list's labels, or of the yes-or-no columns in `target`."""
    balance: Balance | None = None
    """Such as `{"tracks": 30}`."""
    class_weights: ClassWeights | None = None
    """`balanced` gives every class the same total weight."""
    decision: DecisionRule = "balanced"
    """How a class is chosen once the scores are calibrated on held-out groups. `balanced` finds
    rare classes as readily as common ones. `most_probable` makes the fewest mistakes in all.
    `uncalibrated` takes the classifier's own scores, with no inner folds and no confidence."""
    combine: Combine | None = None
    """How a track's windows decide. Default: by majority, or for memberships by mean score."""
    unlabelled: str | None = None
    """A dataset's id, or `test` for the tracks being scored, which is transductive."""


class Budget(Parameters):
    """When each search stops at the latest."""

    evaluations: int | None = Field(None, ge=1)
    """How many candidates to try."""
    seconds: float | None = Field(None, gt=0)
    """How long to spend on them, summed over the workers."""
