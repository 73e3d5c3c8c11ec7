import numpy as np

from amuse_py.plugin import Floats, Regressor, Rows, State, expect_floats


class Skeleton(Regressor):
    """Ordinary least squares: the linear function with the least weighted squared error."""

    name = "skeleton"
    multi_output = True

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        roots = np.sqrt(rows.weights)[:, None]
        design = np.column_stack([rows.x, np.ones(len(rows.x))])
        solution = np.linalg.lstsq(design * roots, rows.y * roots)[0]
        return {"weights": solution[:-1], "bias": solution[-1]}

    def predict(self, state: State, x: Floats) -> Floats:
        return x @ state["weights"] + state["bias"]

    def check(self, state: State, width: int, targets: int) -> None:
        expect_floats(state, "weights", width, targets)
        expect_floats(state, "bias", targets)
