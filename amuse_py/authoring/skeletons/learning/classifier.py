import numpy as np

from amuse_py.plugin import Classifier, Floats, Rows, State, StateError, expect_floats


# To wrap a scikit-learn estimator, subclass amuse_py_learning.SklearnClassifier instead.
class Skeleton(Classifier):
    """The class whose mean lies nearest, with the softmax of −distance² / 2 as its score."""

    name = "skeleton"

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        members = rows.y * rows.weights[:, None]
        sizes = members.sum(axis=0)
        return {"sizes": sizes, "means": members.T @ rows.x / np.where(sizes, sizes, 1)[:, None]}

    def predict(self, state: State, x: Floats) -> Floats:
        nearness = x @ state["means"].T - (state["means"] ** 2).sum(axis=1) / 2
        nearness[:, state["sizes"] <= 0] = -np.inf
        scores = np.exp(nearness - nearness.max(axis=1, keepdims=True))
        return scores / scores.sum(axis=1, keepdims=True)

    def check(self, state: State, width: int, classes: int) -> None:
        expect_floats(state, "means", classes, width)
        if expect_floats(state, "sizes", classes).max() <= 0:
            raise StateError("no class has rows")
