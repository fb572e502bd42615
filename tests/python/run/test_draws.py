import matplotlib
import numpy as np
import pytest
from scipy.signal import lfilter

import polyakit as pk
from polyakit._report.summary import Quantity, summarize, to_arviz

matplotlib.use("agg")


def autoregression(correlation, shape, seed=0):
    return lfilter([1], [1, -correlation], np.random.default_rng(seed).normal(size=shape), axis=1)


def assorted(chains, length):
    noise = autoregression(0, (chains, length))
    columns = [
        noise,
        autoregression(0.9, (chains, length)),
        autoregression(-0.6, (chains, length)),
        np.exp(8 * autoregression(0.5, (chains, length))),
        np.round(noise),
        noise + np.arange(chains)[:, None],
        noise * (1 + np.arange(chains)[:, None]),
    ]
    return np.stack(columns, axis=-1)


@pytest.mark.parametrize(("chains", "length"), [(4, 500), (3, 101), (2, 4), (2, 9), (1, 300)])
def test_summary_agrees_with_arviz(chains, length):
    arviz = pytest.importorskip("arviz")
    draws = assorted(chains, length)
    names = list("abcdefg")
    table, data = summarize(draws, names), to_arviz(draws, names)
    flat = draws.reshape(-1, len(names))
    expected = {
        "mean": flat.mean(axis=0),
        "sd": flat.std(axis=0, ddof=1),
        "2.5%": np.quantile(flat, 0.025, axis=0),
        "50%": np.median(flat, axis=0),
    }
    diagnostics = {"ess": arviz.ess, "mcse": arviz.mcse} | ({"r_hat": arviz.rhat} if chains > 1 else {})
    for column, function in diagnostics.items():
        found = function(data)
        expected[column] = [float(found[name]) for name in names]
    for column, values in expected.items():
        np.testing.assert_allclose(table[column], values, rtol=1e-9, atol=1e-12, err_msg=column)


def test_a_long_memory_is_measured():
    table = summarize(autoregression(0.999, (4, 400_000))[..., None], ["x"])
    assert table.ess["x"] == pytest.approx(1_600_000 * 0.001 / 1.999, rel=0.2)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_do_not_matter(unit):
    draws = assorted(2, 100)[..., :2]
    scaled = summarize(draws * unit, ["a", "b"])
    scaled.iloc[:, :6] /= unit
    np.testing.assert_allclose(scaled, summarize(draws, ["a", "b"]), rtol=1e-3)


def test_only_a_fixed_quantity_may_be_constant():
    rounded = 0.1 + 1e-17 * np.arange(200).reshape(2, 100)
    draws = np.stack([np.zeros((2, 100)), np.full((2, 100), 0.1), rounded], axis=-1)
    table = summarize(draws, list("abc"), [Quantity(True, 0)] * 3)
    assert table[["mcse", "ess", "r_hat"]].values.tolist() == [[0, 200, 1]] * 3
    assert table[["mean", "sd"]].values.tolist()[:2] == [[0, 0], [0.1, 0]]
    assert summarize(draws, list("abc"))[["mcse", "ess", "r_hat"]].isna().all(axis=None)


@pytest.mark.parametrize(("level", "noise"), [(0.4, 0), (0, 1e-14)])
def test_rounding_is_no_disagreement_between_chains(level, noise):
    rng = np.random.default_rng(0)
    drift = 1e-16 * np.arange(4)[:, None]
    draws = level + drift - rng.exponential(0.01, (4, 1000)) * (rng.random((4, 1000)) < 0.3)
    table = summarize(draws[..., None], ["x"], [Quantity(False, noise)])
    assert table.r_hat["x"] < 1.01
    assert table.ess["x"] > 3000


def test_a_run_tells_fixed_outputs_from_frozen_ones():
    rows = {"A_eq": [[1, 1, 1, 0, 0], [1, 1, 2, 0, 0]], "b_eq": [0.5, 0.500001]}
    run = pk.ConstrainedDirichlet([1, 2, 3, 0, 4], **rows).sample(100, rng=1)
    assert run.summary()["mcse"].eq(0).tolist() == [False, False, True, True, True]
    outmat = np.array([[1, 0, 0, 0, 0], [1, 1, 1, 0, -1]])
    assert run.resume(100, outmat=outmat).summary()["mcse"].eq(0).tolist() == [False, True]
    run.draws[:] = run.draws[0, 0]
    assert run.summary()[["mcse", "ess", "r_hat"]].isna().all(axis=1).tolist() == [True] * 2 + [False] * 3


def test_chains_stuck_apart_are_flagged():
    table = summarize(np.repeat([0.0, 1.0], 100).reshape(2, 100, 1), ["x"])
    assert table.r_hat["x"] > 100
    assert table.ess["x"] < 5


@pytest.mark.parametrize("length", [0, 1, 3])
def test_short_chains_have_no_diagnostics(length):
    table = summarize(np.arange(2.0 * length).reshape(2, length, 1), ["x"])
    assert table[["mcse", "ess", "r_hat"]].isna().all(axis=None)
    np.testing.assert_equal(table["mean"]["x"], length - 0.5 if length else np.nan)


def test_a_bad_draw_spoils_only_its_own_column():
    draws = assorted(2, 50)[..., :3]
    draws[0, 7, 0], draws[1, 3, 2] = np.nan, np.inf
    assert summarize(draws, list("abc")).isna().all(axis=1).tolist() == [True, False, True]


def test_arviz_can_hold_one_vector():
    pytest.importorskip("arviz")
    draws = assorted(2, 10)
    vector = to_arviz(draws, range(7), variable="p").posterior["p"]
    np.testing.assert_array_equal(vector.sel(p_index=3), draws[..., 3])


def test_density_of_a_bounded_variable_keeps_its_height_at_the_bound():
    from polyakit._report.plots import density_curve

    grid, heights = density_curve(np.random.default_rng(0).uniform(2, 4, 100_000))
    np.testing.assert_allclose(heights, 0.5, rtol=0.05)
    assert 2 < grid[0] < grid[-1] < 4


def test_plot_shows_the_chosen_columns_and_a_triangle():
    from polyakit._report.plots import plot_draws

    draws = np.random.default_rng(0).dirichlet([1, 2, 3], (2, 50))
    draws[..., 0] = 0.25
    names = ["a", "$ {b$", "c"]
    figure = plot_draws(draws, names, simplex=True)
    figure.canvas.draw()
    assert len(figure.axes) == 7
    assert [axes.get_ylabel() for axes in plot_draws(draws, names, columns=["c", 0]).axes[::2]] == ["c", "a"]
    with pytest.raises(ValueError, match="columns has 'd'"):
        plot_draws(draws, names, columns="d")
