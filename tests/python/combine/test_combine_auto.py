"""The default method with no second round, against products that are known in closed form."""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
import real_shards
import shards as families
from combining_accuracy import outcome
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
}
HEAVY = {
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


@pytest.mark.parametrize("name", PRODUCTS | HEAVY)
def test_the_error_is_within_twice_its_estimate(name):
    parts, product = (PRODUCTS | HEAVY)[name]
    x, lp = draw(parts, seed=1)
    for options in {}, {"log_density": lp}, {"method": "consensus"}, {"method": "average"}:
        result = pk.combine(x, rng=0, **options)
        assert not result.verified
        assert abs(result.draws.mean() - product.mean()) / product.std() < 2 * result.error[0]
        assert "method" in options or result.error[0] < 1


@pytest.mark.parametrize(
    "name", ["effects", "effects_near_zero", "linear", "log_odds", "saturation", "simplex"]
)
@pytest.mark.parametrize("count", [10, 30])
@pytest.mark.usefixtures("shared")
def test_real_data_are_refused_or_within_the_estimate(name, count):
    found = outcome(real_shards.FAMILIES[name](7, count), 0)
    assert found.refused == (found.estimates.max() > 1)
    assert found.refused or (found.errors < np.minimum(2 * found.estimates, 1.5)).all()


def test_the_noise_estimate_is_calibrated():
    """For Gaussian shards the error is noise alone, and here sqrt(2 log 12) standard errors are reported."""
    scores = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        means = rng.normal(size=(M, 1, 3))
        result = pk.combine(np.repeat(rng.normal(size=(M, 300, 3)), 3, axis=1) + means, "consensus")
        scores += list((result.draws.mean(axis=0) - means.mean(axis=(0, 1))) * M**0.5 / result.error)
    assert 0.7 < np.std(scores) * np.sqrt(2 * np.log(12)) < 1.1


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
    result, plain = pk.combine(x, rng=0), pk.combine(x, "consensus")
    assert (abs(result.draws.mean(axis=0) - GAMMAS[1].mean()) < result.error * GAMMAS[1].std()).all()
    assert distance(result.draws, GAMMAS[1]) < distance(plain.draws, GAMMAS[1])


def test_a_banana_among_many_columns():
    x = np.random.default_rng(0).normal(size=(M, T, 9))
    x[:, :, 5] += x[:, :, 2] ** 2
    draws = pk.combine(x, rng=0).draws
    draws[:, 5] -= draws[:, 2] ** 2
    assert distance(draws, stats.norm(0, M**-0.5)) < 0.08


def test_a_large_error_is_refused_with_its_columns_and_the_remedies():
    x = draw([stats.gamma(2)] * M, d=20)[0][:, :400]
    frames = [pd.DataFrame(shard).add_prefix("rate") for shard in x]
    words = r"likely error .*'rate0'.*second round.*fewer shards.*more draws.*force=True"
    with pytest.raises(ValueError, match=words):
        pk.combine(frames, rng=0)
    with pytest.warns(pk.CombineWarning, match="likely error"):
        result = pk.combine(frames, force=True, rng=0)
    assert result.draws.min() > 0
    assert (result.summary()["error"] > abs(result.draws.mean(axis=0) - 7 / M) / (7**0.5 / M) / 2).all()


def test_a_constraint_between_columns_is_not_passed_over():
    with pytest.raises(ValueError, match="likely error"):
        pk.combine(np.sort(np.random.default_rng(0).normal(size=(10, T, 4)), axis=2), rng=0)


@pytest.mark.parametrize("count", [40, 100])
def test_a_scale_near_zero_does_not_collapse(count):
    grid = np.arange(0.0005, 6, 0.001)
    for seed in range(6):
        rng = np.random.default_rng(seed)
        levels = (
            -5 * np.log1p(grid**2) - rng.chisquare(10, (count, 1)) / 2 / (1 + grid**2) - grid**2 / 2 / count
        )
        x = [
            rng.choice(grid, 2000, p=special.softmax(row)) + rng.uniform(-5e-4, 5e-4, 2000) for row in levels
        ]
        weights = special.softmax(levels.sum(axis=0))
        mean, sd = weights @ grid, np.cov(grid, aweights=weights, ddof=0) ** 0.5
        found = outcome(real_shards.Case(x, [], None, [], mean, sd), seed)
        assert found.refused or (found.spread < 0.5 and found.error < 2 * found.estimates[0])


@pytest.mark.parametrize("gap", [6, 30])
@pytest.mark.parametrize("switched", [1, M])
def test_chains_that_switched_labels_are_refused(gap, switched):
    x = draw(NORMALS[0], d=2)[0] + [0, gap]
    x[:switched, T // 2 :] = x[:switched, T // 2 :, ::-1].copy()
    with pytest.raises(ValueError, match=r"labels|too far apart"):
        pk.combine(x, rng=0)


@pytest.mark.parametrize("spread", [2, 5])
def test_local_effects_that_share_names_are_refused(spread):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(10, T, 9)) + rng.normal(size=(10, 1, 9)) * [1, *[spread] * 8]
    frames = [pd.DataFrame(shard, columns=["mu", *(f"effect.{j}" for j in range(8))]) for shard in x]
    with pytest.raises(ValueError, match=r"disagree on column \d \('effect.*leave them out"):
        pk.combine(frames, rng=0)
    assert pk.combine(frames, columns="mu", rng=0).error < 0.2


@pytest.mark.parametrize("gap", np.linspace(0.5, 4, 6))
def test_no_refusal_depends_on_the_seed(gap):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4, 500, 58)) + gap * rng.normal(size=(4, 1, 58))
    case = real_shards.Case(x, [], None, [], 0, 1)
    for options in {}, {"method": "consensus", "shuffle": True}, {"method": "semiparametric"}:
        assert len({outcome(case, seed, **options).refused for seed in range(3)}) == 1


def test_the_estimate_does_not_depend_on_the_seed():
    x, _ = draw(GAMMAS[0])
    first, second = (pk.combine(x, rng=seed) for seed in (0, 1))
    assert first.error == second.error
    assert (first.draws != second.draws).any()


@pytest.mark.parametrize(("unit", "origin"), [(100, 0), (0.037, 0), (-9 / 5, 32)])
def test_bounds_are_found_in_any_unit(unit, origin):
    parts, product = PRODUCTS["near one"]
    x, _ = draw(parts)
    draws = (pk.combine(x * unit + origin, rng=0).draws - origin) / unit
    assert draws.max() < 1
    assert distance(draws, product) < 0.08
    assert abs(draws.mean() - pk.combine(x, rng=0).draws.mean()) < 0.1 * product.std()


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


@pytest.mark.parametrize("family", ["bimodal", "weibull", "disjoint"])
def test_a_right_log_density_is_not_blamed(family):
    made = families.SUITE[family](0)
    with warnings.catch_warnings(record=True, action="always") as caught:
        pk.combine(made.draws, log_density=made.lp, force=True, rng=0)
    assert not [warning for warning in caught if "log_density was" in str(warning.message)]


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
    result = pk.combine(np.dstack([x, derived, derived - x[:, :, 0]]), columns=range(4), rng=0)
    draws = result.draws
    assert result.derived == ([] if name == "sum" else [2, 3])
    assert distance(draws[:, :2] / 0.3, NORMALS[1]) < 0.06
    np.testing.assert_allclose(draws[:, 2], FORMULAS[name](*draws.T[:2]), atol=1e-3)
    np.testing.assert_allclose(draws[:, 3], draws[:, 2] - draws[:, 0], atol=1e-10)


@pytest.mark.parametrize("order", list(itertools.permutations(["beta", "precision", "sigma"])))
def test_the_order_of_columns_is_trusted_only_if_it_is_given(order):
    sigma, beta = draw(GAMMAS[0])[0][:, :, 0] + 1, draw(NORMALS[0], seed=1)[0][:, :, 0]
    frames = [
        pd.DataFrame({"sigma": s, "precision": s**-2, "beta": b})[list(order)]
        for s, b in zip(sigma, beta, strict=True)
    ]
    with pytest.raises(ValueError, match=r"(?=.*'sigma')(?=.*'precision').*columns"):
        pk.combine(frames, rng=0)
    result = pk.combine(frames, columns=["sigma", "beta", "precision"], rng=0)
    assert result.derived == ["precision"]
    assert distance(result.draws[:, :1] - 1, GAMMAS[1]) < 0.08


def test_a_tie_is_found_wherever_it_stands_among_many_columns():
    x = np.random.default_rng(0).normal(size=(3, 1000, 70))
    x[:, :, 40] = x[:, :, 69] + np.exp(x[:, :, 3] / 2) * x[:, :, 55]
    with pytest.raises(ValueError, match="tied by a formula"):
        pk.combine(x, rng=0)


def test_columns_with_no_density_are_refused():
    x = draw(NORMALS[0], d=2)[0]
    with pytest.raises(ValueError, match="column 2 seems to be a function"):
        pk.combine(np.dstack([x, abs(x[:, :, 0])]), rng=0)
    with pytest.raises(ValueError, match="column 2 takes only a few whole values"):
        pk.combine(np.dstack([x, x[:, ::-1, 0] > 0]), rng=0)


def test_a_derived_column_keeps_its_sign():
    x = draw([stats.gamma(1)] * M)[0]
    assert pk.combine(np.dstack([x, x**2]), columns=[0, 1], rng=0).draws.min() > 0


def test_a_poor_fit_does_not_run_away():
    for seed in range(30):
        x = np.random.default_rng(seed).normal(size=(3, 100, 1))
        with warnings.catch_warnings(action="ignore", category=pk.CombineWarning):
            draws = pk.combine(x, log_density=-(np.arctan(x[:, :, 0]) ** 2), rng=seed).draws
        assert abs(draws).max() < 50
