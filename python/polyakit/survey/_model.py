"""Turns a design and its facts into one constrained Dirichlet. docs/surveys.md derives the formulas.

A variable is a unit's multiplier of its design weights, divided by the number of variables.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._arguments import Floats, require_memory
from .._dirichlet import ConstrainedDirichlet
from .._polytope import InfeasibleError
from .._tables import name_rows
from ._design import Design
from ._facts import Fact, read_range


@dataclass(frozen=True)
class Model:
    dirichlet: ConstrainedDirichlet
    stretch: float
    """What a statistic's deviations must be multiplied by to have the design's variance."""
    freedom: float
    """The design's degrees of freedom, less those that the facts take."""


class _Row(NamedTuple):
    """A statement that `totals @ multipliers` is equal to `bound`, or at most it."""

    fact: Fact
    totals: Floats
    bound: float


def build_model(design: Design, facts: list[Fact], weight_bounds: Any, concentration: float | None) -> Model:
    low, high = _read_bounds(weight_bounds)
    tightening = 1.0 if concentration else _tightening(design, min(1 - low if low else np.inf, high - 1))
    matched = (tightening * (design.sizes - 1) / (1 - design.fractions) - 1) / design.sizes
    alphas, sizes = np.full_like(matched, concentration) if concentration else matched, design.sizes

    ranges = [fact for fact in facts if 0 < fact.high - fact.low < np.inf]
    # A tightened draw needs a tightened range. Each gets a pair of variables, a stratum of their own,
    # whose Beta law places the value in the range with 1 / tightening of the uniform's variance.
    placed = ranges if tightening > 1 else []
    alphas = np.append(alphas, [(3 * tightening - 1) / 2] * len(placed))
    sizes = np.append(sizes, np.full(len(placed), 2))
    count = int(sizes.sum())

    equal = [_row(design, fact, fact.low) for fact in facts if fact.low == fact.high]
    for i, fact in enumerate(placed):
        _, totals, bound = _row(design, fact, (fact.low + fact.high) / 2)
        reach = _width(design, fact) / 4
        equal.append(_Row(fact, np.concatenate([totals, np.zeros(2 * i), [reach, -reach]]), bound))
    unequal = [
        _row(design, fact, end, sign)
        for fact in facts
        for sign, end in ((-1, fact.low), (1, fact.high))
        if fact.low < fact.high and np.isfinite(end)
    ]
    (A_eq, b_eq), (A_ub, b_ub) = _stack(equal, count), _stack(unequal, count)
    bounds = None
    if weight_bounds is not None:
        bounds = np.array([[low, high]] * design.units + [[0, np.inf]] * 2 * len(placed)) / count
    try:
        dirichlet = ConstrainedDirichlet(
            np.repeat(alphas, sizes),
            A_eq=_with_strata(A_eq, sizes),
            b_eq=np.append(b_eq, sizes / count),
            A_ub=A_ub,
            b_ub=b_ub,
            bounds=bounds,
        )
    except InfeasibleError as error:
        rows = [equal[i] for i in error.eq_rows if i < len(equal)] + [unequal[i] for i in error.ub_rows]
        culprits = [*dict.fromkeys(str(row.fact) for row in rows)]
        culprits += [f"weight_bounds ({low:g} to {high:g})"] * bool(error.lower_bounds or error.upper_bounds)
        raise InfeasibleError(f"no weights on this sample meet all of {' and '.join(culprits)}") from None
    if zeros := dirichlet.polytope.zero_variables:
        dropped = name_rows(design.frame, np.isin(design.unit, zeros))
        raise InfeasibleError(f"the known facts can be met together only by giving no weight to {dropped}")
    freedom = dirichlet.polytope.dim - sum(_share_learnt(design, fact) for fact in ranges)
    return Model(dirichlet, float(np.sqrt(tightening)), freedom)


def _read_bounds(weight_bounds: Any) -> tuple[float, float]:
    low, high = read_range((0, None) if weight_bounds is None else weight_bounds, "weight_bounds")
    if not (low <= 0.99 and high >= 1.01):
        raise ValueError(
            "weight_bounds are multiples of the design weights, with low at most 0.99 "
            f"and high at least 1.01, not {weight_bounds}"
        )
    return max(low, 0), high


def _tightening(design: Design, margin: float) -> float:
    """The factor by which the draws' variance is made too small, to be restored in each statistic.

    Strata of two to four units would need an alpha of 1/2 or less, on which facts cannot be conditioned.
    Bounds at a `margin` from 1 would cut off variance, unless they lie beyond the furthest unit's draw.
    """
    precision = (design.sizes - 1) / (1 - design.fractions)
    furthest = np.sqrt(2 * np.log(design.units)) + 1.5  # In standard deviations.
    least_alpha = max(float(((precision - 1) / design.sizes).min() < 0.55), (furthest / margin) ** 2)
    return max(1.0, float(((least_alpha * design.sizes + 1) / precision).max()))


def _row(design: Design, fact: Fact, value: float, sign: int = 1) -> _Row:
    counts = design.totals(1.0)[0]
    if fact.is_total:
        origin, bound = 0.0, value
    elif np.abs(design.deviations(counts)).max() <= 1e-12 * counts.max():
        # The population's size is fixed, so this is a total: a share stays sparse, a range's rows parallel.
        origin = fact.values.min()
        bound = (value - origin) * design.weights.sum()
    else:
        origin, bound = value, 0.0
    totals, fixed = design.totals(fact.values - origin)
    return _Row(fact, sign * totals, sign * (bound - fixed))


def _width(design: Design, fact: Fact) -> float:
    """A range's width in the units of its rows."""
    return (fact.high - fact.low) * (1 if fact.is_total else float(design.weights.sum()))


def _share_learnt(design: Design, fact: Fact) -> float:
    """The part of a degree of freedom that a range takes: all if it is narrow, none if it is wide."""
    centre = 0 if fact.is_total else np.average(fact.values, weights=design.weights)
    variance = design.variance(design.totals((fact.values - centre) / _width(design, fact))[0])
    return variance / (variance + 1 / 12)


def _stack(rows: list[_Row], count: int) -> tuple[Floats, Floats]:
    require_memory((4, len(rows), count), "the known facts")
    matrix, bounds = np.zeros((len(rows), count)), np.zeros(len(rows))
    for i, (_, totals, bound) in enumerate(rows):
        scale = np.abs(totals).max() or 1.0
        matrix[i, : totals.size], bounds[i] = totals / scale, bound / scale / count
    return matrix, bounds


def _with_strata(matrix: Floats, sizes: Any) -> Any:
    """Adds a row that sums each stratum."""
    count = matrix.shape[1]
    if sizes.size * count < 100_000:  # Loading SciPy would take longer than the whole job.
        return np.vstack([matrix, np.repeat(np.eye(sizes.size), sizes, axis=1)])
    from scipy import sparse

    strata = sparse.csr_array((np.ones(count), np.arange(count), np.append(0, sizes.cumsum())))
    return sparse.vstack([sparse.csr_array(matrix), strata], format="csr")
