"""How a statistic's values in the draws become a standard error and an interval, for each kind of draws."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from .._arguments import Floats


class Summary(NamedTuple):
    draws: Floats
    sd: float
    """Before any correction for a small sample."""
    centre: float | None
    """The point from which the draws' quantiles are measured, or None for a symmetric interval."""
    most_df: float = np.inf


@dataclass(frozen=True, kw_only=True)
class Spread:
    """For draws whose deviations from their mean, times `stretch`, have the design's variance."""

    stretch: float | Floats = 1.0
    chains: int = 1
    origin: bytes = field(default_factory=lambda: os.urandom(16))
    """Tells one set of draws from another, also after pickling."""
    is_about_weights: ClassVar[bool] = True
    """Whether an estimate is the statistic under the sample's own weights, and not the draws' centre."""

    def value(self, point: float, raw: Floats) -> float:
        """From the statistic under the sample's own weights, and in each draw."""
        return point

    def quantile(self, point: float, raw: Floats) -> float:
        return self.value(point, raw)

    def deviations(self, point: float | Floats, raw: Floats) -> Floats:
        """Along the last axis. Their mean square is the variance."""
        return self.stretch * (raw - exact_mean(raw)[..., None])

    def summarize(self, value: float, raw: Floats) -> Summary:
        centre, deviations = float(exact_mean(raw)), self.deviations(value, raw)
        return Summary(centre + deviations, length(deviations) / np.sqrt(raw.size - 1), centre)


class PosteriorSpread(Spread):
    """For draws from a posterior proper, whose own centre is the estimate."""

    is_about_weights = False

    def value(self, point: float, raw: Floats) -> float:
        return float(exact_mean(raw))

    def quantile(self, point: float, raw: Floats) -> float:
        return float(np.quantile(raw, 0.5, method="inverted_cdf"))


class ReplicateSpread(Spread):
    """For a file's replicate weights, each with a stretch of its own."""

    def deviations(self, point: float | Floats, raw: Floats) -> Floats:
        deviations: Floats = self.stretch * (raw - np.expand_dims(point, -1))
        return deviations

    def summarize(self, value: float, raw: Floats) -> Summary:
        deviations = self.deviations(value, raw)
        seen = deviations[np.isfinite(deviations)]  # A replicate may have missed a small domain.
        is_one_unit = seen.size < raw.size and length(seen) <= 1e-9 * abs(value)
        sd = np.nan if is_one_unit or seen.size < 2 else length(seen) / np.sqrt(seen.size)
        return Summary(value + deviations, sd, None)


@dataclass(frozen=True, kw_only=True)
class PooledSpread(Spread):
    """For synthetic populations, of which each replicate has `urns`."""

    urns: int
    tightening: float
    is_about_weights = False

    def value(self, point: float, raw: Floats) -> float:
        table = self._table(raw)
        return float(table.mean()) if len(table) > 1 else np.nan

    def summarize(self, value: float, raw: Floats) -> Summary:
        table = self._table(raw)
        replicates = len(table)
        if replicates < 2:
            return Summary(np.full(2, np.nan), np.nan, None, 0)
        means = table.mean(axis=1)
        between, urn_noise = means.var(ddof=1), table.var(axis=1, ddof=1).mean() / self.urns
        variance = self.tightening * max(between - urn_noise, 0) + between / replicates
        return Summary(means, float(np.sqrt(variance)), None, replicates - 1)

    def _table(self, raw: Floats) -> Floats:
        table = raw.reshape(-1, self.urns)
        return table[~np.isnan(table).any(axis=1)]  # A replicate may have missed a small domain.


def exact_mean(values: Floats) -> Floats:
    """Along the last axis, with no rounding where the values are constant."""
    return values[..., 0] + (values - values[..., :1]).mean(axis=-1)


def length(values: Floats) -> float:
    """The root of the sum of squares, which does not overflow."""
    scale = np.abs(values).max(initial=0)
    return float(scale * np.linalg.norm(values / scale)) if 0 < scale < np.inf else float(scale)
