"""Principal component analysis."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from amuse_py.plugin import Column, Floats, Rows, State, StateError, expect_floats, expect_indices
from amuse_py_learning.checks import expect_part, expect_parts
from amuse_py_learning.scaling import ZScore
from amuse_py_learning.stems import ByStem

JOINED = "joined"
"""The stem of a component that mixes several."""


class Pca(ByStem):
    """Replaces columns by the principal components of their z-scores, as Weka does.

    Components are called `pc_1`, `pc_2`, ... by falling variance, and those without variance are
    left out. They keep their variances, and no default scaling follows; add `zscore` to whiten
    them. Columns that pass through become z-scores.
    """

    name = "pca"
    scales = True
    uses_labels = False

    components: int | None = Field(None, ge=1)
    """How many components to keep, at most."""
    variance: float | None = Field(None, gt=0, le=1)
    """Keep the fewest components that hold this share of the variance; 0.95 if no key is set."""
    share: float | None = Field(None, gt=0, le=1)
    """Keep this share of the number of components, as Java AMUSE does."""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if len(stated := [k for k in ("components", "variance", "share") if getattr(self, k)]) > 1:
            raise ValueError(f"give '{stated[0]}' or '{stated[1]}', not both")
        return self

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        parts, passing = self.divide(rows.columns)
        scaling = ZScore().fit(rows, rng)
        z = ZScore().apply(scaling, rows.x)
        z *= np.sqrt(rows.weights / rows.weights.sum())[:, None]
        projections = [{"inputs": part, "axes": self._axes(z.take(part, axis=1))} for part in parts]
        return {"scaling": scaling, "parts": projections, "passing": passing}

    def _axes(self, z: Floats) -> Floats:
        wide = z.shape[1] > len(z)  # Then the rows' products give the same axes for less work.
        variances, axes = np.linalg.eigh(z @ z.T if wide else z.T @ z)
        variances, axes = variances[::-1], axes[:, ::-1]
        if variances[0] <= 0:
            return np.zeros((z.shape[1], 1))
        variances = variances[variances > 1e-10 * variances[0]]
        wanted = (self.variance or 0.95) * variances.sum()
        fixed = max(1, int(self.share * z.shape[1] + 1e-9)) if self.share else self.components
        count = min(len(variances), fixed or 1 + variances.cumsum().searchsorted(wanted))
        axes = z.T @ axes[:, :count] / np.sqrt(variances[:count]) if wide else axes[:, :count]
        # An axis has no sign of its own; fix it, so that all machines agree.
        return axes * np.sign(axes[np.abs(axes).round(9).argmax(axis=0), np.arange(count)])

    def apply(self, state: State, x: Floats) -> Floats:
        z = ZScore().apply(state["scaling"], x)
        components = [z[:, part["inputs"]] @ part["axes"] for part in state["parts"]]
        return np.hstack([z[:, state["passing"]], *components])

    def check(self, state: State, width: int) -> None:
        ZScore().check(expect_part(state, "scaling"), width)
        used = [expect_indices(state, "passing", None, below=width)]
        for part in expect_parts(state, "parts"):
            used.append(expect_indices(part, "inputs", None, below=width))
            inputs, outputs = expect_floats(part, "axes", len(used[-1]), None).shape
            if not 0 < outputs <= inputs:
                raise StateError(f"'axes' makes {outputs} components of {inputs} columns")
        if not np.array_equal(np.sort(np.concatenate(used)), np.arange(width)):
            raise StateError("its parts do not use each column once")

    def columns(self, state: State, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        made = [columns[index] for index in state["passing"]]
        for part in state["parts"]:
            stems = {columns[index].stem for index in part["inputs"]}
            stem = stems.pop() if len(stems) == 1 else JOINED
            prefix = f"{stem}." if len(part["inputs"]) < len(columns) else ""
            made += [Column(f"{prefix}pc_{n + 1}", stem) for n in range(part["axes"].shape[1])]
        return tuple(made)
