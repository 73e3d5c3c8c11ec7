from typing import Any

from pydantic import Field

from amuse_py_learning import SklearnClassifier


class Lda(SklearnClassifier):
    """Linear discriminant analysis."""

    name = "lda"

    shrinkage: float = Field(0.3, ge=0, le=1)
    """How far the covariance is drawn towards a multiple of the identity."""

    def estimator(self) -> Any:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        return LinearDiscriminantAnalysis(solver="lsqr", shrinkage=self.shrinkage)
