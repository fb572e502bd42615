"""Says which facts conflict, once raking has failed. `Polytope` decides whether a set of them can be met."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .._arguments import Floats
from .._polytope import InfeasibleError, Polytope
from .._tables import name_rows
from ._cells import Cells
from ._columns import Mask
from ._culprits import conflict, describe, fewest
from ._facts import Fact, by_variable

# A polytope's variables sum to 1, so they are the cells' weights over this many times the population's
# size, and one more that takes up the rest.
_ROOM = 1024.0


def explain(
    frame: pd.DataFrame,
    facts: list[Fact],
    weights: Floats,
    bounds: tuple[float, float] | None,
    size: float,
    fixes_size: bool,
) -> InfeasibleError:
    problem = _Problem(weights, bounds, size, fixes_size)
    limit = "weight_bounds ({:g} to {:g})".format(*bounds) if bounds else ""
    if limit and problem.conflicts([]):
        return InfeasibleError(
            f"{limit} are multiples of the design weights, which sum to {weights.sum():.10g}, "
            f"so they cannot reach a population of {size:.10g}"
        )
    # A table of categories has few cells, so it is quick to try alone.
    tables = [table for variable, table in by_variable(facts).items() if variable.numbers is None]
    suspects = next(filter(problem.conflicts, [*tables, facts]), None)
    if suspects is None:
        return InfeasibleError(
            f"{describe(facts)}{limit and ' and ' + limit} can be met together only at their very limits: "
            "widen a range or bound, or make it exact"
        )
    alone = ([fact] for fact in suspects if suspects is not facts)
    culprits = next(filter(problem.conflicts, alone), None) or fewest(suspects, problem.conflicts)
    if bounds and (unbounded := replace(problem, bounds=None)).conflicts(culprits):
        problem, limit = unbounded, ""
    names = describe(culprits) + (limit and " and " + limit)
    if (dropped := problem.dropped_rows(culprits)) is not None:
        return InfeasibleError(
            f"{names} can be met together only by giving no weight to {name_rows(frame, dropped)}"
        )
    *others, last = culprits
    reach = problem.reach(last, others)
    if reach is None:
        return InfeasibleError(f"no weights on this sample meet all of {names}")
    return InfeasibleError(
        conflict(names, last, " to ".join(dict.fromkeys(f"{end + 0:.6g}" for end in reach)))
    )


@dataclass(frozen=True)
class _Problem:
    weights: Floats
    bounds: tuple[float, float] | None
    size: float
    fixes_size: bool

    def conflicts(self, facts: list[Fact]) -> bool:
        dropped = self.dropped_rows(facts)
        return dropped is None or bool(dropped.any())

    def dropped_rows(self, facts: list[Fact]) -> Mask | None:
        """The rows that the facts leave no weight, or None if no weights meet them."""
        cells = Cells(facts, self.weights)
        try:
            return np.isin(cells.of_row, self._polytope(facts, cells, cells.everyone).zero_variables) & (
                self.weights > 0
            )
        except InfeasibleError:
            return None

    def reach(self, fact: Fact, others: list[Fact]) -> tuple[float, float] | None:
        """The values that the others leave a fact, unless it is a mean whose denominator they leave free."""
        cells = Cells([*others, fact], self.weights)
        polytope = self._polytope(others, cells, cells.denominator(fact))

        def ends(column: Floats) -> Floats:
            return _ROOM * np.array(polytope.range(_row(cells, column)))

        origin, scale = fact.variable.origin, fact.variable.scale
        if fact.is_total:
            low, high = ends(cells.equation(fact, 0, 1)[0]) * scale * self.size
        elif np.isclose(*(denominator := ends(cells.denominator(fact)))):
            low, high = (origin + scale * ends(cells.numerator(fact)) / denominator[0]) * fact.per
        else:
            return None
        return low, high

    def _polytope(self, facts: list[Fact], cells: Cells, counted: Floats) -> Polytope:
        """Where only the weights' ratios matter, the total of the column `counted` is set to 1."""
        equal, unequal = [], []
        for fact in facts:
            if fact.is_exact:
                equal.append(cells.equation(fact, fact.low, self.size))
            for sign, end in () if fact.is_exact else ((-1, fact.low), (1, fact.high)):
                if np.isfinite(end):
                    unequal.append(cells.equation(fact, end, self.size, sign))
        if not (self.bounds or any(fact.is_total for fact in facts)):
            equal.append((counted, 1.0))
        elif self.fixes_size:
            equal.append((cells.everyone, 1.0))
        masses = cells.masses(self.weights / self.size)
        constraints = {}
        for kind, pairs in (("eq", equal), ("ub", unequal)):
            if pairs:
                constraints[f"A_{kind}"] = np.array([_row(cells, column) for column, _ in pairs])
                constraints[f"b_{kind}"] = np.array([target / _ROOM for _, target in pairs])
        if self.bounds:
            constraints["bounds"] = np.vstack([np.outer(masses / _ROOM, self.bounds), [0, 1]])
        return Polytope(masses.size + 1, **constraints)


def _row(cells: Cells, column: Floats) -> Floats:
    return np.append(cells.features.native.predictors(column), 0)
