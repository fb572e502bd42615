"""A few flat shares with bounds alone."""

import numpy as np
import pytest
from calibration import log_density_gap
from observed_calibration import LIMIT
from scipy import stats
from truths import worst_z

import polyakit as pk


def by_rejection(rng, low, high, alpha=1):
    """From the smaller of the two simplices that the lower bounds, or the upper ones, cut out."""
    corner = low if 1 - low.sum() < high.sum() - 1 else high
    points = corner + (1 - corner.sum()) * rng.dirichlet(np.full(len(low), alpha), 200_000)
    return points[((points >= low) & (points <= high)).all(axis=1)]


@pytest.mark.parametrize("seed", range(20))
def test_random_bounds_match_rejection(seed):
    rng = np.random.default_rng(seed)
    point = rng.dirichlet(np.ones(rng.integers(2, 7)))
    low, high = point * (1 - rng.random((2, len(point))) * 10 ** rng.uniform(-4, 0, (2, 1)) * [[1], [-3]])
    run = pk.ConstrainedDirichlet(np.ones(len(point)), bounds=np.c_[low, high]).sample(rng=seed)
    assert (run.kernel, run.thin) == ("box", 1)
    assert run.posterior.polytope.contains(run.draws).all()
    assert worst_z(run.draws - low, by_rejection(rng, low, high) - low) < LIMIT


@pytest.mark.parametrize("bias", [1, 1.02])
def test_a_bias_of_two_percent_shows(bias):
    low, high = np.zeros(12), np.full(12, 0.3)
    draws = pk.ConstrainedDirichlet(np.ones(12), bounds=(0, 0.3)).sample(10_000, rng=1).draws
    truth = by_rejection(np.random.default_rng(0), low, high, bias)
    assert (abs(log_density_gap(np.ones(12), draws, truth)) < LIMIT) == (bias == 1)


def test_each_group_has_its_own_rate():
    bounds = [(0, 1), (0.999, 1), (0.2, 0.5), (0, 0.6)]
    draws = np.vstack(
        pk.ConstrainedDirichlet(np.ones(4), groups=[0, 0, 1, 1], bounds=bounds).sample(rng=1).draws
    )
    assert stats.kstest(draws[:, 0], "uniform", (0, 0.001)).pvalue > 1e-4
    assert stats.kstest(draws[:, 2], "uniform", (0.4, 0.1)).pvalue > 1e-4
