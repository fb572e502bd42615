"""A start is a state: one step from a draw of the target is a draw of the target."""

import numpy as np
import pytest
from marginals import by_fourier
from observed_calibration import LIMIT, compare
from problems import make_problem
from truths import by_rejection, worst_z

import polyakit as pk

METHODS = ["auto", "tilt", "hit_and_run", "billiard", "isotropic"]


def one_step(posterior, starts, method, seed=0):
    return posterior.sample(1, chains=len(starts), start=starts, thin=1, method=method, rng=seed).draws[:, 0]


@pytest.mark.parametrize("method", METHODS)
def test_a_die_with_jeffreys_prior(method):
    row = np.arange(1, 7) - 4.5
    posterior = pk.ConstrainedDirichlet(np.full(6, 0.5), A_eq=[row], b_eq=[0])
    truth = by_fourier(posterior.alpha, row, True, [0, 5])
    for seed, starts in enumerate(np.vstack(posterior.sample(7500, rng=1).draws).reshape(30, -1, 6)):
        steps = one_step(posterior, starts, method, seed)
        assert compare(steps, truth)[0] < LIMIT
        assert np.mean(np.abs(steps - starts).max(axis=1) > 1e-9) > 0.2


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("alpha", [[0.6, 1.3, 0.8, 1], [4, 6, 1, 2]], ids=str)
def test_exact_draws_under_inequalities(alpha, method):
    problem = make_problem(alpha, ub=([[1, -1, 0, 0], [0, 1, 2, -1], [0, 0, 0, 1]], [0, 0.4, 0.5]))
    starts, truth = np.split(by_rejection(np.random.default_rng(0), problem, 1_000_000), [20_000])
    posterior = pk.ConstrainedDirichlet(problem.alpha, **problem.constraints)
    assert worst_z(one_step(posterior, starts, method), truth) < LIMIT


@pytest.mark.parametrize("prior", [1e-4, 3e-3, 0.03])
@pytest.mark.parametrize(
    "rows", [[[0, 0, 1, -1, 0], [0, 0, 0, 1, -1]], [[1, -1, 1, 2, 3]]], ids=["ordered", "mean"]
)
def test_zeros_and_tiny_values_keep_their_law(prior, rows):
    problem = make_problem(np.array([3, 5, 0, 0, 0]) + prior, ub=(rows, np.zeros(len(rows))))
    starts, truth = np.split(by_rejection(np.random.default_rng(0), problem, 600_000), [20_000])
    steps = one_step(pk.ConstrainedDirichlet(problem.alpha, **problem.constraints), starts, "hit_and_run")
    assert worst_z(steps, truth) < LIMIT


@pytest.mark.parametrize("method", METHODS[:4])
@pytest.mark.parametrize("start", [[0, 0, 0, 1], [0.5, 0.5, 0, 0], [0.25] * 4], ids=str)
def test_a_start_thousands_of_standard_deviations_out(method, start):
    alpha = 1e6 * np.array([1, 2, 3, 4])
    posterior = pk.ConstrainedDirichlet(alpha, A_ub=[[1, -1, 0, 0]], b_ub=[0])
    first = posterior.sample(1, start=start, method=method, rng=1).draws
    np.testing.assert_allclose(first, np.broadcast_to(alpha / 1e7, first.shape), atol=8e-4)
