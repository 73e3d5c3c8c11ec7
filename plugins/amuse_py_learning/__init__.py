"""First-party plugins: scaling, selection, classifiers and regressors."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_learning.bayes import NaiveBayes
from amuse_py_learning.boosting import GradientBoosting
from amuse_py_learning.c45 import C45
from amuse_py_learning.cfs import Cfs
from amuse_py_learning.discretise import Discretise
from amuse_py_learning.estimator_objects import ClassifierObject, RegressorObject
from amuse_py_learning.estimators import SklearnClassifier, SklearnRegressor
from amuse_py_learning.forest import RandomForest, RandomForestRegressor
from amuse_py_learning.linear import LinearSvm, LogisticRegression
from amuse_py_learning.mlp import Mlp
from amuse_py_learning.neighbours import FuzzyKnn, Knn, KnnRegressor
from amuse_py_learning.outliers import RemoveOutliers
from amuse_py_learning.pca import Pca
from amuse_py_learning.rankers import GainRatio, InformationGain, ReliefF
from amuse_py_learning.recommended import Recommended, RecommendedRegressor
from amuse_py_learning.ridge import Ridge
from amuse_py_learning.scaling import Impute, MinMax, Unscaled, ZScore
from amuse_py_learning.selection import Select
from amuse_py_learning.semisupervised import CoTraining, SelfTraining
from amuse_py_learning.svm import RbfSvm, Smo
from amuse_py_learning.voting import Voting

__all__ = ["PLUGINS", "SklearnClassifier", "SklearnRegressor"]

PLUGINS: list[type[Plugin]] = [
    C45,
    Cfs,
    ClassifierObject,
    CoTraining,
    Discretise,
    FuzzyKnn,
    GainRatio,
    GradientBoosting,
    Impute,
    InformationGain,
    Knn,
    KnnRegressor,
    LinearSvm,
    LogisticRegression,
    MinMax,
    Mlp,
    NaiveBayes,
    Pca,
    RandomForest,
    RandomForestRegressor,
    RbfSvm,
    Recommended,
    RecommendedRegressor,
    RegressorObject,
    ReliefF,
    RemoveOutliers,
    Ridge,
    Select,
    SelfTraining,
    Smo,
    Unscaled,
    Voting,
    ZScore,
]


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return PLUGINS
