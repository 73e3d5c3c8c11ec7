"""First-party plugins: scaling, selection and classifiers."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_learning.bayes import NaiveBayes
from amuse_py_learning.forest import RandomForest
from amuse_py_learning.linear import LinearSvm, LogisticRegression
from amuse_py_learning.neighbours import FuzzyKnn, Knn
from amuse_py_learning.scaling import Impute, MinMax, Unscaled, ZScore
from amuse_py_learning.svm import RbfSvm, Smo

PLUGINS: list[type[Plugin]] = [
    FuzzyKnn,
    Impute,
    Knn,
    LinearSvm,
    LogisticRegression,
    MinMax,
    NaiveBayes,
    RandomForest,
    RbfSvm,
    Smo,
    Unscaled,
    ZScore,
]


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return PLUGINS
