"""How far a posterior's spread understates the error in a small sample, and how well it is measured.

Both come from a working model in which the rows' residuals are independent and equally variable.
They depend on the domain, but not on the outcome.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._arguments import Floats
from ._columns import Rows
from ._design import Design


@dataclass(frozen=True)
class SmallSample:
    """For each unit: the variance that its residual adds to an estimate, and the variance the draws show."""

    design: Design
    true: Floats
    shown: Floats
    freedom: float

    @classmethod
    def of_design(cls, design: Design) -> SmallSample:
        variances = np.repeat(1 - design.fractions, design.sizes)
        return cls(design, variances, variances, design.freedom)

    @classmethod
    def of_draws(cls, design: Design, means: Floats, variances: Floats, freedom: float) -> SmallSample:
        """From the moments of the units' multipliers, which facts make both uneven and less variable."""
        fractions = np.repeat(design.fractions, design.sizes)
        return cls(design, (1 - fractions) * means**2 + fractions * (means - 1) ** 2, variances, freedom)

    def correction(self, rows: Rows) -> tuple[float, float]:
        """The factor for a domain's variance, and its degrees of freedom by Satterthwaite's rule."""
        design, largest = self.design, self.design.weights.max()
        scales = design.totals(design.weights[rows] / largest, rows)[0] / largest
        units = np.count_nonzero(scales)
        if units == 0:
            return 1.0, np.inf
        if units == 1 or self.freedom < 0.5:
            return np.nan, 0.0
        parts = scales * self.shown
        sums, squares = np.add.reduceat([parts, parts**2], design.starts, axis=1)
        df = sums.sum() ** 2 / np.maximum(squares, sums**2 / (design.sizes - 1)).sum()
        df = min(df * self.freedom / design.freedom, units - 1)
        return float(scales @ self.true / parts.sum()), max(float(df), 1.0)
