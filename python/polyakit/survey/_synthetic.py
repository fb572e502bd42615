"""The two-step weighted finite-population Bayesian bootstrap."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._arguments import Floats, Seed, finite_floats, require_memory, seed_from, thread_count, whole_number
from .._polytope import InfeasibleError
from .._tables import with_gaps
from .._urn import polya_counts
from ._calibration import Calibration, Equations, calibrate
from ._columns import Missing, Rows
from ._design import Design, Lonely, Population, read_design
from ._draws import Draws, Workers
from ._facts import Known, KnownFacts
from ._multipliers import Table
from ._simulation import NEAR_THE_LIMIT, Raked, Simulation, from_design
from ._spread import PooledSpread
from ._statistics import Statistics

_LEAST_COPIES = 0.01  # Of its expected number, which a row keeps when it is raked, so no category is empty.
_MOST_CELLS, _MODEL_ROWS = 2**27, 10**6  # A table of over a gigabyte gives way to a scale model.


def synthetic_populations(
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
    size: int | None = None,
    replicates: int = 200,
    urns: int = 10,
    lonely: Lonely = "error",
    rng: Seed = None,
    workers: int | None = None,
) -> SyntheticPopulations:
    """Whole populations made of copies of the sample's rows, which need no weights or design to analyse.

    Each of `replicates` bootstrap samples of the first-stage units, taken within strata, is completed
    `urns` times by a weighted Polya urn to `size` members: by default, the sum of the weights. Each
    population meets the known facts, to within the rounding of its counts. `workers` counts threads.
    The other arguments are those of `posterior`.
    """
    known = KnownFacts(known_means, known_totals, known_shares, known_quantiles)
    design = read_design(frame, known, weights, strata, clusters, population, lonely)
    calibration = calibrate(design, known, weight_bounds, missing)
    replicates, urns, rows = (
        whole_number(replicates, "replicates", least=2),
        whole_number(urns, "urns", least=2),
        len(design.frame),
    )
    require_memory((1 + bool(calibration.binding), replicates, urns, rows), "the populations' counts")
    generator, team = np.random.default_rng(seed_from(rng)), Workers(thread_count(workers))
    raked = from_design(calibration, replicates, seed_from(generator), team)
    draws = raked.simulation.draws
    if size is None:
        size = round(draws.weights.sum())
        if size < rows or not calibration.has_scale:
            raise ValueError("the weights do not say how large the population is: give size")
    size = whole_number(size, "size", least=rows, most=10**15)

    # A bootstrap sample may lack a category, so with facts the posterior's draws take its place.
    samples = (
        design.weights * np.append(1, _resample_units(design, generator))[design.unit]
        for _ in range(replicates)
    )
    if calibration.binding:
        samples = (sample for block in draws.blocks(np.arange(rows), replicates) for sample in block)
    counts, scales = np.empty((replicates, urns, rows), np.int64), np.empty((replicates, urns))
    for replicate, sample in enumerate(samples):
        if not sample.any():
            raise ValueError("a bootstrap sample had only weights of zero: leave such rows out")
        scales[replicate] = (
            sample.sum() / size
        )  # All have one size, but a total's variance includes the size's.
        counts[replicate] = _complete(sample / scales[replicate, 0], size, urns, generator)
    tightening = 1.0
    if calibration.binding:
        _rake_counts(counts, calibration, raked, size, generator)
        tightening = float(raked.simulation.spread.stretch) ** 2
    table = Table(counts.reshape(-1, rows), scales.ravel(), draws.weights)
    pooled = Draws.unraked(draws.weights, np.arange(rows), table, team.threads)
    spread = PooledSpread(urns=urns, tightening=tightening)
    return SyntheticPopulations(calibration, counts, replace(raked.simulation, draws=pooled, spread=spread))


def _resample_units(design: Design, generator: np.random.Generator) -> Floats:
    """Rao and Wu's multipliers: m - 1 of a stratum's m units, shrunk to 1 by the population correction."""
    sizes = design.sizes
    chosen = np.repeat(sizes.cumsum() - sizes, sizes - 1) + generator.integers(np.repeat(sizes, sizes - 1))
    multipliers = np.bincount(chosen, minlength=design.units) * np.repeat(sizes / (sizes - 1), sizes)
    shrinkage: Floats = np.repeat(np.sqrt(1 - design.fractions), sizes)
    return 1 + shrinkage * (multipliers - 1.0)


def _complete(weights: Floats, size: int, urns: int, generator: np.random.Generator) -> NDArray[np.int64]:
    """Cohen's urn, whose counts have the weights as their means. Only a weight of 1 assures a row a place."""
    present = weights >= 1
    rest, unseen = weights - present, size - int(present.sum())
    if unseen == 0:
        return present.astype(np.int64)
    return present + polya_counts(rest * np.count_nonzero(weights) / unseen, unseen, urns, generator)


def _rake_counts(
    counts: NDArray[np.int64],
    calibration: Calibration,
    raked: Raked,
    size: int,
    generator: np.random.Generator,
) -> None:
    """Rakes each population to its replicate's values of the facts, which the urn has moved it from."""
    cells, draws, flat = calibration.cells, raked.simulation.draws, counts.reshape(-1, counts.shape[2])
    expected, rows = draws.weights * size / draws.weights.sum(), np.argsort(cells.of_row, kind="stable")
    table = Table(flat + _LEAST_COPIES * expected, np.ones(len(flat)), expected)
    columns = np.column_stack([raked.columns, cells.everyone])
    targets = np.repeat(raked.totals @ columns, counts.shape[1], axis=0)
    equations = Equations(columns, targets).independent(cells.gram)
    urns = Draws.unraked(draws.weights, np.arange(rows.size), table, draws.threads)
    urns, _ = urns.raked(calibration, draws.weights, equations, Workers(draws.threads), keeps_size=False)
    if urns.failures.size:
        raise InfeasibleError(NEAR_THE_LIMIT)
    for population, weights in enumerate(each for block in urns.blocks(rows, urns.count) for each in block):
        flat[population, rows] = _round(weights, size, generator)


def _round(weights: Floats, size: int, generator: np.random.Generator) -> Rows:
    """Whole numbers that sum to `size`, in proportion to the weights on average, each off by under 1."""
    ends = weights.cumsum()
    whole: Rows = np.minimum(ends / ends[-1] * size + generator.random(), size).astype(np.intp)
    return np.diff(whole, prepend=0)


class SyntheticPopulations(Statistics):
    """`counts[l, f, i]` is how many copies of row i there are in urn f's population from replicate l.

    The spread between the populations is not a standard error: it counts the sampling variance twice.
    `pool` and the estimating methods, which are those of a `Posterior`, combine them rightly.
    """

    def __init__(self, calibration: Calibration, counts: NDArray[np.int64], simulation: Simulation) -> None:
        super().__init__(calibration, simulation)
        self.counts = counts

    def __repr__(self) -> str:
        replicates, urns, rows = self.counts.shape
        return f"<{replicates} x {urns} synthetic populations of {self.counts[0, 0].sum()}, from {rows} rows>"

    def population(self, replicate: int, urn: int = 0, *, size: int | None = None) -> pd.DataFrame:
        """One population, with a row for each member; or, scaled to `size` rows, a model of it.

        One that would take over a gigabyte is by default scaled to a million rows.
        `attrs["members_per_row"]` is what to multiply its totals by.
        """
        frame = with_gaps(self._design.frame)
        counts = self.counts[
            whole_number(replicate, "replicate", most=self.counts.shape[0] - 1),
            whole_number(urn, "urn", most=self.counts.shape[1] - 1),
        ]
        members = int(counts.sum())
        if size is None and members > _MODEL_ROWS and members * (frame.shape[1] + 1) > _MOST_CELLS:
            size = _MODEL_ROWS
            warnings.warn(
                f"the population's {members:,} members are scaled to {size:,} rows; size sets how many",
                stacklevel=2,
            )
        size = members if size is None else whole_number(size, "size", least=1, most=members)
        require_memory((size, frame.shape[1] + 1), "the population")
        if size < members:  # In a random order, or a pattern in the file's could favour some rows.
            generator = np.random.default_rng(counts)
            order, counts = generator.permutation(counts.size), counts.copy()
            counts[order] = _round(counts[order].astype(np.float64), size, generator)
        table = frame.take(np.repeat(np.arange(len(frame)), counts)).reset_index(drop=True)
        table.attrs["members_per_row"] = members / size
        return table

    def pool(self, statistics: ArrayLike) -> Any:
        """The estimate from a statistic's value in each population, given with shape (replicates, urns).

        With shape (replicates, urns, k), the `Estimates` of a vector.
        """
        values, shape = finite_floats(statistics, "statistics"), self.counts.shape[:2]
        if values.shape[:2] != shape or values.ndim > 3 or values.size == 0:
            raise ValueError(
                f"statistics must have shape {shape}, or that and one more axis, not {values.shape}"
            )
        domains, raw = self._domains(None, "error"), values.reshape(-1, *values.shape[2:])
        (part,) = domains.parts("pooled estimate", {})
        return domains.gather(
            part.name, self._estimator.vector(part, np.concatenate([raw.mean(axis=0)[None], raw])), [None]
        )
