import numpy as np
import pytest

from tests.support import write_vectors


@pytest.fixture
def data(tmp_path):
    """A dataset step of ready vectors, whose id is its name."""

    def data(x, name="data", **columns):
        x = np.array(x, float).reshape(len(x), -1)
        file = write_vectors(tmp_path / f"{name}.csv", x, **columns)
        return {"id": name, "type": "dataset", "vectors": file}

    return data
