"""The exact constrained Polya posterior of the units' multipliers, about the raked weights."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._arguments import Floats, require_memory
from .._dirichlet import ConstrainedDirichlet
from ._calibration import Calibration, Equations
from ._columns import Rows
from ._draws import Draws
from ._multipliers import Table
from ._simulation import Simulation
from ._small_sample import Uncorrected
from ._spread import PosteriorSpread

_CANCELLED = 1e-9  # A fact's total in a unit that is this small beside its terms is zero.


def from_polya(
    calibration: Calibration, concentration: float, count: int, chains: int, threads: int, **options: Any
) -> tuple[Simulation, Floats]:
    """The draws, and their mean weights; or the raked ones, if scaling has taken those past a bound.

    `options` go to `ConstrainedDirichlet.sample`. A variable is a multiplier over the number of units.
    """
    design, weights = calibration.design, calibration.inner_weights
    require_memory((2, count, 1 + design.units), "the draws of the weights")
    table = np.ones((count, 1 + design.units))
    if design.units:
        draws = (
            _distribution(calibration, weights, concentration)
            .sample(count // chains, chains=chains, **options)
            .draws
        )
        np.multiply(draws.reshape(count, -1), design.units, out=table[:, 1:])
    scales = np.ones(count)
    if calibration.fixes_size:
        sizes = table @ design.unit_totals(design.weights) if calibration.keeps_size else calibration.size
        scales = sizes / (table @ design.unit_totals(weights))
    mean = weights * (scales @ table / count)[design.unit] if calibration.binding else weights
    low, high = calibration.bounds or (0, np.inf)
    live = weights > 0
    is_within = (low * design.weights[live] <= mean[live]) & (mean[live] <= high * design.weights[live])
    simulated = Draws.unraked(weights, design.unit, Table(table, scales), threads)
    simulation = Simulation(simulated, PosteriorSpread(chains=chains), Uncorrected(np.inf))
    return simulation, mean if is_within.all() else weights


def _distribution(calibration: Calibration, weights: Floats, concentration: float) -> ConstrainedDirichlet:
    design, equalities = calibration.design, calibration.equalities
    # The draws are scaled to the size afterwards. Conditioning on it, with multipliers that already
    # average 1, would fix the share of the rows that have large weights.
    if calibration.fixes_size:
        equalities = Equations(equalities.columns[:, :-1], equalities.targets[:-1])
    A_eq, _ = _unit_rows(calibration, weights, equalities)
    A_ub, b_ub = _unit_rows(calibration, weights, calibration.open_ranges)
    distribution = ConstrainedDirichlet(
        np.full(design.units, concentration),
        A_eq=_with_strata(A_eq, design.sizes),
        b_eq=np.append(A_eq.sum(axis=1), design.sizes) / design.units,  # The raked weights meet these.
        A_ub=A_ub,
        b_ub=b_ub / design.units,
        bounds=_bounds(calibration, weights) if calibration.bounds else None,
    )
    if distribution.polytope.dim == 0:
        raise ValueError(
            "with concentration the rows of a unit are reweighted alike, and the facts fix all "
            f"{design.units} units' weights, which would leave no variance; leave concentration out"
        )
    return distribution


def _unit_rows(calibration: Calibration, weights: Floats, equations: Equations) -> tuple[Floats, Floats]:
    """The equations in terms of the multipliers, each scaled to have 1 as its largest entry."""
    design, cells = calibration.design, calibration.cells
    require_memory((4, equations.targets.size, design.units), "the known facts")
    rows, targets = [], []
    for column, target in zip(equations.columns.T, equations.targets, strict=True):
        terms = weights / calibration.size * cells.features.native.predictors(column)[cells.of_row]
        totals = design.unit_totals(terms)
        if (scale := np.abs(totals[1:]).max()) > _CANCELLED * np.abs(terms).max():
            rows.append(totals[1:] / scale)
            targets.append((target - totals[0]) / scale)
    return np.reshape(rows, (len(rows), design.units)), np.array(targets)


def _bounds(calibration: Calibration, weights: Floats) -> Floats:
    """What keeps every row of a unit within the bounds."""
    assert calibration.bounds
    design, rows = calibration.design, np.flatnonzero(weights)
    lows, highs = np.outer(calibration.bounds, calibration.base[rows] / weights[rows])
    bounds = np.tile([0, np.inf], (1 + design.units, 1))
    np.maximum.at(bounds[:, 0], design.unit[rows], lows)
    np.minimum.at(bounds[:, 1], design.unit[rows], highs)
    return bounds[1:] / design.units


def _with_strata(matrix: Floats, sizes: Rows) -> Any:
    """Adds a row that sums each stratum."""
    count = matrix.shape[1]
    if sizes.size * count < 100_000:  # Loading SciPy would take longer than the whole job.
        return np.vstack([matrix, np.repeat(np.eye(sizes.size), sizes, axis=1)])
    from scipy import sparse

    strata = sparse.csr_array((np.ones(count), np.arange(count), np.append(0, sizes.cumsum())))
    return sparse.vstack([sparse.csr_array(matrix), strata], format="csr")
