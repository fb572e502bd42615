"""How far the draws' spread understates the error in a small sample, and how well it is measured.

Both come from a working model in which the rows' residuals are independent and equally variable.
They depend on the domain, but not on the outcome.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._arguments import Floats
from ._columns import Rows
from ._design import Design
from ._draws import Draws

_PROBE = 2**21  # Units times draws that are enough to measure what raking does to the units' variances.
_NO_VARIANCE = 1e-9  # A part of the variance that is only the error of raking.


class Correction(NamedTuple):
    factor: float
    """For the variance of the draws."""
    df: float


@dataclass(frozen=True)
class SmallSample:
    """For each unit, the relative variance that its residual adds to an estimate, and that the draws show."""

    design: Design
    true: Floats
    shown: Floats

    @classmethod
    def of_design(cls, design: Design) -> SmallSample:
        return cls(design, 1 - design.unit_fractions, 1 - design.unit_fractions)

    @classmethod
    def of_draws(cls, design: Design, draws: Draws) -> SmallSample:
        """From each unit's share of the weights, which raking makes both uneven and less variable."""
        fractions, rows = design.unit_fractions, np.arange(draws.weights.size)
        final = design.unit_totals(draws.weights / draws.weights.sum())
        shares = np.divide(1, final, out=np.zeros_like(final), where=final > 0)
        true = (
            1
            - fractions
            + fractions * (1 - design.unit_totals(design.weights / design.weights.sum()) * shares) ** 2
        )

        def squares(source: Draws) -> Floats:
            total = np.zeros(final.size)
            for block in source.blocks(rows, min(draws.count, max(_PROBE // final.size, 16)), design.unit):
                block /= block.sum(axis=1, keepdims=True)
                block *= shares
                block -= 1
                total += np.einsum("ij,ij->j", block, block)
            return total

        # The same draws without raking have a known variance, so dividing by theirs removes most noise.
        kept = squares(draws)[1:] / np.maximum(squares(draws.without_factors())[1:], np.finfo(float).tiny)
        return cls(design, true, (1 - fractions) * np.append(0, kept))

    def correction(self, rows: Rows, influence: Floats) -> Correction:
        """For an estimate that sums the rows' residuals times `influence`. The df are Satterthwaite's."""
        design, unit = self.design, self.design.unit[rows]
        units, place = np.unique(unit[unit > 0], return_inverse=True)
        if units.size == 0:
            return Correction(1.0, np.inf)
        scales = np.bincount(place, (influence[unit > 0] / np.abs(influence).max()) ** 2)
        parts = scales * self.shown[units]
        # The part of the variance, and so of the degrees of freedom, that the facts leave.
        left = float(parts.sum() / (scales @ (1 - design.unit_fractions[units])))
        if units.size == 1 or not left > _NO_VARIANCE:
            return Correction(np.nan, 0.0)
        strata, stratum = np.unique(design.unit_strata[units], return_inverse=True)
        sums, squares = np.bincount(stratum, parts), np.bincount(stratum, parts**2)
        df = min(left, 1) * sums.sum() ** 2 / np.maximum(squares, sums**2 / (design.sizes[strata] - 1)).sum()
        return Correction(
            float(scales @ self.true[units] / parts.sum()), max(min(float(df), units.size - 1), 1.0)
        )

    def freedom(self, rows: Rows) -> float:
        """The textbook's degrees of freedom for these rows: their units less their strata."""
        units = np.unique(self.design.unit[rows])
        return max(units.size - np.unique(self.design.unit_strata[units]).size, 1)


@dataclass(frozen=True)
class Uncorrected:
    """For draws that are taken as they are, with these degrees of freedom."""

    df: float

    def correction(self, rows: Rows, influence: Floats) -> Correction:
        df = min(self.df, rows.size - 1) if self.df < np.inf else self.df
        return Correction(1.0 if df else np.nan, df)

    def freedom(self, rows: Rows) -> float:
        return self.df
