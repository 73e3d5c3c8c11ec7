"""Learns a category from positive examples alone, among other rows that may be members too."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from amuse_py.models.calibration import EVEN, Calibration
from amuse_py.models.decisions import HeldOut
from amuse_py.plugin import Floats, Ints, Rows, State

DOUBT = 3
"""The prior odds against there being unlisted members that the features can find."""


@dataclass(frozen=True, eq=False)
class HeldOutMembers(HeldOut):
    """Held-out outputs of the second fit, whose calibration gives the chance of being a member."""

    evidence: float
    """The first fit's evidence against chance. The second omits rows, and so looks too good."""

    def calibration(self, scores: Floats, y: Floats, rows: Ints | slice) -> Calibration:
        listed = super().calibration(scores, y, rows)
        likely = _with_unlisted_members(listed.probabilities(scores)[:, 1], y[:, 1])
        members = super().calibration(scores, np.c_[1 - likely, likely], rows)
        # Without evidence the chances stay near the base rate, and only rank the rows.
        odds = np.expm1(np.clip(self.evidence, 0.05, 20)) / DOUBT
        base_rate = tuple(np.log(y.mean(axis=0) + members.floor).tolist())
        return Calibration(
            floor=members.floor,
            slopes=(0, *members.slopes),
            biases=(base_rate, *members.biases),
            weights=(sum(members.weights) / odds, *members.weights),
            offsets=listed.offsets,
            evidence=self.evidence,
        )


def without_likely_members(
    first: HeldOut,
    rows: Rows,
    fit: Callable[[Rows], tuple[State, Floats]],
    outputs_of: Callable[[State, Floats], Floats],
) -> tuple[State, HeldOut]:
    """Fit again without the unlisted rows that look like members (Liu et al. 2002).

    A model that had learnt them as "no" would say so again, though they are the very tracks that
    the user is looking for.
    """
    balanced = first.policy._replace(balances_decision=True, even_ratio=EVEN)
    calibration = replace(first, policy=balanced).calibration(first.outputs, rows.y, slice(None))
    unlisted = rows.y[:, 1] == 0
    likely = unlisted & (calibration.reweighted(first.outputs)[:, 1] > 0.5)
    likely &= likely.sum() < unlisted.sum()
    outputs = np.empty(rows.y.shape)
    state, outputs[~likely] = fit(rows[~likely])
    outputs[likely] = outputs_of(state, rows.x[likely])
    second = replace(first, outputs=outputs)
    return state, HeldOutMembers(**vars(second), evidence=calibration.evidence)


def _with_unlisted_members(chances: Floats, listed: Floats) -> Floats:
    """Each row's chance of being a member, from that of being listed (Elkan & Noto 2008).

    The share of the members that are listed is read off the rows that look most like members.
    """
    known = ~np.isnan(chances)
    if not (listed[known] > 0).any():
        return listed
    share = listed[chances >= np.median(chances[known & (listed > 0)])].mean()
    odds = np.nan_to_num(chances / np.maximum(1 - chances, 1e-12))
    return np.maximum(listed, np.minimum(1, odds * (1 - share) / share))
