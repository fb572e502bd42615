"""A slice of tests/oracles/calibration.py, and problems that it once found hard."""

import numpy as np
import pytest
from calibration import Campaign, problem_around_a_draw
from hard_problems import HARD

import polyakit as pk


def test_random_problems():
    campaign = Campaign(most_size=30).run(range(150))
    assert campaign.faults == {}
    assert max(campaign.gaps.values()) < 5
    assert campaign.least_p_value() > 1e-3
    assert all(abs(campaign.leaning(kernel)) < 3.5 for kernel in campaign.leanings)


@pytest.mark.parametrize("method", ["tilt", "hit_and_run", "billiard"])
def test_a_bias_of_two_percent_is_caught(method):
    campaign = Campaign(method, bias=1.02, least_alpha=0.7).run(range(0, 120, 3))
    assert max(map(campaign.leaning, campaign.leanings)) > 3.5


def test_the_pivot_kernel_survives_nearly_singular_bases():
    problem, _ = problem_around_a_draw(np.random.default_rng(307), 1e-3, 300)
    posterior = pk.ConstrainedDirichlet(problem.alpha, **problem.constraints)
    run = posterior.sample(1000, chains=1, thin=30, rng=1)
    assert run.kernel == "pivot"
    assert posterior.polytope.contains(run.draws).all()


@pytest.mark.parametrize(
    "name",
    [
        "wide-alphas-200",
        "convex-50",
        "dense-facets-alpha-1.3",
        "quantiles-1000",
        "collinear-1000",
        "far-tail-1000",
    ],
)
def test_hard_problems_mix(name):
    problem = HARD[name](1)
    posterior = pk.ConstrainedDirichlet(problem.alpha, **problem.constraints)
    run = posterior.sample(rng=1)
    assert posterior.polytope.contains(run.draws).all()
    assert run.summary()["ess"].min() > 2000
