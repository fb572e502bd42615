"""Checks the reduction against an independent exact solver on random degenerate problems.

`python tests/oracles/reduction_check.py [COUNT [FIRST_SEED]]` runs the campaign, in a simplex and in
space; the tests run a slice of it.
The solver is a textbook tableau simplex in plain Fractions, and shares nothing with polyakit's.
"""

from __future__ import annotations

import random
import re
import sys
from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

import polyakit as pk
from polyakit._polytope.constraints import read_constraints

Row = tuple[list[Fraction], Fraction]


@dataclass(frozen=True)
class Case:
    """Constraints by kind ("ub", "eq", "lower", "upper") and index, each as `a @ p <= b` or `a @ p == b`."""

    n: int
    rows: dict[tuple[str, int], Row]
    zeros: tuple[int, ...] = ()
    in_simplex: bool = True

    def only(self, keys: Any) -> Case:
        return replace(self, rows={key: self.rows[key] for key in keys})

    def polytope(self, as_floats: Any = ()) -> pk.Polytope:
        """The rows `as_floats` are rounded to doubles."""
        given: dict[str, list[Any]] = {"A_ub": [], "b_ub": [], "A_eq": [], "b_eq": []}
        bounds: list[list[Any]] = [[None, None] for _ in range(self.n)]
        for (kind, index), (a, b) in self.rows.items():
            number = float if (kind, index) in as_floats else Fraction
            if kind in ("ub", "eq"):
                given[f"A_{kind}"].append(list(map(number, a)))
                given[f"b_{kind}"].append(number(b))
            else:
                end = b / a[index]
                is_clipped = kind == "lower" and self.in_simplex
                bounds[index][kind == "upper"] = number(max(end, 0) if is_clipped else end)
        if not self.in_simplex:
            return pk.Polytope.in_space(bounds=bounds, **given)
        return pk.Polytope._of(read_constraints(self.n, self.zeros, bounds=bounds, **given))


class Tableau:
    """{x >= 0 : rows @ (x, -1) == 0}."""

    def __init__(self, rows: list[list[Fraction]]) -> None:
        self.width = len(rows[0]) - 1
        self.rows = [row if row[-1] >= 0 else [-entry for entry in row] for row in rows]
        self.basis = [self.width + i for i in range(len(rows))]  # Artificial variables, never stored.
        self.feasible = self.improve([sum(column) for column in zip(*self.rows, strict=True)]) == 0
        for i, row in enumerate(self.rows):
            if self.feasible and self.basis[i] >= self.width and any(row):
                self.pivot(i, next(j for j, entry in enumerate(row) if entry), [0] * len(row))
        self.rank = sum(j < self.width for j in self.basis)

    def pivot(self, i: int, j: int, gains: list[Any]) -> None:
        self.basis[i], pivot = j, self.rows[i][j]
        self.rows[i][:] = [entry / pivot for entry in self.rows[i]]
        for row in (*self.rows, gains):
            if row is not self.rows[i] and (factor := row[j]):
                row[:] = [a - factor * b if b else a for a, b in zip(row, self.rows[i], strict=True)]

    def improve(self, gains: list[Any]) -> Fraction:
        while (j := next((j for j in range(self.width) if gains[j] > 0), None)) is not None:
            ratios = [(row[-1] / row[j], self.basis[i], i) for i, row in enumerate(self.rows) if row[j] > 0]
            self.pivot(min(ratios)[2], j, gains)
        return Fraction(-gains[-1])

    def greatest(self, cost: dict[int, Any]) -> Fraction:
        gains = [cost.get(j, 0) for j in range(self.width)] + [0]
        for j, row in zip(self.basis, self.rows, strict=True):
            if cost.get(j):
                gains = [gain - cost[j] * entry for gain, entry in zip(gains, row, strict=True)]
        return self.improve(gains)

    def always_zero(self) -> set[int]:
        suspects = set(range(self.width))
        while self.greatest(dict.fromkeys(suspects, 1)) > 0:
            suspects -= {j for j, row in zip(self.basis, self.rows, strict=True) if row[-1] > 0}
        return suspects


def standard_form(case: Case, also_zero: Any = ()) -> Tableau:
    slacks = [key for key in case.rows if key[0] != "eq"]
    rows = [[1] * case.n + [0] * len(slacks) + [1]]
    rows += [[*a, *(key == slack for slack in slacks), b] for key, (a, b) in case.rows.items()]
    rows += [[k == j for k in range(len(rows[0]))] for j in (*case.zeros, *also_zero)]
    return Tableau([list(map(Fraction, row)) for row in rows])


def dot(a: Any, b: Any) -> Fraction:
    return sum((x * y for x, y in zip(a, b, strict=True)), Fraction(0))


def random_case(rng: random.Random, hair: Fraction) -> Case:
    """Rows that pass through, or miss by `hair`, a point on a face; and sums and copies of those rows."""
    n = rng.randint(1, 9)
    weights = [rng.choice([0, 1, 1, 2, 3, 7]) for _ in range(n)]
    weights[rng.randrange(n)] += 1
    point = [Fraction(weight, sum(weights)) for weight in weights]
    entries = [[0, 1], [0, 0, 1, -1], range(-3, 4), [Fraction(k, 10) for k in range(-30, 90)]]

    def miss() -> Fraction:
        return rng.choice([0] * 16 + [Fraction(1, 7), Fraction(1, 2), Fraction(-1, 9), hair, hair, -hair])

    made: list[list[Fraction]] = []
    rows: dict[tuple[str, int], Row] = {}
    counts: Counter[str] = Counter()
    for _ in range(rng.randint(0, 8)):
        a = list(map(Fraction, rng.choices(rng.choice(entries), k=n)))
        if made and rng.random() < 0.5:
            parts = rng.sample(made, rng.randint(1, min(3, len(made))))
            factors = rng.choices([-1, -1, -1, -2, Fraction(-1, 3), 1], k=len(parts))
            offset, tilt = rng.choice([0, 0, 1, -2]), rng.choice([0] * 7 + [hair])
            a = [dot(factors, [part[j] for part in parts]) + offset + tilt * a[j] for j in range(n)]
        made.append(a)
        kind, unit = rng.choice(["ub", "ub", "eq"]), Fraction(10) ** rng.choice([0, 0, 0, -9, -2, 3, 11])
        rows[kind, counts[kind]] = ([unit * entry for entry in a], unit * (dot(a, point) + miss()))
        counts[kind] += 1
    for j in range(n if rng.random() < 0.3 else 0):
        for kind, sign in (("lower", -1), ("upper", 1)):
            if rng.random() < 0.4:
                rows[kind, j] = ([Fraction(sign * (k == j)) for k in range(n)], sign * point[j] + miss())
    zeros = [j for j in range(n) if rng.random() < (0.02 if point[j] else 0.15)]
    return Case(n, rows, tuple(zeros))


def check_conflict(case: Case, error: pk.InfeasibleError, is_exact: bool) -> None:
    y = {(kind, i): value for kind, part in error.certificate._asdict().items() for i, value in part.items()}
    assert all(value > 0 or (kind == "eq" and value) for (kind, _), value in y.items())
    assert set(error.zero_variables) <= set(case.zeros)
    for j in set(range(case.n)) - set(error.zero_variables):
        assert dot(y.values(), [case.rows[key][0][j] - case.rows[key][1] for key in y]) > 0
    for spared in y if is_exact else ():
        assert standard_form(case.only(y.keys() - {spared})).feasible, "the conflict is not minimal"


def check_region(case: Case, region: pk.Polytope, tableau: Tableau, as_floats: Any, cost: list[int]) -> None:
    zero = tableau.always_zero()
    slacks = [key for key in case.rows if key[0] != "eq"]
    tight = {key for j, key in enumerate(slacks, case.n) if j in zero}
    assert region.zero_variables == sorted(j for j in zero if j < case.n)
    assert region.implied_rows == sorted(index for kind, index in tight if kind == "ub")
    assert region.dim == tableau.width - standard_form(case, zero).rank

    p = region.interior_point(exact=True)
    assert sum(p) == 1
    assert [j for j in range(case.n) if p[j] <= 0] == region.zero_variables
    for key, (a, b) in case.rows.items():
        allowed = 1e-10 * max(map(abs, (*a, b))) if as_floats else 0
        assert abs(b - dot(a, p)) <= allowed if key[0] == "eq" or key in tight else dot(a, p) < b

    ends = [sign * tableau.greatest({j: sign * c for j, c in enumerate(cost)}) for sign in (-1, 1)]
    assert np.allclose(region.range(cost), list(map(float, ends)), rtol=0, atol=1e-7 if as_floats else 1e-9)
    assert region.contains(region.interior_point())
    fixed = [j for j in range(case.n) if tableau.greatest({j: 1}) == -tableau.greatest({j: -1})]
    assert region.fixed_variables == fixed


def check_rounded(region: pk.Polytope, cost: list[int]) -> None:
    """The doubles that the sampler gets, taken literally, describe the same set."""
    reduced, rows = region._rounded, {}
    for kind, (indptr, indices, data, rhs) in (("eq", reduced.eq), ("ub", reduced.ub)):
        for i, b in enumerate(rhs):
            a = np.zeros(len(reduced.live))
            a[indices[indptr[i] : indptr[i + 1]]] = data[indptr[i] : indptr[i + 1]]
            slack = b - a @ reduced.interior
            assert slack > 0 if kind == "ub" else abs(slack) <= 1e-12 * (abs(a) @ reduced.interior + abs(b))
            rows[kind, i] = (list(map(Fraction, a)), Fraction(b))
    tableau = standard_form(Case(len(reduced.live), rows))
    assert tableau.feasible
    assert not tableau.always_zero()
    assert tableau.width - tableau.rank == region.dim
    ends = [
        sign * tableau.greatest({k: sign * cost[j] for k, j in enumerate(reduced.live)}) for sign in (-1, 1)
    ]
    assert np.allclose(region.range(cost), list(map(float, ends)), rtol=0, atol=1e-3)


def check(seed: int) -> str:
    """Checks one problem, given exactly, in floats or in a mix of both, and tells what kind it was."""
    rng = random.Random(seed)
    form = ("exact", "exact", "floats", "mixed")[seed % 4]
    case = random_case(
        rng, Fraction(1, 10 ** rng.choice([3, 7, 11, 14, 17, 30] if form == "exact" else [2, 3]))
    )
    as_floats = [key for key in case.rows if form == "floats" or (form == "mixed" and rng.random() < 0.5)]
    tableau = standard_form(case)
    try:
        region = case.polytope(as_floats)
    except pk.InfeasibleError as error:
        assert not tableau.feasible
        check_conflict(case, error, not as_floats)
        return f"{form}, empty"
    assert tableau.feasible
    cost = rng.choices(range(-5, 6), k=case.n)
    check_region(case, region, tableau, as_floats, cost)
    if region._rounded.unresolved:
        return f"{form}, thinner than doubles"
    check_rounded(region, cost)
    return f"{form}, " + (
        "with implied rows or zeros" if region.implied_rows or region.zero_variables else "full"
    )


def random_case_in_space(rng: random.Random, hair: Fraction) -> tuple[Case, list[Fraction]]:
    """A case in a simplex, less some of the rows that make it one, with new origins and `units`."""
    case = random_case(rng, hair)
    n, rows = case.n, dict(case.rows)

    def add(kind: str, a: list[Fraction], b: Fraction) -> None:
        rows[kind, sum(key[0] == kind for key in rows)] = (a, b)

    kept = rng.choice([1, 1, 0.8])
    if rng.random() < kept:
        add(rng.choice(["ub", "eq"]), [Fraction(1)] * n, Fraction(1))
    for j in range(n):
        axis = [Fraction(k == j) for k in range(n)]
        if rng.random() < 0.2:
            rows.setdefault(("upper", j), (axis, Fraction(10) ** rng.choice([0, 3, 9])))
        if rng.random() < kept:
            if rng.random() < 0.5:
                rows.setdefault(("lower", j), ([-entry for entry in axis], Fraction(0)))
            else:
                add("ub", [-entry for entry in axis], Fraction(0))
    spread = rng.choice([0, 0, 2, 8])
    units = [rng.choice([1, 3]) * Fraction(10) ** rng.randint(-spread, spread) for _ in range(n)]
    origin = [rng.choice([0, 0, -1, Fraction(-1, 2), 5]) for _ in range(n)]
    for key, (a, b) in rows.items():
        scale = units[key[1]] if key[0] in ("lower", "upper") else 1
        rows[key] = (
            [scale * x / unit for x, unit in zip(a, units, strict=True)],
            scale * (b + dot(a, origin)),
        )
    return Case(n, rows, in_simplex=False), units


def split_form(case: Case, tight: Any = ()) -> Tableau:
    """Each variable is the difference of two. The slacks come after those."""
    slacks = [key for key in case.rows if key[0] != "eq" and key not in tight]
    rows = [
        [*a, *(-x for x in a), *(key == slack for slack in slacks), b] for key, (a, b) in case.rows.items()
    ]
    return Tableau([list(map(Fraction, row)) for row in [*rows, [0] * (2 * case.n + len(slacks) + 1)]])


def end_in_space(tableau: Tableau, cost: list[Any], sign: int) -> Fraction | None:
    """The least or greatest `cost @ x`, or None if there is none."""
    try:
        return sign * tableau.greatest(dict(enumerate([sign * c for c in cost] + [-sign * c for c in cost])))
    except ValueError:  # No row limits the step.
        return None


def check_conflict_in_space(case: Case, error: pk.InfeasibleError, is_exact: bool) -> None:
    y = {(kind, i): value for kind, part in error.certificate._asdict().items() for i, value in part.items()}
    assert all(value > 0 or (kind == "eq" and value) for (kind, _), value in y.items())
    assert dot(y.values(), [case.rows[key][1] for key in y]) < 0
    for j in range(case.n):
        terms = [value * case.rows[key][0][j] for key, value in y.items()]
        assert abs(sum(terms)) <= (0 if is_exact else 1e-9 * sum(map(abs, terms)))
    for spared in y if is_exact else ():
        assert split_form(case.only(y.keys() - {spared})).feasible, "the conflict is not minimal"


def check_region_in_space(
    case: Case, region: pk.Polytope, tableau: Tableau, is_exact: bool, units: Any
) -> None:
    slacks = [key for key in case.rows if key[0] != "eq"]
    tight = {key for j, key in enumerate(slacks, 2 * case.n) if tableau.greatest({j: 1}) == 0}
    assert region.implied_rows == sorted(index for kind, index in tight if kind == "ub")
    equalities = case.only([key for key in case.rows if key[0] == "eq" or key in tight])
    assert region.dim == case.n - split_form(equalities, tight).rank

    x = region.interior_point(exact=True)
    for key, (a, b) in case.rows.items():
        allowed = 0 if is_exact else 1e-9 * (dot(map(abs, a), units) + dot(map(abs, a), map(abs, x)))
        assert abs(b - dot(a, x)) <= allowed if key in equalities.rows else dot(a, x) < b
    assert region.contains(region.interior_point())

    fixed = []
    for j, axis in enumerate(np.eye(case.n, dtype=int).tolist()):
        low, high = (end_in_space(tableau, axis, sign) for sign in (-1, 1))
        fixed += [j] * (low == high)
        allowed = 1e-7 * float(units[j] + abs(low) + abs(high))
        assert np.allclose(region.range(axis), [float(low), float(high)], rtol=0, atol=allowed)
    assert region.fixed_variables == fixed


def check_rounded_in_space(region: pk.Polytope) -> None:
    """The doubles that the sampler gets, taken literally, describe a set of the same dimension."""
    reduced, rows = region._rounded, {}
    for kind, (indptr, indices, data, rhs) in (("eq", reduced.eq), ("ub", reduced.ub)):
        for i, b in enumerate(rhs):
            a = np.zeros(len(reduced.live))
            a[indices[indptr[i] : indptr[i + 1]]] = data[indptr[i] : indptr[i + 1]]
            slack = b - a @ reduced.interior
            assert (
                slack > 0 if kind == "ub" else abs(slack) <= 1e-9 * (abs(a) @ abs(reduced.interior) + abs(b))
            )
            rows[kind, i] = (list(map(Fraction, a)), Fraction(b))
    equalities = Case(len(reduced.live), {key: row for key, row in rows.items() if key[0] == "eq"})
    assert split_form(equalities).rank == len(equalities.rows) == len(reduced.live) - region.dim
    whole = reduced.fixed.copy()
    whole[reduced.live] = reduced.interior
    assert region.contains(whole)


def check_in_space(seed: int) -> str:
    """As `check`, with no simplex."""
    rng = random.Random(seed)
    form = ("exact", "exact", "floats", "mixed")[seed % 4]
    hair = Fraction(1, 10 ** rng.choice([3, 7, 11, 14, 17, 30] if form == "exact" else [2, 3]))
    case, units = random_case_in_space(rng, hair)
    as_floats = [key for key in case.rows if form == "floats" or (form == "mixed" and rng.random() < 0.5)]
    tableau, axes = split_form(case), np.eye(case.n, dtype=int).tolist()
    try:
        region = case.polytope(as_floats)
    except pk.InfeasibleError as error:
        assert not tableau.feasible
        check_conflict_in_space(case, error, not as_floats)
        return f"in space, {form}, empty"
    except ValueError as error:
        named = re.match(r"the set is unbounded: x\[(\d+)\] can (rise|fall)", str(error))
        assert named
        assert tableau.feasible
        assert end_in_space(tableau, axes[int(named[1])], 1 if named[2] == "rise" else -1) is None
        return f"in space, {form}, unbounded"
    assert tableau.feasible
    check_region_in_space(case, region, tableau, not as_floats, units)
    if region._rounded.unresolved:
        return f"in space, {form}, thinner than doubles"
    check_rounded_in_space(region)
    return f"in space, {form}, " + (
        "with implied rows or fixed variables" if region.implied_rows or region.fixed_variables else "full"
    )


def main(count: int = 10_000, first: int = 0) -> None:
    kinds: Counter[str] = Counter()
    for seed in range(first, first + count):
        try:
            kinds.update([check(seed), check_in_space(seed)])
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    print("| problems | count |\n|---|--:|")
    for kind, number in sorted(kinds.items()):
        print(f"| {kind} | {number} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
