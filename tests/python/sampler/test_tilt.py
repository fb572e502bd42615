"""The tilt's sparse rows, pools and bent ranges, each forced, against answers that owe nothing to it."""

import numpy as np
import pytest
from calibration import Campaign, log_density_gap
from kernels import posterior_of, run_of
from problems import make_problem
from scipy import stats
from truths import by_rejection, worst_z

LIMIT = 4.5  # Standard errors.


def draws_of(problem, count, moves=0):
    posterior = posterior_of(problem)
    draws = run_of(posterior, 4, kernel="tilt", thin=6, looseness=1e6, moves=moves).resume(count).draws
    assert posterior.polytope.contains(draws).all()
    return draws


def overlapping_ranges(copies, bias=1):
    """Ranges on the sums of neighbouring groups. A group's `copies` variables have equal columns."""
    alpha = np.resize([0.6, 1, 2.5, 1.4, 0.8], 9 * copies)
    rows = np.tile((np.eye(9) + np.eye(9, k=1))[:7], copies)
    mean = rows @ alpha / alpha.sum()
    width = 0.3 / np.sqrt(alpha.sum())
    return make_problem(alpha * bias, (np.vstack([rows, -rows]), np.r_[mean + 1.4 * width, width - mean]))


@pytest.mark.parametrize(("copies", "moves"), [(1, 0), (2, 4)])
def test_sparse_ranges_match_rejection_and_a_bias_is_caught(copies, moves):
    problem = overlapping_ranges(copies)
    truth = by_rejection(np.random.default_rng(0), problem, 1_000_000)
    draws = draws_of(problem, 20_000, moves)
    assert worst_z(draws, truth) < LIMIT
    assert abs(log_density_gap(problem.alpha, draws, truth)) < LIMIT
    biased = draws_of(overlapping_ranges(copies, 1.02), 20_000, moves)
    assert log_density_gap(problem.alpha, biased, truth) > LIMIT


def test_a_pool_splits_by_its_own_dirichlet_even_with_tiny_alphas():
    alpha = np.array([0.3, 2, 5, 0.06, 0.1, 3, 1, 1, 4])
    draws = np.vstack(draws_of(make_problem(alpha, eq=([[0, 0, 0, 1, 1, 2, 2, 5, 5]], [2.5])), 3000))
    for member, pool in [(0, [0, 1, 2]), (3, [3, 4]), (7, [7, 8])]:
        shares = draws[:, member] / draws[:, pool].sum(axis=1)
        law = stats.beta(alpha[member], alpha[pool].sum() - alpha[member])
        for cut in law.ppf([0.05, 0.3, 0.55]):
            assert stats.binomtest(np.sum(shares < cut), len(shares), law.cdf(cut)).pvalue > 1e-5


@pytest.mark.parametrize("gap", [1e-2, 1e-7])
def test_sparse_rows_that_are_nearly_dependent_give_the_same_law(gap):
    """Both forms of the rows say that p[2k] is p[2k + 1], so the pairs' sums are a Dirichlet."""
    alpha = np.resize([2.0, 1.5, 3], 20)
    rows = np.kron(np.eye(10), [1, -1])
    rows[1] = rows[0] + gap * rows[1]
    draws = np.vstack(draws_of(make_problem(alpha, eq=(rows, np.zeros(10))), 2000, moves=10))
    pairs = alpha[::2] + alpha[1::2] - 1
    for k in range(3):
        assert stats.kstest(2 * draws[::3, 2 * k], "beta", (pairs[k], pairs.sum() - pairs[k])).pvalue > 1e-4


def test_random_margins():
    campaign = Campaign("tilt", of_margins=True).run(range(45))
    assert not campaign.faults
    assert campaign.least_p_value() > 1e-3
    assert max(campaign.gaps.values()) < LIMIT
