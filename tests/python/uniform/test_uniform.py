"""Uniform draws from polytopes that are in no simplex."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from math import factorial, lgamma, log

import numpy as np
import pandas as pd
import pytest
from exact_volumes import BIRKHOFF_VOLUMES
from observed_calibration import LIMIT
from scipy import linalg, sparse, stats
from truths import worst_z

import polyakit as pk
from polyakit.cli import main

FREE = (None, None)


def random_set(rng):
    """A box cut by rows, under a random change of variables; true draws; and its log volume with its error.

    Some variables are free, some follow from others, and their units span eight orders of magnitude.
    """
    d, extra = rng.integers(1, 6), rng.integers(4)
    rows = rng.normal(size=(rng.integers(5), d)) * (rng.random(d) < 0.8)
    limits = np.abs(rows).sum(axis=1) * rng.uniform(0.1, 0.6, len(rows)) + 0.01
    proposals = rng.uniform(-1, 1, (40_000, d))
    inside = proposals[(proposals @ rows.T <= limits).all(axis=1)]
    following = rng.integers(-2, 3, (extra, d)) * (rng.random((extra, d)) < 0.6)
    units = 2.0 ** rng.integers(-13, 14, d + extra)
    lift, origin = np.vstack([np.eye(d), following]) * units[:, None], units * rng.integers(-9, 10, d + extra)
    is_bound = rng.random(d) < 0.5
    mixing = np.eye(d) + np.tril(rng.integers(-1, 2, (d, d)), -1) * ~is_bound[:, None]
    # The box holds mixing @ z, so the points are drawn in those coordinates.
    lift, box = lift @ np.linalg.inv(mixing).round(), mixing[~is_bound]
    on_z = np.vstack([rows @ mixing, box, -box]) / units[:d]
    a_ub = np.hstack([on_z, np.zeros((len(on_z), extra))])
    a_eq = np.hstack([following / units[:d], -np.diag(1 / units[d:])])
    bounds = [(o - u, o + u) if b else FREE for o, u, b in zip(origin, units, is_bound, strict=False)]
    bounds += [
        [FREE, (o - 1e6 * u, None)][rng.integers(2)] for o, u in zip(origin[d:], units[d:], strict=True)
    ]
    region = pk.Uniform(
        a_ub, np.r_[limits, np.ones(2 * len(box))] + a_ub @ origin, a_eq, a_eq @ origin, bounds
    )
    share = len(inside) / len(proposals)
    volume = log(share * 2**d) + np.log(np.abs(np.diag(linalg.qr(lift)[1]))).sum()
    return region, origin + inside @ lift.T, volume, np.sqrt((1 - share) / len(inside))


@pytest.mark.parametrize("seed", range(40))
def test_random_sets_match_rejection(seed):
    region, truth, volume, error = random_set(np.random.default_rng(seed))
    run = region.sample(rng=seed)
    assert region.polytope.contains(run.draws).all()
    spread = truth.std(axis=0)
    varies = spread > 1e-9 * np.abs(truth).max(axis=0)
    assert region.polytope.fixed_variables == np.flatnonzero(~varies).tolist()
    least = truth.min(axis=0)
    assert worst_z((run.draws - least)[..., varies], (truth - least)[:, varies]) < LIMIT
    estimate = region.log_volume(rng=seed)
    assert abs(estimate.value - volume) < 4 * np.hypot(estimate.se, error) + 1e-9


def test_the_comparison_catches_a_set_that_is_a_little_off():
    region, truth, _, _ = random_set(np.random.default_rng(1))
    low, draws = truth.min(axis=0), region.sample(rng=1).draws
    assert worst_z((draws - low) * 1.1, truth - low) > LIMIT


def birkhoff(n):
    margins = np.vstack([np.kron(np.eye(n), np.ones(n)), np.kron(np.ones(n), np.eye(n))])
    volume = log(BIRKHOFF_VOLUMES[n] / factorial((n - 1) ** 2)) + (n - 1) * log(n)
    return pk.Uniform(A_eq=margins, b_eq=np.ones(2 * n)), volume


BODIES = {
    "cube": lambda n: (pk.Uniform(bounds=[(-1, 2)] * n), n * log(3)),
    "simplex": lambda n: (pk.Uniform(np.ones((1, n)), [2]), n * log(2) - lgamma(n + 1)),
    "cross-polytope": lambda n: (
        pk.Uniform(list(product([1, -1], repeat=n)), np.ones(2**n), bounds=FREE),
        n * log(2) - lgamma(n + 1),
    ),
    "birkhoff": birkhoff,
}


@pytest.mark.parametrize(
    ("body", "n"),
    [
        *product(["cube", "simplex"], [1, 10, 100]),
        *product(["cross-polytope"], [2, 8, 13]),
        *product(["birkhoff"], range(2, 11)),
    ],
)
def test_volumes(body, n):
    region, volume = BODIES[body](n)
    estimate = region.log_volume(se=0.03, rng=1)
    assert abs(estimate.value - volume) < 4 * estimate.se


def test_a_point_and_a_segment():
    point = pk.Uniform(A_eq=[[1, 1], [1, -1]], b_eq=[3, -5], bounds=FREE)
    assert (point.sample(3).draws == [-1, 4]).all()
    assert point.log_volume().value == 0
    segment = pk.Uniform(A_eq=[[1, 1]], b_eq=[3])
    assert stats.kstest(segment.sample(rng=1).draws[:, ::2, 0].ravel() / 3, "uniform").pvalue > 1e-4


def test_a_narrow_flux_beside_wide_bounds_keeps_its_digits():
    """x[2] and x[3] split a flow of at most 1e-9, and x[0] and x[1] run round a loop."""
    balances = [[1, -1, 0, 0, 0], [0, 0, 1, 1, -1]]
    rows = [[0, 0, -2, 0, -1], [0, 0, 1, 0, -1]]
    bounds = [(-1000, 1000)] * 4 + [(0, "1e-9")]
    region = pk.Uniform(rows, [0, 0], balances, [0, 0], bounds)
    draws = np.vstack(region.sample(rng=1).draws)
    assert np.abs(draws[:, 2] + draws[:, 3] - draws[:, 4]).max() < 1e-19
    assert stats.kstest(draws[::2, 4] / 1e-9, "beta", (2, 1)).pvalue > 1e-4
    assert stats.kstest(draws[::2, 2] / draws[::2, 4], "uniform", (-0.5, 1.5)).pvalue > 1e-4


def test_a_network_of_many_reactions_meets_its_balances():
    rng, (metabolites, reactions) = np.random.default_rng(0), (120, 260)
    ends = np.array([rng.choice(metabolites, 2, replace=False) for _ in range(reactions)])
    columns = np.repeat(np.arange(reactions), 2)
    signed = sparse.csr_array((np.tile([1.0, -1], reactions), (ends.ravel(), columns)))
    matrix = signed * 10.0 ** rng.integers(-3, 2, reactions)
    bounds = np.c_[-1000 * (rng.random(reactions) < 0.4), np.full(reactions, 1000)]
    region = pk.Uniform(A_eq=matrix, b_eq=np.zeros(metabolites), bounds=bounds)
    run = region.sample(300, rng=1)
    assert np.abs(np.vstack(run.draws) @ matrix.T).max() < 1e-10 * np.abs(matrix.data).max()
    assert region.polytope.contains(run.draws).all()
    assert run.summary()["ess"].min() > 0.3 * 1200


PORTFOLIO = {"A_eq": [[1, 1, 1, 0]], "b_eq": [1], "bounds": [[-0.5, 1]] * 3 + [[2, 2]]}


def test_runs_are_saved_pickled_checkpointed_and_sent(tmp_path):
    region = pk.Uniform(**PORTFOLIO)
    whole, half = region.sample(20, rng=1).draws, region.sample(10, rng=1, checkpoint=tmp_path / "job")
    half.save(tmp_path / "run.npz")
    for copy in pk.load(tmp_path / "run.npz"), pk.load(tmp_path / "job"), pickle.loads(pickle.dumps(half)):
        assert isinstance(copy.posterior, pk.Uniform)
        np.testing.assert_array_equal(copy.resume(10).draws, whole[:, 10:])
    with ThreadPoolExecutor(2) as executor:
        np.testing.assert_array_equal(region.sample(20, rng=1, workers=executor).draws, whole)
        assert region.log_volume(rng=1, workers=executor) == region.log_volume(rng=1)


def test_outputs_starts_and_the_summary():
    region = pk.Uniform(**PORTFOLIO)
    run = region.sample(rng=1, outmat=[[1, 1, 1, 5], [1, 0, 0, 0]], start=[1, 0.5, -0.5, 2])
    np.testing.assert_allclose(run.draws[..., 0], 11)
    assert list(run.summary()["mcse"] == 0) == [True, False]
    plain = region.sample(1, start=[0.2, 0.9, -0.1, 2], thin=1, rng=1)
    np.testing.assert_allclose(plain.initial, [[0.2, 0.9, -0.1, 2]] * 4)
    assert plain.names == ["x[0]", "x[1]", "x[2]", "x[3]"]
    assert list(region.sample(rng=1).summary()["mcse"] == 0) == [False, False, False, True]
    with pytest.raises(ValueError, match="start lies outside"):
        region.sample(start=[2, 0, -1, 2])


def test_labels_name_the_outputs():
    rows = pd.DataFrame([[1, 2]], columns=["a", "b"])
    bounds = pd.DataFrame({"low": [-3, 0], "high": [0, 9]}, index=["b", "a"])
    table = pk.Uniform(rows, [1], bounds=bounds).sample(rng=1).summary()
    assert table.loc["b", "mean"] < 0 < table.loc["a", "mean"]


def test_a_problem_file_without_alpha(tmp_path, capsys):
    (tmp_path / "problem.json").write_text(json.dumps(PORTFOLIO))
    main(["sample", str(tmp_path / "problem.json"), "--seed", "1", "--out", str(tmp_path / "draws.npy")])
    np.testing.assert_array_equal(
        np.load(tmp_path / "draws.npy"), pk.Uniform(**PORTFOLIO).sample(rng=1).draws
    )
    (tmp_path / "problem.json").write_text(json.dumps(PORTFOLIO | {"groups": [0, 0, 1, 1]}))
    assert main(["sample", str(tmp_path / "problem.json")]) != 0
    assert "has no alpha, which groups needs" in capsys.readouterr().err


def test_an_unbounded_or_empty_set_is_named():
    with pytest.raises(ValueError, match=r"x\[1\]"):
        pk.Uniform([[1, 0]], [1])
    with pytest.raises(pk.InfeasibleError) as caught:
        pk.Uniform([[1, 1], [1, -1], [-1, -1]], [1, 0, -2], bounds=FREE)
    assert caught.value.ub_rows == [0, 2]
