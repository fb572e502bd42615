"""More inequalities than can have slacks."""

from functools import cache

import numpy as np
import pytest
from kernels import run_of
from observed_calibration import LIMIT
from truths import worst_z

import polyakit as pk


@cache
def tangents(alpha, radius, proposals):
    """5,000 planes that touch a ball in the simplex, and draws by rejection."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(5000, 4))
    rows -= rows.mean(axis=1, keepdims=True)
    limits = radius * np.linalg.norm(rows, axis=1)
    points = rng.dirichlet(alpha, proposals)
    for block in np.split(np.arange(5000), 25):
        points = points[(points @ rows[block].T <= limits[block]).all(axis=1)]
    return pk.ConstrainedDirichlet(alpha, A_ub=rows, b_ub=limits), points, len(points) / proposals


LOOSE = ((20, 30, 25, 25), 0.1, 20_000)
FIGHTING = ((12, 2, 0.5, 3), 0.3, 150_000)


@pytest.mark.parametrize("given", [LOOSE, FIGHTING], ids=["loose", "fighting"])
def test_draws_and_mass_match_rejection(given):
    posterior, truth, mass = tangents(*given)
    run = posterior.sample(2000, rng=1)
    assert len(run._last[0].x) < 1000
    assert posterior.polytope.contains(run.draws[:, :100]).all()
    assert worst_z(run.draws, truth) < LIMIT
    estimate = posterior.log_mass(rng=1)
    assert abs(estimate.value - np.log(mass)) < 4 * np.hypot(estimate.se, len(truth) ** -0.5)


@pytest.mark.parametrize("bias", [1, 1.3])
def test_the_kernel_that_sees_every_wall(bias):
    posterior, truth, _ = tangents(*FIGHTING)
    biased = pk.ConstrainedDirichlet(posterior.alpha * bias, polytope=posterior.polytope)
    draws = run_of(biased, 4, kernel="axes", thin=4, moves=3).resume(1500).draws
    assert (worst_z(draws, truth) < LIMIT) == (bias == 1)


def test_gibbs_steps_see_every_wall():
    posterior, truth, _ = tangents(*FIGHTING)
    chain = pk.ConstrainedDirichlet([5, 5, 5, 5], polytope=posterior.polytope).chain(rng=1)
    draws = np.array([chain.step(posterior.alpha) for _ in range(8000)])
    assert worst_z(draws[None, 100::2], truth) < LIMIT


def test_a_run_goes_on_after_saving(tmp_path):
    posterior = tangents(*LOOSE)[0]
    whole = posterior.sample(20, rng=1)
    posterior.sample(10, rng=1).save(tmp_path / "run.npz")
    np.testing.assert_array_equal(pk.load(tmp_path / "run.npz").resume(10).draws, whole.draws[:, 10:])


def test_where_no_working_set_is_enough():
    """In 40 dimensions each of the planes is a facet, and cuts off as much as any other."""
    rows = np.random.default_rng(0).normal(size=(5000, 40))
    region = pk.Uniform(rows, np.linalg.norm(rows, axis=1), bounds=(None, None))
    run = region.sample(60, rng=1)
    assert run.kernel == "axes"
    # A uniform point's gauge, to the power of the dimension, is uniform on (0, 1).
    gauge = (np.vstack(run.draws) @ rows.T / np.linalg.norm(rows, axis=1)).max(axis=1) ** 40
    assert gauge.max() < 1
    assert abs(gauge.mean() - 0.5) < LIMIT * np.sqrt(2 / 12 / len(gauge))
