"""Means, totals and the rest, over any draws of the weights."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._arguments import Floats, floats
from .._names import suggestion
from .._tables import categories, find_column, is_categorical, with_gaps
from ._calibration import NEEDS_SCALE, Calibration
from ._columns import Missing, find_category, measurements
from ._domains import Columns, Domains, Key, Results, as_list, by_code, is_list, keyed
from ._estimator import Estimator
from ._facts import read_level
from ._quantiles import estimate_quantiles
from ._regression import Family, Regression
from ._simulation import Simulation

_quietly = np.errstate(divide="ignore", invalid="ignore")  # A zero denominator gives NaN.


class Statistics:
    """Each method gives an `Estimate`, or `Estimates` where there are several.

    A column may be a list of them. `by` names a column, or a list, whose categories are domains to estimate
    in separately. A missing value is an error; with `missing="drop"` the estimate is for the part of the
    population that has a value.
    """

    def __init__(self, calibration: Calibration, simulation: Simulation) -> None:
        self._design, self._has_scale = calibration.design, calibration.has_scale
        self._simulation, self._draws = simulation, simulation.draws
        self._estimator = Estimator(calibration, simulation)

    @_quietly
    def mean(self, column: Columns, *, by: Columns = None, missing: Missing = "error") -> Any:
        """The population's mean of a column."""
        domains, make, jobs = self._domains(by, missing), self._estimator, []
        for each, key in keyed(column):
            values = measurements(self._design.frame, each)
            is_share = ((values == 0) | (values == 1) | np.isnan(values) | (self._draws.weights == 0)).all()
            for part in domains.parts(f"mean of {each}", {each: np.isnan(values)}, key):
                # Measuring from the least value makes a constant come out exactly.
                jobs.append((part, each, values, values[part.rows].min(), is_share))
        totals = self._draws.totals(
            (part.rows, np.array([values[part.rows] - least, np.ones(part.rows.size)]))
            for part, _, values, least, _ in jobs
        )
        results = {}
        for (part, each, values, least, is_share), (above, below) in zip(jobs, totals, strict=True):
            series = least + above / below
            mean = (
                make.share(part, series)
                if is_share
                else make.linear(part, series, values[part.rows], below[0])
            )
            results[part.key] = make.within_known(mean, "mean", each, is_domain=domains.depth > 0)
        return domains.gather(_title("mean", column), results, ["column"])

    @_quietly
    def total(
        self, column: Columns, category: Any = None, *, by: Columns = None, missing: Missing = "error"
    ) -> Any:
        """The population's total of a column of numbers, or its count in a category; by default in each."""
        if not self._has_scale:
            raise ValueError(NEEDS_SCALE)
        frame, domains, make = self._design.frame, self._domains(by, missing), self._estimator
        results: dict[Key, Results] = {key: {} for _, key in keyed(column)}
        jobs = []
        for each, key in keyed(column):
            if category is not None or is_categorical(frame, find_column(frame, each)):
                results[key] = self._by_category("count", each, category, key, domains)
                continue
            values = measurements(frame, each)
            parts = domains.parts(f"total of {each}", {each: np.isnan(values)}, key)
            jobs += [(part, each, key, values) for part in parts]
        totals = self._draws.totals((part.rows, values[None, part.rows]) for part, *_, values in jobs)
        for (part, each, key, values), (series,) in zip(jobs, totals, strict=True):
            total = make.linear(part, series, values[part.rows], 1.0)
            results[key][part.key] = make.within_known(total, "total", each, is_domain=domains.depth > 0)
        ordered = {key: total for some in results.values() for key, total in some.items()}
        return domains.gather(_title("total", column), ordered, _category_keys(column))

    @_quietly
    def ratio(
        self, numerator: Columns, denominator: Columns, *, by: Columns = None, missing: Missing = "error"
    ) -> Any:
        """The ratio of two columns' totals."""
        domains, jobs = self._domains(by, missing), []
        for (top, top_key), (bottom, bottom_key) in product(keyed(numerator), keyed(denominator)):
            pair = np.array([measurements(self._design.frame, each) for each in (top, bottom)])
            gaps = {top: np.isnan(pair[0]), bottom: np.isnan(pair[1])}
            parts = domains.parts(f"ratio of {top} to {bottom}", gaps, top_key + bottom_key)
            jobs += [(part, pair) for part in parts]
        totals = self._draws.totals((part.rows, pair[:, part.rows]) for part, pair in jobs)
        results = {}
        for (part, pair), (above, below) in zip(jobs, totals, strict=True):
            residuals = pair[0, part.rows] - above[0] / below[0] * pair[1, part.rows]
            results[part.key] = self._estimator.linear(part, above / below, residuals, below[0])
        name = f"{_title('ratio', numerator)} to {_listed(denominator)}"
        return domains.gather(name, results, ["numerator"] * is_list(numerator) + ["denominator"])

    @_quietly
    def proportion(
        self, column: Columns, category: Any = None, *, by: Columns = None, missing: Missing = "error"
    ) -> Any:
        """The share of the population in a category; by default in each, or True in a boolean column."""
        domains = self._domains(by, missing)
        results: Results = {}
        for each, key in keyed(column):
            results |= self._by_category("share", each, category, key, domains)
        return domains.gather(_title("proportion", column, category), results, _category_keys(column))

    @_quietly
    def quantile(
        self, column: Columns, q: ArrayLike, *, by: Columns = None, missing: Missing = "error"
    ) -> Any:
        """The least value with at least the share `q` of the population up to it. `q` may be a list."""
        levels = np.array([read_level(level, "q") for level in np.atleast_1d(floats(q, "q")).tolist()])
        if levels.size == 0:
            raise ValueError("q is empty")
        statistic = "quantile" if np.ndim(q) else f"{levels[0]:g} quantile"
        domains = self._domains(by, missing)
        results: Results = {}
        for each, key in keyed(column):
            values = measurements(self._design.frame, each)
            parts = domains.parts(f"{statistic} of {each}", {each: np.isnan(values)}, key)
            results |= estimate_quantiles(self._simulation, values, parts, levels, is_keyed=bool(np.ndim(q)))
        return domains.gather(_title(statistic, column), results, ["column"] * is_list(column) + ["q"])

    @_quietly
    def regress(
        self, formula: str, family: Family = "gaussian", *, by: Columns = None, missing: Missing = "error"
    ) -> Any:
        """The coefficients that a linear, logistic or Poisson regression would have in the population.

        `formula` is as in R, such as ``"y ~ x + g"``. `family` is "gaussian", "binomial" or "poisson".
        """
        domains, make, results = self._domains(by, missing), self._estimator, {}
        regression = Regression(self._design.frame, formula, family, domains)
        for part in domains.parts(f"coefficient for {regression.response_name}", regression.gaps):
            for term, series, influence in regression.fit(part, self._draws):
                one = part.within(term)
                results[one.key] = make.plain(one, series, make.correction(part.rows, influence))
        return domains.gather(f"coefficients for {regression.response_name}", results, ["term"])

    @_quietly
    def apply(
        self,
        function: Callable[[pd.DataFrame, Floats], Any],
        *,
        by: Columns = None,
        missing: Missing = "error",
    ) -> Any:
        """Any statistic: `function(frame, weights)` returns a number, or a vector or Series of them."""
        if not callable(function):
            raise TypeError(f"function must be callable, not {type(function).__name__}")
        name, domains = getattr(function, "__name__", "function"), self._domains(by, missing)
        results: Results = {}
        table = with_gaps(self._design.frame)
        for part in domains.parts(name, {}):
            frame = table.iloc[part.rows]
            outputs = [function(frame, self._draws.weights[part.rows])]
            for block in self._draws.blocks(part.rows, self._draws.count):
                outputs += [function(frame, weights) for weights in block]
            series = floats(outputs, "what function returns")
            if series.ndim > 2 or series.size == 0:
                raise ValueError(f"function must return a number or a vector, not shape {series.shape[1:]}")
            labels = outputs[0].index if isinstance(outputs[0], pd.Series) else None
            results |= self._estimator.vector(part, series, labels)
        return domains.gather(name, results, [None])

    def _domains(self, by: Columns, missing: Missing) -> Domains:
        return Domains(self._design.frame, self._draws.weights, by, missing)

    def _by_category(
        self, statistic: str, column: Hashable, category: Any, key: Key, domains: Domains
    ) -> Results:
        """The shares or counts of a column's categories."""
        frame, make = self._design.frame, self._estimator
        codes, labels = categories(frame, label := find_column(frame, column))
        if frame[label].dtype.kind == "b":
            labels += [truth for truth in (False, True) if truth not in labels]
            category = True if category is None else category
        wanted: Any = range(len(labels)) if category is None else [find_category(category, labels)]
        if wanted == [None]:
            raise ValueError(f"no row of {column!r} is {category!r}; {suggestion(category, labels)}")
        name = _title("proportion" if statistic == "share" else "total", column, category)
        parts = domains.parts(name, {column: codes < 0}, key)
        groups = [by_code(part.rows, codes) for part in parts]
        totals = self._draws.totals(
            (rows, np.ones((1, rows.size))) for group in groups for rows in group.values()
        )
        results = {}
        for part, group in zip(parts, groups, strict=True):
            counts = {code: next(totals)[0] for code in group}
            whole, correction = np.sum([*counts.values()], axis=0), make.correction(part.rows)
            for code in wanted:
                one = part.within(labels[code]) if category is None else part
                count = counts.get(code, 0 * whole)
                if statistic == "share":
                    estimate = make.share(one, count / whole, correction)
                else:
                    estimate = make.count(one, count, whole, correction)
                results[one.key] = make.within_known(
                    estimate, statistic, column, labels[code], is_domain=domains.depth > 0
                )
        return results


def _listed(columns: Columns) -> str:
    return ", ".join(map(str, as_list(columns)))


def _title(statistic: str, columns: Columns, category: Any = None) -> str:
    return f"{statistic} of {_listed(columns)}" + ("" if category is None else f" = {category}")


def _category_keys(columns: Columns) -> list[Any]:
    return ["column", "category"] if is_list(columns) else [columns]
