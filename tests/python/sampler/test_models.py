"""Groups, factors and measurement errors, against closed forms and quadrature."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from kernels import run_of
from model_problems import FAMILIES, Model, model_case, quadrature, weighted_marginals
from observed_calibration import LEAST_EFFICIENCY, LIMIT, compare, efficiency, gap_of_means, judge
from scipy import integrate, sparse, stats
from truths import worst_z

import polyakit as pk
from polyakit.cli import main


def points_of(posterior, draws=2000, **options):
    run = posterior.sample(draws, rng=1, **options)
    assert posterior.polytope.contains(run.draws).all()
    assert efficiency(run.draws) > LEAST_EFFICIENCY
    return np.vstack(run.draws)


def moments_of(density, low=0, high=1):
    mass, first, second = (
        integrate.quad(lambda t, k=k: t**k * density(t), low, high, epsabs=0)[0] for k in range(3)
    )
    return first / mass, np.sqrt(second / mass - (first / mass) ** 2)


@pytest.mark.parametrize("first", range(len(FAMILIES)), ids=FAMILIES)
def test_a_slice_of_the_campaign(first):
    cases = {seed: model_case(seed)[1] for seed in range(first, 4 * len(FAMILIES), len(FAMILIES))}
    for seed, case in cases.items():
        verdict = judge(case, seed)
        assert verdict.kernel
        assert verdict.gap < LIMIT
        assert verdict.efficiency > LEAST_EFFICIENCY
    assert any(judge(case, seed, bias=4 / 3).gap > LIMIT for seed, case in cases.items())


@pytest.mark.parametrize("seed", [84, 304])
def test_measurements_beside_poles_keep_the_rows(seed):
    assert judge(model_case(seed)[1], seed).gap < LIMIT


def test_each_group_is_its_own_dirichlet():
    alpha, groups = np.array([0.5, 2, 3, 0, 7, 1, 4]), list("abacbcb")
    points, rng = points_of(pk.ConstrainedDirichlet(alpha, groups=groups)), np.random.default_rng(0)
    truth = np.zeros((100_000, 7))
    truth[:, [0, 2]], truth[:, [1, 4, 6]] = (
        rng.dirichlet([0.5, 3], 100_000),
        rng.dirichlet([2, 7, 4], 100_000),
    )
    assert worst_z(points[:, [0, 1, 2, 4, 6]], truth[:, [0, 1, 2, 4, 6]]) < LIMIT
    np.testing.assert_allclose(points[:, [3, 5]], np.tile([0, 1], (len(points), 1)))


def test_ten_flat_binomials_in_an_order_are_order_statistics():
    rows = np.kron(-np.diff(np.eye(10), axis=0), [1, 0])
    posterior = pk.ConstrainedDirichlet(np.ones(20), groups=np.arange(20) // 2, A_ub=rows, b_ub=np.zeros(9))
    laws = stats.beta(np.arange(1, 11), np.arange(10, 0, -1))
    assert gap_of_means(points_of(posterior)[:, ::2], laws.mean(), laws.std()) < LIMIT


def test_a_polytope_with_groups_answers_in_the_users_units():
    rows = {"A_ub": [[1, 0, -1, 0, 0, 0], [-1, 0, 1, 0, 0, 0]], "b_ub": [0, 0], "A_eq": [[0, 0, 0, 0, 1, 0]]}
    region = pk.Polytope(6, groups=[0, 0, 1, 1, 2, 2], b_eq=["1/7"], bounds=("1/10", None), **rows)
    assert (region.dim, region.implied_rows) == (1, [0, 1])
    assert region.range([1, 0, 1, 0, 7, 0]) == pytest.approx((1.2, 2.8))
    p = region.interior_point(exact=True)
    assert (p[0] + p[1], p[2] + p[3], p[4], p[5]) == (1, 1, Fraction(1, 7), Fraction(6, 7))
    assert region.contains(p)
    assert region.contains(region.interior_point())
    assert not region.contains([0.5, 0.6, 0.5, 0.4, 1 / 7, 6 / 7])
    assert not region.contains(region.interior_point() / 3)
    assert pickle.loads(pickle.dumps(region)).dim == 1


@pytest.mark.parametrize(("count", "cap"), [(2, 1e-11), (128, 1e-11), (1000, 1e-10)])
def test_the_float_rule_holds_for_each_group(count, cap):
    bounds, rows = np.tile([0.0, 1], (2 * count, 1)), np.zeros((2, 2 * count))
    bounds[0, 1], rows[:, 2] = cap, [0.3, -0.1 - 0.2]
    region = pk.Polytope(
        2 * count, groups=np.arange(2 * count) // 2, bounds=bounds, A_ub=rows, b_ub=[0.1, -0.1]
    )
    assert (region.zero_variables, region.implied_rows) == ([], [0, 1])


def test_a_conflict_with_groups_is_explained():
    with pytest.raises(pk.InfeasibleError, match=r"== 2\.5: it can only reach from 0 to 2") as caught:
        pk.Polytope(6, groups=[0, 0, 1, 1, 2, 2], A_eq=[[1, 0, 1, 0, 0, 0]], b_eq=[2.5])
    assert caught.value.eq_rows == [0]
    with pytest.raises(pk.InfeasibleError, match=r"every alpha in the group of p\[2\] is 0"):
        pk.ConstrainedDirichlet([1, 1, 0, 0], groups=[0, 0, 1, 1])


def test_a_prevalence_from_a_test_that_errs():
    factors = ([[0.8, 0.015], [0.2, 0.985]], [50, 3280])
    mean, sd = moments_of(lambda t: stats.binom.pmf(50, 3330, 0.8 * t + 0.015 * (1 - t)), high=0.05)
    assert mean == pytest.approx(0.002369, abs=1e-6)
    assert gap_of_means(points_of(pk.ConstrainedDirichlet([1, 1], factors=factors))[:, :1], mean, sd) < LIMIT


@pytest.mark.parametrize("count", [10, 5000])
@pytest.mark.parametrize("prior", [0.1, 1])
def test_the_weights_of_two_components(count, prior):
    x = np.random.default_rng(0).normal(np.arange(count) % 10 == 0)
    matrix = stats.norm.pdf(x[:, None], [1, 0])
    t = stats.beta.ppf((np.arange(3000) + 0.5) / 3000, prior, prior)
    weights = np.exp((logs := np.log(np.c_[t, 1 - t] @ matrix.T).sum(axis=1)) - logs.max())
    mean = np.average(t, weights=weights)
    sd = np.average((t - mean) ** 2, weights=weights) ** 0.5
    posterior = pk.ConstrainedDirichlet([prior, prior], factors=(matrix, 1))
    assert gap_of_means(points_of(posterior, 500)[:, :1], mean, sd) < LIMIT


@pytest.mark.parametrize("bias", [1, 1.15])
@pytest.mark.parametrize(
    "tuning", [{"kernel": "axes", "moves": 3}, {"kernel": "facets", "time": 1.5, "step": 0.5}], ids=str
)
def test_each_kernel_for_many_factors(tuning, bias):
    rng = np.random.default_rng(0)
    rows = {"A_ub": np.array([[1, -1, 0, 0, 0], [0, 0, 0, 1, 0]]), "b_ub": np.array([0, 0.8])}
    given = {
        "factors": (rng.gamma(2, size=(40, 5)), np.full(40, 0.5)),
        "groups": np.array([0, 0, 0, 1, 1]),
        **rows,
    }
    model = Model(np.array([0.6, 2, 1, 3, 0.8]), given)
    run = run_of(pk.ConstrainedDirichlet(model.alpha * bias, **given), 4, thin=6, **tuning).resume(2500)
    assert (compare(np.vstack(run.draws), weighted_marginals(*quadrature(model)))[0] < LIMIT) == (bias == 1)


@pytest.mark.parametrize("order", [1, 2], ids=["decreasing", "convex"])
def test_the_kernel_on_the_facets_of_a_shape(order):
    """Under a flat target the gaps are a flat Dirichlet. The larger has no dense metric."""
    for n in (5, 150):
        facets = np.linalg.matrix_power(np.eye(n) - np.eye(n, k=1), order)
        posterior = pk.ConstrainedDirichlet(np.ones(n), A_ub=-facets[:-1], b_ub=np.zeros(n - 1))
        run = run_of(posterior, 4, kernel="facets", thin=5, time=1.6, step=0.3).resume(500)
        gaps = np.vstack(run.draws) @ facets.T * np.linalg.inv(facets).sum(axis=0)
        law = stats.beta(1, n - 1)
        assert gap_of_means(gaps, np.full(n, law.mean()), np.full(n, law.std())) < LIMIT
        assert np.mean(gaps < law.ppf(0.1)) == pytest.approx(0.1, abs=LIMIT * 0.3 / (gaps.size / 2) ** 0.5)


@pytest.mark.parametrize("sd", [3, 0.05, 1e-4, 1e-8])
def test_a_share_measured_with_error(sd):
    """The third variable is free, so the chain has more to do than to stay near the measurement."""
    posterior = pk.ConstrainedDirichlet([4, 2, 0.5], A_eq=[[1, 0, 0]], b_eq=[0.3], sd_eq=[sd])
    ends = max(-8, -0.3 / sd), min(8, 0.7 / sd)
    mean, spread = moments_of(
        lambda z: (0.3 + sd * (z - 20)) ** 3 * (0.7 - sd * (z - 20)) ** 1.5 * stats.norm.pdf(z, 20),
        *np.add(ends, 20),
    )
    points = posterior.sample(2000, rng=1).draws.reshape(-1, 3)
    assert gap_of_means((points[:, :1] - 0.3) / sd + 20, mean, spread) < LIMIT
    assert np.std(points[:, 0]) / sd == pytest.approx(spread, rel=0.05)
    assert stats.kstest(points[::2, 2] / points[::2, 1:].sum(axis=1), "beta", (0.5, 2)).pvalue > 1e-4


def test_a_measurement_may_lie_outside_the_set():
    posterior = pk.ConstrainedDirichlet([1, 1], A_eq=[[1, 0]], b_eq=[1.2], sd_eq=0.02)
    law = stats.truncnorm(-60, -10, 1.2, 0.02)
    assert gap_of_means(points_of(posterior)[:, :1], law.mean(), law.std()) < LIMIT


def test_equal_factors_merge_and_single_ones_join_alpha():
    rows = sparse.csr_array(np.tile([[2, 2, 0], [0, 0, 5.0]], (50_000, 1)))
    posterior = pk.ConstrainedDirichlet([1, 1, 1], factors=(rows, np.tile([3e-4, 1e-4], 50_000)))
    law = stats.beta(6, 17)
    assert gap_of_means(points_of(posterior)[:, 2:], law.mean(), law.std()) < LIMIT


def test_labels_are_matched_by_name():
    alpha = pd.Series([1.0, 2, 3, 4], list("abcd"))
    matrix = pd.DataFrame([[1, 2, 0, 3], [0, 1, 1, 0]], ["u", "v"], list("abcd"))
    groups, powers = pd.Series(list("xxyy"), list("abcd")), pd.Series([2, 5], ["u", "v"])
    plain = pk.ConstrainedDirichlet(
        alpha.to_numpy(), groups=list("xxyy"), factors=(matrix.to_numpy(), [2, 5])
    )
    turned = pk.ConstrainedDirichlet(
        alpha, groups=groups.iloc[[0, 2, 1, 3]], factors=(matrix.iloc[:, ::-1], powers[::-1])
    )
    np.testing.assert_array_equal(plain.sample(5, rng=1).draws, turned.sample(5, rng=1).draws)


EVERYTHING = {
    "alpha": [2, 1, 3, 0.5, 1],
    "groups": ["a", "a", "b", "b", "b"],
    "A_ub": [[1, 0, -1, 0, 0]],
    "b_ub": [0],
    "A_eq": [[0, 0, 0, 1, 0], [1, 0, 0, 0, 1]],
    "b_eq": ["1/9", 0.6],
    "sd_eq": [0, 0.1],
    "factors": [[[1, 0, 1, 0, 0]], [3]],
}


def test_models_are_saved_pickled_checkpointed_and_sent(tmp_path):
    posterior = pk.ConstrainedDirichlet(**EVERYTHING)
    whole, half = posterior.sample(20, rng=1).draws, posterior.sample(10, rng=1, checkpoint=tmp_path / "job")
    half.save(tmp_path / "run.npz")
    assert np.load(tmp_path / "run.npz")["version"] == 2
    for copy in pk.load(tmp_path / "run.npz"), pk.load(tmp_path / "job"), pickle.loads(pickle.dumps(half)):
        np.testing.assert_array_equal(copy.resume(10).draws, whole[:, 10:])
    with ThreadPoolExecutor(2) as executor:
        np.testing.assert_array_equal(posterior.sample(20, rng=1, workers=executor).draws, whole)
    with pytest.raises(ValueError, match="its problem differs"):
        pk.ConstrainedDirichlet(**EVERYTHING | {"sd_eq": [0, 0.2]}).sample(
            20, rng=1, checkpoint=tmp_path / "job"
        )


def test_the_problem_file_takes_every_model(tmp_path):
    (tmp_path / "problem.json").write_text(json.dumps(EVERYTHING))
    main(["sample", str(tmp_path / "problem.json"), "--seed", "1", "--out", str(tmp_path / "draws.npy")])
    expected = pk.ConstrainedDirichlet(**EVERYTHING).sample(rng=1).draws
    np.testing.assert_array_equal(np.load(tmp_path / "draws.npy"), expected)


def test_a_polytope_is_reduced_once():
    rows = {"A_ub": [[1, -1, 0, 0]], "b_ub": [0], "groups": [0, 0, 1, 1]}
    region, measured = pk.Polytope(4, **rows), {"A_eq": [[1, 0, 1, 0]], "b_eq": [0.9], "sd_eq": 0.1}
    for alpha in [1, 2, 3, 4], [0, 2, 3, 4]:
        reused = pk.ConstrainedDirichlet(alpha, polytope=region, **measured)
        assert (reused.polytope is region) == (alpha[0] > 0)
        afresh = pk.ConstrainedDirichlet(alpha, **rows, **measured)
        np.testing.assert_array_equal(reused.sample(5, rng=1).draws, afresh.sample(5, rng=1).draws)


MEAN = {"A_eq": [[1, 2, 3]], "b_eq": [2]}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"groups": [0, 1]}, "groups has 2 labels, but there are 3"),
        ({"groups": [0, np.nan, 0]}, r"groups\[1\] is nan"),
        ({"groups": "aab"}, "groups must be a sequence"),
        ({"factors": np.ones((3, 3))}, "must be a pair"),
        ({"factors": ([[1, 1]], [1])}, r"shape \(k, 3\)"),
        ({"factors": ([[1, 1, 0]], [1, 2])}, "1 factors, but their powers"),
        ({"factors": ([[1, 1, 0]], [-1])}, "power of factor 0 is -1"),
        ({"factors": ([[1, 1, 0]], [np.nan])}, "power of factor 0 is nan"),
        ({"factors": ([[1, np.inf, 0]], [1])}, "must be finite"),
        ({"factors": ([[1, 1, 0], [0, 0, 0]], 1)}, "factor 1 is zero"),
        ({"factors": ([[1, 0, 0]], 1), "bounds": [(0, 0), (0, 1), (0, 1)]}, "factor 0 is zero"),
        ({"factors": ([[1, 0, -1]], 1), **MEAN}, "one is zero or negative"),
        ({"factors": ([[1, -1, 0], [-1, 1, 0]], 1)}, "one is zero or negative"),
        ({"factors": ([[1, -2, 0], [-1, 1, -1]], 1)}, "one is zero or negative"),
        ({"factors": ([[1, -1, 0], [2, -2, 0]], -0.6)}, "infinite mass"),
        ({"factors": ([[1, 0, 0], [3, 0, 0]], -0.6)}, "infinite mass"),
        ({"factors": ([[1, 1, 0], [1, 2, 0], [1, 3, 0]], -0.9)}, "infinite mass"),
        ({**MEAN, "sd_eq": [-0.1]}, r"sd_eq\[0\] is -0.1"),
        ({**MEAN, "sd_eq": [0.1, 0.1]}, "A_eq has 1 rows"),
        ({"sd_eq": 0.1}, "A_eq has 0 rows"),
        ({**MEAN, "sd_eq": 1e-12}, "give 0 to take it as exact"),
        ({**MEAN, "b_eq": [4], "sd_eq": 1e-3}, "over 100 standard deviations away"),
        ({**MEAN, "b_eq": [4], "sd_eq": 1e-8}, "standard deviations away"),
        ({**MEAN, "polytope": pk.Polytope(3)}, "in place of the constraints"),
        ({"polytope": pk.Polytope(4)}, "the polytope has 4 variables"),
        ({"polytope": 3}, "must be a Polytope"),
    ],
)
def test_bad_models_name_their_cause(given, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        pk.ConstrainedDirichlet([1, 1, 1], **given)
