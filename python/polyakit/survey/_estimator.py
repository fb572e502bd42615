"""Makes an `Estimate` from a *series*: a statistic under the sample's own weights, then in each draw."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from .._arguments import Floats
from .._tables import find_column
from ._calibration import Calibration
from ._columns import Rows
from ._domains import Part, Results
from ._estimate import Estimate, Trials, summarize
from ._simulation import Simulation
from ._small_sample import Correction
from ._spread import length

_RARE_SHARE = 0.25  # A share is near 0 if it is below this,
_FEW_CASES = 30  # and is known no better than from this many cases in a simple sample.
_CERTAIN = 1e-7  # A standard error below this part of a share is only the error of raking.


class Estimator:
    def __init__(self, calibration: Calibration, simulation: Simulation) -> None:
        self._design, self._simulation, self._weights = (
            calibration.design,
            simulation,
            simulation.draws.weights,
        )
        self._known: dict[tuple[Any, ...], tuple[float, float]] = {}
        for fact in calibration.facts:
            variable = fact.variable
            if (
                fact.per == 1 or fact.high == 0 or not variable.gaps
            ):  # Or it counts rows that have no value too.
                category = None if fact.code is None else variable.labels[fact.code]
                self._known[fact.statistic, variable.column, category] = (
                    fact.low * fact.per,
                    fact.high * fact.per,
                )

    def correction(self, rows: Rows, influence: Floats | None = None) -> Correction:
        return self._simulation.sample.correction(
            rows, self._weights[rows] if influence is None else influence
        )

    def plain(self, part: Part, series: Floats, correction: Correction | None = None) -> Estimate:
        spread, raw = self._simulation.spread, series[1:]
        value = spread.value(float(series[0]), raw)
        return summarize(part.name, value, raw, spread, correction or self.correction(part.rows))

    def vector(self, part: Part, series: Floats, labels: Any = None) -> Results:
        """An estimate from a series, or one from each column of several."""
        if series.ndim == 1:
            return {part.key: self.plain(part, series)}
        parts = map(part.within, range(series.shape[1]) if labels is None else labels)
        correction = self.correction(part.rows)
        return {one.key: self.plain(one, each, correction) for one, each in zip(parts, series.T, strict=True)}

    def linear(self, part: Part, series: Floats, values: Floats, divisor: float) -> Estimate:
        """For a statistic that varies as the weighted total of `values`, over the divisor, does."""
        weights = self._weights[part.rows]
        shares = weights / weights.sum()
        sd = length(np.sqrt(shares) * (values - shares @ values)) * (weights.sum() / divisor)
        return self._with_deff(self.plain(part, series), part.rows, sd)

    def share(self, part: Part, series: Floats, correction: Correction | None = None) -> Estimate:
        """Near 0 or 1 the draws' interval is too short, so there it is Korn and Graubard's."""
        estimate, rows, trials = self.plain(part, series, correction), part.rows, None
        share = max(min(estimate.value, 1 - estimate.value), 0)
        is_known = estimate.se < _CERTAIN * share
        is_few = share == 0 or share**2 * (1 - share) < _FEW_CASES * estimate.se**2
        if share < _RARE_SHARE and is_few and estimate.df < np.inf and not is_known:
            unsampled = float(1 - self._design.unit_fractions[self._design.unit[rows]].mean())
            kish = length(self._weights[rows] / self._weights[rows].sum()) ** -2
            effective = share * (1 - share) / estimate.se**2 if share else kish / unsampled
            trials = Trials(
                min(effective, rows.size / unsampled), rows.size, self._simulation.sample.freedom(rows)
            )
        estimate = self._with_deff(estimate, rows, np.sqrt(share * (1 - share)))
        return replace(estimate, _limits=(0.0, 1.0), _trials=trials)

    def count(self, part: Part, series: Floats, whole: Floats, correction: Correction) -> Estimate:
        """A rare category gets its share's interval, times the domain's size."""
        share, size = self.share(part, series / whole, correction), float(whole[0])
        trials = share._trials._replace(size=size) if share._trials and share.value < _RARE_SHARE else None
        sd = size * np.sqrt(share.value * (1 - share.value))
        estimate = self._with_deff(self.plain(part, series, correction), part.rows, sd)
        return replace(estimate, _limits=(0.0, np.inf), _trials=trials)

    def within_known(
        self, estimate: Estimate, statistic: str, column: Hashable, category: Any = None, *, is_domain: bool
    ) -> Estimate:
        """Keeps the interval to what a fact about this very statistic allows."""
        known = self._known.get((statistic, find_column(self._design.frame, column), category))
        if known is None or (is_domain and not (category is not None and known[1] == 0)):
            return estimate
        low, high = estimate._limits
        return replace(estimate, _limits=(max(low, known[0]), min(high, known[1])))

    def _with_deff(self, estimate: Estimate, rows: Rows, sd: float) -> Estimate:
        """`sd` is the statistic's in a sample of one row."""
        unsampled = 1 - rows.size / self._weights[rows].sum() if self._design.fractions.any() else 1
        return replace(
            estimate, deff=float((np.float64(estimate.se) / sd) ** 2 * (rows.size - 1) / unsampled)
        )
