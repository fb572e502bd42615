"""What the reduction finds. The expectations of reduction_cases.json come from rcdd's exact solver."""

import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import numpy as np
import problems
import pytest
import reduction_check
import reduction_problems
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

import polyakit as pk
from polyakit._polytope.constraints import read_constraints

CASES = json.loads((Path(__file__).parents[1] / "cases" / "reduction_cases.json").read_text())


def matrix(rows, width):
    indptr, indices, data, rhs = rows
    return sparse.csr_array((data, indices, indptr), shape=(len(rhs), width)), rhs


def assert_samplable(region):
    reduced = region._rounded
    (A_eq, b_eq), (A_ub, b_ub) = (matrix(rows, len(reduced.live)) for rows in (reduced.eq, reduced.ub))
    p = reduced.interior
    assert not reduced.unresolved
    assert (A_eq[[0]].toarray() == 1).all()
    assert len(reduced.live) - len(b_eq) == region.dim
    assert (abs(A_eq @ p - b_eq) <= 1e-11 * (abs(A_eq) @ p)).all()
    assert (p > 0).all()
    assert (A_ub @ p < b_ub).all()
    assert region.contains(region.interior_point())


def conflict(n, zeros=(), **constraints):
    with pytest.raises(pk.InfeasibleError) as caught:
        pk.Polytope._of(read_constraints(n, zeros, **constraints))
    return caught.value


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_known_case(case):
    arguments = {key: value for key, value in case.items() if key not in ("name", "expect")}
    if "conflicts" in case["expect"]:
        error = conflict(**arguments)
        assert {"ub": error.ub_rows, "eq": error.eq_rows} in case["expect"]["conflicts"]
        return
    region = pk.Polytope(**arguments)
    found = {"dimension": region.dim, "implied": region.implied_rows, "zero": region.zero_variables}
    assert found == case["expect"]
    assert region.contains(region.interior_point(exact=True))
    if case["name"].startswith("exact-slab"):
        assert "thinner than doubles resolve across A_ub[" in region._rounded.unresolved
    else:
        assert_samplable(region)


def test_agrees_with_an_independent_exact_solver():
    # The last seeds have rows whose dependence a Cholesky factor hides, or that rounding would change.
    kinds = {reduction_check.check(seed) for seed in (*range(600), 3441, 8672, 10804, 16829, 17013, 19081)}
    assert len(kinds) == 10


@pytest.mark.parametrize("name", problems.SUITE)
def test_suite(name):
    region = pk.Polytope(**reduction_problems.CASES[name]())
    assert_samplable(region)
    assert len(region.implied_rows) == {"implied": 13, "median": 2}.get(name.partition("-")[0], 0)
    assert region._rounded.interior.min() * region.n > 0.01


@pytest.mark.parametrize(
    ("make", "dim"),
    [
        (lambda: reduction_problems.in_fractions("implied-1000"), 988),
        (lambda: reduction_problems.in_fractions("median-1000"), 997),
        (lambda: reduction_problems.survey(20_000, 1000, 10), 20_000 - 1010),
        (lambda: reduction_problems.survey(2000, 4, 200), 2000 - 204),
        (lambda: reduction_problems.bounded(100_000, 0.2), 100_000 - 14),
        (lambda: reduction_problems.shape(1000, 1), 998),
        (lambda: reduction_problems.shape(1000, 2), 998),
        (lambda: reduction_problems.cycle(1000), 0),
        (lambda: reduction_problems.mode(50_000), 49_999),
        (lambda: reduction_problems.three_way(8), 7**3),
        (lambda: reduction_problems.collinear(1000, 1e-8), 993),
        (lambda: reduction_problems.collinear(1000, 1e-11), 993),
        (lambda: reduction_problems.collinear(1000, 1e-14), 996),
        (lambda: reduction_problems.tail(1000, 1e-9), 989),
        (lambda: reduction_problems.tail(1000, 0), 0),
        (lambda: reduction_problems.facets(20, 3000), 19),
        (lambda: {"n": 5000, "bounds": (0, "1/5000")}, 0),
        (lambda: {"n": 5000, "bounds": (1 / 5000, None)}, 0),
    ],
)
def test_large_and_awkward_shapes(make, dim):
    region = pk.Polytope(**make())
    assert region.dim == dim
    assert_samplable(region)


def test_empty_margins_of_a_table_give_the_same_face_in_floats_and_fractions():
    rows = reduction_problems.three_way(7)["A_eq"]
    counts = np.random.default_rng(3).poisson(0.25, 7**3)
    margins = [Fraction(int(margin), int(counts.sum())) for margin in rows @ counts]
    exact, rounded = (pk.Polytope(7**3, A_eq=rows, b_eq=b) for b in (margins, np.array(margins, float)))
    assert 0 < len(exact.zero_variables) <= (counts == 0).sum()
    assert (exact.dim, exact.zero_variables) == (rounded.dim, rounded.zero_variables)


@pytest.mark.parametrize("number", [Fraction, float])
def test_fixed_weights_beside_thin_ranges_need_no_exact_pivoting(number):
    rng = np.random.default_rng(0)
    n, x = 2000, rng.integers(0, 1000, (6, 2000))
    counts, widths = rng.integers(1, 10, n) ** 4, rng.integers(0, 3, n)
    shares = np.frompyfunc(lambda count: number(Fraction(int(count), int(counts.sum()))), 1, 1)
    bounds = shares(np.column_stack([np.maximum(counts - widths, 0), counts + widths]))
    b_ub = shares(np.r_[x @ counts + [0, 0, 0, 1, 1, 1], -x @ counts])
    region = pk.Polytope(n, A_ub=np.vstack([x, -x]), b_ub=b_ub, bounds=bounds)
    assert (region.dim, region.implied_rows) == (np.count_nonzero(widths) - 4, [0, 1, 2, 6, 7, 8])


@pytest.mark.parametrize("whole", [False, True])
def test_very_many_rows_may_be_tight(whole):
    rng = np.random.default_rng(0)
    rows = rng.integers(-9, 10, (14_000, 8)) if whole else rng.normal(size=(14_000, 8))
    rows[:12_000, 3:] = 0
    region = pk.Polytope(8, A_ub=8 * rows, b_ub=rows.sum(axis=1) + (np.arange(14_000) >= 12_000))
    assert (region.dim, region.fixed_variables) == (4, [0, 1, 2])
    assert region.implied_rows == list(range(12_000))


def test_range_under_many_bounds():
    c = np.random.default_rng(0).normal(size=20_000)
    halves = np.sort(c).reshape(2, -1).mean(axis=1)
    assert pk.Polytope(20_000, bounds=(0, 1e-4)).range(c) == pytest.approx(halves, abs=1e-9)


def outcome(n, rows, order):
    """The answer in terms of the original variables, with a flag for each inequality."""
    given = {"A_ub": [], "b_ub": [], "A_eq": [], "b_eq": []}
    for kind, a, b in rows:
        given[f"A_{kind}"].append([a[j] for j in order])
        given[f"b_{kind}"].append(b)
    try:
        region = pk.Polytope(n, **given)
    except pk.InfeasibleError:
        return None
    implied = [i in region.implied_rows for i in range(len(given["b_ub"]))]
    return region.dim, sorted(order[j] for j in region.zero_variables), implied


@settings(max_examples=250, derandomize=True, deadline=None, database=None)
@given(st.randoms(use_true_random=True), st.integers(-200, 200), st.integers(-50, 50), st.booleans())
def test_order_scale_repeats_and_units_change_nothing(rng, power, offset, as_floats):
    case = reduction_check.random_case(rng, Fraction(1, 1000 if as_floats else 10**20))
    rows = [("eq" if kind == "eq" else "ub", a, b) for (kind, _), (a, b) in case.rows.items()]
    expected = outcome(case.n, rows, range(case.n))

    def converted(kind, a, b):
        factor, shift = Fraction(10) ** power * rng.randint(1, 99), offset * max(map(abs, (*a, b)))
        *a, b = ((float if as_floats else Fraction)(factor * (entry + shift)) for entry in (*a, b))
        return kind, a, b

    found = outcome(case.n, [converted(*row) for row in rows * 2], rng.sample(range(case.n), case.n))
    assert found == (expected and (*expected[:2], expected[2] * 2))


def test_rows_are_handed_over_as_given():
    A_eq, A_ub = [[1, 1, 0, 0], [3, 5, 7, 1000]], [[0, 0.1, 0, -0.3]]
    reduced = pk.Polytope(4, A_eq=A_eq, b_eq=[0.5, 90], A_ub=A_ub, b_ub=[0], bounds=(0, 0.75))._rounded
    assert matrix(reduced.eq, 4)[0].toarray().tolist() == [[1, 1, 1, 1], *A_eq]
    assert matrix(reduced.ub, 4)[0].toarray().tolist() == A_ub + np.eye(4).tolist()
    assert reduced.ub[3].tolist() == [0, 0.75, 0.75, 0.75, 0.75]


@pytest.mark.parametrize("kind", ["eq", "ub"])
def test_what_rounding_would_erase_is_recombined(kind):
    hair, x, y = Fraction(1, 10**40), np.array([1, 2, 3, 4]), np.array([1, 0, 0, 0], dtype=object)
    for rows, rhs in ([1 + hair * y], [1 + hair / 5]), ([x + hair * y], [Fraction(5, 2) + hair / 5]):
        given = {"A_eq": [x], "b_eq": ["5/2"], "A_ub": [], "b_ub": []}
        given[f"A_{kind}"] += rows
        given[f"b_{kind}"] += rhs
        region = pk.Polytope(4, **given)
        assert_samplable(region)
        rounded = (*matrix(region._rounded.ub, 4), *matrix(region._rounded.eq, 4))
        assert linprog([-1, 0, 0, 0], *rounded).fun == pytest.approx(-0.2)


def test_a_tiny_exact_cap_leaves_the_other_variables_central():
    region = pk.Polytope(5, bounds=[(0, "1e-30")] + [(0, 1)] * 4)
    assert_samplable(region)
    assert region.interior_point()[1:].min() > 0.05


def test_a_variable_too_small_for_doubles_is_unresolved_but_not_zero():
    region = pk.Polytope(3, A_ub=[1, 0, 0], b_ub="1e-500")
    assert (region.dim, region.zero_variables) == (2, [])
    assert "too small for doubles" in region._rounded.unresolved
    assert 0 < region.interior_point(exact=True)[0] < Fraction(1, 10**500)


def test_one_row_out_of_reach_is_told_its_range():
    error = conflict(3, A_eq=[[0, 1, 1], [10, 20, 30]], b_eq=[0.5, 31])
    assert (error.ub_rows, error.eq_rows, error.reach) == ([], [1], (10, 30))
    assert "A_eq[1] @ p == 31: it can only reach from 10 to 30" in str(error)


def test_bounds_take_part_in_a_conflict():
    error = conflict(3, A_ub=[[10, 20, 30]], b_ub=[12], bounds=(0, 0.5))
    assert (error.ub_rows, error.lower_bounds, error.upper_bounds, error.reach) == ([0], [], [0], (15, 25))
    assert "the lower bounds of p[0], p[1] and p[2] together" in str(conflict(3, bounds=(0.4, 1)))
    assert conflict(2, bounds=[(0, 1), (0.6, 0.5)]).lower_bounds == [1]


def test_zero_alphas_are_blamed_only_if_they_matter():
    error = conflict(4, [1, 3], A_eq=[1, 2, 3, 4], b_eq=3.5)
    assert (error.zero_variables, error.reach) == ([3], (1, 3))
    assert "given that alpha[3] is 0" in str(error)
    assert conflict(4, [1, 3], A_eq=[1, 2, 3, 4], b_eq=5).zero_variables == []
    assert "every alpha is 0" in str(conflict(2, [0, 1]))


def test_a_conflict_among_many_rows_is_small():
    arguments = reduction_problems.survey(5000, 200, 5)
    x = arguments["A_eq"][[203]]
    error = conflict(**arguments, A_ub=x, b_ub=[arguments["b_eq"][203] - 1e-3])
    assert (error.ub_rows, error.eq_rows) == ([0], [203])


def test_an_error_pickles():
    error = conflict(4, [3], A_eq=[1, 2, 3, 4], b_eq=3.5)
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), vars(copy)) == (str(error), vars(error))


@pytest.mark.parametrize("name", ["manual-10", "table-20x20", "capped-500", "monotone-100", "implied-100"])
def test_range_agrees_with_highs(name):
    given = reduction_problems.CASES[name]()
    region, n = pk.Polytope(**given), given.pop("n")
    given.update(A_eq=np.vstack([given["A_eq"], np.ones(n)]), b_eq=[*given["b_eq"], 1])
    c = np.random.default_rng(0).normal(size=n)
    assert region.range(c) == pytest.approx((linprog(c, **given).fun, -linprog(-c, **given).fun), abs=1e-8)
    assert region.range(np.full(n, 3.0)) == (3, 3)


def test_contains():
    region = pk.Polytope(3, A_ub=[3, 0, 0], b_ub=1)
    points = np.array([[1 / 3, 1 / 3, 1 / 3], [0.34, 0.33, 0.33], [0.3, 0.8, -0.1], [0.1] * 3, [np.nan] * 3])
    assert region.contains(points[None]).tolist() == [[True, False, False, False, False]]
    assert region.contains(points[1], tol=0.01) is True
    assert region.contains(np.float32([0.1, 0.2, 0.7]))
    hair = Fraction(1, 10**30)
    assert region.contains(["1/3", "2/3", 0])
    assert not region.contains([Fraction(1, 3) + hair, Fraction(2, 3) - hair, 0])


def test_threads_may_share_a_polytope():
    region = pk.Polytope(**reduction_problems.CASES["calibration-100"]())
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(region.range, np.eye(100)[:8])) == list(map(region.range, np.eye(100)[:8]))


@pytest.mark.parametrize("exactly", [False, True])
def test_ctrl_c_is_answered(exactly):
    rng = np.random.default_rng(0)
    if exactly:
        rows = rng.integers(-(2**40), 2**40, (300, 600))
        arguments = {"n": 600, "A_ub": np.vstack([rows, -rows.sum(axis=0)]), "b_ub": np.zeros(301)}
        arguments["A_ub"][0] *= 1_000_003
        arguments["b_ub"] = [Fraction(1, 10**30), *[0] * 300]
    else:
        arguments = reduction_problems.three_way(30)
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    start = time.process_time()
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        pk.Polytope(**arguments)
    assert time.process_time() - start < 1.3


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_memory_cap_gives_an_error_and_no_abort():
    code = """
import resource, polyakit as pk
region = pk.Polytope(300_000)
for megabytes in 10, 30, 50, 90:
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20), -1))
    for job in lambda: region.interior_point(exact=True), lambda: pk.Polytope(10**5, bounds=(0, "1/100000")):
        try:
            job()
        except MemoryError:
            print("refused")
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "refused" in result.stdout


@pytest.mark.parametrize("row", [["1e400", 1], ["1e400", "1"], [2**1100, 3]])
def test_an_entry_far_below_the_others_still_counts(row):
    with pytest.raises(pk.InfeasibleError):
        pk.Polytope(2, A_ub=[row], b_ub=[0])
    assert pk.Polytope(3, A_ub=[[*row, 0]], b_ub=[0]).zero_variables == [0, 1]
    assert pk.Polytope(2, A_ub=[[row[0], 0]], b_ub=[1]).dim == 1
