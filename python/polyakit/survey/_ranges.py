"""The values, in each draw, of facts that are known only within ranges.

They have the normal law that the draws show once they meet the exact facts, cut to the ranges.
"""

from __future__ import annotations

import numpy as np

from .._arguments import Floats
from .._native import core
from ._calibration import Calibration, Equations
from ._cells import split_span
from ._spread import Spread

_CENTRE_DRAWS = 1000  # Pairs, with a fixed seed, so that the weights do not depend on the user's.
_LEAST_VARIANCE = 1e-3  # Of a simple sample's. The design may show none, and the rows can still be raked.
_MOST_HALVINGS = 6


class RangeLaw:
    """Works on the totals of `columns`, which span what the exact facts leave free of the ranges."""

    def __init__(self, calibration: Calibration) -> None:
        self._calibration, weights = calibration, calibration.exact_weights
        ends = calibration.open_ranges.joined(*calibration.limits)
        gram = calibration.gram(weights)
        free = calibration.residuals(calibration.open_ranges.columns, calibration.cells.gram)
        free = calibration.residuals(free @ split_span(free, calibration.cells.gram)[0], gram)
        self.columns: Floats = Equations(free, np.zeros(free.shape[1])).whitened(gram).columns
        totals = calibration.totals(weights)
        self.origin: Floats = totals @ self.columns
        self._inner = calibration.totals(calibration.inner_weights) @ self.columns - self.origin
        # Deviations u from the origin are inside if `rows @ u <= room`. The user's ranges come first.
        self._rows, self._room = ends.columns.T @ gram @ self.columns, ends.slack(totals)

    def deviations(self, totals: Floats, spread: Spread) -> Floats:
        """A row for each draw, from its totals of the features."""
        if self._calibration.keeps_size:
            totals = totals / totals[:, :1]
        return spread.deviations(self.origin, (totals @ self.columns).T).T

    def root(self, deviations: Floats) -> Floats:
        """The Cholesky factor of the covariance that some draws' deviations show."""
        floor = _LEAST_VARIANCE / np.count_nonzero(self._calibration.base) * np.eye(self.origin.size)
        return np.linalg.cholesky(deviations.T @ deviations / len(deviations) + floor)

    def cut(self, deviations: Floats, root: Floats, seed: int) -> Floats:
        """Keeps the draws that are within the ranges, so a wide one does nothing. Draws the rest anew."""
        given = self._calibration.open_ranges.targets.size
        is_outside = (deviations @ self._rows[:given].T > self._room[:given]).any(axis=1)
        has_room = self._rows @ self._inner < self._room
        rows, start = self._rows[has_room] @ root, np.linalg.solve(root, self._inner)
        cut = deviations.copy()
        cut[is_outside] = (
            core.survey.truncated_normal(rows, self._room[has_room], start, int(is_outside.sum()), seed)
            @ root.T
        )
        return cut

    def centre(self, root: Floats) -> tuple[Floats, Floats]:
        """The law's mean deviation, or as near it as raking can go; and the weights that have it."""
        normals = np.random.default_rng(0).normal(size=(_CENTRE_DRAWS, self.origin.size)) @ root.T
        centre = self.cut(np.vstack([normals, -normals]), root, 0).mean(axis=0)
        for _ in range(_MOST_HALVINGS):
            if (weights := self._calibration.rake(self.equations(centre))) is not None:
                return centre, weights
            centre = (centre + self._inner) / 2
        return self._inner, self._calibration.inner_weights

    def equations(self, deviations: Floats) -> Equations:
        return self._calibration.exact.joined(self.columns, self.origin + deviations)
