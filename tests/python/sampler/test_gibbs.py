"""A chain stepped by hand keeps its target, under whatever alpha it is given."""

import numpy as np
import pandas as pd
import pytest
from marginals import by_fourier
from model_problems import Model, quadrature, weighted_marginals
from observed_calibration import LIMIT, compare, gap_of_means
from problems import make_problem
from scipy import stats
from truths import by_rejection, worst_z

import polyakit as pk

ORDERED = {"A_ub": np.diff(np.eye(4), axis=0), "b_ub": np.zeros(3)}


def walk(chain, alpha, draws=3000, thin=8):
    return np.array([chain.step(alpha) for _ in range((draws + 50) * thin)])[50 * thin :: thin]


def test_plain_steps_are_the_draws_of_sample():
    posterior = pk.ConstrainedDirichlet([4, 3, 2, 1], **ORDERED)
    chain = posterior.chain(rng=1)
    steps = [chain.step() for _ in range(20)]
    np.testing.assert_array_equal(steps, posterior.sample(20, chains=1, rng=1).draws[0])
    np.testing.assert_array_equal(chain.point, steps[-1])


@pytest.mark.parametrize("old", [1, 1e5])
@pytest.mark.parametrize(
    "new", [[1, 1, 1, 1], [4e4, 3e4, 2e4, 1e4], [2, 0.5, 0.5, 3], [3, 2, 0.01, 0.02]], ids=str
)
def test_the_old_tuning_does_not_matter(old, new):
    chain = pk.ConstrainedDirichlet(np.full(4, old), **ORDERED).chain(rng=1)
    truth = by_rejection(np.random.default_rng(0), make_problem(new, ub=tuple(ORDERED.values())), 1_000_000)
    assert worst_z(walk(chain, new, thin=30 if min(new) < 0.1 else 8), truth) < LIMIT


def test_a_new_alpha_under_an_equality_stays_in_force():
    row, alpha = np.arange(6) - 3.5, np.array([0.5, 3, 1, 0.7, 9, 2])
    chain = pk.ConstrainedDirichlet(np.ones(6), A_eq=[row], b_eq=[0]).chain(rng=1)
    chain.step(alpha)
    assert compare(walk(chain, None), by_fourier(alpha, row, True, [0, 4]))[0] < LIMIT


@pytest.mark.parametrize("count", [3, 40])
def test_a_new_alpha_keeps_the_groups_and_the_likelihood(count):
    matrix = np.vstack([np.random.default_rng(0).gamma(2, size=(count, 5)), np.eye(5)[1]])
    given = {"groups": np.array([0, 0, 0, 1, 1]), "factors": (matrix, np.full(count + 1, 0.7))}
    given |= {"A_eq": np.array([[1, 0, 0, 1, 0]]), "b_eq": np.array([0.9]), "sd_eq": np.array([0.2])}
    model = Model(np.array([3, 0.5, 1, 0.7, 2]), given)
    chain = pk.ConstrainedDirichlet(np.full(5, 9), **given).chain(rng=1)
    assert compare(walk(chain, model.alpha, thin=4), weighted_marginals(*quadrature(model)))[0] < LIMIT


def test_a_gibbs_sampler_returns_its_prior():
    """Counts drawn from p, and then p from the counts, leave the ordered prior as it is."""
    rng, chain = np.random.default_rng(0), pk.ConstrainedDirichlet(np.ones(4), **ORDERED).chain(rng=1)
    points = np.array([chain.step(1 + rng.multinomial(5, chain.point)) for _ in range(30_000)])[::8]
    truth = np.sort(rng.dirichlet(np.ones(4), 200_000))[:, ::-1]
    assert worst_z(points, truth) < LIMIT


def test_one_step_from_a_draw_is_a_draw():
    posterior, law = pk.ConstrainedDirichlet([1, 1], bounds=(0, 0.9)), stats.beta(30, 20)
    starts = law.rvs(150, random_state=0)
    steps = [posterior.chain([t, 1 - t], rng=seed).step([30, 20]) for seed, t in enumerate(starts)]
    assert gap_of_means(np.array(steps)[:, :1], law.mean(), law.std()) < LIMIT


def test_a_labelled_alpha_is_matched_by_name():
    chain = pk.ConstrainedDirichlet(pd.Series([1, 1], ["a", "b"])).chain(rng=1)
    assert chain.step(pd.Series([1e6, 1], ["b", "a"]))[1] > 0.99


@pytest.mark.parametrize(
    ("alpha", "cause"),
    [
        ([1, 1, 1], "3 entries, not 4"),
        ([[1, 1, 1, 0]], "one dimension"),
        ([1, np.nan, 1, 0], r"alpha\[1\] is nan"),
        ([0, 1, 1, 0], r"alpha\[0\] cannot change"),
        ([1, 1, 1, 1], r"alpha\[3\] cannot change"),
        ([0.3, 0.3, 1, 0], "infinite mass"),
    ],
)
def test_a_bad_alpha_leaves_the_chain_as_it_was(alpha, cause):
    posterior = pk.ConstrainedDirichlet([1, 1, 1, 0], A_eq=[[1, -1, 0, 0]], b_eq=[0])
    chain, twin = posterior.chain(rng=1), posterior.chain(rng=1)
    for good in None, [2, 2, 2, 0]:
        np.testing.assert_array_equal(chain.step(good), twin.step(good))
        with pytest.raises(ValueError, match=cause):
            chain.step(alpha)
    np.testing.assert_array_equal(chain.step(), twin.step())


def test_tiny_alphas_that_lose_a_measurement_in_rounding_are_refused():
    chain = pk.ConstrainedDirichlet(np.ones(5), A_eq=[[1, 2, 3, 4, 5]], b_eq=[2.7], sd_eq=0.1).chain(rng=1)
    with pytest.raises(pk.MixingError, match="lost in rounding"):
        chain.step(np.full(5, 0.01))
    assert chain.step().min() > 0
