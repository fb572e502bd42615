import json
import math
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from fractions import Fraction
from itertools import islice
from multiprocessing import get_context

import exact_masses as exact
import exact_volumes as volumes
import numpy as np
import pandas as pd
import pytest
from mass_calibration import FAMILIES, on_successes, steps, trials
from published_masses import studies
from scipy import special, stats

import polyakit as pk
from polyakit import _mass


def rising(n):
    return {"A_ub": steps(n), "b_ub": np.zeros(n - 1)}


def mass(alpha, se=0.02, **constraints):
    return pk.ConstrainedDirichlet(alpha, **constraints).log_mass(se=se, rng=1)


def assert_near(result, truth, se=0.02):
    assert 1e-5 < result.se <= 1.01 * se
    assert abs(result.value - truth) < 4 * result.se


def assert_exact(result, truth):
    assert result.se < 1e-9
    assert result.value == pytest.approx(truth, abs=1e-9)


def test_errors_are_honest_on_random_problems():
    z = np.array([trial.z for family in FAMILIES for trial in islice(trials(family, se=0.02), 6)])
    assert np.abs(z).max() < 4
    assert abs(z.mean()) < 4 / np.sqrt(len(z))
    assert 1e-4 < stats.chi2(len(z)).cdf(z @ z) < 1 - 1e-4


def test_the_error_is_the_spread_over_seeds():
    alpha = np.array([9.0, 2, 6, 0.7])
    model = pk.ConstrainedDirichlet(alpha, **rising(4))
    results = [model.log_mass(se=0.01, rng=seed, workers=1) for seed in range(100)]
    truth = exact.ordering(alpha, 40_000)
    z = np.array([(result.value - truth) / result.se for result in results])
    assert abs(z.mean()) < 0.4
    assert 0.75 < z.std() < 1.3


def test_published_answers(shared):
    entries = json.loads((shared / "cases/published.json").read_text())
    for name, study in studies(entries).items():
        for key, truth in [("exact_mass", study.log_mass), ("exact_bayes_factor", study.log_bayes_factor)]:
            assert math.exp(truth) == pytest.approx(entries[name].get(key, math.exp(truth)), rel=2e-3, abs=0)
        assert_near(mass(study.counts + study.prior, **study.constraints), study.log_mass)
        factor = pk.log_bayes_factor(study.counts, study.prior, se=0.02, rng=1, **study.constraints)
        assert_near(factor, study.log_bayes_factor)


def test_published_means(shared):
    entries = json.loads((shared / "cases/published.json").read_text())
    gap, items, mink = (
        entries[name] for name in ("description_experience_gap", "item_responses", "mink_diet")
    )

    def means(alpha, constraints):
        return pk.ConstrainedDirichlet(alpha, **constraints).sample(10_000, rng=1).draws.mean(axis=(0, 1))

    def rates(name):
        study = studies(entries)[name]
        return means(study.counts + study.prior, study.constraints)[::2]

    assert rates("description_experience_gap") == pytest.approx(
        gap["published_means"], abs=4 * gap["published_mcse"]
    )
    assert rates("item_responses") == pytest.approx(
        np.ravel(items["published_means"]), abs=0.01
    )  # Two decimals.
    diet = means(np.ones(7), {key: mink[key] for key in ("A_eq", "b_eq")})
    assert diet == pytest.approx(mink["exact_means"], abs=0.002)


@pytest.mark.parametrize(
    ("body", "size"),
    [
        *((volumes.birkhoff, n) for n in volumes.BIRKHOFF_VOLUMES),
        *(
            (body, d)
            for body in (volumes.cube, volumes.turned_cube, volumes.turned_simplex)
            for d in (2, 10, 50)
        ),
        *((volumes.cross_polytope, d) for d in (2, 5, 9, 12)),  # The last has more rows than get slacks.
    ],
)
def test_volumes(body, size):
    cells, constraints, truth = body(size)
    result = mass(np.ones(cells), **constraints)
    assert abs(result.value - truth) < 4 * result.se < 0.081


@pytest.mark.parametrize("seed", [92, 98, 102, 116])
def test_poles_at_both_ends_of_a_short_segment(seed):
    """A fifth of the mass is nearer to an end than the rounding error of the rows."""
    family = "equalities on groups"
    case = FAMILIES[family](np.random.default_rng([seed, *family.encode()]))
    assert_near(mass(case.alpha, **case.constraints), case.truth(40_000))


def test_closed_forms():
    assert_exact(mass([3, 4, 0, 5]), 0)
    assert_exact(mass([3]), 0)
    assert_exact(mass([3, 4, 5], A_ub=[[1, 1, 1]], b_ub=[1], bounds=(0, 1)), 0)
    assert_exact(mass(np.ones(100), **rising(100)), -special.gammaln(101))
    assert_exact(mass(np.ones(24), **on_successes(steps(12))), -special.gammaln(13))
    point = mass([3, 4, 5], A_eq=[[2, 0, 0], [0, 3, 0]], b_eq=[1, 0.6])
    assert_exact(point, stats.dirichlet([3, 4, 5]).logpdf([0.5, 0.2, 0.3]) - np.log(6))


@pytest.mark.parametrize(
    ("rows", "values", "unit"),
    [
        ([[2, 0, 0]], [1], 2),
        ([[0, -3, -3]], [-1.5], 3),
        ([[2e200, 0, 0]], [1e200], 2e200),
        ([[10**9 + 2, 10**9, 10**9]], [10**9 + 1], 2),
        ([[2, 0, 0], [8, 0, 0]], [1, 4], 2),
        ([[5, 5, 5], [0, 8, 8], [2, 0, 0]], [5, 4, 1], 8),
    ],
)
def test_a_density_is_in_the_units_of_the_first_independent_rows(rows, values, unit):
    assert_exact(mass([3, 4, 5], A_eq=rows, b_eq=values), stats.beta(3, 9).logpdf(0.5) - np.log(unit))


@pytest.mark.parametrize("seed", range(20))
def test_rows_that_the_groups_and_earlier_rows_imply_do_not_count(seed):
    rng = np.random.default_rng(seed)
    groups, alpha = np.repeat(range(3), 3), rng.uniform(1, 3, 9)
    sums, p = np.eye(3)[groups].T, rng.dirichlet([3, 3, 3], 3).ravel().round(3)
    p[::3] += 1 - sums @ p
    counted = (
        np.triu(rng.integers(-9, 9, (6, 9)) * (rng.random((6, 9)) < 0.3))
        + 20 * np.eye(9)[np.arange(9) % 3 > 0]
    )
    counted = counted * (rng.uniform(0.1, 9, (6, 1)) if seed % 2 else 1)
    rows, earlier = [], list(sums)
    for row in counted:
        earlier.append(row)
        rows += [row, rng.integers(-2, 3, len(earlier)) @ earlier]
    density = sum(stats.dirichlet.logpdf(p[groups == g], alpha[groups == g]) for g in range(3))
    values = (
        np.dot(rows, p) if seed % 2 else [Fraction(round(1000 * value), 1000) for value in np.dot(rows, p)]
    )
    result = mass(alpha, groups=groups, A_eq=rows, b_eq=values)
    assert_exact(result, density - np.linalg.slogdet(earlier).logabsdet)


def test_an_inequality_that_an_equality_implies_changes_nothing():
    result = mass([3, 4, 5], A_ub=[[7, 0, 0]], b_ub=[3.5], A_eq=[[2, 0, 0]], b_eq=[1])
    assert_exact(result, stats.beta(3, 9).logpdf(0.5) - np.log(2))


def test_nearly_dependent_equalities_keep_their_units():
    tiny = Fraction(1, 10**9)
    rows, values = [[1, 1, 0, 0], [3 + tiny, 3 - 2 * tiny, 0, 0]], ["1/2", Fraction(3, 2) - tiny / 4]
    truth = stats.dirichlet([3, 4, 11]).logpdf([0.25, 0.25, 0.5]) - math.log(3 * tiny)
    assert_exact(mass([3, 4, 5, 6], A_eq=rows, b_eq=values), truth)


@pytest.mark.parametrize("alpha", [1e-3, 0.05, 1e10])
def test_exchangeable_cells_are_in_any_order_alike(alpha):
    """At 1e-3 most draws underflow, and only a ladder reaches them."""
    assert_near(mass(np.full(3, alpha), se=0.04, **rising(3)), -np.log(6), se=0.04)


def test_probabilities_that_round_to_one_still_compare():
    alpha = np.array([[2, 0.03], [2, 0.06]])
    assert_near(mass(alpha.ravel(), **on_successes(steps(2))), exact.binomial_ordering(alpha, 40_000))


def test_many_columns_in_the_far_tail():
    alpha, values = np.ones(1000), np.random.default_rng(0).normal(size=1000)
    truth = exact.contrast(alpha, values - 0.5, 1000, is_density=False)
    assert truth < -100
    assert_near(mass(alpha, A_ub=[-values], b_ub=[-0.5]), truth)


def test_many_groups_under_one_equality():
    """The sum of uniform variables has Irwin and Hall's density."""
    n, total = 60, 22
    density = Fraction(sum((-1) ** k * math.comb(n, k) * (total - k) ** (n - 1) for k in range(total)))
    result = mass(np.ones(2 * n), groups=np.arange(2 * n) // 2, A_eq=[[1, 0] * n], b_eq=[total])
    assert_near(result, math.log(density / math.factorial(n - 1)))


def test_cells_with_an_alpha_of_zero_are_left_out_of_their_groups():
    alpha, groups = [2, 0, 3, 0, 0, 4, 5, 6], list("aaabbbcc")
    result = mass(alpha, groups=groups, A_ub=[[1, 7, 0, 7, 0, 1, -1, 0]], b_ub=[1])
    assert_near(result, exact.binomial_ordering(np.array([[2, 3], [5, 6]]), 40_000))


def test_a_narrow_range():
    result = mass([3, 4, 5], A_ub=[[1, 1, 0], [-1, -1, 0]], b_ub=[0.100001, -0.1])
    assert_near(result, np.log(np.diff(stats.beta(7, 5).cdf([0.1, 0.100001]))[0]))


@pytest.mark.parametrize(
    ("row", "end", "its_chance"),
    [([0, 0, 0, 1, -1], 0, stats.beta(1e-3, 2e-3).cdf(0.5)), ([0, 0, 0, 1, 2], 1.5, 1)],
    ids=["in logs", "in doubles that underflow"],
)
def test_a_ladder_over_bounds_ranges_and_tiny_alphas(row, end, its_chance):
    rows, ends = [[1, 1, 0, 0, 0], [-1, -1, 0, 0, 0], row], [0.8, -0.7, end]
    result = mass([2, 3, 4, 1e-3, 2e-3], se=0.05, A_ub=rows, b_ub=ends, bounds=[(0.5, 0.6)] + [(0, 1)] * 4)
    first = np.linspace(0.5, 0.6, 1001)
    second = stats.beta(3, 4.003).cdf((np.array([[0.7], [0.8]]) - first) / (1 - first))
    chance = np.trapezoid(stats.beta(2, 7.003).pdf(first) * (second[1] - second[0]), first)
    assert_near(result, np.log(chance * its_chance), se=0.05)


def test_a_probability_near_one_has_an_error_though_no_draw_misses():
    assert_near(mass([60, 10], **{**rising(2), "A_ub": -steps(2)}), stats.beta(60, 10).logsf(0.5))


def test_a_point_hypothesis_has_its_likelihood_ratio():
    result = pk.log_bayes_factor([7, 2], [2, 3], A_eq=[[1, 0]], b_eq=[0.5])
    assert_exact(result, 9 * np.log(0.5) - special.betaln(9, 5) + special.betaln(2, 3))


def test_a_reduced_polytope_gives_the_same_factor():
    constraints = on_successes(steps(3)) | {"A_eq": [[3, 0, 0, 0, -1, 0]], "b_eq": [0]}
    counts, polytope = [2, 9, 4, 5, 7, 3], pk.Polytope(6, **constraints)
    assert pk.log_bayes_factor(counts, rng=1, polytope=polytope) == pk.log_bayes_factor(
        counts, rng=1, **constraints
    )


def test_labels_are_matched_and_a_cell_may_be_left_out():
    counts, prior = pd.Series({"a": 3, "b": 9, "c": 0}), pd.Series({"c": 0, "b": 2, "a": 1})
    rows = pd.DataFrame([{"b": -1, "c": 0, "a": 1}])
    result = pk.log_bayes_factor(counts, prior, se=0.02, rng=1, A_ub=rows, b_ub=[0])
    assert_near(result, stats.beta(4, 11).logcdf(0.5) - stats.beta(1, 2).logcdf(0.5))


class OtherProcessor:
    """An executor whose workers come to another plan."""

    def submit(self, task):
        recipe, tasks = task.args
        future = Future()
        future.set_result(_mass._serve(recipe._replace(seed=recipe.seed ^ 1), tasks))
        return future


def test_the_result_does_not_depend_on_the_workers():
    def factor(workers):
        return pk.log_bayes_factor([9, 2, 6, 1], 2, rng=5, workers=workers, **rising(4))

    with ThreadPoolExecutor(2) as threads, ProcessPoolExecutor(2, get_context("spawn")) as processes:
        assert {factor(workers) for workers in (3, threads, processes, OtherProcessor())} == {factor(1)}


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"A_ub": [[1, -1, 0], [-1, 1, 0]], "b_ub": [0, 0]}, r"A_ub\[0\] holds with equality.*A_eq"),
        ({"bounds": [(0.2, 0.2), (0, 1), (0, 1)]}, r"bound of p\[0\] holds with equality"),
        ({"A_ub": [[0, 1, 0]], "b_ub": [0]}, r"force p\[1\] to 0"),
        ({"A_eq": [[1, 2, 3]], "b_eq": [3]}, r"force p\[0\] to 0"),
    ],
)
def test_inequalities_that_imply_an_equality_are_refused(constraints, message):
    with pytest.raises(ValueError, match=message):
        mass([1, 2, 3], **constraints)
    with pytest.raises(ValueError, match=message):
        pk.log_bayes_factor([1, 2, 3], **constraints)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"prior": 0.5, "A_eq": [[1, -1, 0]], "b_eq": [0]}, "prior gives no Bayes factor.*infinite mass"),
        ({"prior": 0}, "prior of 0 .* infinite mass"),
        ({"prior": -1}, "prior must not be negative"),
        ({"prior": [1, 1]}, r"prior must be one number or have shape \(3,\)"),
        ({"counts": [1, -2, 3]}, "counts must not be negative"),
        ({"counts": [[1, 2], [3, 4]]}, "counts must have one dimension"),
        ({"counts": [1, np.nan]}, "counts"),
        ({"se": 0}, "se must be positive"),
        ({"se": 1e-9, **rising(3)}, "se of 1e-09 is too small"),
        ({"se": np.nan}, "se must be positive"),
        ({"se": [0.1, 0.2]}, "se must be one number"),
        ({"workers": 0}, "workers"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        pk.log_bayes_factor(**{"counts": [4, 5, 6]} | arguments)


def test_a_set_beyond_every_reference_is_refused():
    with pytest.raises(pk.MixingError, match="1000 tight"):
        mass(np.ones(1000), bounds=(0, 0.002))


def test_a_result_shows_the_digits_that_its_error_allows():
    assert repr(pk.LogMass(-12.34567, 0.0091)) == "<LogMass -12.3457 +- 0.0091>"
