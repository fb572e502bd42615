"""Each kernel, alone and in the automatic choice, against answers that owe nothing to the sampler."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import problems
import pytest
from problems import make_problem
from scipy import stats
from truths import at_vertices, by_rejection, worst_z

import polyakit as pk

KNOWN = json.loads((Path(__file__).parents[1] / "cases" / "known_answers.json").read_text())
METHODS = ["auto", "tilt", "hit_and_run", "billiard", "isotropic"]
LIMIT = 4.5  # Standard errors.


def constraints_of(case):
    return {key: case[key] for key in ("A_ub", "b_ub", "A_eq", "b_eq") if key in case}


def sample(problem, method="auto", draws=10_000, **options):
    posterior = pk.ConstrainedDirichlet(problem.alpha, **problem.constraints)
    run = posterior.sample(draws, method=method, rng=1, **options)
    assert posterior.polytope.contains(run.draws).all()
    return run


def assert_means(run, truth, slack=0.0):
    summary = run.summary()
    np.testing.assert_array_less(np.abs(summary["mean"] - truth), LIMIT * summary["mcse"] + slack + 1e-12)


@pytest.mark.parametrize("case", KNOWN["cases"], ids=lambda case: case["name"])
def test_known_means(case):
    run = pk.ConstrainedDirichlet(case["alpha"], **constraints_of(case)).sample(10_000, rng=1)
    assert_means(run, case["mean"], slack=1e-4)
    assert (run.draws[..., np.array(case["alpha"]) == 0] == 0).all()


@pytest.mark.parametrize("case", KNOWN["refused"], ids=lambda case: case["name"])
def test_known_refusals(case):
    with pytest.raises(ValueError, match=r"infinite mass.*p\[1\]|alpha"):
        pk.ConstrainedDirichlet(case["alpha"], **constraints_of(case))


@pytest.mark.parametrize("method", METHODS)
def test_strata_give_scaled_dirichlets(method):
    alpha, shares = np.array([0.7, 1, 3, 8, 2, 1.3]), np.array([0.2] * 3 + [0.8] * 3)
    draws = sample(make_problem(alpha, eq=([[1, 1, 1, 0, 0, 0]], [0.2])), method).draws[:, ::2].reshape(-1, 6)
    totals = np.repeat([alpha[:3].sum(), alpha[3:].sum()], 3)
    for j in range(6):
        assert stats.kstest(draws[:, j] / shares[j], "beta", (alpha[j], totals[j] - alpha[j])).pvalue > 1e-4


@pytest.mark.parametrize("method", METHODS)
def test_an_ordering_gives_order_statistics(method):
    n = 6
    run = sample(make_problem(np.ones(n), ub=(np.diff(np.eye(n), axis=0), np.zeros(n - 1))), method)
    assert_means(run, np.cumsum(1 / np.arange(n, 0, -1))[::-1] / n)


def loose_problem(alpha):
    x = np.array([0.3, -1.2, 2.0, 0.7, -0.4, 1.1])
    rows = [x, -x, x**2, [1, -1, 0, 0, 0, 0], [0, 0, 1, 0, 0, 0], [0, 0, 0, -1, 0, 0]]
    return make_problem(alpha, ub=(rows, [0.6, -0.2, 1.3, 0, 0.3, -0.03]))


LOOSE_ALPHAS = {"flat": [1] * 6, "weak": [0.6, 1.3, 0.8, 1, 1.5, 0.9], "strong": [4, 6, 5, 1, 9, 7]}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("alpha", LOOSE_ALPHAS.values(), ids=LOOSE_ALPHAS)
def test_inequalities_match_rejection(alpha, method):
    problem = loose_problem(alpha)
    assert (
        worst_z(sample(problem, method).draws, by_rejection(np.random.default_rng(0), problem, 400_000))
        < LIMIT
    )


def test_the_comparison_notices_alphas_that_are_five_percent_off():
    problem = loose_problem(LOOSE_ALPHAS["weak"])
    biased = sample(replace(problem, alpha=problem.alpha * 1.05), draws=100_000).draws
    assert worst_z(biased, by_rejection(np.random.default_rng(0), problem, 2_000_000)) > LIMIT


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("alpha", [[1, 1, 1, 1], [2.5, 1, 4, 1.5], [300, 100, 200, 400]], ids=str)
def test_two_dimensions_match_quadrature(alpha, method):
    run = sample(make_problem(alpha, ub=([[0, 1, 1, 0]], [0.32]), eq=([[1, 2, 3, 5]], [3.1])), method)
    second, third = (np.indices((1280, 1280)).reshape(2, -1) + np.array([[0.25], [0.5]])) / 4000
    fourth = (2.1 - second - 2 * third) / 4
    grid = np.array([1 - second - third - fourth, second, third, fourth]).T[second + third < 0.32]
    log_density = np.log(grid) @ (np.array(alpha) - 1)
    assert_means(run, np.average(grid, axis=0, weights=np.exp(log_density - log_density.max())), slack=2e-4)


@pytest.mark.parametrize("method", METHODS)
def test_the_true_point_has_a_uniform_rank_under_any_equalities(method):
    rng, ranks = np.random.default_rng(2), []
    for _ in range(150):
        alpha, rows = rng.uniform(0.7, 4, 7), rng.normal(size=(2, 7))
        truth = rng.dirichlet(alpha)
        draws = sample(make_problem(alpha, eq=(rows, rows @ truth)), method, draws=50).draws
        ranks.append([np.mean(draws[..., 0] < truth[0]), np.mean(np.log(draws / truth) @ alpha < 0)])
    assert stats.kstest(ranks, "uniform").pvalue.min() > 1e-3


@pytest.mark.parametrize("scale", [1e-6, 1e-3, 0.02, 0.2])
def test_small_alphas_keep_their_order_below_underflow(scale):
    rows = [[-1, 1, 0, 0, 0], [0, -1, 1, 0, 0], [0, 0, 0, 1, 0]]
    problem = make_problem(scale * np.array([1, 3, 2, 2, 1]), ub=(rows, [0, 0, 0.6]))
    assert worst_z(sample(problem).draws, by_rejection(np.random.default_rng(0), problem, 600_000)) < LIMIT


def test_tiny_alphas_under_dense_equalities_visit_each_vertex_in_proportion():
    rng = np.random.default_rng(3)
    problem = make_problem(1e-6 * rng.uniform(1, 3, 9), eq=(rng.normal(size=(2, 9)), [0.1, -0.1]))
    assert worst_z(sample(problem).draws, at_vertices(rng, problem, 100_000)) < LIMIT


def test_proportional_variables_just_above_infinite_mass():
    draws = sample(make_problem([0.51, 0.52, 2], eq=([[1, -2, 0]], [0]))).draws[:, ::2]
    assert stats.kstest(3 * draws[..., 1].ravel(), "beta", (0.03, 2)).pvalue > 1e-4


@pytest.mark.parametrize("method", ["auto", "tilt", "hit_and_run", "billiard"])
def test_huge_alphas_are_normal(method):
    alpha, row = 1e8 * np.array([1, 2, 3, 4]), np.array([1, -2, 1, 0])
    mean = alpha / alpha.sum()
    covariance = (np.diag(mean) - np.outer(mean, mean)) / alpha.sum()
    covariance -= np.outer(covariance @ row, covariance @ row) / (row @ covariance @ row)
    run = sample(make_problem(alpha, eq=([row], [0])), method)
    assert_means(run, mean)
    np.testing.assert_allclose(run.draws.std(axis=(0, 1)), np.sqrt(np.diag(covariance)), rtol=0.02)


@pytest.mark.parametrize(
    ("alpha", "constraints", "names"),
    [
        ([0.5, 0.5, 1], {"A_eq": [[1, -1, 0]], "b_eq": [0]}, r"p\[0\], p\[1\] vanish"),
        (
            [0.2] * 4 + [3],
            {"A_eq": [[1, 1, -1, -1, 0]], "b_eq": [0]},
            r"p\[0\], p\[1\], p\[2\], p\[3\] vanish",
        ),
        ([0.01] * 5, {"A_eq": [[1, 2, 3, 4, 5]], "b_eq": [3]}, r"p\[0\], p\[1\], p\[3\], p\[4\] vanish"),
        ([0.6] * 3 + [2], {"A_eq": [[1, -1, 0, 0], [0, 1, -1, 0]], "b_eq": [0, 0]}, r"more than 2, not 1\.8"),
    ],
)
def test_infinite_mass_names_its_variables(alpha, constraints, names):
    with pytest.raises(ValueError, match=names):
        pk.ConstrainedDirichlet(alpha, **constraints)


@pytest.mark.parametrize("name", [name for name in problems.SUITE if name != "calibration-100000"])
def test_defaults_give_an_effective_draw_for_every_two(name):
    summary = sample(problems.SUITE[name](), draws=1000).summary()
    assert summary["ess"].min() > 2000
    assert summary["r_hat"].max() < 1.02


@pytest.mark.parametrize("method", METHODS[1:])
def test_rows_hold_after_ten_million_steps(method):
    problem = problems.manual_example()
    steps_a_sweep = {"hit_and_run": 4, "billiard": 10}.get(method, 1)
    draws = sample(problem, method, draws=10, chains=1, thin=1_000_000 // steps_a_sweep).draws[0]
    assert np.abs(draws @ problem.a_eq[0] - 5.5).max() < 1e-10
    assert np.abs(draws.sum(axis=1) - 1).max() < 1e-10


def test_agreement_with_polyapost(shared):
    for case in json.loads((shared / "cases" / "r_outputs.json").read_text())["posterior"]:
        theirs = case.get("p") or case["y_dot_p"]
        posterior = pk.ConstrainedDirichlet(
            case["alpha"], A_ub=case["a_ub"], b_ub=case["b_ub"], A_eq=case["a_eq"], b_eq=case["b_eq"]
        )
        ours = posterior.sample(50_000, outmat=None if "p" in case else case["y"], rng=1).summary()
        for statistic in ("mean", "sd"):
            error = np.hypot(theirs[f"{statistic}_mcse"], ours["mcse"])
            np.testing.assert_array_less(np.abs(ours[statistic] - theirs[statistic]), LIMIT * error + 1e-12)


def test_schools_with_a_known_mean(shared):
    schools = np.genfromtxt(shared / "data" / "apisrs.csv", delimiter=",", names=True)
    posterior = pk.ConstrainedDirichlet(np.ones(200), A_eq=[schools["api99"]], b_eq=[631.913])
    draws = posterior.sample(outmat=schools["api00"], rng=1).draws
    assert draws.mean() == pytest.approx(663.5, abs=0.2)
    assert draws.std() == pytest.approx(2.0, abs=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_tiny_alphas_that_must_carry_mass_visit_every_vertex(seed):
    rng = np.random.default_rng(seed)
    tiny = make_problem(1e-6 * rng.uniform(1, 3, 12), eq=(rng.normal(size=(1, 12)), [0.1]))
    # Three ordinary variables make every face safe, and move the vertices by too little to see.
    rows = np.hstack([np.vstack([np.ones(12), tiny.a_eq]), 1e-3 * rng.normal(size=(2, 3))])
    run = sample(
        make_problem([*tiny.alpha, 50, 50, 50], eq=(rows, np.array([1, *tiny.b_eq]) * 0.99)), draws=2000
    )
    ours, true = (points > 1e-4 for points in (run.draws[..., :12], at_vertices(rng, tiny, 100_000)))
    np.testing.assert_allclose(ours.mean(axis=(0, 1)), true.mean(axis=0), atol=LIMIT * 0.5 / np.sqrt(4000))


def test_a_method_past_its_size_limit_says_so():
    posterior = pk.ConstrainedDirichlet(np.ones(8001), A_eq=[np.arange(8001)], b_eq=[4000])
    with pytest.raises(pk.MixingError, match="billiard kernel takes at most 8000 variables"):
        posterior.sample(method="billiard")


def test_a_doubtful_problem_too_large_to_scout_is_refused():
    rows = np.random.default_rng(0).normal(size=(41, 100_000))
    rows[0] = 0
    rows[0, :2] = 1, -1
    posterior = pk.ConstrainedDirichlet([0.4, 0.4, *np.ones(99_998)], A_eq=rows, b_eq=np.zeros(41))
    with pytest.raises(pk.MixingError, match="too many rows"):
        posterior.sample(1)
