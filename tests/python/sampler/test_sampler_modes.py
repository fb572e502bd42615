"""Empty cells that may or may not carry mass, high leverages, and the burn-in, against exact answers."""

import json
from pathlib import Path

import numpy as np
import pytest
from kernels import EFFORT, run_of
from marginals import by_fourier
from observed_calibration import (
    LEAST_EFFICIENCY,
    LIMIT,
    compare,
    efficiency,
    gap_of_count,
    gap_of_means,
    judge,
)
from observed_problems import FAMILIES, observed_case
from problems import make_problem
from scipy import optimize, special
from truths import by_rejection, worst_z

import polyakit as pk

CASES = json.loads((Path(__file__).parents[1] / "cases" / "sampler_faults.json").read_text())
SEEDS = range(30)


def cases(*kinds):
    chosen = {f"{case['kind']} {k}": case for k, case in enumerate(CASES) if case["kind"] in kinds}
    return pytest.mark.parametrize("case", chosen.values(), ids=chosen)


def posterior_of(case):
    return pk.ConstrainedDirichlet(case["alpha"], A_eq=case["A_eq"], b_eq=case["b_eq"])


@cases("empty cell", "effective draws")
def test_every_seed_is_right_and_efficient(case):
    posterior, mean, sd = posterior_of(case), np.array(case["mean"]), np.array(case["sd"])
    runs = [posterior.sample(rng=seed, workers=1).draws for seed in SEEDS]
    for points in [*map(np.vstack, runs), np.vstack(np.vstack(runs))]:
        assert gap_of_means(points, mean, sd) < LIMIT
    assert min(map(efficiency, runs)) > LEAST_EFFICIENCY


def test_the_one_percent_tail_of_an_outlier():
    (case,) = [case for case in CASES if "tail" in case]
    posterior = posterior_of(case)
    in_tail = np.array(
        [posterior.sample(rng=seed, workers=1).draws[..., 20] <= 0.000169219 for seed in SEEDS]
    )
    assert gap_of_count(in_tail.sum(), in_tail.size, 0.01) < LIMIT
    assert max(gap_of_count(run.sum(), run.size, 0.01) for run in in_tail) < LIMIT
    assert min(efficiency(run[..., None] * 1.0) for run in in_tail) > LEAST_EFFICIENCY


@cases("false alarm")
def test_rounding_raises_no_alarm(case):
    for seed in SEEDS:
        summary = posterior_of(case).sample(rng=seed, workers=1).summary()
        assert (abs(summary["mean"] - case["mean"]) < LIMIT * summary["sd"] / 2000**0.5 + 1e-4).all()
        assert (summary["r_hat"] < 1.01).all()
        assert (summary["ess"] > 1600).all()


@cases("start")
@pytest.mark.parametrize("method", ["auto", "billiard"])
def test_a_far_start_reaches_the_mass(case, method):
    n = len(case["alpha"])
    posterior = pk.ConstrainedDirichlet(case["alpha"], A_ub=-np.diff(np.eye(n), axis=0), b_ub=np.zeros(n - 1))
    start = np.arange(1, n + 1) / (n * (n + 1) / 2)
    for seed in SEEDS:
        points = np.vstack(posterior.sample(100, method=method, start=start, rng=seed, workers=1).draws)
        assert gap_of_means(points, np.array(case["mean"]), np.full(n, 3e-4).clip(points.std(axis=0))) < LIMIT
    with_no_burn_in = posterior.sample(3000, method="billiard", start=start, thin=1, rng=0).draws
    np.testing.assert_allclose(with_no_burn_in[:, 2000:].mean(axis=(0, 1)), case["mean"], rtol=0.01)


def capped_sum_of_squares(n, alpha, cap):
    """E sum(p ** 2) for equal alphas under one cap, by Fourier inversion of the sum of p / cap."""
    nodes, weights = special.roots_jacobi(200, 0, alpha - 1)
    y = (nodes + 1) / 2
    slope = optimize.brentq(
        lambda t: np.average(y, weights=weights * np.exp(t * y)) - 1 / (cap * n), -200, 200
    )
    u = (np.arange(2000) + 0.5)[:, None] / 100
    terms = np.exp(1j * u * y) * special.softmax(np.log(weights) + slope * y)
    others = terms.sum(axis=1) ** (n - 1) * np.exp(-1j * u[:, 0] / cap)
    return n * cap**2 * (others @ terms @ y**2).real / (others @ terms).sum().real


@pytest.mark.parametrize(("n", "seeds"), [(500, 30), (10_000, EFFORT)])
def test_the_first_draws_have_forgotten_the_centre(n, seeds):
    """A few cells hold all the mass, and the centre is flat. Each seed of the larger takes seconds."""
    posterior = pk.ConstrainedDirichlet(np.full(n, 3 / n), bounds=(0, 0.01))
    firsts = np.array(
        [(posterior.sample(1, rng=seed).draws ** 2).sum(axis=-1).mean() for seed in range(seeds)]
    )
    truth, error = capped_sum_of_squares(n, 3 / n, 0.01), 0.00016 / 2  # Of a mean over four chains.
    assert np.abs(firsts - truth).max() < LIMIT * error
    assert abs(firsts.mean() - truth) < LIMIT * error / seeds**0.5


@pytest.mark.parametrize("is_equality", [True, False])
@pytest.mark.parametrize("bias", [1, 4 / 3])
def test_size_biased_moves_under_a_mean(is_equality, bias):
    """One move a sweep follows a fixed direction, so the counted weights do nearly all the work."""
    row = np.random.default_rng(0).normal(size=120) + 0.2
    alpha = np.r_[0.3, 0.6, np.full(118, 0.06)]
    rows = {"A_eq": [row], "b_eq": [0]} if is_equality else {"A_ub": [row], "b_ub": [0]}
    run = run_of(pk.ConstrainedDirichlet(alpha * bias, **rows), 4, kernel="size_biased", thin=6, moves=1)
    gap, _ = compare(np.vstack(run.resume(2000).draws), by_fourier(alpha, row, is_equality, [0, 1, 7]))
    assert (gap < LIMIT) == (bias == 1)


def test_size_biased_moves_in_strata_with_rows_of_ones():
    """Most blocks lack a basis here. Each quarter has a known share, and is a Dirichlet within it."""
    alpha, quarter = np.tile([0.1, 0.2, 0.5, 0.05, 0.15], 4), np.arange(20) // 5
    rows = [quarter < 2, quarter % 2 == 0, quarter % 3 == 0]
    posterior = pk.ConstrainedDirichlet(alpha, A_eq=np.array(rows, float), b_eq=[0.3, 0.4, 0.5])
    draws = run_of(posterior, 4, kernel="size_biased", thin=12, moves=1).resume(2000).draws
    rng, shares = np.random.default_rng(0), [0.1, 0.2, 0.3, 0.4]
    assert worst_z(draws, np.hstack([share * rng.dirichlet(alpha[:5], 100_000) for share in shares])) < LIMIT


COUNTS = np.array([8, 1, 7, 0, 4, 1, 0, 2, 0, 5, 3])
ROW = np.array([0.0738, 0.749, 0.7059, -1.86, 0.832, 0.6342, 0.8429, 0.8734, -10.2874, 0.8009, -0.2744])


@pytest.mark.parametrize("kernel", ["tilt", "circuits", "tableau", "pivot", "jump"])
@pytest.mark.parametrize("is_equality", [True, False])
def test_each_kernel_weighs_modes_that_differ_by_factors(kernel, is_equality):
    """Either p[8] is on, or p[10] is six times as large, with chances of the same order."""
    rows = {"A_eq": [ROW], "b_eq": [0]} if is_equality else {"A_ub": [ROW], "b_ub": [0]}
    posterior = pk.ConstrainedDirichlet(COUNTS + 1e-8, **rows)
    run = run_of(posterior, 4, kernel=kernel, thin=150, moves=5, looseness=8.0)
    gap, _ = compare(np.vstack(run.resume(400).draws), by_fourier(posterior.alpha, ROW, is_equality, [8, 10]))
    assert gap < LIMIT


@pytest.mark.parametrize("floor", [1e-9, 1e-12, 1e-40])
@pytest.mark.parametrize("counts", [[0, 0, 0, 0], [0, 5, 3, 0]])
def test_a_tiny_lower_bound_is_kept_or_refused(counts, floor):
    problem = make_problem(np.add(counts, 0.01), ub=([[-1, 0, 0, 0], [0, 1, -1, -9]], [-floor, 0]))
    try:
        draws = pk.ConstrainedDirichlet(problem.alpha, **problem.constraints).sample(rng=1).draws
    except pk.MixingError as error:
        assert floor < 1e-10 and "at least 1e-10" in str(error)  # noqa: PT017, PT018
    else:
        assert worst_z(draws, by_rejection(np.random.default_rng(0), problem, 300_000)) < LIMIT


def test_modes_that_no_kernel_passes_between_are_refused():
    """Cells 0 to 2 are on together, or cells 3 to 5, and nothing in between meets the rows."""
    steps = np.array([[1, -1, 0], [0, 1, -1], [-1, 0, 1]]) - 0.01
    rows = np.kron(np.eye(2), steps)
    with pytest.raises(pk.MixingError):
        pk.ConstrainedDirichlet(np.full(6, 1e-8), A_ub=rows, b_ub=np.zeros(6)).sample(rng=1)


@pytest.mark.parametrize(
    "problem",
    [307, 755, 1596, 2248, 3249, 3397],
    ids=["frozen", "frozen again", "loose when on", "outlier", "outlier, bounded", "off together"],
)
def test_problems_that_the_campaign_found_hard(problem):
    case = observed_case(problem)[1]
    for verdict in (judge(case, seed) for seed in range(problem, problem + 4)):
        assert verdict.gap < LIMIT
        assert verdict.efficiency > LEAST_EFFICIENCY


def test_a_tail_that_the_adaptive_quadrature_misses():
    """At this prior just one empty cell is on, so a double integral over it and p[2] gives the truth."""
    problem = observed_case(1580)[1].problem
    alpha, (e,), (u,) = problem.alpha, problem.a_eq, problem.a_ub
    t, p2 = np.geomspace(1e-4, 0.6, 2000)[:, None], np.linspace(0.02, 0.3, 500)
    masses = {}
    for j in np.flatnonzero(alpha < 1):
        p4 = (problem.b_eq - e[j] * t - e[2] * p2 - e[5] * (1 - t - p2)) / (e[4] - e[5])
        rest = 1 - t - p2 - p4  # Cells 5 and 6 have equal columns.
        inside = (p4 > 0) & (rest > 0) & (u[j] * t + u[2] * p2 + u[4] * p4 + u[5] * rest <= problem.b_ub)
        terms = zip((alpha[2], alpha[4], alpha[5] + alpha[6]), (p2, p4, rest), strict=True)
        masses[j] = (inside * np.exp(280 + sum((a - 1) * np.log(np.abs(p)) for a, p in terms))).sum(axis=1)
    chance = masses[7][t[:, 0] > 0.0154].sum() / np.sum(list(masses.values()))
    draws = pk.ConstrainedDirichlet(alpha, **problem.constraints).sample(5000, rng=1).draws
    assert abs(np.mean(draws[..., 7] > 0.0154) - chance) < LIMIT * np.sqrt(2 * chance / draws[..., 0].size)


@pytest.mark.parametrize("first", range(len(FAMILIES)), ids=FAMILIES)
def test_a_slice_of_the_campaign(first):
    for seed in range(first, 6 * len(FAMILIES), len(FAMILIES)):
        verdict = judge(observed_case(seed)[1], seed)
        assert verdict.kernel
        assert verdict.gap < LIMIT
        assert verdict.efficiency > LEAST_EFFICIENCY


@pytest.mark.parametrize("first", range(len(FAMILIES)), ids=FAMILIES)
def test_the_campaign_notices_alphas_that_are_a_third_too_large(first):
    seeds = range(first, 6 * len(FAMILIES), len(FAMILIES))
    assert any(judge(observed_case(seed)[1], seed, bias=4 / 3).gap > LIMIT for seed in seeds)
