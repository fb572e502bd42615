"""The two-step weighted finite-population Bayesian bootstrap."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._arguments import Floats, Seed, finite_floats, require_memory, seed_from, whole_number
from .._urn import polya_counts
from ._columns import Rows
from ._design import Design, Lonely, Population, read_design
from ._estimate import Estimate
from ._small_sample import SmallSample
from ._statistics import Statistics


def synthetic_populations(
    frame: Any,
    weights: Hashable = None,
    strata: Hashable = None,
    clusters: Hashable = None,
    population: Population = None,
    *,
    size: int | None = None,
    replicates: int = 200,
    urns: int = 10,
    lonely: Lonely = "error",
    rng: Seed = None,
) -> SyntheticPopulations:
    """Whole populations made of copies of the sample's rows, which need no weights or design to analyse.

    Each of `replicates` bootstrap samples of the first-stage units, taken within strata, is completed
    `urns` times by a weighted Polya urn to `size` members: by default, the sum of the weights.
    The other arguments are those of `posterior`.
    """
    design = read_design(frame, weights, strata, clusters, population, lonely)
    rows = len(design.frame)
    if size is None:
        size = round(design.weights.sum())
        if size < rows or not design.has_scale:
            raise ValueError("the weights do not say how large the population is: give size")
    size = whole_number(size, "size", least=rows, most=10**15)
    shape = (whole_number(replicates, "replicates", least=2), whole_number(urns, "urns", least=2), rows)
    require_memory(shape, "the populations' counts")
    generator = np.random.default_rng(seed_from(rng))
    counts, scales = np.empty(shape, np.int64), np.empty(shape[0])
    for replicate in range(shape[0]):
        resampled = design.weights * np.append(_resample_units(design, generator), 1)[design.unit]
        if not resampled.any():
            raise ValueError("a bootstrap sample had only weights of zero: leave such rows out")
        scales[replicate] = resampled.sum() / size
        counts[replicate] = _complete(resampled / scales[replicate], size, shape[1], generator)
    return SyntheticPopulations(design, counts, scales)


def _resample_units(design: Design, generator: np.random.Generator) -> Floats:
    """Rao and Wu's multipliers: m - 1 of a stratum's m units, shrunk to 1 by the population correction."""
    sizes = design.sizes
    chosen = np.repeat(design.starts, sizes - 1) + generator.integers(np.repeat(sizes, sizes - 1))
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


class _Pooled(Estimate):
    def _reach(self, tail: float) -> Floats:
        from scipy.special import ndtri

        return np.array([1, -1]) * float(self.se * ndtri(tail))


class SyntheticPopulations(Statistics):
    """`counts[l, f, i]` is how many copies of row i there are in urn f's population from replicate l.

    The spread between the populations is not a standard error: it counts the sampling variance twice.
    `pool` and the estimating methods, which are those of a `Posterior`, combine them rightly.
    """

    def __init__(self, design: Design, counts: NDArray[np.int64], scales: Floats) -> None:
        replicates, urns, _ = counts.shape
        super().__init__(design, [], replicates * urns)
        self.counts = counts
        self._scales = np.repeat(
            scales, urns
        )  # All have one size, but a total's variance includes the size's.

    def __repr__(self) -> str:
        replicates, urns, rows = self.counts.shape
        return f"<{replicates} x {urns} synthetic populations of {self.counts[0, 0].sum()}, from {rows} rows>"

    def population(self, replicate: int, urn: int = 0) -> pd.DataFrame:
        """One population, with a row for each member."""
        frame = self._design.frame
        counts = self.counts[
            whole_number(replicate, "replicate", most=self.counts.shape[0] - 1),
            whole_number(urn, "urn", most=self.counts.shape[1] - 1),
        ]
        require_memory((int(counts.sum()), frame.shape[1] + 1), "the population")
        return frame.take(np.repeat(np.arange(len(frame)), counts)).reset_index(drop=True)

    def pool(self, statistics: ArrayLike) -> Estimate:
        """The estimate from a statistic's value in each population, given with shape (replicates, urns)."""
        values = finite_floats(statistics, "statistics")
        if values.shape != self.counts.shape[:2]:
            raise ValueError(f"statistics must have shape {self.counts.shape[:2]}, not {values.shape}")
        return self._estimate("pooled estimate", values, np.arange(len(self._design.frame)))

    def _weights(self, draws: slice, rows: Rows) -> Floats:
        return self.counts.reshape(self._draws, -1)[draws].take(rows, axis=1) * self._scales[draws, None]

    def _estimate(self, name: str, draws: Floats, rows: Rows) -> Estimate:
        urns = self.counts.shape[1]
        table = draws.reshape(-1, urns)
        table = table[~np.isnan(table).any(axis=1)]  # A replicate may have missed a small domain.
        replicates = len(table)
        if replicates < 2:
            return _Pooled(name, np.nan, np.nan, np.full(2, np.nan), 0)
        means = table.mean(axis=1)
        between, urn_noise = means.var(ddof=1), table.var(axis=1, ddof=1).mean() / urns
        factor, df = SmallSample.of_design(self._design).correction(rows)
        variance = factor * (np.maximum(between - urn_noise, 0) + between / replicates)
        return _Pooled(name, float(means.mean()), float(np.sqrt(variance)), means, min(df, replicates - 1))
