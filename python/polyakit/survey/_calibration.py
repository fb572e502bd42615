"""Turns facts into equations for the weights, and rakes the rows to them. docs/survey-methods.md explains."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._arguments import Floats
from .._names import listing, suggestion
from .._native import core
from .._polytope import InfeasibleError
from ._cells import Cells, split_span
from ._columns import Missing, Rows, check_missing, refuse_missing, report_missing
from ._conflicts import explain
from ._design import Design
from ._facts import Fact, KnownFacts, by_variable, read_facts, read_range
from ._reconcile import reconcile

NEEDS_SCALE = "a total depends on the size of the population: give weights or population"

_MOST_FACTS = 2000
_UNBOUNDED = (0.0, np.inf)
_NARROWEST_RANGE = 1e-8  # In units of its variable's spread. A narrower one is taken as exact.
_LEAST_SLACK = 1e-3  # In the same units: about how far inside a broken range the first weights are put.
_MISSED = 1e-6  # In the same units: an equation that is off by more is not met.
_LEAST_CURVATURE = 1e-14  # Relative to the greatest, so that rounding cannot make it negative.


class Equations(NamedTuple):
    """`totals @ columns` is `targets`, or for inequalities at most that. Each draw may have its own."""

    columns: Floats
    targets: Floats

    @classmethod
    def of(cls, pairs: list[tuple[Floats, float]], features: int) -> Equations:
        columns = np.reshape([column for column, _ in pairs], (len(pairs), features))
        return cls(columns.T, np.array([target for _, target in pairs]))

    def combined(self, combinations: Floats) -> Equations:
        return Equations(self.columns @ combinations, self.targets @ combinations)

    def joined(self, columns: Floats, targets: Floats) -> Equations:
        ours = np.broadcast_to(self.targets, (*targets.shape[:-1], self.columns.shape[1]))
        return Equations(np.hstack([self.columns, columns]), np.concatenate([ours, targets], axis=-1))

    def slack(self, totals: Floats) -> Floats:
        return self.targets - totals @ self.columns

    def independent(self, gram: Floats) -> Equations:
        return self.combined(split_span(self.columns, gram)[0])

    def whitened(self, gram: Floats) -> Equations:
        """Independent equations, recombined to have the identity as their Hessian."""
        squares, vectors = np.linalg.eigh(self.columns.T @ gram @ self.columns)
        return self.combined(
            vectors / np.sqrt(np.maximum(squares, _LEAST_CURVATURE * squares.max(initial=0)))
        )


@dataclass(frozen=True)
class Calibration:
    """All totals are divided by `size`."""

    design: Design
    facts: list[Fact]
    binding: list[Fact]
    """The facts that say something about the weights."""
    cells: Cells
    base: Floats
    """The design weights, with 0 in categories that are known to be empty."""
    bounds: tuple[float, float] | None
    size: float
    is_size_known: bool
    equalities: Equations
    ranges: Equations
    limits: Equations
    """What the ranges' variables cannot pass in any case, as a share cannot pass 0."""

    @property
    def keeps_size(self) -> bool:
        """Whether no total sets the sum of the weights, which then stays as the design has it."""
        return not self.is_size_known and not any(fact.is_total for fact in self.binding)

    @property
    def has_scale(self) -> bool:
        return self.design.has_scale or self.is_size_known

    def totals(self, weights: Floats) -> Floats:
        return self.cells.totals(weights / self.size)

    def gram(self, weights: Floats) -> Floats:
        return self.cells.features.native.gram(self.cells.masses(weights / self.size))

    def rake(self, equations: Equations, slack: Floats | None = None) -> Floats | None:
        """The rows' raked weights, or None if there are none.

        With `slack`, the last equations are inequalities, and the weights leave them about that much room.
        """
        slack = np.empty(0) if slack is None else slack
        base = self.base if self.bounds else self.base * (self.size / self.base.sum()) ** self.fixes_size
        count, features = equations.targets.size, self.cells.features
        gram = np.diag(np.append(np.zeros(features.size), slack))
        gram[: features.size, : features.size] = self.gram(base)
        columns = np.vstack([equations.columns, np.eye(count)[count - slack.size :]])
        basis, targets = Equations(columns, equations.targets).whitened(gram)
        masses = self.cells.masses(base / self.size)
        _, factors, is_met = core.survey.fit(
            features.native, self.bounds or _UNBOUNDED, basis, masses, slack, targets
        )
        return base * factors[self.cells.of_row] if is_met else None

    @cached_property
    def exact(self) -> Equations:
        """The equalities, without those that follow from others."""
        return self.equalities.independent(self.cells.gram)

    @cached_property
    def exact_weights(self) -> Floats:
        """The weights raked to the exact facts alone."""
        weights = self.rake(self.exact) if self.binding else self.base
        if (
            weights is not None
            and np.abs(self.equalities.slack(self.totals(weights))).max(initial=0) > _MISSED
        ):
            weights = None  # Equations that were dropped as dependent disagree with the rest.
        return self._or_explain(weights)

    @cached_property
    def open_ranges(self) -> Equations:
        """The ranges' ends, without those that the exact facts meet whatever the weights."""
        columns = self.ranges.columns
        free = self.residuals(columns, self.cells.gram)
        is_fixed = (free * (self.cells.gram @ free)).sum(axis=0) < _MISSED**2
        is_met = self.ranges.slack(self.totals(self.exact_weights)) > -_MISSED
        return self.ranges.combined(np.eye(columns.shape[1])[:, ~(is_fixed & is_met)])

    @cached_property
    def inner_weights(self) -> Floats:
        """The exact weights, moved just inside any range that they break."""
        slack = self.open_ranges.slack(self.totals(self.exact_weights))
        if (slack > _MISSED).all():
            return self.exact_weights
        slack[slack <= _MISSED] = _LEAST_SLACK
        return self._or_explain(self.rake(self.exact.joined(*self.open_ranges), slack))

    def residuals(self, columns: Floats, gram: Floats) -> Floats:
        """What the exact facts leave free of some columns."""
        basis = self.exact.whitened(gram).columns
        return columns - basis @ (basis.T @ gram @ columns)

    @property
    def fixes_size(self) -> bool:
        return self.keeps_size or self.is_size_known

    def _or_explain(self, weights: Floats | None) -> Floats:
        if weights is None:
            raise explain(self.design.frame, self.binding, self.base, self.bounds, self.size, self.fixes_size)
        return weights


def calibrate(design: Design, known: KnownFacts, weight_bounds: Any, missing: Missing) -> Calibration:
    check_missing(missing)
    facts = read_facts(design, known)
    if len(facts) > _MOST_FACTS:
        raise ValueError(f"there are {len(facts)} known facts, and the most is {_MOST_FACTS}")
    base = _without_empty_categories(design.weights, facts)
    rows = np.flatnonzero(base)
    _check_gaps(design, facts, rows, missing)
    reaches = _reaches(facts, rows)
    for fact, (_, most) in zip(facts, reaches, strict=True):
        if fact.variable.codes is not None and most == 0 < fact.low:
            hint = (
                suggestion(fact.category, fact.variable.labels) if fact.code is None else "its weights are 0"
            )
            absence = f"{listing([fact.category])} is absent from the sample"
            raise InfeasibleError(f"{fact} cannot be met: {absence}; {hint}")

    cells = Cells(facts, base)
    facts, known_size = reconcile([_exact_if_narrow(fact, design) for fact in facts], cells, design, rows)
    size = known_size or float(design.weights.sum())
    reaches = [_check_reach(fact, *reach) for fact, reach in zip(facts, reaches, strict=True)]
    binding = {
        fact: (least, most)
        for fact, (least, most) in zip(facts, reaches, strict=True)
        if fact.is_exact or fact.low > least or fact.high < most
    }
    has_totals, is_size_known = any(fact.is_total for fact in binding), known_size is not None
    if has_totals and not design.has_scale:
        raise ValueError(NEEDS_SCALE)
    bounds = _read_bounds(weight_bounds, may_rescale=has_totals or is_size_known)
    equations = _equations(binding, cells, size)
    return Calibration(design, facts, [*binding], cells, base, bounds, size, is_size_known, *equations)


def _equations(
    reaches: dict[Fact, tuple[float, float]], cells: Cells, size: float
) -> tuple[Equations, Equations, Equations]:
    """The equalities, with the size's last unless totals leave it free; the ranges; and their limits."""
    exact = [cells.equation(fact, fact.low, size) for fact in reaches if fact.is_exact]
    if not any(fact.is_total for fact in reaches):
        exact.append((cells.everyone, 1.0))
    ranges, limits = [], []
    for fact, (least, most) in reaches.items():
        for sign, end, limit in () if fact.is_exact else ((-1, fact.low, least), (1, fact.high, most)):
            if sign * end < sign * limit:
                ranges.append(cells.equation(fact, end, size, sign))
            elif np.isfinite(limit):
                limits.append(cells.equation(fact, limit, size, sign))
    count = cells.features.size
    return Equations.of(exact, count), Equations.of(ranges, count), Equations.of(limits, count)


def _check_gaps(design: Design, facts: list[Fact], rows: Rows, missing: Missing) -> None:
    advice = "; set missing to 'drop' for its known facts to hold among the rows that have a value"
    has_weight = np.zeros(len(design.frame), bool)
    has_weight[rows] = True
    for variable in by_variable(facts):
        if variable.lacks_value(rows).all():
            raise ValueError(f"no row has a value for {variable.column!r}")
        for column, gap in variable.gaps.items():
            if missing == "error":
                refuse_missing(design.frame, column, gap & has_weight, advice)
            report_missing(design.frame, column, gap & has_weight, "left out of a known fact")


def _without_empty_categories(weights: Floats, facts: list[Fact]) -> Floats:
    for fact in facts:
        if fact.code is not None and fact.high == 0:
            weights = np.where(fact.variable.codes == fact.code, 0, weights)
            if not weights.any():
                raise InfeasibleError(f"{fact} leaves no row with any weight")
    return weights


def _exact_if_narrow(fact: Fact, design: Design) -> Fact:
    scale = fact.variable.scale * (design.weights.sum() if fact.is_total else 1)
    middle = (fact.low + fact.high) / 2
    return replace(fact, low=middle, high=middle) if fact.high - fact.low < _NARROWEST_RANGE * scale else fact


def _reaches(facts: list[Fact], rows: Rows) -> list[tuple[float, float]]:
    """The least and greatest value of each fact's variable in these rows."""
    counts: dict[Any, Rows] = {}
    reaches = []
    for fact in facts:
        variable = fact.variable
        if variable.numbers is not None:
            values = variable.numbers[rows]
            reaches.append((float(np.nanmin(values)), float(np.nanmax(values))))
            continue
        if variable not in counts:
            assert variable.codes is not None
            counts[variable] = np.bincount(
                variable.codes[rows][~variable.lacks_value(rows)], minlength=len(variable.labels)
            )
        count = 0 if fact.code is None else counts[variable][fact.code]
        reaches.append((float(count == counts[variable].sum()), float(count > 0)))
    return reaches


def _check_reach(fact: Fact, least: float, most: float) -> tuple[float, float]:
    """What a fact's statistic can be by itself, from the ends of its variable."""
    if fact.is_total:
        least, most = -np.inf if least < 0 else 0.0, np.inf if most > 0 else 0.0
    if least == most:
        if not fact.is_exact and not fact.low <= least <= fact.high:  # `reconcile` checks an exact one.
            raise InfeasibleError(f"{fact} cannot be met: this sample fixes it at {least * fact.per:.10g}")
    elif fact.high <= least or fact.low >= most:
        raise InfeasibleError(
            f"{fact} cannot be met: positive weights on this sample give values strictly "
            f"within {least * fact.per:.10g} to {most * fact.per:.10g}"
        )
    return least, most


def _read_bounds(weight_bounds: Any, *, may_rescale: bool) -> tuple[float, float] | None:
    low, high = read_range(_UNBOUNDED if weight_bounds is None else weight_bounds, "weight_bounds")
    low = max(low, 0.0)
    if not (low < high if may_rescale else low < 1 < high):
        raise ValueError(
            "weight_bounds are multiples of the design weights, so low must be below high, and unless "
            f"known totals rescale the weights 1 must lie between them; not {weight_bounds}"
        )
    return None if (low, high) == _UNBOUNDED else (low, high)
