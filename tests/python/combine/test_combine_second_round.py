"""The second round, against products that are known exactly."""

import contextlib
import itertools
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
import real_shards
from combining_accuracy import made_up
from scipy import special, stats
from test_combine_auto import COUNTS, GAMMAS, HEAVY, NORMALS, PRIORS, PRODUCTS, M, T, distance, draw

import polyakit as pk

pytestmark = pytest.mark.filterwarnings("error::polyakit.CombineWarning")


def summed(part, x):
    return part.logpdf(x).sum(axis=1)


def functions_of(parts):
    return [partial(summed, part) for part in parts]


def assert_moments(result, mean, sd):
    assert result.verified
    assert (abs(result.draws.mean(axis=0) - mean) < np.minimum(0.15, 2 * result.error) * sd).all()
    assert (abs(result.draws.std(axis=0) / sd - 1) < 0.15).all()


@pytest.mark.parametrize("name", PRODUCTS | HEAVY)
def test_known_products(name):
    parts, product = (PRODUCTS | HEAVY)[name]
    result = pk.combine(draw(parts, d=2)[0], log_density=functions_of(parts), rng=0)
    assert result.verified
    assert result.draws.shape == (T, 2)
    assert distance(result.draws, product) < 2 / 1500**0.5


def test_the_draws_are_exact_and_know_their_effective_size():
    parts, product = PRODUCTS["half normal"]
    x = draw(parts, d=3)[0]
    results = [pk.combine(x, log_density=functions_of(parts), rng=seed) for seed in range(40)]
    tables = pd.concat(result.summary() for result in results)
    assert (
        distance(np.vstack([result.draws for result in results]), product) < 2 / tables["ess"][0].sum() ** 0.5
    )
    # Systematic resampling is a little better than its copies suggest, and must not be worse.
    assert 0.6 < np.std((tables["mean"] - product.mean()) / tables["mcse"]) < 1.15
    assert (tables["ess"] < 1.15 * np.repeat([len(np.unique(r.draws[:, 0])) for r in results], 3)).all()


@pytest.mark.parametrize("name", ["banana", "dirichlet", "gaussian-50", "rare-bernoulli", "sticky-gaussian"])
def test_made_up_families(name):
    case = made_up(name, 7)
    assert_moments(pk.combine(case.draws, log_density=case.densities, rng=0), case.mean, case.sd)


@pytest.mark.parametrize("name", ["covariance", "effects_near_zero", "linear", "saturation", "simplex"])
@pytest.mark.usefixtures("shared")
def test_real_families(name):
    case = real_shards.FAMILIES[name](7, 30)
    assert_moments(pk.combine(case.draws, log_density=case.densities, rng=0), case.mean, case.sd)


def test_a_sparse_simplex_whose_functions_do_not_guard_their_support():
    rng = np.random.default_rng(0)
    counts = rng.multinomial(30, np.arange(25, 0, -1) ** 3 / (np.arange(26) ** 3).sum(), M)
    x = [rng.dirichlet(1 + k, T) for k in counts]
    result = pk.combine(x, log_density=[lambda p, k=k: np.log(p) @ k for k in counts], rng=0)
    full = stats.dirichlet(1 + counts.sum(axis=0))
    assert_moments(result, full.mean(), full.var() ** 0.5)
    np.testing.assert_allclose(result.draws.sum(axis=1), 1, atol=1e-12)


def test_more_columns_than_the_draws_can_estimate_a_covariance_for():
    rng = np.random.default_rng(0)
    means = rng.normal(size=(3, 200))
    functions = [lambda x, mean=mean: -((x - mean) ** 2).sum(axis=1) / 2 for mean in means]
    result = pk.combine(means[:, None] + rng.normal(size=(3, 2000, 200)), log_density=functions, rng=0)
    assert_moments(result, means.mean(axis=0), 3**-0.5)


def test_a_constraint_between_columns():
    rng = np.random.default_rng(0)
    truth = np.sort(rng.normal(size=(100_000, 4))) / M**0.5
    functions = [lambda x: np.where((np.diff(x) > 0).all(axis=1), -(x**2).sum(axis=1) / 2, -np.inf)] * M
    result = pk.combine(np.sort(rng.normal(size=(M, T, 4))), log_density=functions, rng=0)
    assert_moments(result, truth.mean(axis=0), truth.std(axis=0))


@pytest.mark.parametrize("stuck", [False, True])
def test_every_mode_gets_its_weight(stuck):
    """Three labels in any order, among ten more columns. A stuck shard sees one of the six modes."""
    rng, odds = np.random.default_rng(0), np.array([4, 1, 2, 1, 3, 1]) ** (1 / M)
    modes = np.pad(list(itertools.permutations([0, 9, 18])), [(0, 0), (0, 10)])
    chosen = np.repeat(np.arange(M)[:, None], T, 1) if stuck else rng.choice(6, (M, T), p=odds / odds.sum())

    def function(x):
        return special.logsumexp(np.log(odds) - ((x[:, None] - modes) ** 2).sum(axis=2) / 2, axis=1)

    with pytest.warns(pk.CombineWarning, match="labels switched") if stuck else contextlib.nullcontext():
        result = pk.combine(modes[chosen] + rng.normal(size=(M, T, 13)), log_density=[function] * M, rng=0)
    nearest = ((result.draws[:, None] - modes) ** 2).sum(axis=2).argmin(axis=1)
    assert result.verified
    np.testing.assert_allclose(np.bincount(nearest) / T, odds**M / (odds**M).sum(), atol=0.04)


def test_modes_that_only_the_product_sets_apart():
    rng, grid = np.random.default_rng(0), np.linspace(-3, 3, 60_001)
    x = rng.choice(grid, (40, T, 1), p=special.softmax(-((grid**2 - 1) ** 2) / 2))
    result = pk.combine(x, log_density=[lambda x: -((x**2 - 1) ** 2) / 2] * 40, rng=0)
    assert abs((result.draws > 0).mean() - 0.5) < 0.05


def test_a_product_outside_the_range_of_every_shard():
    """Two ridges, whose draws are all positive, cross at a negative place."""
    parts = [
        stats.multivariate_normal([6, sign * 7], [[1, sign * 0.99], [sign * 0.99, 1]]) for sign in (1, -1)
    ]
    x = [part.rvs(T, np.random.default_rng(m)) for m, part in enumerate(parts)]
    with pytest.warns(pk.CombineWarning, match="disagree on column 1"):
        result = pk.combine(x, log_density=[part.logpdf for part in parts], rng=0)
    assert_moments(result, [6 - 0.99 * 7, 0], ((1 - 0.99**2) / 2) ** 0.5)


HEAVY_PRIOR = (
    stats.invgamma(1),
    [stats.invgamma(3, scale=1 + k) for k in COUNTS],
    stats.invgamma(1 + 2 * M, scale=1 + COUNTS.sum()),
)


@pytest.mark.parametrize(("prior", "parts", "posterior"), [*PRIORS.values(), HEAVY_PRIOR])
def test_a_prior_that_every_shard_used_counts_once(prior, parts, posterior):
    result = pk.combine(draw(parts)[0], log_density=functions_of(parts), log_prior=prior.logpdf, rng=0)
    assert result.verified
    assert distance(result.draws, posterior) < 2 / 1500**0.5


def test_functions_see_constant_and_derived_columns():
    x = draw(GAMMAS[0])[0]
    functions = [lambda p, part=part: part.logpdf(p[:, 2] ** 0.5 * p[:, 1] / 7) for part in GAMMAS[0]]
    result = pk.combine(np.dstack([x, 0 * x + 7, x**2]), log_density=functions, columns=range(3), rng=0)
    assert (result.verified, result.derived, result.error[1]) == (True, [2], 0)
    assert distance(result.draws[:, :1], GAMMAS[1]) < 2 / 1500**0.5


@pytest.mark.parametrize("unit", [1e-60, -100, 1e60])
def test_order_and_units_do_not_matter(unit):
    case, order = made_up("unknown-variance", 7), [3, 1, 0, 2]
    units = np.array([unit, 1, 0.01, 5])
    functions = [lambda y, f=f: f((y / units)[:, np.argsort(order)]) for f in case.densities]
    result = pk.combine(case.draws[:, :, order] * units, log_density=functions, rng=0)
    assert_moments(result, case.mean[order] * units, case.sd[order] * abs(units))


def test_one_shard():
    part = stats.gamma(3)
    result = pk.combine(draw([part])[0], log_density=functions_of([part]), rng=0)
    assert_moments(result, part.mean(), part.std())


def test_right_functions_pass_on_slowly_mixing_chains():
    rng, parts = np.random.default_rng(0), stats.gamma(3 + COUNTS[:, None])
    state, chains = parts.rvs((15, M, 4), rng), []
    for _ in range(2000):
        new = state + rng.normal(size=state.shape)
        moves = (parts.logpdf(new) - parts.logpdf(state)).sum(axis=2) > -rng.exponential(size=(15, M))
        chains.append(state := np.where(moves[..., None], new, state))
    functions = functions_of(stats.gamma(3 + k) for k in COUNTS)
    for seed, x in enumerate(np.transpose(chains, (1, 2, 0, 3))):
        assert pk.combine(x, log_density=functions, rng=seed).verified


def test_right_functions_pass_on_draws_that_were_resampled():
    x = draw(NORMALS[0], d=4)[0]
    x[2, np.random.default_rng(0).random(T) < 0.3] = x[2, 0]
    assert pk.combine(x, log_density=functions_of(NORMALS[0]), rng=0).verified


def with_shard_2(change):
    return lambda functions: [*functions[:2], lambda x: change(x, functions[2](x)), *functions[3:]]


BAD = {
    "raises": (with_shard_2(lambda x, levels: 1 / 0), "shard 2 failed: ZeroDivisionError"),
    "NaN": (
        with_shard_2(lambda x, levels: np.where(x[:, 0] > 60, np.nan, levels)),
        r"shard 2 is NaN at \(\d",
    ),
    "infinite": (with_shard_2(lambda x, levels: levels + np.inf), r"shard 2 is \+inf"),
    "nowhere": (with_shard_2(lambda x, levels: levels - np.inf), "-inf at draws of shard 2"),
    "a number": (with_shard_2(lambda x, levels: levels.sum()), "shard 2 .* a value for each row"),
    "a matrix": (with_shard_2(lambda x, levels: x), "shard 2 .* a value for each row"),
    "nothing": (with_shard_2(lambda x, levels: None), "shard 2"),
    "text": (with_shard_2(lambda x, levels: "high"), "shard 2 .* real numbers"),
    "negated": (with_shard_2(lambda x, levels: -levels), "does not fit the draws of shard 2"),
    "doubled": (with_shard_2(lambda x, levels: 2 * levels), "does not fit the draws of shard 2"),
    "flat": (with_shard_2(lambda x, levels: 0 * levels), "does not fit the draws of shard 2"),
    "swapped": (
        lambda f: [f[0], f[4], f[2], f[3], f[1], f[5]],
        "does not fit the draws of shard [14].*order",
    ),
    "Jacobian": (lambda f: [lambda x, g=g: g(x) + np.log(x[:, 1]) for g in f], "column 1.*Jacobian"),
    "whole prior": (lambda f: [lambda x, g=g: g(x) - x[:, 0] / 20 for g in f], "does not fit.*prior"),
    "too few": (lambda f: f[1:], "for 5 shards, but there are 6"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_function_is_named(fault):
    parts, (spoil, words) = [stats.gamma(40 + 3 * k) for k in COUNTS], BAD[fault]
    with pytest.raises(ValueError, match=words):
        pk.combine(draw(parts, d=2)[0], log_density=spoil(functions_of(parts)), rng=0)


def test_bad_arguments():
    x, lp = draw(NORMALS[0])
    functions = functions_of(NORMALS[0])
    with pytest.raises(TypeError, match="for every shard, or for none"):
        pk.combine(x, log_density=[*functions[1:], lp[0]])
    with pytest.raises(ValueError, match="only for the method auto"):
        pk.combine(x, "consensus", log_density=functions)
    with pytest.raises(TypeError, match="progress"):
        pk.combine(x, log_density=functions, progress="yes")


@pytest.mark.parametrize("scale", [0.3, 0.9])
def test_an_improper_posterior_is_never_verified(scale):
    x = draw(NORMALS[0])[0]
    options = {"log_density": functions_of(NORMALS[0]), "log_prior": stats.norm(0, scale).logpdf, "rng": 0}
    with pytest.raises(ValueError, match="could not verify"):
        pk.combine(x, **options)
    with pytest.warns(pk.CombineWarning, match="could not verify"):
        result = pk.combine(x, force=True, **options)
    assert not result.verified


def test_too_many_modes_are_never_verified():
    rng = np.random.default_rng(0)
    x = rng.choice([-9, 9], (2, 5000, 8)) + rng.normal(size=(2, 5000, 8))
    with pytest.raises(ValueError, match="too many to verify"):
        pk.combine(x, log_density=[lambda x: -((abs(x) - 9) ** 2).sum(axis=1) / 2] * 2, rng=0)


def test_a_function_may_overwrite_its_points_and_reuse_its_result():
    shared = np.empty(10_000)

    def function(mean, x):
        x -= mean
        shared[: len(x)] = -(x[:, 0] ** 2) / 2
        return shared[: len(x)]

    result = pk.combine(
        draw(NORMALS[0])[0], log_density=[partial(function, p.mean()) for p in NORMALS[0]], rng=0
    )
    assert_moments(result, NORMALS[1].mean(), NORMALS[1].std())


def test_progress(capsys):
    for progress in False, True:
        pk.combine(draw(NORMALS[0])[0], log_density=functions_of(NORMALS[0]), progress=progress, rng=0)
        assert ("evaluations" in capsys.readouterr().err) == progress


class Sent:
    """A function that counts its journeys."""

    def __init__(self, part):
        self.part, self.count = part, 0

    def __call__(self, x):
        return summed(self.part, x)

    def __reduce__(self):
        self.count += 1
        return partial, (summed, self.part)


def assert_same_on(executor, most_journeys=1):
    parts = PRODUCTS["half normal"][0]
    x, functions = draw(parts, d=2)[0], [Sent(part) for part in parts]
    there, here = (pk.combine(x, log_density=functions, workers=workers, rng=0) for workers in (executor, 1))
    np.testing.assert_array_equal(there.draws, here.draws)
    assert max(function.count for function in functions) <= most_journeys
    with pytest.raises(ValueError, match="shard 5 failed"):
        pk.combine(x, log_density=[*functions[:5], np.linalg.inv], workers=executor)


def test_a_thread_pool():
    with ThreadPoolExecutor(3) as pool:
        assert_same_on(pool)


def test_a_process_pool_is_sent_each_function_once():
    with ProcessPoolExecutor(2, mp_context=multiprocessing.get_context("spawn")) as pool:
        assert_same_on(pool)


def test_workers_that_forget_their_functions(monkeypatch):
    class Forgetful(ThreadPoolExecutor):
        def submit(self, task, *arguments):
            pk._combine.densities._held.clear()
            (future := super().submit(task, *arguments)).exception()
            return future

    with Forgetful(1) as pool:
        assert_same_on(pool)


def test_a_dask_cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with distributed.Client(
        n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **options
    ) as client:
        # Dask also pickles a task to name it, and to see that it can.
        assert_same_on(client, most_journeys=5)


def test_mpi_ranks(mpiexec, tmp_path):
    x, functions = draw(GAMMAS[0])[0], [part.logpdf for part in GAMMAS[0]]
    (tmp_path / "job").write_bytes(pickle.dumps((x, functions)))
    (tmp_path / "job.py").write_text("""
import pathlib, pickle, numpy as np, polyakit as pk
from mpi4py.futures import MPIPoolExecutor
if __name__ == "__main__":
    x, functions = pickle.loads(pathlib.Path("job").read_bytes())
    with MPIPoolExecutor() as ranks:
        np.save("draws", pk.combine(x, log_density=functions, workers=ranks, rng=0).draws)
""")
    job = mpiexec(3, "-m", "mpi4py.futures", "job.py")
    assert job.returncode == 0, job.stderr
    np.testing.assert_array_equal(
        np.load(tmp_path / "draws.npy"), pk.combine(x, log_density=functions, rng=0).draws
    )
