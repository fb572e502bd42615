"""What is known of the population, as statements about weighted means and totals."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .._arguments import Floats, floats
from .._names import listing, plain_name, suggestion
from .._polytope import InfeasibleError
from .._tables import find_column
from ._columns import complete_categories, complete_numbers, find_category
from ._design import Design

Known: TypeAlias = float | tuple[float | None, float | None]


@dataclass(frozen=True)
class Fact:
    """The population's mean of `values`, or its total, is from `low` to `high`."""

    name: str
    values: Floats
    low: float
    high: float
    is_total: bool = False

    def __str__(self) -> str:
        known = f"{self.low:.10g}" if self.low == self.high else f"{self.low:.10g} to {self.high:.10g}"
        return f"{self.name} ({known})"


def read_facts(design: Design, means: Any, totals: Any, shares: Any, quantiles: Any) -> list[Fact]:
    """The facts that add something to the design. Each has been found attainable by itself."""
    frame = design.frame
    means, totals, shares, quantiles = (
        {} if each is None else each for each in (means, totals, shares, quantiles)
    )
    facts = [_number_fact(frame, "mean", *item) for item in _items(means, "known_means")]
    for column, known in _items(totals, "known_totals"):
        design.require_scale()
        if isinstance(known, Mapping | pd.Series):
            facts += _category_facts(frame, "count", column, known)
        else:
            facts.append(_number_fact(frame, "total", column, known))
    for column, known in _items(shares, "known_shares"):
        facts += _category_facts(frame, "share", column, known)
    for column, known in _items(quantiles, "known_quantiles"):
        for level, value in _items(known, f"known_quantiles[{column!r}]"):
            facts += _quantile_facts(design, column, level, value)
    return [fact for fact in facts if _is_informative(fact, design)]


def read_range(known: Any, name: str) -> tuple[float, float]:
    """A number, or a pair in which None is an open end."""
    if isinstance(known, tuple | list) and len(known) == 2:
        known = [-np.inf if known[0] is None else known[0], np.inf if known[1] is None else known[1]]
    ends = floats(known, name)
    if ends.shape not in ((), (2,)):
        raise ValueError(f"{name} must be a number or a (low, high) pair, not of shape {ends.shape}")
    low, high = np.broadcast_to(ends, 2).tolist()
    if not (low <= high and low < np.inf and high > -np.inf):
        raise ValueError(f"{name} must be a finite number or a pair with low <= high, not {known}")
    return low, high


def read_level(level: Any, name: str) -> float:
    value = floats(level, name)
    if value.ndim or not 0 < value < 1:
        raise ValueError(f"{name} must be a number between 0 and 1, not {level!r}")
    return float(value)


def _items(known: Any, name: str) -> list[tuple[Any, Any]]:
    if not isinstance(known, Mapping | pd.Series):
        raise TypeError(f"{name} must be a mapping, not {type(known).__name__}")
    return list(known.items())


def _number_fact(frame: pd.DataFrame, statistic: str, column: Hashable, known: Any) -> Fact:
    name = f"the known {statistic} of {find_column(frame, column)!r}"
    return Fact(name, complete_numbers(frame, column), *read_range(known, name), statistic == "total")


def _category_facts(frame: pd.DataFrame, statistic: str, column: Hashable, known: Any) -> list[Fact]:
    codes, labels = complete_categories(frame, column)
    is_count = statistic == "count"
    facts, covered = [], set()
    for category, value in _items(known, f"the known {statistic}s of {column!r}"):
        name = f"the known {statistic} of {listing([category])} in {find_column(frame, column)!r}"
        low, high = read_range(value, name)
        if not is_count and (low > 1 or high < 0):
            raise ValueError(f"{name} must be from 0 to 1, not {value}")
        code = find_category(category, labels)
        if code is not None:
            facts.append(Fact(name, (codes == code).astype(np.float64), low, high, is_count))
            covered.add(code)
        elif not low <= 0 <= high:
            hint = suggestion(category, labels)
            raise InfeasibleError(
                f"{name} cannot be met: {listing([category])} is absent from the sample; {hint}"
            )
    spellings = {plain_name(labels[code]): labels[code] for code in covered}
    for code, label in enumerate(labels):
        if code not in covered and plain_name(label) in spellings:
            twins = listing([spellings[plain_name(label)], label])
            raise ValueError(
                f"column {column!r} has both {twins}: spell them alike, or give a value for each"
            )
    whole = sum(fact.low for fact in facts)
    if is_count or len(covered) < len(labels) or any(fact.low < fact.high for fact in facts):
        return facts
    if abs(whole - 1) > 0.005:  # Less is the rounding of published percentages.
        raise InfeasibleError(f"the known shares of {column!r} cover every category, but sum to {whole:.6g}")
    return [replace(fact, low=fact.low / whole, high=fact.low / whole) for fact in facts]


def _quantile_facts(design: Design, column: Hashable, level: Any, known: Any) -> Iterator[Fact]:
    """At most the level's share of the population lies below a quantile, and at least that up to it."""
    level = read_level(level, f"the level of a known quantile of {column!r}")
    name = f"the known {level:g} quantile of {column!r}"
    values = complete_numbers(design.frame, column)
    low, high = read_range(known, name)
    if high < values.min() or low > values.max():
        reach = f"{values.min():.10g} to {values.max():.10g}"
        raise InfeasibleError(f"{name} ({known}) is outside the range of the sample, {reach}")
    below, up_to = (values < low).astype(np.float64), (values <= high).astype(np.float64)
    between = np.average(up_to - below, weights=design.weights)
    if between < np.sqrt(level * (1 - level) / values.size) / 2:  # Too few ties for the sample to resolve.
        yield Fact(f"{name}, as the share up to {high:.10g}", up_to, level, level)
    else:
        yield Fact(f"{name}, as the share below {low:.10g}", below, -np.inf, level)
        yield Fact(f"{name}, as the share up to {high:.10g}", up_to, level, np.inf)


def _is_informative(fact: Fact, design: Design) -> bool:
    least, most = (
        -_greatest(-fact.values, fact.is_total, design),
        _greatest(fact.values, fact.is_total, design),
    )
    size = np.abs(fact.values) @ design.weights / (1 if fact.is_total else design.weights.sum())
    if most - least <= 1e-12 * size:
        if not fact.low - 1e-6 * size <= most <= fact.high + 1e-6 * size:
            raise InfeasibleError(f"{fact} cannot be met: this sample's design fixes it at {most:.10g}")
        return False
    if fact.high <= least or fact.low >= most:
        raise InfeasibleError(
            f"{fact} cannot be met: positive weights on this sample give values strictly "
            f"within {least:.10g} to {most:.10g}"
        )
    return fact.low > least or fact.high < most


def _greatest(values: Floats, is_total: bool, design: Design) -> float:
    """The greatest total or mean that any weights give: they put each stratum's all on one unit."""
    stratum = np.repeat(np.arange(design.sizes.size), design.sizes)

    def best_units(gains: Floats) -> Any:
        best = np.flatnonzero(gains == np.maximum.reduceat(gains, design.starts)[stratum])
        return best[np.searchsorted(best, design.starts)]

    (totals, fixed), (counts, fixed_count) = design.totals(values), design.totals(1.0)
    if is_total:
        return float(totals[best_units(totals)] @ design.sizes + fixed)
    mean = (totals.sum() + fixed) / (counts.sum() + fixed_count)
    while True:  # Dinkelbach's iteration for the greatest ratio.
        chosen = best_units(totals - mean * counts)
        count = counts[chosen] @ design.sizes + fixed_count
        better = (totals[chosen] @ design.sizes + fixed) / count if count else mean
        if not better > mean:
            return float(mean)
        mean = better
