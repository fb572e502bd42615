"""The default method: draw the units' multipliers freely, and rake each draw's rows to the facts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._arguments import Floats
from .._polytope import InfeasibleError
from ._calibration import Calibration, Equations
from ._columns import Rows
from ._draws import Draws, Workers
from ._multipliers import Dirichlets, Table
from ._ranges import RangeLaw
from ._replicates import ReplicateScale, read_replicates, shrinkage
from ._small_sample import SmallSample, Uncorrected
from ._spread import Spread

NEAR_THE_LIMIT = "the known facts are so near the limit of this sample that some draws cannot meet them"

_PILOT_DRAWS = 512  # With a fixed seed: they measure the covariance of the ranges' values.
_RETREATS = (
    1.0,
    0.5,
    0.5,
    0.0,
)  # What a draw that cannot reach its ranges' values keeps of their deviations.


@dataclass(frozen=True)
class Simulation:
    """Draws of the weights, and how to read a statistic's values in them."""

    draws: Draws
    spread: Spread
    sample: SmallSample | Uncorrected

    def factor(self) -> float:
        """The small-sample factor for a statistic of every row."""
        rows = np.flatnonzero(self.draws.weights)
        return self.sample.correction(rows, self.draws.weights[rows]).factor


@dataclass(frozen=True)
class Raked:
    simulation: Simulation
    columns: Floats
    """Those whose totals the raking set."""
    totals: Floats
    """Of the features, in each draw."""

    @property
    def failures(self) -> Rows:
        return self.simulation.draws.failures


def from_design(calibration: Calibration, count: int, seed: int, workers: Workers) -> Raked:
    design = calibration.design
    multipliers = Dirichlets.matching(design, count, seed)
    draws = Draws.unraked(calibration.base, design.unit, multipliers, workers.threads)
    free = Simulation(draws, Spread(stretch=np.sqrt(multipliers.tightening)), SmallSample.of_design(design))
    pilot = Draws.unraked(
        calibration.base, design.unit, replace(multipliers, count=_PILOT_DRAWS, seed=0), workers.threads
    )
    return _all_raked(_rake(calibration, free, replace(free, draws=pilot), seed, workers))


def from_replicates(
    calibration: Calibration, columns: Any, scale: ReplicateScale, seed: int, workers: Workers
) -> Raked:
    table, spread, sample = read_replicates(calibration.design, columns, scale)
    least, unit = float(table.table.min()), np.arange(calibration.base.size)

    def rake(table: Table, spread: Spread) -> Raked | None:
        free = Simulation(Draws.unraked(calibration.base, unit, table, workers.threads), spread, sample)
        return _rake(calibration, free, free, seed, workers)

    if (least >= 0 or not calibration.binding) and (raked := rake(table, spread)):
        return raked
    # Raking needs weights that are not negative, and some in every category. This is Fay's remedy.
    kept = shrinkage(least)
    table = replace(table, table=1 + kept * (table.table - 1))
    return _all_raked(rake(table, replace(spread, stretch=spread.stretch / kept)))


def _all_raked(raked: Raked | None) -> Raked:
    if raked is None:
        raise InfeasibleError(NEAR_THE_LIMIT)
    return raked


def _rake(
    calibration: Calibration, free: Simulation, pilot: Simulation, seed: int, workers: Workers
) -> Raked | None:
    """None if some draw cannot be raked."""
    if not calibration.binding:
        return Raked(free, np.empty((0, 0)), np.empty((0, 0)))

    def rake(source: Simulation, weights: Floats, equations: Equations) -> Raked:
        draws, totals = source.draws.raked(
            calibration, weights, equations, workers, keeps_size=calibration.keeps_size
        )
        return Raked(replace(source, draws=draws), equations.columns, totals)

    raked = rake(free, calibration.exact_weights, calibration.exact)
    if raked.failures.size:
        return None
    if calibration.open_ranges.targets.size == 0:
        return _corrected(calibration, raked)

    law = RangeLaw(calibration)
    trial = raked if pilot is free else rake(pilot, calibration.exact_weights, calibration.exact)
    widening = float(np.sqrt(np.fmax(_corrected(calibration, trial).simulation.factor(), 1)))
    own, trials = (widening * law.deviations(each.totals, free.spread) for each in (raked, trial))
    root = law.root(trials)
    centre, weights = law.centre(root)
    # Each statistic's draws will be stretched, so the ranges' values are drawn tight.
    moves = (law.cut(own, root, seed) - centre) / widening / np.reshape(free.spread.stretch, (-1, 1))
    for retreat in _RETREATS:
        moves[raked.failures] *= retreat
        raked = rake(free, weights, law.equations(centre + moves))
        if raked.failures.size == 0:
            return _corrected(calibration, raked)
    return None


def _corrected(calibration: Calibration, raked: Raked) -> Raked:
    simulation = raked.simulation
    if isinstance(simulation.sample, Uncorrected):
        return raked
    sample = SmallSample.of_draws(calibration.design, simulation.draws)
    return replace(raked, simulation=replace(simulation, sample=sample))
