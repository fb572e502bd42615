"""The posterior of a population's weights, given a sample and what is known."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._arguments import Floats, Seed, floats, require_memory, seed_from, whole_number
from .._distribution import METHODS
from .._names import listing
from ._balance import Balance
from ._calibration import Calibration, calibrate
from ._columns import Missing
from ._design import Lonely, Population, read_design
from ._draws import Workers
from ._facts import Known, KnownFacts
from ._polya import from_polya
from ._replicates import ReplicateScale, shrinkage
from ._simulation import Simulation, from_design, from_replicates
from ._spread import ReplicateSpread
from ._statistics import Statistics

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EXPORTED_DRAWS = 500


def posterior(
    frame: Any,
    weights: Hashable = None,
    strata: Hashable = None,
    clusters: Hashable = None,
    population: Population = None,
    *,
    known_means: Mapping[Any, Known] | None = None,
    known_totals: Mapping[Any, Known | Mapping[Any, Known]] | None = None,
    known_shares: Mapping[Any, Mapping[Any, Known]] | None = None,
    known_quantiles: Mapping[Any, Mapping[float, Known]] | None = None,
    weight_bounds: tuple[float | None, float | None] | None = None,
    missing: Missing = "error",
    replicates: Iterable[Hashable] | None = None,
    replicate_scale: ReplicateScale = None,
    lonely: Lonely = "error",
    concentration: float | None = None,
    draws: int = 2000,
    chains: int | None = None,
    method: str = "auto",
    thin: int | None = None,
    rng: Seed = None,
    workers: Any = None,
    progress: bool | None = None,
) -> Posterior:
    """Simulates populations that agree with a sample's design and with known facts.

    Parameters
    ----------
    frame : a table of pandas, polars or Arrow, anything that converts to one, or the path of a file
        The sample.
    weights, strata, clusters : column names, optional
        The design weights, the strata, and the first-stage units within them. Without weights, they follow
        from `population` or are equal.
    population : number, column name or mapping from stratum, optional
        The number of first-stage units in the population, for the finite population correction.
        Leave it out if clusters were subsampled.
    known_means, known_totals, known_shares, known_quantiles : mappings from column, optional
        ``{"age": 47}``; ``{"income": 3e9}`` or ``{"sex": {"f": 520}}``; ``{"sex": {"f": 0.52}}``;
        ``{"age": {0.5: 44}}``. Any value may be a ``(low, high)`` pair, in which None is an open end.
        Shares and counts may cross columns: ``{("age", "sex"): {("young", "f"): 0.2}}``.
    weight_bounds : (low, high), optional
        Bounds on each raked weight, as multiples of its design weight.
    missing : "error" or "drop"
        With "drop", a fact holds among the rows that have a value for it.
    replicates : list of columns, optional
        The file's replicate weights, which then take the place of strata, clusters and random draws.
    replicate_scale : number, one for each replicate, or "acs", "jackknife", "brr" or "bootstrap"
        The variance is the sum of this times each replicate's squared distance from the estimate.
    lonely : "error", "certainty" or "collapse"
        What to do with a stratum that has one sampled unit.
    concentration : float, optional
        Gives the exact constrained Polya posterior about the raked weights, with this Dirichlet parameter
        for every unit and no correction of any kind. 1 is the plain one.
    draws : int
        The number of populations, over all chains.
    chains : int, optional
        It must divide `draws`. By default 4, or else 2 or 1. An executor gets a task for each.
    method, thin, rng, workers, progress
        As for `ConstrainedDirichlet.sample`. Without `concentration` the draws are independent, and
        `method` and `thin` have no effect.

    Raises
    ------
    InfeasibleError
        If no positive weights on the sample meet the facts.
    """
    draws = whole_number(draws, "draws", least=2)
    chains = math.gcd(draws, 4) if chains is None else whole_number(chains, "chains", least=1)
    if draws % chains:
        raise ValueError(f"chains ({chains}) must divide draws ({draws})")
    if concentration is not None:
        given = floats(concentration, "concentration")
        if given.ndim or not 0 < given < np.inf:
            raise ValueError(f"concentration must be a positive number, not {concentration!r}")
        concentration = float(given)
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(f"method must be one of {listing(METHODS)}, not {method!r}")
    thin = None if thin is None else whole_number(thin, "thin", least=1)
    _check_replicates(
        replicates,
        replicate_scale,
        weights,
        strata=strata,
        clusters=clusters,
        population=population,
        concentration=concentration,
    )
    require_memory((4, draws), "the draws")
    team, known = (
        Workers.read(workers, chains, progress),
        KnownFacts(known_means, known_totals, known_shares, known_quantiles),
    )
    design = read_design(frame, known, weights, strata, clusters, population, lonely)
    calibration = calibrate(design, known, weight_bounds, missing)
    if concentration:
        options = {"method": method, "thin": thin, "rng": rng, "workers": workers, "progress": progress}
        return Posterior(
            calibration, *from_polya(calibration, concentration, draws, chains, team.threads, **options)
        )
    if replicates is None:
        simulation = from_design(calibration, draws, seed_from(rng), team).simulation
    else:
        simulation = from_replicates(
            calibration, replicates, replicate_scale, seed_from(rng), team
        ).simulation
    return Posterior(calibration, simulation, simulation.draws.weights)


def _check_replicates(replicates: Any, scale: Any, weights: Hashable, **others: Any) -> None:
    if replicates is None and scale is not None:
        raise ValueError("replicate_scale needs replicates")
    if replicates is not None and weights is None:
        raise ValueError("replicates need weights, the column that they are replicates of")
    if replicates is not None and (given := [name for name, value in others.items() if value is not None]):
        raise ValueError(f"replicates give the variance by themselves: leave out {' and '.join(given)}")


class Posterior(Statistics):
    """Simulated populations, each a set of weights on the sample's rows. `posterior` makes one.

    In each estimating method, a column may be a list of them. `by` is a column or list of columns whose
    categories are domains. `missing` is "error", or "drop" to estimate for the part of the population that
    has a value.
    """

    def __init__(self, calibration: Calibration, simulation: Simulation, weights: Floats) -> None:
        super().__init__(calibration, simulation)
        self._weights, self._balance = weights, Balance.of(calibration, weights)

    def __repr__(self) -> str:
        design, count = self._design, self._simulation.draws.count
        drawn = f"{design.units} sampled units in {design.sizes.size} strata, {count} draws"
        if isinstance(self._simulation.spread, ReplicateSpread):
            drawn = f"{count} replicates"
        return (
            f"<survey posterior: {len(design.frame)} rows, {len(self._balance.table)} known facts, {drawn}>"
        )

    @property
    def weights(self) -> pd.Series[float]:
        """The raked weights, which meet every known fact. With `concentration`, their posterior mean."""
        return pd.Series(self._weights, index=self._design.frame.index, name="weight", copy=True)

    @property
    def facts(self) -> pd.DataFrame:
        """A row for each known fact: its value as `given`, as `used`, and in the sample `before` raking."""
        return self._balance.table.copy()

    def plot(self) -> Figure:
        """How far the sample is from each fact before and after raking, and the spread of the weights."""
        return self._balance.plot(self._design.weights, self._weights)

    def replicate_weights(self, count: int | None = None) -> pd.DataFrame:
        """Bootstrap-like weights for other software: a column for each of `count` draws, by default 500.

        They meet every known fact, and are positive wherever `weights` is. A statistic's variance over the
        columns, times `attrs["scale"]`, is its squared standard error. A file's own replicates all come out.
        """
        draws, spread, frame = self._simulation.draws, self._simulation.spread, self._design.frame
        least = draws.count if isinstance(spread, ReplicateSpread) else 1
        count = max(least, min(_EXPORTED_DRAWS, draws.count)) if count is None else count
        count = whole_number(count, "count", least=least, most=draws.count)
        require_memory((2, count, len(frame)), "the replicate weights")
        weights = np.concatenate([*draws.blocks(np.arange(len(frame)), count)])
        scale = self._simulation.factor() * float(np.max(spread.stretch)) ** 2
        if isinstance(spread, ReplicateSpread):  # Moves them toward the weights, to one scale and off zero.
            live = draws.weights > 0
            kept = shrinkage((weights[:, live] / draws.weights[live]).min())
            parts = kept * np.reshape(spread.stretch, (-1, 1)) / np.max(spread.stretch)
            weights = draws.weights + parts * (weights - draws.weights)
            scale *= (count - 1) / count / kept**2
        names = [f"replicate_{number}" for number in range(1, count + 1)]
        table = pd.DataFrame(weights.T, index=frame.index, columns=names, copy=False)
        table.attrs["scale"] = scale
        return table
