"""Reads what is known of the population, as statements about weighted means and totals."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._arguments import Floats, floats
from .._names import listing, matches, plain_name
from .._polytope import InfeasibleError
from .._tables import categories, find_column
from ._columns import Mask, Rows, find_category, measurements
from ._design import Design
from ._spread import exact_mean

Known: TypeAlias = float | tuple[float | None, float | None]

_COARSEST_SHARE = 0.01  # A share of 0.5 is taken as 50%, not as anything from 45% to 55%.
_COARSEST_TOTAL = 1e-3  # Trailing zeros are taken for rounding only below this part of a table's sum.
_FINEST_ROUNDING = 1e-6  # Of any number, since it may have been held in single precision.


class KnownFacts(NamedTuple):
    """The user's mappings, or None."""

    means: Any
    totals: Any
    shares: Any
    quantiles: Any

    def columns(self) -> list[Hashable]:
        tables = [table for table in self if isinstance(table, Mapping | pd.Series)]
        return [column for table in tables for key, _ in table.items() for column in _as_tuple(key)]

    def categories(self) -> list[tuple[Hashable, Any]]:
        """Each column with a category that a fact names. Even NA, as for Namibia, is then not missing."""
        return [
            (column, spelling)
            for tables in (self.totals, self.shares)
            if isinstance(tables, Mapping)
            for columns, table in tables.items()
            if isinstance(table, Mapping | pd.Series)
            for category, _ in table.items()
            for column, spelling in zip(_as_tuple(columns), _as_tuple(category), strict=False)
        ]


@dataclass(frozen=True, eq=False)
class Variable:
    """What some facts speak of: `numbers`, or categories with `codes`, or else mere membership."""

    column: Hashable
    gaps: dict[Hashable, Mask]
    """The rows that lack a value, for each of its columns that has any."""
    numbers: Floats | None = None
    codes: NDArray[np.int32] | None = None
    labels: Sequence[Any] = ()
    """The category of each code."""
    origin: float = 0.0
    scale: float = 1.0
    """The numbers' mean, and their mean distance from it."""

    def lacks_value(self, rows: Rows) -> Mask:
        return np.any([np.zeros(rows.size, bool), *(gap[rows] for gap in self.gaps.values())], axis=0)


@dataclass(frozen=True, eq=False)
class Fact:
    """Among the members with a value, the mean or total of a variable's numbers, or of the indicator of
    one of its codes, is from `low` to `high`."""

    statistic: str
    variable: Variable
    category: Any
    code: int | None
    given: tuple[float, float]
    low: float
    high: float
    rounding: float
    """How far the truth may be from an exact value that was rounded."""
    is_total: bool
    per: float = 1.0
    """The population's size, once a total has been divided by it to make a mean."""

    @property
    def is_exact(self) -> bool:
        return self.low == self.high

    @property
    def name(self) -> str:
        return _name(self.statistic, self.variable.column, self.category)

    def __str__(self) -> str:
        low, high = self.given
        return f"{self.name} ({low:.10g})" if low == high else f"{self.name} ({low:.10g} to {high:.10g})"


def read_facts(design: Design, known: KnownFacts) -> list[Fact]:
    frame = design.frame
    means, totals, shares, quantiles = (
        _items({} if each is None else each, f"known_{kind}")
        for kind, each in zip(known._fields, known, strict=True)
    )
    facts = [_number_fact(design, "mean", *item) for item in means]
    for column, value in totals:
        is_table = isinstance(value, Mapping | pd.Series)
        facts += (
            _table(frame, "count", column, value)
            if is_table
            else [_number_fact(design, "total", column, value)]
        )
    for column, value in shares:
        facts += _table(frame, "share", column, value)
    for column, table in quantiles:
        for level, value in _items(table, f"known_quantiles[{column!r}]"):
            facts += _quantile_facts(design, column, level, value)
    return facts


def by_variable(facts: Iterable[Fact]) -> dict[Variable, list[Fact]]:
    tables: dict[Variable, list[Fact]] = {}
    for fact in facts:
        tables.setdefault(fact.variable, []).append(fact)
    return tables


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


def _as_tuple(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def _name(statistic: str, column: Hashable, category: Any) -> str:
    if statistic == "quantile":
        return f"the known quantile of {column!r}, as the share {category}"
    subject = f"{listing([category])} in {column!r}" if statistic in ("share", "count") else repr(column)
    return f"the known {statistic} of {subject}"


def _roundings(ranges: list[tuple[float, float]], coarsest: float) -> list[float]:
    """Half a unit in the last decimal place that any of a table's exact values uses."""
    values = [low for low, high in ranges if low == high != 0]
    places = [int(Decimal(f"{value:.12g}").normalize().as_tuple().exponent) for value in values]
    unit = min([coarsest, *(10.0**place for place in places)])
    return [max(unit / 2, _FINEST_ROUNDING * abs(low)) if low == high != 0 else 0.0 for low, high in ranges]


def _number_variable(design: Design, column: Hashable) -> Variable:
    label, values = find_column(design.frame, column), measurements(design.frame, column)
    gap = np.isnan(values)
    seen = values[~gap & (design.weights > 0)]
    if seen.size == 0:
        raise ValueError(f"no row has a value for {label!r}")
    origin = float(exact_mean(seen))
    seen -= origin
    scale = float(np.abs(seen, out=seen).mean()) or abs(origin) or 1.0
    return Variable(label, {label: gap} if gap.any() else {}, values, origin=origin, scale=scale)


def _number_fact(design: Design, statistic: str, column: Hashable, known: Any) -> Fact:
    variable, is_total = _number_variable(design, column), statistic == "total"
    ends = read_range(known, _name(statistic, variable.column, None))
    # A mean is taken to be rounded no more coarsely than a share, whose values span about twice the scale.
    coarsest = _COARSEST_TOTAL * abs(ends[0]) if is_total else _COARSEST_SHARE * 2 * variable.scale
    (rounding,) = _roundings([ends], coarsest) if ends[0] else [coarsest / 2]
    return Fact(statistic, variable, None, None, ends, *ends, rounding, is_total)


def _table(frame: pd.DataFrame, statistic: str, column: Hashable, known: Any) -> list[Fact]:
    """The shares or counts of the categories of one column, or of the combinations of several."""
    is_crossed = isinstance(column, tuple) and not matches(column, list(frame.columns))
    columns = [find_column(frame, each) for each in (_as_tuple(column) if is_crossed else [column])]
    column = tuple(columns) if is_crossed else columns[0]
    if not columns:
        raise ValueError(f"the known {statistic}s must name a column, not ()")
    items = _items(known, f"the known {statistic}s of {column!r}")
    ranges = [read_range(value, _name(statistic, column, category)) for category, value in items]
    is_count = statistic == "count"
    for (category, value), (low, high) in zip(items, ranges, strict=True):
        if high < 0 or (low > 1 and not is_count):
            allowed = "0 or more" if is_count else "from 0 to 1"
            raise ValueError(f"{_name(statistic, column, category)} must be {allowed}, not {value}")
        if is_crossed and len(_as_tuple(category)) != len(columns):
            raise ValueError(f"a category of {column!r} must be a tuple of {len(columns)}, not {category!r}")

    groupings = [categories(frame, label) for label in columns]
    keys = [_as_tuple(category) if is_crossed else (category,) for category, _ in items]
    found = [
        _find_categories(label, [key[j] for key in keys], labels)
        for j, (label, (_, labels)) in enumerate(zip(columns, groupings, strict=True))
    ]
    codes, combinations = _cross([codes for codes, _ in groupings])
    labels = [tuple(names[j] for j, (_, names) in zip(each, groupings, strict=True)) for each in combinations]
    gaps = {
        label: gap for label, (each, _) in zip(columns, groupings, strict=True) if (gap := each < 0).any()
    }
    variable = Variable(column, gaps, None, codes, labels if is_crossed else [each for (each,) in labels])

    whole = sum(low for low, high in ranges if low == high)
    roundings = _roundings(ranges, max(1, _COARSEST_TOTAL * whole) if is_count else _COARSEST_SHARE)
    code_of = {combination: code for code, combination in enumerate(combinations)}
    facts: dict[Any, Fact] = {}
    for (category, _), combination, ends, rounding in zip(
        items, zip(*found, strict=True), ranges, roundings, strict=True
    ):
        code, name = code_of.get(combination), _name(statistic, column, category)
        if code in facts:
            raise ValueError(f"{name} is given twice, once as {listing([facts[code].category])}")
        fact = Fact(statistic, variable, category, code, ends, *ends, rounding, is_count)
        facts[fact if code is None else code] = fact
    return list(facts.values())


def _find_categories(column: Hashable, wanted: list[Any], labels: list[Any]) -> list[int | None]:
    positions = {label: j for j, label in enumerate(labels)}
    found = {
        each: positions[each] if each in positions else find_category(each, labels) for each in {*wanted}
    }
    covered = set(found.values())
    spellings = {plain_name(labels[j]): labels[j] for j in covered if j is not None}
    for j, label in enumerate(labels):
        if j not in covered and plain_name(label) in spellings:
            twins = listing([spellings[plain_name(label)], label])
            raise ValueError(
                f"column {column!r} has both {twins}: spell them alike, or give a value for each"
            )
    return [found[each] for each in wanted]


def _cross(columns: list[Rows]) -> tuple[NDArray[np.int32], list[tuple[int, ...]]]:
    """A code for each row's combination of categories, or -1, and the combination that each code is."""
    complete = np.flatnonzero(np.min(columns, axis=0) >= 0)
    joint = np.zeros(complete.size, np.intp)
    for column in columns:
        joint = pd.factorize(joint * (column.max() + 1) + column[complete], sort=True)[0]
    codes, examples = np.full(columns[0].size, -1, np.int32), np.zeros(joint.max(initial=-1) + 1, np.intp)
    codes[complete], examples[joint] = joint, complete
    return codes, list(zip(*(column[examples].tolist() for column in columns), strict=True))


def _quantile_facts(design: Design, column: Hashable, level: Any, known: Any) -> Iterator[Fact]:
    """At most the level's share of the population lies below a quantile, and at least that up to it."""
    level = read_level(level, f"the level of a known quantile of {column!r}")
    name = f"the known {level:g} quantile of {column!r}"
    measured = _number_variable(design, column)
    label, gaps, values = measured.column, measured.gaps, measured.numbers
    assert values is not None
    low, high = read_range(known, name)
    weights = np.where(np.isnan(values), 0, design.weights)
    seen = values[weights > 0]
    if high < seen.min() or low > seen.max():
        reach = f"{seen.min():.10g} to {seen.max():.10g}"
        raise InfeasibleError(f"{name} ({known}) is outside the range of the sample, {reach}")

    def share(inside: Mask, category: str, ends: tuple[float, float]) -> Fact:
        variable = Variable(label, gaps, None, inside.astype(np.int32), [False, True])
        return Fact("quantile", variable, category, 1, ends, *ends, _FINEST_ROUNDING, False)

    below, up_to = values < low, values <= high
    between = np.average(up_to & ~below, weights=weights)
    has_few_ties = low == high < seen.max() and between < np.sqrt(level * (1 - level) / seen.size) / 2
    if between == 0 or has_few_ties:
        yield share(up_to, f"up to {high:.10g}", (level, level))
        return
    if low > -np.inf:
        yield share(below, f"below {low:.10g}", (0, level))
    if high < np.inf:
        yield share(up_to, f"up to {high:.10g}", (level, 1))
