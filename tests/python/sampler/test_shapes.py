"""Orderings and convex shapes, on the kernels that take the facets as their variables."""

import numpy as np
import pytest
from calibration import log_density_gap
from kernels import run_of
from observed_calibration import LIMIT, gap_of_means
from problems import make_problem
from scipy import sparse, stats
from truths import by_rejection, worst_z

import polyakit as pk

FACETS = {"kernel": "facets", "thin": 8, "time": 1.5, "step": 0.3}
GAPS = {"kernel": "gaps", "thin": 1}


def shape(n, order=1):
    rows = -((-1) ** order) * np.diff(np.eye(n), order, axis=0)
    return rows, np.zeros(len(rows))


CASES = {
    "counts": ([3, 4, 2, 1, 2], shape(5), FACETS),
    "jeffreys": ([1.5, 0.5, 1.5, 0.5, 0.5], shape(5), FACETS),
    "well determined": ([90, 40, 38, 9], shape(4), FACETS),
    "convex": ([15, 6, 7, 4, 5, 3], shape(6, 2), FACETS),
    "a tree and a cap": ([2, 3, 1, 2], ([[-1, 1, 1, 0], [0, -2, 0, 1], [1, 0, 0, 0]], [0, 0, 0.6]), FACETS),
    "flat": ([1, 1, 1, 1, 0.4], shape(5), GAPS),
    "flat with a cap": (
        [1, 1, 2.5, 0.7],
        ([[-1, 1, 1, 0], [0, -2, 0, 1], [1, 0, 0, 0]], [0, 0, 0.6]),
        GAPS | {"thin": 4},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_each_matches_rejection(name):
    alpha, rows, tuning = CASES[name]
    problem, rng = make_problem(np.array(alpha), rows), np.random.default_rng(0)
    truth = by_rejection(rng, problem, 1_000_000)
    draws = run_of(pk.ConstrainedDirichlet(alpha, **problem.constraints), 4, **tuning).resume(10_000).draws
    assert worst_z(draws, truth) < LIMIT
    assert abs(log_density_gap(problem.alpha, draws, truth)) < LIMIT


@pytest.mark.parametrize("tuning", [FACETS | {"thin": 3}, GAPS], ids=["facets", "gaps"])
@pytest.mark.parametrize("bias", [1, 1.02])
def test_a_bias_of_two_percent_shows(tuning, bias):
    """A Dirichlet with equal alphas, given its order, is one with no constraints, sorted."""
    n, alpha = 30, 1 if tuning is GAPS else 2
    rows, zeros = shape(n)
    run = run_of(pk.ConstrainedDirichlet(np.full(n, alpha), A_ub=rows, b_ub=zeros), 4, **tuning).resume(5000)
    truth = -np.sort(-np.random.default_rng(0).dirichlet(np.full(n, alpha * bias), 50_000))
    assert (abs(log_density_gap(np.ones(n), run.draws, truth)) < LIMIT) == (bias == 1)


def test_a_flat_ordering_is_drawn_directly():
    rows, zeros = shape(40)
    run = pk.ConstrainedDirichlet(np.ones(40), A_ub=rows, b_ub=zeros).sample(2000, rng=1)
    assert (run.kernel, run.thin) == ("gaps", 1)
    truth = -np.sort(-np.random.default_rng(0).dirichlet(np.ones(40), 20_000))
    assert worst_z(run.draws, truth) < LIMIT


def test_groups_are_ordered_apart():
    groups = np.arange(12) % 2
    rows = (np.eye(12, k=2) - np.eye(12))[:10]
    for alpha in 1, 3:
        posterior = pk.ConstrainedDirichlet(np.full(12, alpha), groups=groups, A_ub=rows, b_ub=np.zeros(10))
        draws = run_of(posterior, 4, **(GAPS if alpha == 1 else FACETS)).resume(2000).draws
        truth = -np.sort(-np.random.default_rng(0).dirichlet(np.full(6, alpha), (20_000, 2)))
        assert worst_z(draws, truth.transpose(0, 2, 1).reshape(-1, 12)) < LIMIT


def test_an_ordering_of_six_thousand_keeps_its_rows_sparse():
    n = 6000
    rows = (sparse.eye_array(n, k=1) - sparse.eye_array(n)).tocsr()[:-1]
    posterior = pk.ConstrainedDirichlet(np.full(n, 2), A_ub=rows, b_ub=np.zeros(n - 1))
    places = [0, 100, n // 2, n - 100]
    run = posterior.sample(150, outmat=sparse.eye_array(n).tocsr()[places], rng=1)
    truth = -np.sort(-np.random.default_rng(0).dirichlet(np.full(n, 2), 2000))[:, places]
    assert run.kernel == "facets"
    assert worst_z(run.draws, truth) < LIMIT


def test_one_step_from_a_draw_is_a_draw():
    rows, zeros = shape(8)
    posterior = pk.ConstrainedDirichlet(np.full(8, 2), A_ub=rows, b_ub=zeros)
    starts, truth = -np.sort(-np.random.default_rng(0).dirichlet(np.full(8, 2), (2, 6000)))
    run = posterior.sample(1, chains=6000, start=starts, thin=1, method="billiard", rng=1)
    assert run.kernel == "facets"
    assert worst_z(run.draws, truth) < LIMIT
    assert gap_of_means(run.draws[:, 0], starts.mean(axis=0), starts.std(axis=0)) < LIMIT
    assert stats.pearsonr(starts[:, 0], run.draws[:, 0, 0]).statistic < 0.7


def test_a_flat_ordering_beside_a_group_of_tiny_alphas():
    """That group's gamma variates all underflow, so the direct draw must not be trusted with it."""
    given = {"groups": [0, 0, 1, 1], "A_ub": [[-1, 1, 0, 0]], "b_ub": [0]}
    draws = np.vstack(pk.ConstrainedDirichlet([1, 1, 1e-8, 3e-8], **given).sample(rng=1).draws)
    assert gap_of_means(draws[:, [0, 2]], np.array([0.75, 0.25]), np.sqrt([1 / 48, 3 / 16])) < LIMIT
