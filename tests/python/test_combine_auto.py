"""The default method, against products that are known in closed form."""

import warnings

import numpy as np
import pytest
import shards as families
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import polyakit as pk

M, T = 6, 3000
COUNTS = np.array([3, 1, 4, 2, 5, 3])
CENTRES = np.array([-0.9, 0.3, 1.1, -0.2, 0.6, 0.0])
pytestmark = pytest.mark.filterwarnings("error::polyakit.CombineWarning")


def draw(parts, d=1, seed=0):
    rng = np.random.default_rng(seed)
    x = np.array([part.rvs((T, d), rng) for part in parts])
    return x, np.array([part.logpdf(shard).sum(axis=1) for part, shard in zip(parts, x, strict=True)])


def distance(draws, law):
    """Kolmogorov's, in the worst column. Exact draws pass 0.035 but once in a thousand."""
    return max(stats.kstest(column, law.cdf).statistic for column in draws.T)


NORMALS = [stats.norm(centre) for centre in CENTRES], stats.norm(CENTRES.mean(), M**-0.5)
GAMMAS = [stats.gamma(1 + k) for k in COUNTS], stats.gamma(1 + COUNTS.sum(), scale=1 / M)
PRODUCTS = {
    "normal": NORMALS,
    "gamma": GAMMAS,
    "log-gamma": ([stats.loggamma(2 + k) for k in COUNTS], stats.loggamma((2 + COUNTS).sum(), -np.log(M))),
    "near one": (
        [stats.beta(30 - k, k) for k in COUNTS],
        stats.beta(1 + (29 - COUNTS).sum(), 1 + (COUNTS - 1).sum()),
    ),
    "wall": ([stats.expon(2)] * M, stats.expon(2, 1 / M)),
    "uniform": ([stats.uniform(3)] * M, stats.uniform(3)),
    "half normal": ([stats.halfnorm()] * M, stats.halfnorm(scale=M**-0.5)),
    "inverse gamma": (
        [stats.invgamma(3, scale=k) for k in COUNTS],
        stats.invgamma(4 * M - 1, scale=COUNTS.sum()),
    ),
    "lognormal": ([stats.lognorm(1.2)] * M, stats.lognorm(1.2 / M**0.5, scale=np.exp(1.44 * (1 / M - 1)))),
    "student": ([stats.t(3)] * M, stats.t(4 * M - 1, scale=(3 / (4 * M - 1)) ** 0.5)),
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_known_products(name):
    parts, product = PRODUCTS[name]
    x, lp = draw(parts)
    alone, informed = pk.combine(x, rng=0).draws, pk.combine(x, log_density=lp, rng=0).draws
    assert distance(alone, product) < 0.08
    assert distance(informed, product) < 0.035
    low, high = product.support()
    assert low <= min(alone.min(), informed.min()) <= max(alone.max(), informed.max()) <= high
    if name != "normal":
        assert distance(alone, product) < distance(pk.combine(x, "consensus").draws, product)


def test_the_sampler_is_exact_given_exact_densities():
    x, lp = draw(GAMMAS[0], d=2)
    draws = np.vstack([pk.combine(x, log_density=lp, rng=seed).draws for seed in range(20)])
    assert distance(draws, GAMMAS[1]) < 2 / len(draws) ** 0.5


@pytest.mark.parametrize("family", ["dirichlet", "banana", "poisson-gamma"])
def test_it_beats_consensus(family):
    shards = families.SUITE[family](1)
    calls = {"method": "consensus"}, {}, {"log_density": shards.lp}
    theirs, alone, informed = (
        families.l2_error(pk.combine(shards.draws, rng=0, **call).draws, shards.truth) for call in calls
    )
    assert alone < theirs / 3
    assert informed < 0.06


@pytest.mark.parametrize("digits", [6, 17])
def test_the_simplex_is_kept_even_in_rounded_files(digits):
    rng, alpha = np.random.default_rng(0), np.array([20, 9, 3, 1.0])
    x = np.vectorize(lambda value: float(f"{value:.{digits}g}"))(rng.dirichlet(alpha, (M, T)))
    for lp in None, np.log(x) @ (alpha - 1):
        draws = pk.combine(x, log_density=lp, rng=0).draws
        assert draws.min() > 0
        np.testing.assert_allclose(draws.sum(axis=1), 1, atol=max(10.0**-digits, 1e-12))
        assert distance(draws[:, 2:3], stats.beta(1 + M * 2, 3 + M * 27)) < 0.08
    # The last column's mass is at its bound, where draws alone say little.
    assert distance(draws[:, 3:], stats.beta(1, 3 + M * 29)) < 0.04


def test_many_skewed_columns():
    x, _ = draw(GAMMAS[0], d=15)
    assert distance(pk.combine(x, rng=0).draws, GAMMAS[1]) < 0.1


def test_a_banana_among_many_columns():
    x = np.random.default_rng(0).normal(size=(M, T, 9))
    x[:, :, 5] += x[:, :, 2] ** 2
    draws = pk.combine(x, rng=0).draws
    draws[:, 5] -= draws[:, 2] ** 2
    assert distance(draws, stats.norm(0, M**-0.5)) < 0.08


def test_too_few_draws_for_a_skewed_shape_are_reported():
    with pytest.warns(pk.CombineWarning, match="takes 488 draws a shard"):
        draws = pk.combine(draw([stats.gamma(2)] * M, d=20)[0][:, :400], rng=0).draws
    assert draws.min() > 0


@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(st.permutations(range(2)), st.permutations(range(M)), st.integers(-60, 60), st.sampled_from([1, -1]))
def test_order_sign_and_units_do_not_matter(columns, order, power, sign):
    x = np.dstack([draw(GAMMAS[0])[0], draw(NORMALS[0], seed=1)[0]])
    unit = sign * 10.0**power
    draws = pk.combine(x[order][:, :, columns] * unit, rng=0).draws[:, columns] / unit
    assert distance(draws[:, :1], GAMMAS[1]) < 0.08
    assert distance(draws[:, 1:], NORMALS[1]) < 0.08


@pytest.mark.parametrize("name", ["normal", "gamma"])
def test_unequal_shards_are_used_whole(name):
    parts, product = PRODUCTS[name]
    x, lp = ([*whole[:-1], whole[-1][:700]] for whole in draw(parts))
    for log_density in None, lp:
        draws = pk.combine(x, log_density=log_density, rng=0).draws
        assert draws.shape == (T, 1)
        assert distance(draws, product) < 0.08


def test_shards_that_shared_a_seed():
    x = draw([stats.norm()])[0] + CENTRES[:, None, None]
    assert distance(pk.combine(x, rng=0).draws, NORMALS[1]) < 0.06


PRIORS = {
    "normal": (
        stats.norm(),
        [stats.norm(c / 2 + 0.5, 0.5**0.5) for c in CENTRES],
        stats.norm((CENTRES + 1).sum() / 7, 7**-0.5),
    ),
    "gamma": (
        stats.gamma(3),
        [stats.gamma(3 + k, scale=0.5) for k in COUNTS],
        stats.gamma(3 + COUNTS.sum(), scale=1 / 7),
    ),
    "heavy": (
        stats.invgamma(1),
        [stats.invgamma(3, scale=1 + k) for k in COUNTS],
        stats.invgamma(1 + 2 * M, scale=1 + COUNTS.sum()),
    ),
}


@pytest.mark.parametrize("name", PRIORS)
def test_a_prior_that_every_shard_used_counts_once(name):
    prior, parts, posterior = PRIORS[name]
    x, lp = draw(parts)
    assert distance(pk.combine(x, log_prior=prior.logpdf, rng=0).draws, posterior) < 0.1
    assert distance(pk.combine(x, log_prior=prior.logpdf, log_density=lp, rng=0).draws, posterior) < 0.035
    assert distance(pk.combine(x, rng=0).draws, posterior) > 0.1


@pytest.mark.parametrize("informed", [False, True])
def test_a_prior_that_the_shards_cannot_have_used(informed):
    x, lp = draw(NORMALS[0])
    with pytest.raises(ValueError, match=r"log_prior|too far apart"):
        pk.combine(x, log_prior=stats.norm(0, 0.3).logpdf, log_density=lp if informed else None, rng=0)


WRONG = {
    "jacobian": lambda x, lp: lp + np.log(x[:, :, 0]),
    "negated": lambda x, lp: -lp,
    "doubled": lambda x, lp: 2 * lp,
    "other shards": lambda x, lp: np.roll(lp, 1, axis=0),
    "out of order": lambda x, lp: lp[:, ::-1],
    "constant": lambda x, lp: 0 * lp,
    "rounded": lambda x, lp: lp.round(),
}


@pytest.mark.parametrize("fault", WRONG)
@pytest.mark.parametrize("shape", [1, 40])
def test_a_wrong_log_density_is_set_aside(fault, shape):
    x, lp = draw([stats.gamma(shape + k) for k in COUNTS], d=2)
    with pytest.warns(pk.CombineWarning, match="log_density was set aside"):
        draws = pk.combine(x, log_density=WRONG[fault](x, lp), rng=0).draws
    assert distance(draws, stats.gamma(1 + (shape + COUNTS - 1).sum(), scale=1 / M)) < 0.08


FORMULAS = {
    "exp": lambda a, b: np.exp(a),
    "non-centred": lambda a, b: 1 + a * np.exp(b),
    "logistic": lambda a, b: special.expit(3 * a - b),
    "ratio": lambda a, b: a / (3 + b),
    "sum": lambda a, b: a + b,
}


@pytest.mark.parametrize("name", FORMULAS)
def test_transformed_parameters_are_worked_out_afterwards(name):
    x = draw(NORMALS[0], d=2)[0] * 0.3
    derived = FORMULAS[name](x[:, :, 0], x[:, :, 1])
    draws = pk.combine(np.dstack([x, derived, derived - x[:, :, 0]]), rng=0).draws
    assert distance(draws[:, :2] / 0.3, NORMALS[1]) < 0.06
    np.testing.assert_allclose(draws[:, 2], FORMULAS[name](*draws.T[:2]), atol=1e-3)
    np.testing.assert_allclose(draws[:, 3], draws[:, 2] - draws[:, 0], atol=1e-10)


def test_columns_with_no_density_are_refused():
    x = draw(NORMALS[0], d=2)[0]
    with pytest.raises(ValueError, match="column 2 seems to be a function"):
        pk.combine(np.dstack([x, abs(x[:, :, 0])]), rng=0)
    with pytest.raises(ValueError, match="column 2 takes only a few whole values"):
        pk.combine(np.dstack([x, x[:, ::-1, 0] > 0]), rng=0)


def test_a_derived_column_keeps_its_sign():
    x = draw([stats.gamma(0.9)] * M)[0]
    assert pk.combine(np.dstack([x, x**2]), rng=0).draws.min() > 0


def test_a_poor_fit_does_not_run_away():
    for seed in range(30):
        x = np.random.default_rng(seed).normal(size=(3, 100, 1))
        with warnings.catch_warnings(action="ignore", category=pk.CombineWarning):
            draws = pk.combine(x, log_density=-(np.arctan(x[:, :, 0]) ** 2), rng=seed).draws
        assert abs(draws).max() < 50
