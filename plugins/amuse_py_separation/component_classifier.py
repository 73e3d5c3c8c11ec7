"""The model of one source in `nmf`: an SVM that labels components, and its typical spectra."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from amuse_py.plugin import AmuseError, Floats, State, StateError, expect_floats
from amuse_py_separation.components import BINS, FEATURES

SUPPORT = 768
"""The most components that an SVM keeps."""
SPECTRA = 48
"""The most spectra in a source's dictionary."""
GAMMA = 0.5 / FEATURES
COST = 3


@dataclass(frozen=True, eq=False)
class Examples:
    """Components of mixtures whose parts are known, one to a row."""

    features: Floats
    spectra: Floats
    importance: Floats
    shares: Sequence[dict[str, float]]
    """How much of each component's energy comes from each instrument."""

    @classmethod
    def joined(cls, batches: Sequence["Examples"]) -> "Examples":
        return cls(
            np.vstack([batch.features for batch in batches]),
            np.vstack([batch.spectra for batch in batches]),
            np.hstack([batch.importance for batch in batches]),
            [share for batch in batches for share in batch.shares],
        )

    def share_of(self, *names: str) -> Floats:
        return np.array([sum(share.get(name, 0) for name in names) for share in self.shares])


def fit(examples: Examples, name: str, rng: np.random.Generator) -> State:
    """A reduced RBF SVM (Lee and Mangasarian 2001) with Platt's sigmoid, and a dictionary.

    Its support is a sample of the components, so its size does not grow with the training set.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    share = examples.share_of(name)
    is_source = share > 0.5
    if is_source.all() or not is_source.any():
        raise AmuseError(f"the examples of '{name}' cannot be told from the other sounds")
    weights = np.sqrt(examples.importance) / np.sqrt(examples.importance).mean()
    mean, scale = examples.features.mean(axis=0), examples.features.std(axis=0) + 1e-3
    rows = (examples.features - mean) / scale
    odds = weights / np.where(is_source, weights[is_source].sum(), weights[~is_source].sum()) / 2
    chosen = rng.choice(len(rows), min(SUPPORT, int(np.count_nonzero(odds))), replace=False, p=odds)
    support = rows[chosen].astype(np.float16)
    # In this basis a linear SVM's penalty is the kernel's own norm.
    values, vectors = np.linalg.eigh(_kernel(support, support).astype(np.float64))
    basis = vectors / np.sqrt(values.clip(min=1e-3))
    mapped = _kernel(rows, support) @ basis.astype(np.float32)
    svm = LinearSVC(C=COST, dual=False, tol=1e-3).fit(mapped, is_source, weights)
    # The sigmoid is fitted to the shares, so that it gives a mixed component its part.
    margins = np.tile(svm.decision_function(mapped), 2)[:, None]
    both = np.hstack([weights * share, weights * (1 - share).clip(min=0)])
    platt = LogisticRegression().fit(margins, np.repeat([1, 0], len(rows)), both)
    return {
        "mean": mean,
        "scale": scale,
        "support": support,
        "weights": (basis @ svm.coef_[0] * platt.coef_[0]).astype(np.float32),
        "bias": svm.intercept_ * platt.coef_[0] + platt.intercept_,
        "spectra": typical_spectra(examples, share, rng),
    }


def typical_spectra(examples: Examples, share: Floats, rng: np.random.Generator) -> Floats:
    """The centres of clusters of the components that are most purely one source's."""
    from sklearn.cluster import KMeans

    pure = share >= min(0.9, share.max())
    spectra = examples.spectra[pure].astype(np.float32)
    spectra /= np.linalg.norm(spectra, axis=1, keepdims=True) + 1e-9
    clusters = KMeans(min(SPECTRA, len(spectra)), random_state=rng.integers(1 << 31))
    clusters.fit(spectra, sample_weight=np.sqrt(examples.importance[pure]))
    return clusters.cluster_centers_.clip(min=0).astype(np.float16)


def probabilities(source: State, features: Floats) -> Floats:
    """The share of each component that is expected to belong to the source."""
    rows = (features - source["mean"]) / source["scale"]
    log_odds = _kernel(rows, source["support"]) @ source["weights"] + source["bias"]
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def check(source: State) -> None:
    expect_floats(source, "mean", FEATURES)
    expect_floats(source, "bias", 1)
    expect_floats(source, "weights", len(expect_floats(source, "support", None, FEATURES)))
    spectra = expect_floats(source, "spectra", None, BINS)
    if (expect_floats(source, "scale", FEATURES) <= 0).any():
        raise StateError("'scale' holds a value that is not positive")
    if not 0 < len(spectra) <= SPECTRA or (spectra < 0).any():
        raise StateError(f"'spectra' is not 1 to {SPECTRA} rows of magnitudes")


def _kernel(rows: Floats, support: Floats) -> Floats:
    rows, support = rows.astype(np.float32), support.astype(np.float32)
    distances = np.vecdot(rows, rows)[:, None] - 2 * rows @ support.T + np.vecdot(support, support)
    return np.exp(-GAMMA * distances)
