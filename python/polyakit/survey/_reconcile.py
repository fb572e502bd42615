"""Makes published facts agree with one another, where rounding can explain why they do not."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._arguments import Floats
from .._names import listing
from .._polytope import InfeasibleError
from ._cells import Cells, split_span
from ._columns import Rows
from ._culprits import conflict, describe, fewest, name_table
from ._design import Design
from ._facts import Fact, Variable, by_variable

_NEARLY_WHOLE = 0.005  # Shares of every category that miss 1 by less are rescaled, however they are written.
_NOISE = 1e-9  # Relative rounding error of the arithmetic here.


class Reconciled(NamedTuple):
    facts: list[Fact]
    size: float | None
    """The population's size, if the totals fix it. They have then been made means, by dividing by it."""


def reconcile(facts: list[Fact], cells: Cells, design: Design, rows: Rows) -> Reconciled:
    """`rows` are those that have weight."""
    tables = by_variable(facts)
    omitted = {
        variable: _omitted(variable, table, rows)
        for variable, table in tables.items()
        if table[0].statistic in ("share", "count")
    }
    complete = [
        tables[variable]
        for variable, labels in omitted.items()
        if not labels and all(fact.is_exact for fact in tables[variable])
    ]
    gaps = {variable: np.packbits(variable.lacks_value(rows)).tobytes() for variable in tables}
    with_gaps = {variable for variable, gap in gaps.items() if any(gap)}

    # Counts of every category say how large the population is, though some rows have no category.
    sums = [_sum_of(table) for table in complete if table[0].is_total and table[0].variable in with_gaps]
    totals = [fact for fact in facts if fact.is_total and fact.is_exact and fact.variable not in with_gaps]
    used = _agree([*totals, *sums], cells)
    size, size_rounding = _size([*used.values()], cells)
    if size is None and any(fact.is_total for fact in facts):
        size = design.members

    for table in complete:
        whole = sum(fact.low for fact in table)
        if not table[0].is_total and abs(whole - 1) <= _NEARLY_WHOLE:
            used |= {
                fact: replace(fact, rounding=max(fact.rounding, abs(fact.low / whole - fact.low)))
                for fact in table
            }
    facts = [used.get(fact, fact) for fact in facts]
    if size is not None:
        facts = [_per_head(fact, size) if fact.is_total else fact for fact in facts]
    for variable, labels in omitted.items():
        table = [fact for fact in facts if fact.variable is variable]
        if labels and not table[0].is_total:
            _check_remainder(table, labels, size_rounding / table[0].per * (table[0].statistic == "count"))

    # Means can be compared only if they are over the same rows.
    groups: dict[bytes, list[Fact]] = defaultdict(list)
    for fact in facts:
        if fact.is_exact and not fact.is_total:
            groups[gaps[fact.variable]].append(fact)
    used = {fact: new for group in groups.values() for fact, new in _agree(group, cells).items()}
    return Reconciled([used.get(fact, fact) for fact in facts], size)


def _omitted(variable: Variable, table: list[Fact], rows: Rows) -> list[object]:
    """The sampled categories that a table leaves out."""
    assert variable.codes is not None
    sampled = np.flatnonzero(np.bincount(variable.codes[rows] + 1)[1:])
    return [variable.labels[code] for code in sorted({*sampled.tolist()} - {fact.code for fact in table})]


def _sum_of(table: list[Fact]) -> Fact:
    whole, rounding = sum(fact.low for fact in table), sum(fact.rounding for fact in table)
    everyone = Variable(table[0].variable.column, {})
    return Fact("counts", everyone, None, None, (whole, whole), whole, whole, rounding, True)


def _per_head(fact: Fact, size: float) -> Fact:
    low, high, rounding = fact.low / size, fact.high / size, fact.rounding / size
    return replace(fact, low=low, high=high, rounding=rounding, is_total=False, per=size)


def _size(totals: list[Fact], cells: Cells) -> tuple[float | None, float]:
    """The population's size as a combination of exact totals, and how far rounding may have moved it."""
    if not totals:
        return None, 0.0
    columns = np.column_stack([*(cells.equation(fact, 0, 1)[0] for fact in totals), cells.everyone])
    null = split_span(columns, cells.gram)[1]
    if not (np.abs(null[-1]) > np.sqrt(_NOISE)).any():
        return None, 0.0
    shares = -(null[:-1] @ null[-1]) / (null[-1] @ null[-1]) / [fact.variable.scale for fact in totals]
    size = float(f"{shares @ [fact.low for fact in totals]:.14g}")
    if not size > 0:
        raise InfeasibleError(f"{describe(totals)} would make the population's size {size:.10g}")
    return size, float(np.abs(shares) @ [fact.rounding for fact in totals])


def _check_remainder(table: list[Fact], labels: list[object], rounding: float) -> None:
    """Refuses a table that leaves nothing, within rounding, for categories that are in the sample."""
    first, whole = table[0], sum(max(fact.low, 0) for fact in table)
    rounding += sum(fact.rounding for fact in table if fact.low > 0) + _NOISE
    name = f"the known {first.statistic}s of {first.variable.column!r} sum to {whole * first.per:.10g}"
    if whole > 1 + rounding:
        raise InfeasibleError(f"{name}, which is more than the whole, {first.per:.10g}")
    if whole >= 1 - rounding:
        raise InfeasibleError(
            f"{name}, which within rounding leaves no weight to rows of {listing(labels)}; "
            f"mark such values as missing and set missing to 'drop', or give each a {first.statistic}"
        )


def _agree(facts: list[Fact], cells: Cells) -> dict[Fact, Fact]:
    """Exact totals, or exact means over the same rows, each with the least change that makes them agree."""
    if not facts:
        return {}
    used = _Relations(facts, cells).agreeing_values()
    if used is None:
        culprits = fewest(facts, lambda some: _Relations(some, cells).agreeing_values() is None)
        raise InfeasibleError(_Relations(culprits, cells).disagreement())
    return {fact: replace(fact, low=new, high=new) for fact, new in zip(facts, used.tolist(), strict=True)}


class _Relations:
    """The combinations of some facts' values that are zero under any weights on the sample."""

    def __init__(self, facts: list[Fact], cells: Cells) -> None:
        self._facts, self._given = facts, np.array([fact.low for fact in facts])
        self._scales = np.array([fact.variable.scale for fact in facts])
        if facts[0].is_total:
            columns, self._values = (
                [cells.equation(fact, 0, 1)[0] for fact in facts],
                self._given / self._scales,
            )
        else:  # The mean of the denominator is 1, with no rounding.
            columns = [*map(cells.numerator, facts), cells.denominator(facts[0])]
            self._values = np.append(
                (self._given - [fact.variable.origin for fact in facts]) / self._scales, 1
            )
        self._relations = split_span(np.column_stack(columns), cells.gram)[1].T

    def agreeing_values(self) -> Floats | None:
        """None if rounding cannot explain the errors."""
        facts, given, relations = self._facts, self._given, self._relations
        errors, noise = (
            relations @ self._values,
            _NOISE * np.abs(relations).sum(axis=1) * np.abs(self._values).max(),
        )
        if (np.abs(errors) <= noise * _NOISE**0.5).all():
            return given
        # Changes are counted in roundings. A large category takes more of one, as it would in rescaling.
        roundings = np.array([fact.rounding for fact in facts])
        effects = relations[:, : len(facts)] * (roundings / self._scales)
        ease = np.sqrt(
            [
                fact.low / fact.rounding if fact.variable.numbers is None and fact.rounding else 1
                for fact in facts
            ]
        )
        changes = -ease * np.linalg.lstsq(effects * ease, errors, rcond=_NOISE)[0]
        if (np.abs(effects @ changes + errors) > noise).any():
            return None
        if np.abs(changes).max() > 1:
            if (inside := _changes_within_one(effects, errors)) is None:
                return None
            # Go from changes that rounding explains toward the least ones, for as long as it explains them.
            way, room = changes - inside, np.maximum(1 - np.sign(changes) * inside, 0)
            changes = inside + way * (room / np.maximum(np.abs(way), _NOISE))[np.abs(changes) > 1].min()
        used: Floats = given + changes * roundings
        return used

    def disagreement(self) -> str:
        """For facts of which none can be spared, and which so have just one relation."""
        facts, relation = self._facts, self._relations[0] / self._relations[0, len(self._facts) - 1]
        last = facts[-1]
        right, left = (
            [fact for fact, part in zip(facts, relation, strict=False) if np.isclose(part, sign)]
            for sign in (1, -1)
        )
        is_of_sums = len(left + right) == len(facts) > 1 and all(
            fact.variable.numbers is None for fact in facts
        )
        if is_of_sums and left and np.allclose(relation[len(facts) :], 0):
            return (
                f"{_sum_text(left)}, but for the same rows {_sum_text(right)}; rounding cannot explain that"
            )
        if is_of_sums and len(by_variable(facts)) == 1:
            whole, name = (
                sum(fact.given[0] for fact in facts),
                f"the known {last.statistic}s of {last.variable.column!r}",
            )
            return f"{name} cover every category, but sum to {whole:.10g} and not {last.per:.10g}"
        needed = last.low - relation @ self._values * last.variable.scale
        text = f"{needed * last.per if abs(needed) > _NOISE * last.variable.scale else 0:.8g}"
        return (
            conflict(describe(facts), last, text)
            if facts[1:]
            else f"{last} cannot be met: this sample fixes it at {text}"
        )


def _changes_within_one(effects: Floats, errors: Floats) -> Floats | None:
    """The changes that undo the errors with the least greatest one, if that is at most 1."""
    from scipy.optimize import linprog

    count, size = effects.shape[1], np.abs(effects).max()
    result = linprog(  # The last variable is how many times the errors such changes can undo.
        np.append(np.zeros(count), -1),
        A_eq=np.column_stack([effects, errors]) / size,
        b_eq=np.zeros(errors.size),
        bounds=[(-1, 1)] * count + [(0, None)],
    )
    return result.x[:-1] / result.x[-1] if result.success and result.x[-1] > 1 - _NOISE**0.5 else None


def _sum_text(facts: list[Fact]) -> str:
    if len(facts) == 1:
        return (
            f"{facts[0].name} {'sum to' if facts[0].statistic == 'counts' else 'is'} {facts[0].given[0]:.10g}"
        )
    is_one_table = len({fact.variable for fact in facts}) == 1
    whole = sum(fact.given[0] for fact in facts)
    return f"{name_table(facts) if is_one_table else describe(facts)} sum to {whole:.10g}"
