"""Means, totals and the rest, over any source of random weights."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._arguments import Floats, floats
from .._names import listing, suggestion
from .._tables import categories, find_column
from ._columns import Rows, find_category, measurements, refuse_missing
from ._design import Design
from ._estimate import Estimate, Estimates
from ._facts import Fact, read_level

By: TypeAlias = Hashable | list[Hashable]
Missing: TypeAlias = Literal["error", "drop"]
Results: TypeAlias = dict[tuple[Any, ...], Estimate]

_BLOCK_CELLS = 2**18


class Statistics(ABC):
    """Each method gives an `Estimate`, or `Estimates` where there are several.

    `by` names a column, or a list of them, whose categories are domains to estimate in separately.
    A missing value is an error; with `missing="drop"` the estimate is for the part of the population
    that has a value.
    """

    def __init__(self, design: Design, facts: list[Fact], draws: int) -> None:
        self._design, self._facts, self._draws = design, facts, draws

    @abstractmethod
    def _weights(self, draws: slice, rows: Rows) -> Floats:
        """The weights that some draws give to some rows."""

    @abstractmethod
    def _estimate(self, name: str, draws: Floats, rows: Rows) -> Estimate:
        """The estimate from a smooth statistic's value in each draw."""

    def mean(self, column: Hashable, *, by: By = None, missing: Missing = "error") -> Any:
        """The population's mean of a column."""
        values = measurements(self._design.frame, column)

        def compute(name: str, rows: Rows) -> Results:
            return {(): self._mean(name, values[rows], rows, self._counts(rows))}

        return self._by_domain(f"mean of {column}", compute, {column: np.isnan(values)}, by, missing)

    def total(self, column: Hashable, *, by: By = None, missing: Missing = "error") -> Any:
        """The population's total of a column."""
        self._design.require_scale()
        values = measurements(self._design.frame, column)

        def compute(name: str, rows: Rows) -> Results:
            estimate = self._estimate(name, self._sums(values[rows], rows), rows)
            return {(): self._limited(estimate, values[rows], is_total=True)}

        return self._by_domain(f"total of {column}", compute, {column: np.isnan(values)}, by, missing)

    def ratio(
        self, numerator: Hashable, denominator: Hashable, *, by: By = None, missing: Missing = "error"
    ) -> Any:
        """The ratio of two columns' totals."""
        above, below = (measurements(self._design.frame, column) for column in (numerator, denominator))

        def compute(name: str, rows: Rows) -> Results:
            return {
                (): self._estimate(name, self._sums(above[rows], rows) / self._sums(below[rows], rows), rows)
            }

        gaps = {numerator: np.isnan(above), denominator: np.isnan(below)}
        return self._by_domain(f"ratio of {numerator} to {denominator}", compute, gaps, by, missing)

    def proportion(
        self, column: Hashable, category: Any = None, *, by: By = None, missing: Missing = "error"
    ) -> Any:
        """The share of the population in a category; by default in each, or True in a boolean column."""
        frame = self._design.frame
        label = find_column(frame, column)
        codes, labels = categories(frame, label)
        if frame[label].dtype.kind == "b":
            labels += [truth for truth in (False, True) if truth not in labels]
            category = True if category is None else category
        wanted: dict[tuple[Any, ...], int | None] = {(each,): code for code, each in enumerate(labels)}
        if category is not None:
            wanted = {(): find_category(category, labels)}
            if wanted[()] is None:
                raise ValueError(f"no row of {column!r} is {category!r}; {suggestion(category, labels)}")

        def compute(name: str, rows: Rows) -> Results:
            counts, chosen = self._counts(rows), codes[rows]
            return {
                key: self._mean(_named(name, key), (chosen == code).astype(np.float64), rows, counts)
                for key, code in wanted.items()
            }

        name = f"proportion of {column}" + ("" if category is None else f" = {category}")
        return self._by_domain(name, compute, {column: codes < 0}, by, missing, key_name=column)

    def quantile(self, column: Hashable, q: ArrayLike, *, by: By = None, missing: Missing = "error") -> Any:
        """The least value with at least the share `q` of the population up to it. `q` may be a list."""
        values = measurements(self._design.frame, column)
        levels = [read_level(level, "q") for level in np.atleast_1d(floats(q, "q")).tolist()]
        if not levels:
            raise ValueError("q is empty")

        def compute(name: str, rows: Rows) -> Results:
            rows = rows[np.argsort(values[rows], kind="stable")]
            results: Results = {}
            for level, places in zip(levels, self._quantile_places(levels, rows), strict=True):
                key = (level,) * np.ndim(q)
                results[key] = self._quantile_estimate(
                    _named(name, key), np.append(values[rows], np.nan)[places], rows
                )
            return results

        name = f"quantile of {column}" if np.ndim(q) else f"{levels[0]:g} quantile of {column}"
        return self._by_domain(name, compute, {column: np.isnan(values)}, by, missing, key_name="q")

    def apply(
        self, function: Callable[[pd.DataFrame, Floats], Any], *, by: By = None, missing: Missing = "error"
    ) -> Any:
        """Any statistic: `function(frame, weights)` returns a number, or a vector or Series of them."""
        if not callable(function):
            raise TypeError(f"function must be callable, not {type(function).__name__}")

        def compute(name: str, rows: Rows) -> Results:
            frame = self._design.frame.iloc[rows]
            outputs = [function(frame, weights) for block in self._blocks(rows) for weights in block]
            draws = floats(outputs, "what function returns")
            if draws.ndim > 2 or draws.size == 0:
                raise ValueError(f"function must return a number or a vector, not shape {draws.shape[1:]}")
            if draws.ndim == 1:
                return {(): self._estimate(name, draws, rows)}
            keys = outputs[0].index if isinstance(outputs[0], pd.Series) else range(draws.shape[1])
            return {
                (key,): self._estimate(_named(name, (key,)), draws[:, j], rows) for j, key in enumerate(keys)
            }

        return self._by_domain(getattr(function, "__name__", "function"), compute, {}, by, missing)

    def _mean(self, name: str, values: Floats, rows: Rows, counts: Floats) -> Estimate:
        origin = values.min()  # So that a constant comes out exactly.
        estimate = self._estimate(name, origin + self._sums(values - origin, rows) / counts, rows)
        return self._limited(estimate, values, is_total=False)

    def _limited(self, estimate: Estimate, values: Floats, *, is_total: bool) -> Estimate:
        """Keeps a widened interval to the values that are possible."""
        is_share = not is_total and ((values == 0) | (values == 1)).all()
        low, high = (0.0, 1.0) if is_share else (-np.inf, np.inf)
        for fact in self._facts:
            if fact.is_total == is_total and np.array_equal(fact.values[self._design.weights > 0], values):
                low, high = max(low, fact.low), min(high, fact.high)
        return replace(estimate, _limits=(low, high))

    def _counts(self, rows: Rows) -> Floats:
        return self._sums(np.ones(rows.size), rows)

    def _blocks(self, rows: Rows) -> Iterator[Floats]:
        """The rows' weights, for a few draws at a time."""
        step = max(1, _BLOCK_CELLS // max(rows.size, 1))
        return (self._weights(slice(first, first + step), rows) for first in range(0, self._draws, step))

    def _sums(self, values: Floats, rows: Rows) -> Floats:
        return np.concatenate([block @ values for block in self._blocks(rows)])

    def _shares(self, rows: Rows) -> Iterator[Floats]:
        """The distribution function over sorted rows, for a few draws at a time."""
        for block in self._blocks(rows):
            cumulative = block.cumsum(axis=1)
            yield cumulative / cumulative[:, -1:]

    def _quantile_places(self, levels: list[float], rows: Rows) -> Rows:
        """Where each draw's distribution function reaches each level; -1 if it gives the rows no weight."""
        slack = 1e-10  # Or rounding could move a share that is exactly the level to below it.
        places = [
            [np.where(np.isnan(shares[:, -1]), -1, (shares < level - slack).sum(axis=1)) for level in levels]
            for shares in self._shares(rows)
        ]
        return np.concatenate(places, axis=1)

    def _quantile_estimate(self, name: str, draws: Floats, rows: Rows) -> Estimate:
        return self._estimate(name, draws, rows)

    def _by_domain(
        self,
        name: str,
        compute: Callable[[str, Rows], Results],
        gaps: dict[Hashable, NDArray[np.bool_]],
        by: By,
        missing: Missing,
        key_name: Hashable = None,
    ) -> Estimate | Estimates:
        if not isinstance(missing, str) or missing not in ("error", "drop"):
            raise ValueError(f"missing must be 'error' or 'drop', not {missing!r}")
        frame = self._design.frame
        columns: list[Hashable] = [] if by is None else by if isinstance(by, list) else [by]
        groupings = [categories(frame, find_column(frame, column)) for column in columns]
        gaps = gaps | {column: codes < 0 for column, (codes, _) in zip(columns, groupings, strict=True)}
        usable = self._design.weights > 0
        for column, gap in gaps.items():
            if missing == "error":
                refuse_missing(frame, column, gap & usable, "; set missing to 'drop' to leave such rows out")
            usable &= ~gap
        if not usable.any():
            raise ValueError(f"no row has a value for {listing(gaps)}")

        results: Results = {}
        with np.errstate(divide="ignore", invalid="ignore"):  # A zero denominator gives NaN.
            for domain, rows in _domains(np.flatnonzero(usable), groupings):
                for key, estimate in compute(_named(name, domain), rows).items():
                    results[domain + key] = estimate
        return results[()] if () in results else Estimates(name, results, columns + [key_name] * len(key))


def _named(name: str, key: tuple[Any, ...]) -> str:
    return f"{name} ({', '.join(map(str, key))})" if key else name


def _domains(rows: Rows, groupings: list[tuple[Rows, list[Any]]]) -> Iterator[tuple[tuple[Any, ...], Rows]]:
    if not groupings:
        yield (), rows
        return
    codes, labels = groupings[0]
    rows = rows[np.argsort(codes[rows], kind="stable")]
    for part in np.split(rows, np.flatnonzero(np.diff(codes[rows])) + 1):
        for key, inner in _domains(part, groupings[1:]):
            yield (labels[codes[part[0]]], *key), inner
