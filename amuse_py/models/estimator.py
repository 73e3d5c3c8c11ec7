"""A classifier or regressor with the transforms before it: fitted, applied and checked as one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from amuse_py.models.decisions import (
    Decision,
    HeldOut,
    Prediction,
    has_two_groups_of_two_classes,
)
from amuse_py.models.policy import ClassWeights, Combine, DecisionRule, Policy
from amuse_py.models.positive_only import without_likely_members
from amuse_py.models.targets import Target, by_target, quartiles, widths
from amuse_py.plugin import (
    AmuseError,
    Classifier,
    Column,
    Floats,
    Ints,
    Parameters,
    Registry,
    Regressor,
    Rows,
    State,
    StateError,
    Transform,
    cross_predict,
)

ROWS_AT_ONCE = 1 << 12


class Estimator(Parameters):
    """A classifier or regressor, with the transforms that prepare its input.

    The training rows hold the targets side by side: numbers, or memberships that sum to 1.
    The outputs are what the classifier or regressor gives for each row, in the same columns.
    A `Decision` for each target turns them into predictions.
    """

    prepare: tuple[Transform, ...]
    classifier: Classifier | None = None
    regressor: Regressor | None = None
    combine: Combine = "vote"
    class_weights: ClassWeights | None = None
    decision: DecisionRule = "balanced"

    @property
    def predictor(self) -> Classifier | Regressor:
        if (predictor := self.regressor or self.classifier) is None:
            raise StateError("it has neither a classifier nor a regressor")
        return predictor

    @property
    def name(self) -> str:
        return self.predictor.name

    @property
    def policy(self) -> Policy:
        return Policy.of(self.classifier, self.class_weights, self.decision, self.combine)

    def is_calibrated(self, state: State) -> bool:
        return any(decision.get("windows") for decision in state.get("decisions", ()))

    @property
    def shares_fits(self) -> bool:
        """Whether targets that have the same rows lose nothing by being fitted together."""
        alone = self.policy.weighs_rows or any(step.uses_labels for step in self.prepare)
        return self.predictor.multi_output and not alone

    def with_defaults(self, registry: Registry) -> Self:
        """With the scaling and the filling in of missing values that its parts need."""
        prepare, predictor = list(self.prepare), self.predictor
        if predictor.scaling and not any(step.scales for step in prepare):
            prepare.append(registry.make(Transform, predictor.scaling))
        takes_missing = [step.takes_missing for step in prepare] + [predictor.takes_missing]
        if not all(takes_missing):
            before = takes_missing.index(False)
            if all(step.name != predictor.imputer for step in prepare[:before]):
                prepare.insert(before, registry.make(Transform, predictor.imputer))
        return self.model_copy(update={"prepare": tuple(prepare)})

    def foresee(self, columns: tuple[Column, ...]) -> tuple[int, tuple[Column, ...]]:
        """How many transforms lead to columns that are known before fitting, and those columns."""
        for count, step in enumerate(self.prepare):
            if (following := step.foresee(columns)) is None:
                return count, columns
            columns = following
        return len(self.prepare), columns

    def after(self, count: int) -> Self:
        """What is left to do with the rows that `prepared` gives for this `count`."""
        return self.model_copy(update={"prepare": self.prepare[count:]})

    def prepared(
        self, rows: Rows, rng: np.random.Generator, count: int | None = None
    ) -> tuple[list[State], Rows]:
        """Weigh the rows and fit the first `count` transforms: their states, and the new rows."""
        rows = _balanced(rows, self.policy.weight_ratio) if self.policy.weighs_rows else rows
        states = []
        for step in self.prepare[:count]:
            if rows.numeric and step.uses_labels:
                state = step.fit(binned := _as_classes(rows), rng)
                rows = rows[
                    step.spare(state, replace(binned, tracks=np.arange(len(rows.x)))).tracks
                ]
            else:
                rows = step.spare(state := step.fit(rows, rng), rows)
            unlabelled = None if rows.unlabelled is None else step.apply(state, rows.unlabelled)
            x, columns = step.apply(state, rows.x), step.columns(state, rows.columns)
            rows = replace(rows, x=x, columns=columns, unlabelled=unlabelled)
            states.append(state)
        return states, rows

    def applied(self, states: Sequence[State], x: Floats) -> Floats:
        """`x` after the transforms that these states are of."""
        x = x.astype(np.float64, copy=False)
        for step, fitted in zip(self.prepare, states, strict=False):
            x = step.apply(fitted, x)
        return x

    def fit(
        self,
        rows: Rows,
        rng: np.random.Generator,
        targets: Sequence[Target],
        counts: Ints | None = None,
    ) -> State:
        """`counts` says how many consecutive rows each item has. By default a track is one item."""
        hold_out = self.policy.calibrates or targets[0].positive_only
        return self.fit_held_out(rows, rng, targets, counts, hold_out)[0]

    def fit_held_out(
        self,
        rows: Rows,
        rng: np.random.Generator,
        targets: Sequence[Target],
        counts: Ints | None = None,
        hold_out: bool = True,
    ) -> tuple[State, list[Floats]]:
        """As `fit`, and each target's outputs from fits without the row's group, or else NaN."""
        each = np.split(rows.y, np.cumsum(widths(targets)[:-1]), axis=1)
        calibrated = hold_out and not rows.numeric
        if calibrated and not any(has_two_groups_of_two_classes(y, rows.groups) for y in each):
            rows = replace(rows, groups=rows.tracks)
        state, outputs = self._fit(rows, rng, hold_out)
        if counts is None:
            counts = np.diff(np.flatnonzero(np.diff(rows.tracks, prepend=-1, append=-1)))
        held_out = [
            HeldOut(part, y, rows.tracks, rows.groups, counts, self.policy)
            for part, y in zip(by_target(outputs, targets), by_target(rows.y, targets), strict=True)
        ]
        if targets[0].positive_only:
            fit = partial(self._fit, rng=rng, hold_out=True)
            outputs_of = partial(self._outputs, width=2)
            state, held_out[0] = without_likely_members(held_out[0], rows, fit, outputs_of)
        if self.policy.calibrates or rows.numeric:
            pairs = zip(targets, held_out, strict=True)
            state = state | {"decisions": [Decision.fit(*pair).spec() for pair in pairs]}
        return state, [part.outputs for part in held_out]

    def _fit(self, rows: Rows, rng: np.random.Generator, hold_out: bool) -> tuple[State, Floats]:
        """The state without decisions, and the held-out outputs; NaN unless `hold_out`."""
        outputs = np.broadcast_to(np.nan, rows.y.shape)
        totals = rows.weights @ rows.y
        if not rows.numeric and np.count_nonzero(totals) < 2:
            return {"constant": int(totals.argmax())}, outputs
        # Whatever has seen labels must be fitted again for each held-out fold.
        uses_labels = [step.uses_labels for step in self.prepare]
        count = uses_labels.index(True) if any(uses_labels) else len(uses_labels)
        states, rows = self.prepared(rows, rng, count)
        rest = self.after(count)
        later, final = rest.prepared(rows, rng) if rest.prepare else ([], rows)
        prepared = self._as_predictor_takes(final)
        if hold_out and not rest.prepare:
            fitted, outputs = self.predictor.fit_held_out(prepared, rng)
            outputs = self._as_outputs(outputs, rows.y.shape[1])
        else:
            fitted = self.predictor.fit(prepared, rng)
            if hold_out:

                def fit_predict(train: Rows, x: Floats) -> Floats:
                    return rest._outputs(rest._fit(train, rng, False)[0], x, rows.y.shape[1])

                outputs = cross_predict(rows, fit_predict, rng)
        return {"prepare": states + later, self.predictor.kind: fitted}, outputs

    def _as_predictor_takes(self, rows: Rows) -> Rows:
        """To a regressor, memberships are numbers."""
        if rows.numeric or self.classifier:
            return rows
        degrees = rows.y[:, 1::2] * (rows.y.shape[1] // 2)
        return replace(rows, y=degrees, classes=rows.classes[1::2], joint=False, numeric=True)

    def _as_outputs(self, scores: Floats, width: int) -> Floats:
        """A regressor's memberships become the scores of no and yes."""
        if scores.shape[1] == width:
            return scores
        degrees = scores.clip(0, 1)
        return np.stack([1 - degrees, degrees], axis=2).reshape(len(scores), width)

    def n_features_used(self, state: State, columns: tuple[Column, ...]) -> int:
        """How many of the columns it reads. A projection needs all that go into it."""
        for step, fitted in zip(self.prepare, state.get("prepare", ()), strict=False):
            if not set(following := step.columns(fitted, columns)) <= set(columns):
                break
            columns = following
        return len(columns)

    def check(self, state: State, columns: tuple[Column, ...], targets: Sequence[Target]) -> None:
        """Raise `StateError` unless state from a file fits these columns and targets."""
        width, predictor = sum(widths(targets)), self.predictor
        if any(not (t.is_graded if self.regressor else t.classes) for t in targets):
            raise StateError(f"a {predictor.kind} cannot predict its targets")
        for decision, target in zip(decisions_of(state, targets), targets, strict=True):
            decision.check(len(target.classes))
        if "constant" in state:
            if type(state["constant"]) is not int or not 0 <= state["constant"] < width:
                raise StateError("'constant' is not the index of a class")
            return
        for step, fitted in zip(self.prepare, state["prepare"], strict=True):
            step.check(fitted, len(columns))
            columns = step.columns(fitted, columns)
        outputs = len(targets) if self.regressor else width
        predictor.check(state[predictor.kind], len(columns), outputs)

    def predict(
        self,
        state: State,
        columns: tuple[Column, ...],
        targets: Sequence[Target],
        tests: Iterable[tuple[Floats, Ints]],
    ) -> Iterator[list[Prediction]]:
        """For each test, of rows and each item's count of them: a prediction of each target."""
        used = self.n_features_used(state, columns)
        for x, counts in tests:
            predictions = self.decide(state, targets, self.outputs(state, x, targets), counts)
            yield [prediction._replace(columns=used) for prediction in predictions]

    def decide(
        self, state: State, targets: Sequence[Target], outputs: Sequence[Floats], counts: Ints
    ) -> list[Prediction]:
        """For each target, the prediction of each item from the outputs for its `counts` rows."""
        parts = zip(decisions_of(state, targets), targets, outputs, strict=True)
        policy = self.policy
        return [decision.predict(target, part, counts, policy) for decision, target, part in parts]

    def outputs(self, state: State, x: Floats, targets: Sequence[Target]) -> list[Floats]:
        """For each target: each row's number, or its uncalibrated score of each class."""
        return by_target(self._outputs(state, x, sum(widths(targets))), targets)

    def _outputs(self, state: State, x: Floats, width: int) -> Floats:
        if "constant" in state:
            return np.eye(width)[np.full(len(x), state["constant"])]
        outputs, predictor = np.empty((len(x), width)), self.predictor
        for first in range(0, len(x), ROWS_AT_ONCE):
            part = self.applied(state["prepare"], x[first : first + ROWS_AT_ONCE])
            scores = np.asarray(predictor.predict(state[predictor.kind], part))
            allowed = (width, width / 2) if self.regressor else (width,)
            shapes = [(len(part), columns) for columns in allowed]
            if scores.shape not in shapes or not np.isfinite(scores).all():
                what = (
                    "number for each row and target"
                    if self.regressor
                    else "score for each row and class"
                )
                raise AmuseError(f"{predictor.name} did not give a finite {what}")
            outputs[first : first + ROWS_AT_ONCE] = self._as_outputs(scores, width)
        return outputs


def decisions_of(state: State, targets: Sequence[Target]) -> list[Decision]:
    return list(map(Decision.model_validate, state.get("decisions", [{}] * len(targets))))


def _as_classes(rows: Rows) -> Rows:
    """Rows of one number, as a transform that needs classes sees them."""
    bins = np.eye(4)[quartiles(rows.y[:, 0])]
    return replace(rows, y=bins, classes=tuple("1234"), numeric=False)


def _balanced(rows: Rows, ratio: float) -> Rows:
    """The rows with the same total weight in every class, as far as this ratio of weights goes."""
    totals = rows.weights @ rows.y
    shares = np.minimum(totals.max() / np.where(totals > 0, totals, 1), ratio)
    shares *= totals.sum() / (shares @ totals)
    factors = rows.y @ shares
    # With several categories, row weights cannot balance every class, so y is rescaled too.
    y = rows.y * shares / factors[:, None] if rows.joint else rows.y
    return replace(rows, y=y, weights=rows.weights * factors)
