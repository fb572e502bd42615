"""R's four methods, the checks, and the result."""

import itertools
import json
import pickle
import signal
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import polyakit as pk
from polyakit import rcompat

matplotlib.use("agg")

LINEAR = ["average", "consensus_diagonal", "consensus"]
METHODS = [*LINEAR, "semiparametric", "auto"]
R_NAMES = ["sampleAvg", "consensusMCindep", "consensusMCcov", "semiparamDPE"]
quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)
pytestmark = pytest.mark.filterwarnings("ignore:poor overlap|the shards disagree|the likely error")


def shards(m=4, t=500, d=3, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(m, t, d)) @ (np.eye(d) + rng.normal(size=(m, d, d)) * 0.3 / d**0.5)


def by_formula(x, method):
    covariances = [np.atleast_2d(np.cov(shard.T)) for shard in x]
    weights = {
        "average": lambda c: np.eye(len(c)),
        "consensus_diagonal": lambda c: np.diag(1 / np.diag(c)),
        "consensus": np.linalg.inv,
    }
    precisions = [weights[method](c) for c in covariances]
    length = min(map(len, x))
    return sum(s[:length] @ p for s, p in zip(x, precisions, strict=True)) @ np.linalg.inv(sum(precisions))


LAYOUTS = {
    "c": lambda x: x,
    "fortran": np.asfortranarray,
    "columns": lambda x: [np.asfortranarray(shard) for shard in x],
    "reversed": lambda x: x[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
    "sliced": lambda x: np.repeat(np.repeat(x, 2, axis=1), 2, axis=2)[:, ::2, ::2],
    "big-endian": lambda x: x.astype(">f8"),
    "unaligned": lambda x: np.frombuffer(b"0" + x.tobytes(), offset=1).reshape(x.shape),
    "masked": np.ma.array,
    "lists": lambda x: x.tolist(),
}


@settings(quick, max_examples=150)
@given(
    st.sampled_from([2, 3, 7, 8, 9, 12, 23]),
    st.sampled_from([1, 2, 3, 5, 8, 9, 17, 33, 130]),
    st.integers(0, 600),
    st.sampled_from(list(LAYOUTS)[:-1]),
    st.sampled_from(LINEAR),
)
def test_linear_methods_follow_their_formulas(m, d, extra, layout, method):
    x = shards(m if d < 100 else 2, 3 * d + 10 + extra, d)
    np.testing.assert_allclose(
        pk.combine(LAYOUTS[layout](x), method).draws, by_formula(x, method), atol=1e-11
    )


def test_linear_methods_match_r(shared):
    for case in json.loads((shared / "cases/r_outputs.json").read_text())["linear"]:
        subchain = np.array(case["draws"]).T
        for name in R_NAMES[:3]:
            expected = np.array(case[name])
            assert (abs(getattr(rcompat, name)(subchain).T - expected) < 1e-9 * expected.std(axis=0)).all()


def mixture_moments(x, bandwidth):
    """The semiparametric product, by listing every choice of one draw a shard."""
    m = len(x)
    means, precisions = x.mean(axis=1), np.linalg.inv([np.cov(shard.T) for shard in x])
    covariance = np.linalg.inv(precisions.sum(axis=0))
    mean, kernel = covariance @ np.einsum("mij,mj->i", precisions, means), np.diag(np.square(bandwidth))
    chosen = np.array(list(itertools.product(*x)))
    centres = chosen.mean(axis=1)
    levels = np.einsum("nmi,mij,nmj->n", chosen - means, precisions, chosen - means)
    levels -= (((chosen - centres[:, None]) / bandwidth) ** 2).sum(axis=(1, 2))
    levels -= np.einsum("ni,ij,nj->n", centres - mean, np.linalg.inv(covariance + kernel / m), centres - mean)
    within = np.linalg.inv(m * np.linalg.inv(kernel) + precisions.sum(axis=0))
    component_means = (m * centres @ np.linalg.inv(kernel) + precisions.sum(axis=0) @ mean) @ within
    weights = np.exp(levels / 2)
    return np.average(component_means, 0, weights), within + np.cov(
        component_means.T, aweights=weights, ddof=0
    )


def assert_semiparametric_moments(x, bandwidth, mean, covariance):
    runs = [rcompat.semiparamDPE(x.T, bandwidth, anneal=False, rng=seed).T - mean for seed in range(3000)]
    moments = np.array([[*run.mean(axis=0), *(run.T @ run / len(run) - covariance).ravel()] for run in runs])
    assert (abs(moments.mean(axis=0)) < 4 * moments.std(axis=0) / len(runs) ** 0.5).all()


def test_semiparametric_has_its_mixtures_moments():
    x = np.random.default_rng(1).gamma(2, size=(3, 25, 2)) @ [[1, 0.6], [0, 2]]
    assert_semiparametric_moments(x, [0.9, 1.5], *mixture_moments(x, np.array([0.9, 1.5])))


def test_semiparametric_has_the_recorded_moments(shared):
    case = json.loads((shared / "cases/r_outputs.json").read_text())["semiparamDPE"]
    x, (annealed, fixed) = np.array(case["draws"]), case["runs"]
    assert_semiparametric_moments(x, fixed["bandw"], *fixed["exact_stationary"].values())
    draws = np.hstack([rcompat.semiparamDPE(x.T, annealed["bandw"], rng=seed) for seed in range(2000)])
    assert (abs(draws.mean(axis=1) - annealed["mean"]) < 4 * np.array(annealed["mean_mcse"])).all()
    assert (abs(np.cov(draws) - annealed["cov"]) < 4 * np.array(annealed["cov_mcse"])).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("layout", ["c", "fortran"])
def test_constants_and_sums_are_kept(method, layout):
    x = np.random.default_rng(0).dirichlet([9, 5, 7], (3, 400))
    x = np.insert(x, [0, 2], [0.1, 0.0], axis=2)
    draws = pk.combine(LAYOUTS[layout](x), method, rng=0).draws
    assert (draws[:, [0, 3]] == [0.1, 0]).all()
    assert draws[:, 1].std() > 0.03
    if method != "consensus_diagonal":
        np.testing.assert_allclose(draws[:, 1:].sum(axis=1), 1, atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_nothing_but_constants(method):
    assert (pk.combine(np.full((3, 50, 2), 0.7), method).draws == 0.7).all()


@quick
@given(st.lists(st.integers(-100, 100), min_size=3, max_size=3), st.sampled_from(METHODS))
def test_units_do_not_matter(powers, method):
    x, units = shards(), 10.0 ** np.array(powers)
    scaled, plain = pk.combine(x * units, method, rng=0).draws / units, pk.combine(x, method, rng=0).draws
    if method != "auto":
        np.testing.assert_allclose(scaled, plain, atol=1e-9)
        return
    # Rounding can send the default down another random path, so it agrees to Monte Carlo error.
    error = 4 * np.sqrt(2 / len(plain))
    assert (np.abs(scaled.mean(axis=0) - plain.mean(axis=0)) < error * plain.std(axis=0)).all()
    assert (np.abs(np.log(scaled.std(axis=0) / plain.std(axis=0))) < error / np.sqrt(2)).all()


@quick
@given(st.permutations(range(3)), st.permutations(range(4)), st.floats(-1e6, 1e6), st.sampled_from(LINEAR))
def test_order_and_origin_do_not_matter(columns, order, origin, method):
    x = shards()
    moved = pk.combine(x[order][:, :, columns] + origin, method).draws - origin
    np.testing.assert_allclose(moved, pk.combine(x, method).draws[:, columns], atol=1e-8)


@pytest.mark.parametrize("anneal", [True, False])
def test_the_default_bandwidth_scales_with_the_data(anneal):
    x = np.random.default_rng(0).normal(size=(2, 4000, 2)).T * 1000
    assert rcompat.semiparamDPE(x, anneal=anneal, rng=0).std(axis=1) == pytest.approx(707, rel=0.15)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("layout", ["c", "fortran"])
def test_draws_do_not_depend_on_workers(method, layout):
    x = np.random.default_rng(0).gamma(3, size=(5, 2000, 2) if method == "auto" else (7, 30001, 11))
    one, three = (pk.combine(LAYOUTS[layout](x), method, rng=5, workers=n).draws for n in (1, 3))
    np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize("method", LINEAR)
def test_shuffling_parts_shards_that_shared_a_seed(method):
    x = np.repeat(np.sort(shards(1, 3001, 1), axis=1), 4, axis=0)
    first, again, other = (pk.combine(x, method, shuffle=True, rng=seed).draws for seed in (1, 1, 2))
    assert first.std() == pytest.approx(x.std() / 2, rel=0.05)
    assert first.mean() == pytest.approx(x.mean(), abs=1e-12)
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("method", LINEAR)
def test_unequal_shards_give_their_weights_whole(method):
    x = [shard[:length] for shard, length in zip(shards(), [500, 90, 300, 91], strict=True)]
    np.testing.assert_allclose(pk.combine(x, method).draws, by_formula(x, method), atol=1e-12)
    x[0][499, 1] = np.nan
    with pytest.raises(ValueError, match="shard 0, draw 499, column 1 is NaN"):
        pk.combine(x, method)


@pytest.mark.parametrize("name", R_NAMES)
def test_r_names(name):
    x, function = shards().T, getattr(rcompat, name)
    assert function(x, shuff=True, rng=0).shape == (3, 500)
    np.testing.assert_array_equal(function(x[:, :, :1]), x[:, :, 0])
    with pytest.raises(ValueError, match="subchain must have the shape"):
        function(x[0])
    with pytest.raises(TypeError, match="shuf"):
        function(x, shuf=True)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("layout", ["c", "fortran"])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinite")])
def test_a_bad_draw_is_located(method, layout, value, word):
    for place in [(0, 0, 0), (2, 123, 1), (3, 499, 2)]:
        x = shards()
        x[place] = value
        with pytest.raises(ValueError, match="shard {}, draw {}, column {} is ".format(*place) + word):
            pk.combine(LAYOUTS[layout](x), method)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("m", "d"), [(2, 1), (2, 30), (6, 3)])
def test_distant_shards_are_refused_unless_forced(method, m, d):
    x = np.random.default_rng(0).normal(size=(m, 1000, d))
    x[m - 1, :, 0] += 50
    with pytest.raises(ValueError, match="too far apart"):
        pk.combine(x, method, rng=0)
    with pytest.warns(pk.CombineWarning, match="poor overlap"):
        result = pk.combine(x, method, force=True, rng=0)
    assert result.overlap < 1e-9
    assert np.isfinite(result.draws).all()


@pytest.mark.parametrize("method", METHODS)
def test_poor_overlap_names_the_shard_and_good_overlap_is_quiet(method):
    x = shards(5, 2000)
    with warnings.catch_warnings(action="error"):
        assert pk.combine(x, method, rng=0).overlap > 0.1
    x[3] += 7
    with pytest.warns(pk.CombineWarning, match="shard 3") as caught:
        result = pk.combine(x, method, force=True, rng=0)
    assert result.worst_shard == 3
    assert caught[0].filename == __file__


@pytest.mark.parametrize("method", ["average", "consensus"])
def test_shards_of_one_data_set_seldom_warn(method):
    rng = np.random.default_rng(0)
    sets = (rng.normal(size=(10, 1000, 4)) + rng.normal(size=(10, 1, 4)) for _ in range(200))
    assert sum(pk.combine(x, method).overlap < 0.001 for x in sets) <= 6


@pytest.mark.parametrize("method", METHODS)
def test_constants_that_differ_are_refused(method):
    x = shards()
    x[:, :, 1] = np.array([20, 20, 25, 20])[:, None]
    with pytest.raises(ValueError, match="too far apart"):
        pk.combine(x, method)


def stuck():
    x = shards()
    x[2] = x[2, 0]
    return x


def tied_in_one():
    x = shards()
    x[1, :, 2] = x[1, :, 0]
    return x


BAD = [
    ([], {}, ValueError, "no shards"),
    (np.empty((0, 5, 2)), {}, ValueError, "no shards"),
    (np.empty((2, 0, 2)), {}, ValueError, "shard 0 has no draws"),
    (np.empty((2, 5, 0)), {}, ValueError, "no columns"),
    (np.ones((5, 2)), {}, ValueError, r"shape \(shards, draws, columns\)"),
    ([np.ones((2, 5, 2))], {}, ValueError, "shard 0 must have the shape"),
    ([[[1, 2], [3]]], {}, ValueError, "shard 0 must be an array of real numbers"),
    ([np.ones((9, 2)), np.ones((9, 3))], {}, ValueError, "shard 1 has 3 columns, but shard 0 has 2"),
    (None, {}, TypeError, "shards must be"),
    ("shard1.csv", {}, TypeError, "an item for each shard"),
    ([object()], {}, TypeError, "shard 0"),
    (shards() + 1j, {}, TypeError, "complex"),
    (np.ma.masked_greater(shards(), 3), {}, ValueError, "masked"),
    (list(np.ma.masked_greater(shards(), 3)), {}, ValueError, "masked"),
    (shards(4, 3, 5), {}, ValueError, "too few draws: shard 0 has 3"),
    (shards(4, 1), {"method": "consensus_diagonal"}, ValueError, "too few draws"),
    (stuck(), {}, ValueError, "column 0 is constant in shard 2"),
    (tied_in_one(), {}, ValueError, "shard 1 span fewer dimensions"),
    (shards() * 1e160, {}, ValueError, "change its unit"),
    (shards() * 1e-170, {}, ValueError, "change its unit"),
    (np.broadcast_to(0.0, (2, 3000, 2001)), {}, ValueError, "at most 2000"),
    (np.broadcast_to(0.0, (100_001, 3, 1)), {}, ValueError, "at most 100000 shards"),
    (np.broadcast_to(0.0, (2, 10**12, 5)), {"method": "average"}, MemoryError, "GB"),
    ([np.broadcast_to(0.0, (10**12, 5))] * 2, {}, MemoryError, "GB"),
    (shards(), {"method": "mean"}, ValueError, "method must be one of"),
    (shards(), {"method": 1}, TypeError, "method must be one of"),
    (shards(), {"shuffle": "no"}, TypeError, "shuffle must be True or False"),
    (shards(), {"force": None}, TypeError, "force must be"),
    (shards(), {"anneal": [1]}, TypeError, "anneal must be"),
    (shards(), {"workers": 0}, ValueError, "workers"),
    (shards(), {"workers": "2"}, TypeError, "workers"),
    (shards(), {"method": "average", "rng": "seed"}, TypeError, "rng"),
    (shards(), {"columns": []}, ValueError, "columns is empty"),
    (shards(), {"columns": [3]}, ValueError, "position 3"),
    (shards(), {"columns": [0.5]}, TypeError, "names or positions"),
    (shards(), {"columns": "mu"}, ValueError, "no names"),
    (shards(), {"bandwidth": 1}, ValueError, "only for the method semiparametric"),
    *[
        (shards(), {"method": "semiparametric", "bandwidth": bandwidth}, ValueError, "bandwidth")
        for bandwidth in (
            0,
            -1,
            np.nan,
            np.inf,
            [1, 1],
            [1, 0, 1],
            [],
            np.ones((3, 3)),
            "wide",
            1e300,
            1e-300,
        )
    ],
    (shards(), {"log_density": np.zeros((3, 500))}, ValueError, "for 3 shards, but there are 4"),
    (shards(), {"log_density": np.zeros((4, 499))}, ValueError, "499 values for the 500 draws"),
    (shards(), {"log_density": np.zeros(500)}, ValueError, "a row of values for each shard"),
    (shards(), {"log_density": []}, ValueError, "a row of values for each shard"),
    (shards(), {"log_density": np.full((4, 500), np.nan)}, ValueError, "shard 0, draw 0"),
    (shards(), {"log_density": np.ma.masked_all((4, 500))}, ValueError, "masked"),
    (shards(), {"log_density": sum}, TypeError, "log_density must be"),
    (shards(), {"log_density": "lp__"}, ValueError, "no names"),
    (
        shards(),
        {"log_density": np.zeros((4, 500)), "method": "average"},
        ValueError,
        "only for the method auto",
    ),
    (shards(), {"log_prior": np.zeros((4, 500))}, TypeError, "must be a function"),
    (shards(), {"log_prior": np.sum}, ValueError, "a value for each row"),
    (shards(), {"log_prior": lambda x: x[:, 0] * np.nan}, ValueError, "log_prior is not the prior"),
    (shards(), {"log_prior": lambda x: 1 / 0}, ZeroDivisionError, "division"),
    (shards(), {"log_prior": np.sum, "method": "consensus"}, ValueError, "only for the method auto"),
]


@pytest.mark.parametrize(("x", "options", "kind", "words"), BAD, ids=[case[3] for case in BAD])
def test_bad_input_names_its_cause(x, options, kind, words):
    with pytest.raises(kind, match=words):
        pk.combine(x, **options)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("method", ["semiparametric", "auto"])
def test_any_array_will_do_and_is_left_alone(layout, method):
    x = shards()
    x.flags.writeable = False
    np.testing.assert_allclose(
        pk.combine(LAYOUTS[layout](x), method, rng=0).draws, pk.combine(x, method, rng=0).draws, atol=1e-9
    )


@pytest.mark.parametrize("dtype", [np.int32, np.float32, np.float16, np.longdouble, object])
def test_other_real_dtypes(dtype):
    x = (shards() * 100).round()
    np.testing.assert_array_equal(pk.combine(x.astype(dtype), rng=0).draws, pk.combine(x, rng=0).draws)


def test_the_result():
    result = pk.combine(shards(), "consensus", columns=[2, 0])
    assert result.names == [2, 0]
    assert result.summary().loc[2, "mean"] == pytest.approx(result.draws[:, 0].mean())
    assert "500 draws of 2 columns from 4 shards" in repr(result)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).draws, result.draws)
    figure = result.plot()
    assert [len(axes.lines) for axes in figure.axes] == [5, 5]
    assert figure.axes[0].lines[-1].get_label() == "combined"


@pytest.mark.parametrize("method", METHODS)
def test_every_result_has_an_error(method):
    x = np.insert(shards(), 1, 7.0, axis=2)
    for some in x, x[:1], x[:, :, 1:2]:
        error = pk.combine(some, method, rng=0).summary()["error"].to_numpy()
        assert ((error > 0) == (some[0].std(axis=0) > 0)).all()
        assert (error < 0.5).all()


def test_the_error_is_unknown_without_a_covariance():
    assert np.isnan(pk.combine(shards(t=3, d=5), "average").error).all()


def test_a_result_pickled_before_it_had_an_error():
    result = pk.combine(shards(), "consensus")
    for name in "verified", "_error", "_derived":
        delattr(result, name)
    old = pickle.loads(pickle.dumps(result))
    assert (old.verified, old.derived, old.summary()["error"].lt(0.5).all()) == (False, [], True)


def test_several_python_threads():
    x = np.random.default_rng(0).gamma(3, size=(4, 500, 2))
    with ThreadPoolExecutor(4) as pool:
        runs = list(
            pool.map(lambda _: pk.combine(x, log_prior=lambda p: -p[:, 0] / 9, rng=1).draws, range(4))
        )
    assert all((run == runs[0]).all() for run in runs)


def test_a_signal_stops_a_long_fit():
    x = np.log(np.random.default_rng(0).gamma(2, size=(20, 20000, 12)))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        start = time.process_time()
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        with pytest.raises(KeyboardInterrupt):
            pk.combine(x, workers=2)
        assert time.process_time() - start < 5  # The whole fit takes several times that.
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
