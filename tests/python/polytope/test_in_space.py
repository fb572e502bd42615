"""The reduction of sets with no simplex implied."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import reduction_check
import reduction_problems
from scipy import sparse
from scipy.optimize import Bounds, linprog

import polyakit as pk

in_space = pk.Polytope.in_space
FREE = (None, None)


def assert_samplable(region):
    reduced = region._rounded
    x = reduced.interior
    A_eq, A_ub = (
        sparse.csr_array(rows[2::-1], shape=(len(rows[3]), len(x))) for rows in (reduced.eq, reduced.ub)
    )
    assert not reduced.unresolved
    assert not reduced.in_simplex
    assert sorted([*reduced.live, *region.fixed_variables]) == list(range(region.n))
    assert len(x) - A_eq.shape[0] == region.dim
    assert (abs(A_eq @ x - reduced.eq[3]) <= 1e-11 * (abs(A_eq) @ abs(x))).all()
    assert (A_ub @ x < reduced.ub[3]).all()
    assert region.contains(region.interior_point())


def test_agrees_with_an_independent_exact_solver():
    assert len({reduction_check.check_in_space(seed) for seed in range(400)}) == 13


@pytest.mark.parametrize(("size", "loose"), [(400, 1000), (200, 1e9)])
def test_a_network_has_its_planted_dimension(size, loose):
    arguments, dim, blocked = reduction_problems.network(size, loose)
    region = in_space(**arguments)
    assert (region.dim, region.fixed_variables, region.zero_variables) == (dim, blocked, blocked)
    assert_samplable(region)
    assert len(region._rounded.eq[2]) < arguments["A_eq"].nnz


def test_a_network_in_decimal_strings_is_solved_exactly():
    arguments, dim, blocked = reduction_problems.network(100)
    S = arguments["A_eq"].toarray().astype(str)
    region = in_space(**arguments | {"A_eq": S})
    assert (region.dim, region.fixed_variables) == (dim, blocked)
    x = region.interior_point(exact=True)
    assert all(
        sum(Fraction(a) * v for a, v in zip(row, x, strict=True) if a != "0.0") == 0 for row in S.tolist()
    )


@pytest.mark.parametrize("seed", range(8))
def test_units_change_nothing_in_a_network(seed):
    arguments, dim, blocked = reduction_problems.network(200, seed=seed)
    rng, S = np.random.default_rng(seed), arguments["A_eq"]
    rows, units = (10 ** rng.uniform(-8, 8, size) for size in S.shape)
    S = sparse.diags_array(rows) @ S @ sparse.diags_array(units)
    region = in_space(A_eq=S, b_eq=arguments["b_eq"], bounds=arguments["bounds"] / units[:, None])
    assert (region.dim, region.fixed_variables) == (dim, blocked)


def test_ranges_in_a_network_agree_with_highs():
    arguments, _, _ = reduction_problems.network(100)
    region = in_space(**arguments)
    costs = np.eye(region.n)
    growth = -linprog(-costs[-3], **arguments).fun
    assert region.range(costs[150]) == pytest.approx((0, 2e-6 * growth), rel=1e-7, abs=1e-15)
    for cost in (costs[-3], costs[5], np.random.default_rng(0).normal(size=region.n)):
        ends = [sign * linprog(sign * cost, **arguments).fun for sign in (1, -1)]
        assert region.range(cost) == pytest.approx(ends, rel=1e-7, abs=1e-9)


def test_a_network_that_cannot_grow_so_fast_names_its_food():
    arguments, _, _ = reduction_problems.network(100)
    arguments["bounds"][-3, 0] = 0.06
    with pytest.raises(pk.InfeasibleError, match="no point satisfies") as caught:
        in_space(**arguments)
    n = len(arguments["bounds"])
    assert n - 3 in caught.value.lower_bounds
    assert caught.value.upper_bounds == [n - 2]


def test_a_network_with_open_loops_is_unbounded():
    with pytest.raises(ValueError, match="unbounded"):
        in_space(**reduction_problems.network(100)[0] | {"bounds": FREE})


@pytest.mark.parametrize(
    ("make", "dim"),
    [
        (lambda: reduction_problems.ball(10, 20_000), 10),
        (lambda: reduction_problems.ball(60, 400), 60),
        (lambda: reduction_problems.whole_rows(300, 100), 200),
        (lambda: reduction_problems.birkhoff(30), 29**2),
    ],
)
def test_large_shapes(make, dim):
    region = in_space(**make())
    assert region.dim == dim
    assert_samplable(region)


def test_rows_outside_the_first_sample_count():
    arguments = reduction_problems.ball(5, 5000)
    A, b = arguments["A_ub"], arguments["b_ub"]
    x = in_space(**arguments).interior_point()
    A[1001], b[[1001, 3001]] = -A[3001], np.array([-1, 1]) * (A[3001] @ x)
    flat = in_space(**arguments)
    assert (flat.dim, flat.implied_rows) == (4, [1001, 3001])
    b[1001] -= 1e-6
    with pytest.raises(pk.InfeasibleError) as caught:
        in_space(**arguments)
    assert caught.value.ub_rows == [1001, 3001]


@pytest.mark.parametrize("n", [5, 40])
def test_one_row_of_many_may_close_a_set(n):
    A = np.random.default_rng(0).normal(size=(3000, n))
    A[:, 0] = abs(A[:, 0])
    with pytest.raises(ValueError, match=r"x\[0\] can fall without limit"):
        in_space(A, np.ones(3000), bounds=FREE)
    A[1501] = -np.eye(n)[0]
    assert in_space(A, np.ones(3000), bounds=FREE).dim == n


def test_dense_rows_may_be_dependent_or_fix_a_variable():
    arguments = reduction_problems.whole_rows(60, 20)
    A, b = arguments["A_eq"], arguments["b_eq"]
    A[0], b[0] = A[1] + A[2], b[1] + b[2]
    assert in_space(**arguments).dim == 41
    A[0, 7] += 1
    b[0] += 1
    region = in_space(**arguments)
    assert (region.dim, region.fixed_variables) == (40, [7])


def test_nearly_parallel_equalities_are_recombined():
    region = in_space(A_eq=[[1, 1, 1], [1, 1 + Fraction(1, 10**20), 1 - Fraction(1, 10**20)]], b_eq=[3, 3])
    rows = sparse.csr_array(region._rounded.eq[2::-1]).toarray()
    assert np.linalg.cond(rows) < 10
    assert region.range([0, 1, 0]) == (0, 1.5)


@pytest.mark.parametrize("scale", [1e-100, 1e-13, 1.0, 1e100])
def test_floats_are_trusted_to_digits_of_themselves(scale):
    box = [(0, 0.1 * scale), (0, 0.2 * scale)]
    assert in_space(bounds=box).dim == 2
    assert in_space([[-1, -1]], [-0.3 * scale], bounds=box).dim == 0
    assert in_space([[-1, -1]], [-0.2999999999 * scale], bounds=box).dim == 2
    with pytest.raises(pk.InfeasibleError):
        in_space([[-1, -1]], [-0.3000000001 * scale], bounds=box)


def test_the_interior_point_is_central():
    x = in_space([[1, 1e-6, 1e6]], [4]).interior_point()
    assert x * [1, 1e-6, 1e6] == pytest.approx([1, 1, 1], rel=0.3)


def test_contains_has_a_tolerance_for_each_scale():
    region = in_space(bounds=[(0, 1e-7), (-1000, 1000)])
    assert region.contains([[-1e-19, 1000 + 1e-8], [-1e-12, 0], [0, 1000.001], [np.nan, 0]]).tolist() == [
        True,
        False,
        False,
        False,
    ]
    assert not region.contains([Fraction(-1, 10**30), 0])


@pytest.mark.parametrize(
    "arguments",
    [
        {"A_ub": [1, 1], "b_ub": 2},
        {"A_ub": [["1/2", "0.5"]], "b_ub": [1], "bounds": None},
        {"A_ub": sparse.csr_array([[1, 1]]), "b_ub": [2], "A_eq": [], "b_eq": []},
        {"bounds": Bounds([-1, -1], 2)},
        {"bounds": [("-1/3", 2), (0, Fraction(1, 2))]},
    ],
)
def test_the_arguments_give_the_number_of_variables(arguments):
    region = in_space(**arguments)
    assert (region.n, region.dim, region.range([1, 0])[1]) == (2, 2, 2)


def test_labels_are_matched_and_survive_a_pickle():
    bounds = pd.DataFrame({"low": [-1, "-1/3"], "high": [5, 1]}, index=["b", "a"])
    region = pickle.loads(pickle.dumps(in_space(pd.DataFrame([{"a": 1, "b": 1}]), [2], bounds=bounds)))
    assert region.range(pd.Series({"b": 1, "a": 0})) == (-1, 7 / 3)
    assert repr(region) == "<Polytope of dimension 2 in 2 variables: 0 implied rows, 0 fixed variables>"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: in_space(bounds=(0, 1)), "number of variables is unknown"),
        (lambda: in_space([[1, 1]], [1], [[1, 1, 1]], [1]), "A_eq has 3 columns"),
        (lambda: in_space([[1, 1]], [1], bounds=[(0, 1)] * 3), "bounds must be one"),
        (lambda: in_space([[1, np.nan]], [1]), "must be finite"),
        (lambda: in_space(bounds=[(0, 1), (2, 1)]), r"lower bound of x\[1\] and the upper bound of x\[1\]"),
        (lambda: in_space(bounds=[(0, 1), FREE]), r"unbounded: x\[1\]"),
        (lambda: pk.Polytope(2, bounds=(-1, 1)), "use Uniform"),
        (lambda: pk.ConstrainedDirichlet([1, 1], polytope=in_space([1, 1], 1)), "use Uniform"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
