"""The posterior of a population's weights, given a sample and what is known."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._arguments import Floats, Seed, floats, require_memory, whole_number
from .._dirichlet import Method
from ._columns import Rows
from ._design import Design, Lonely, Population, read_design
from ._estimate import Estimate
from ._facts import Fact, Known, read_facts
from ._model import build_model
from ._small_sample import SmallSample
from ._statistics import Statistics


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
    lonely: Lonely = "error",
    concentration: float | None = None,
    draws: int = 2000,
    chains: int | None = None,
    method: Method = "auto",
    thin: int | None = None,
    rng: Seed = None,
    workers: Any = None,
    progress: bool | None = None,
) -> Posterior:
    """Simulates populations that agree with a sample's design and with known facts.

    Parameters
    ----------
    frame : DataFrame, anything that converts to one, or the path of a CSV or Parquet file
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
    weight_bounds : (low, high), optional
        Bounds on each weight, as multiples of its design weight.
    lonely : "error", "certainty" or "collapse"
        What to do with a stratum that has one sampled unit.
    concentration : float, optional
        One Dirichlet parameter for every unit, in place of those that match the design's variance.
        1 gives the plain constrained Polya posterior, with no correction of any kind.
    draws : int
        The number of populations, over all chains. Each takes 8 bytes a unit.
    chains : int, optional
        It must divide `draws`. By default 4, or else 2 or 1.
    method, thin, rng, workers, progress
        As for `ConstrainedDirichlet.sample`.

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
    design = read_design(frame, weights, strata, clusters, population, lonely)
    facts = read_facts(design, known_means, known_totals, known_shares, known_quantiles)
    require_memory((draws, max(design.units, 1)), "the draws of the weights")
    if design.units == 0:
        return Posterior(design, np.ones((1, draws, 1)), 1.0, None, [])
    model = build_model(design, facts, weight_bounds, concentration)
    run = model.dirichlet.sample(
        draws // chains, chains=chains, method=method, thin=thin, rng=rng, workers=workers, progress=progress
    )
    return Posterior(design, run.draws, model.stretch, None if concentration else model.freedom, facts)


def _exact_mean(draws: Floats) -> float:
    """The mean, with no rounding where the draws are constant."""
    return float(draws[0] + (draws - draws[0]).mean())


class Posterior(Statistics):
    """Simulated populations, each a set of weights on the sample's rows. `posterior` makes one.

    Each estimating method takes `by`, a column or list of columns whose categories are domains, and
    `missing`: "error", or "drop" to estimate for the part of the population that has a value.
    """

    def __init__(
        self, design: Design, draws: Floats, stretch: float, freedom: float | None, facts: list[Fact]
    ) -> None:
        self._chains, length, variables = draws.shape
        super().__init__(design, facts, self._chains * length)
        self._shares_of_units = draws.reshape(-1, variables)
        self._stretch, self._freedom = stretch, freedom

    def __repr__(self) -> str:
        design = self._design
        return (
            f"<survey posterior: {len(design.frame)} rows, {design.units} sampled units in "
            f"{design.sizes.size} strata, {len(self._facts)} known facts, {self._draws} draws>"
        )

    @property
    def weights(self) -> pd.Series[float]:
        """Each row's posterior mean weight. They are positive, and meet every known fact."""
        weights = self._mean_weights if self._facts else self._design.weights
        return pd.Series(weights, index=self._design.frame.index, name="weight", copy=True)

    def replicate_weights(self, count: int | None = None) -> pd.DataFrame:
        """Bootstrap-like weights for other software: a column for each of `count` draws, by default 500.

        A statistic's variance over the columns, times `attrs["scale"]`, is its squared standard error.
        The scale is 1 without known facts, and near 1 unless they are many for the sample's size.
        With strata of under five units, or with `weight_bounds`, some weights are negative.
        """
        count = (
            min(500, self._draws)
            if count is None
            else whole_number(count, "count", least=1, most=self._draws)
        )
        frame = self._design.frame
        require_memory((2, count, len(frame)), "the replicate weights")
        weights = self._weights(slice(count), np.arange(len(frame)))
        if self._stretch > 1:
            weights *= self._stretch
            weights -= (self._stretch - 1) * self._mean_weights
        names = [f"replicate_{number}" for number in range(1, count + 1)]
        table = pd.DataFrame(weights.T, index=frame.index, columns=names, copy=False)
        table.attrs["scale"] = self._correction(np.arange(len(frame)))[0]
        return table

    @cached_property
    def _mean_shares(self) -> Floats:
        means: Floats = self._shares_of_units.mean(axis=0)
        return means

    @cached_property
    def _mean_weights(self) -> Floats:
        return self._to_weights(self._mean_shares, np.arange(len(self._design.frame)))

    def _weights(self, draws: slice, rows: Rows) -> Floats:
        return self._to_weights(self._shares_of_units[draws], rows)

    def _to_weights(self, shares: Floats, rows: Rows) -> Floats:
        unit, design_weights = self._design.unit[rows], self._design.weights[rows]
        weights = shares.take(unit, axis=-1)
        weights *= design_weights * shares.shape[-1]
        weights[..., unit < 0] = design_weights[unit < 0]
        return weights

    def _sums(self, values: Floats, rows: Rows) -> Floats:
        totals, fixed = self._design.totals(values, rows)
        shares, used = self._shares_of_units, np.flatnonzero(totals)
        sums = (
            shares[:, used] @ totals[used]
            if 32 * used.size < totals.size
            else shares[:, : totals.size] @ totals
        )
        return fixed + shares.shape[1] * sums

    def _shares(self, rows: Rows) -> Iterator[Floats]:
        """Stretching a quantile's few distinct draws would be crude, so its distribution function is."""
        if self._stretch == 1:
            return super()._shares(rows)
        mean = self._mean_weights[rows].cumsum()
        mean /= mean[-1]
        return (mean + self._stretch * (shares - mean) for shares in super()._shares(rows))

    def _quantile_estimate(self, name: str, draws: Floats, rows: Rows) -> Estimate:
        return self._about(float(np.quantile(draws, 0.5, method="inverted_cdf")), name, draws, rows)

    def _estimate(self, name: str, draws: Floats, rows: Rows) -> Estimate:
        value = _exact_mean(draws)
        return self._about(value, name, value + self._stretch * (draws - value), rows)

    def _about(self, value: float, name: str, draws: Floats, rows: Rows) -> Estimate:
        factor, df = self._correction(rows)
        se = math.hypot(*(draws - _exact_mean(draws))) * math.sqrt(factor / (draws.size - 1))
        return Estimate(name, value, se, draws, df, math.sqrt(factor), self._chains)

    def _correction(self, rows: Rows) -> tuple[float, float]:
        return self._small_sample.correction(rows) if self._small_sample else (1.0, np.inf)

    @cached_property
    def _small_sample(self) -> SmallSample | None:
        if self._freedom is None:
            return None
        if not self._facts:
            return SmallSample.of_design(self._design)
        shares, count = self._shares_of_units[:, : self._design.units], self._shares_of_units.shape[1]
        means = count * self._mean_shares[: self._design.units]
        squares = count**2 * np.einsum("ij,ij->j", shares, shares) / self._draws
        variances = (squares - means**2) * self._stretch**2 * self._draws / (self._draws - 1)
        return SmallSample.of_draws(self._design, means, variances, self._freedom)
