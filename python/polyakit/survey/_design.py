"""How the sample was drawn: its weights, strata and first-stage units."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from .._arguments import Floats, floats
from .._names import listing
from ._columns import Rows, as_frame, complete_categories, complete_numbers, find_category, refuse_rows

Lonely: TypeAlias = Literal["error", "certainty", "collapse"]
Population: TypeAlias = float | Hashable | Mapping[Any, float] | None


@dataclass(frozen=True)
class Design:
    """A unit is a cluster, or a row where there are no clusters. Units are numbered stratum by stratum.

    Strata that were taken whole add no variance, so they and their units are left out of the numbering.
    """

    frame: pd.DataFrame
    weights: Floats
    unit: Rows
    """Each row's unit, or -1 in a stratum that was taken whole."""
    sizes: Rows
    """The units sampled in each stratum."""
    fractions: Floats
    """The share of each stratum's units that was sampled, or 0 where that is unknown."""
    has_scale: bool
    """Whether the weights say how large the population is."""

    @cached_property
    def units(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def starts(self) -> Rows:
        return self.sizes.cumsum() - self.sizes

    @property
    def freedom(self) -> int:
        return self.units - self.sizes.size

    def totals(self, values: Floats | float, rows: Rows | slice = slice(None)) -> tuple[Floats, float]:
        """The weighted total of `values` in each unit, and in the strata that were taken whole."""
        sums = np.bincount(self.unit[rows] + 1, self.weights[rows] * values, self.units + 1)
        return sums[1:].astype(np.float64, copy=False), float(sums[0])

    def deviations(self, totals: Floats) -> Floats:
        """Units' totals less their stratum's mean."""
        return totals - np.repeat(np.add.reduceat(totals, self.starts) / self.sizes, self.sizes)

    def variance(self, totals: Floats) -> float:
        """The textbook variance of the sum of units' totals."""
        squares = np.add.reduceat(self.deviations(totals) ** 2, self.starts)
        return float(squares @ ((1 - self.fractions) * self.sizes / (self.sizes - 1)))

    def require_scale(self) -> None:
        if not self.has_scale:
            raise ValueError("a total depends on the size of the population: give weights or population")


def read_design(
    table: Any,
    weights: Hashable,
    strata: Hashable,
    clusters: Hashable,
    population: Population,
    lonely: Lonely,
) -> Design:
    if not isinstance(lonely, str) or lonely not in ("error", "certainty", "collapse"):
        raise ValueError(f"lonely must be 'error', 'certainty' or 'collapse', not {lonely!r}")
    frame = as_frame(table)
    rows = len(frame)
    stratum, names = (
        (np.zeros(rows, np.intp), [None]) if strata is None else complete_categories(frame, strata)
    )
    cluster = np.arange(rows) if clusters is None else complete_categories(frame, clusters)[0]
    _, first_rows, unit = np.unique(stratum * rows + cluster, return_index=True, return_inverse=True)
    sizes = np.bincount(stratum[first_rows])
    counts = _read_population(frame, population, stratum, names)
    if (short := ~(counts >= sizes)).any():
        h = short.argmax()
        raise ValueError(
            f"population is {counts[h]:g} for {_name_strata([names[h]])}, where {sizes[h]} were sampled; "
            f"it must count the {'rows' if clusters is None else 'clusters'} of the whole population"
        )
    has_counts = bool(np.isfinite(counts).all())
    design_weights = _read_weights(frame, weights, (counts / sizes)[stratum] if has_counts else None)

    merged = _merge_strata(sizes, counts, names, lonely)
    unit_stratum = merged[stratum[first_rows]]
    order = np.argsort(unit_stratum, kind="stable")[(unit_stratum < 0).sum() :]
    renumbered = np.full(first_rows.size, -1)
    renumbered[order] = np.arange(order.size)
    sizes = np.bincount(unit_stratum[order])
    fractions = sizes / np.bincount(merged[merged >= 0], counts[merged >= 0])
    return Design(
        frame, design_weights, renumbered[unit], sizes, fractions, weights is not None or has_counts
    )


def _name_strata(names: list[Any]) -> str:
    if names == [None]:
        return "the sample"
    return f"{'stratum' if len(names) == 1 else 'strata'} {listing(names)}"


def _read_population(frame: pd.DataFrame, population: Population, stratum: Rows, names: list[Any]) -> Floats:
    """The number of units in each stratum of the population; infinite if none is given."""
    if population is None:
        return np.full(len(names), np.inf)
    if isinstance(population, Real):
        if len(names) > 1:
            raise ValueError("with strata, population must be a column or a mapping with each one's count")
        return floats([population], "population")
    if isinstance(population, Mapping | pd.Series):
        given = dict(population.items())
        keys = [name if name in given else _population_key(name, [*given]) for name in names]
        if unsampled := given.keys() - keys:
            raise ValueError(f"population has {_name_strata([*unsampled])}, of which the sample has no rows")
        return floats([given[key] for key in keys], "population").reshape(len(names))
    values = complete_numbers(frame, population)
    counts = np.empty(len(names))
    counts[stratum[::-1]] = values[::-1]
    refuse_rows(frame, values != counts[stratum], f"column {population!r} changes within a stratum")
    return counts


def _population_key(name: Any, keys: list[Any]) -> Any:
    position = find_category(name, keys)
    if position is None:
        raise ValueError(f"population has no count for {_name_strata([name])}")
    return keys[position]


def _read_weights(frame: pd.DataFrame, name: Hashable, implied: Floats | None) -> Floats:
    if name is None:
        return np.ones(len(frame)) if implied is None else implied
    weights = complete_numbers(frame, name)
    refuse_rows(frame, weights < 0, f"the weight {name!r} is negative")
    if not weights.any():
        raise ValueError(f"the weights {name!r} are all zero")
    # Weights that were only rounded would contradict exact facts about the strata.
    return implied if implied is not None and np.allclose(weights, implied, rtol=1e-3, atol=0) else weights


def _merge_strata(sizes: Rows, counts: Floats, names: list[Any], lonely: Lonely) -> Rows:
    """Each stratum's number once those with one unit are dealt with, or -1 if it was taken whole."""
    varies = counts > sizes
    alone = varies & (sizes == 1)
    merged = np.arange(sizes.size)
    if lonely == "certainty":
        varies &= ~alone
    elif lonely == "collapse" and alone.any() and varies.sum() > 1:
        partner = alone.argmax() if alone.sum() > 1 else np.where(varies & ~alone, sizes, np.inf).argmin()
        merged[alone] = partner
    elif alone.any():
        raise ValueError(
            f"only one unit was sampled in {_name_strata([names[h] for h in np.flatnonzero(alone)])}, which "
            "cannot show a variance; set lonely to 'certainty' if it was sure to be chosen, "
            "or to 'collapse' to merge it with another stratum"
        )
    merged[varies] = np.unique(merged[varies], return_inverse=True)[1]
    return np.where(varies, merged, -1)
