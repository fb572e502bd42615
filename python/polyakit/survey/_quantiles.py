"""Quantiles: their draws, and Woodruff's standard error."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._arguments import Floats
from ._columns import Rows
from ._domains import Part, Results
from ._estimate import Estimate, summarize
from ._simulation import Simulation

_LEVEL_SLACK = 1e-10  # Or rounding could move a share that is exactly the level to below it.


def estimate_quantiles(
    simulation: Simulation, values: Floats, parts: list[Part], levels: Floats, *, is_keyed: bool
) -> Results:
    draws, spread = simulation.draws, simulation.spread
    stretch = np.full(draws.count, spread.stretch)
    ordered = [part.rows[np.argsort(values[part.rows], kind="stable")] for part in parts]
    shares = [draws.weights[rows].cumsum() / draws.weights[rows].sum() for rows in ordered]
    places = [_places(each, levels) for each in shares]
    # Stretching a quantile's few distinct draws would be crude, so its distribution function is.
    drawn_places = draws.quantile_places(ordered, levels - _LEVEL_SLACK, stretch)
    totals = draws.totals(
        (rows, np.array([np.ones(rows.size), *(values[rows] <= point for point in values[rows[each]])]))
        for rows, each in zip(ordered, places, strict=True)
    )
    results = {}
    for j, (part, rows, (whole, *up_to)) in enumerate(zip(parts, ordered, totals, strict=True)):
        correction = simulation.sample.correction(rows, draws.weights[rows])
        sorted_values = np.append(values[rows], np.nan)  # A draw that gives the rows no weight has place -1.
        for level, place, drawn, count in zip(
            levels.tolist(), places[j], sorted_values[drawn_places[j]], up_to, strict=True
        ):
            one, value = (
                part.within(level) if is_keyed else part,
                spread.quantile(float(sorted_values[place]), drawn),
            )
            estimate = summarize(one.name, value, value + (drawn - value) / stretch, spread, correction)
            if estimate._centre is not None:
                estimate = replace(estimate, draws=drawn, _centre=value)
            if spread.is_about_weights and estimate.se > 0:
                share = summarize("", count[0] / whole[0], count[1:] / whole[1:], spread, correction)
                estimate = replace(
                    estimate, se=_woodruff(sorted_values, shares[j], place, share) or estimate.se
                )
            results[one.key] = estimate
    return results


def _places(shares: Floats, levels: Floats) -> Rows:
    return np.minimum(np.searchsorted(shares, levels - _LEVEL_SLACK), shares.size - 1)


def _woodruff(values: Floats, shares: Floats, place: int, share: Estimate) -> float:
    """From the quantiles at the ends of the 95% interval for the `share` up to a quantile.

    It is steadier than the spread of the draws, which hangs on the few gaps beside the quantile.
    """
    from scipy.special import stdtrit

    student = stdtrit(share.df, 0.975)
    ends = shares[place] + np.array([-1, 1]) * student * share.se
    if not 0 < ends[0] <= ends[1] < 1:  # Too far in the tail for it.
        return 0.0
    low, high = values[_places(shares, ends)]
    return float((high - low) / (2 * student))
