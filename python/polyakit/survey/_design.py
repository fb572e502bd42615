"""How the sample was drawn: its weights, strata and first-stage units."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Literal, Protocol, TypeAlias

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

    They count from 1. Strata that were taken whole add no variance, so all their rows are unit 0.
    """

    frame: pd.DataFrame
    weights: Floats
    unit: Rows
    sizes: Rows
    """The units sampled in each stratum."""
    fractions: Floats
    """The share of each stratum's units that was sampled, or 0 where that is unknown."""
    has_scale: bool
    """Whether the weights say how large the population is."""
    members: float | None
    """The number of the population's members, where `population` counts them and not their clusters."""

    @cached_property
    def units(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def unit_fractions(self) -> Floats:
        return np.append(1.0, np.repeat(self.fractions, self.sizes))

    @cached_property
    def unit_strata(self) -> Rows:
        return np.append(-1, np.repeat(np.arange(self.sizes.size), self.sizes))

    def unit_totals(self, weights: Floats) -> Floats:
        return np.bincount(self.unit, weights, 1 + self.units).astype(np.float64, copy=False)


class NamesColumns(Protocol):
    """The facts, which say what else to read of the table."""

    def columns(self) -> list[Hashable]: ...
    def categories(self) -> list[tuple[Hashable, Any]]: ...


def read_design(
    table: Any,
    known: NamesColumns,
    weights: Hashable,
    strata: Hashable,
    clusters: Hashable,
    population: Population,
    lonely: Lonely,
) -> Design:
    if not isinstance(lonely, str) or lonely not in ("error", "certainty", "collapse"):
        raise ValueError(f"lonely must be 'error', 'certainty' or 'collapse', not {lonely!r}")
    frame = as_frame(table, [weights, strata, clusters, population, *known.columns()], known.categories())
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
    implied = (counts / sizes)[stratum] if has_counts else np.ones(rows)
    design_weights = implied if weights is None else _read_weights(frame, weights)

    merged = _merge_strata(sizes, counts, names, lonely)
    unit_stratum = merged[stratum[first_rows]]
    order = np.argsort(unit_stratum, kind="stable")[(unit_stratum < 0).sum() :]
    renumbered = np.zeros(first_rows.size, np.intp)
    renumbered[order] = 1 + np.arange(order.size)
    sizes = np.bincount(unit_stratum[order])
    fractions = sizes / np.bincount(merged[merged >= 0], counts[merged >= 0])
    has_scale = weights is not None or has_counts
    members = float(counts.sum()) if has_counts and first_rows.size == rows else None
    return Design(frame, design_weights, renumbered[unit], sizes, fractions, has_scale, members)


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


def _read_weights(frame: pd.DataFrame, name: Hashable) -> Floats:
    weights = complete_numbers(frame, name)
    refuse_rows(frame, weights < 0, f"the weight {name!r} is negative")
    if not weights.any():
        raise ValueError(f"the weights {name!r} are all zero")
    return weights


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
