import itertools
import json
import signal

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import polyakit as pk


def fit(seen, probabilities):
    """Pearson's p-value, with the rare cells pooled."""
    expected = np.asarray(probabilities) * seen.sum()
    assert not seen[expected == 0].any()
    order = np.argsort(expected, kind="stable")[(expected == 0).sum() :]
    _, cells = np.unique(np.maximum(expected[order].cumsum() // 20, 1), return_inverse=True)
    return stats.chisquare(np.bincount(cells, seen[order]), np.bincount(cells, expected[order])).pvalue


def sequence_probability(weights, sequence):
    weights, probability = np.array(weights, dtype=float), 1.0
    for drawn in sequence:
        probability *= weights[drawn] / weights.sum()
        weights[drawn] += 1
    return probability


@pytest.mark.parametrize(
    "weights", [None, [0.5, 1, 1.5], [0, 0.01, 0.2], [3, 3, 3], [1e-300, 2e-300, 5e-300], [1e300, 0, 3e300]]
)
def test_the_order_of_the_draws_has_its_exact_law(weights):
    urns = pk.polya_urn([0, 1, 2], 4, weights, size=300_000, rng=1)
    assert (urns[:, :3] == [0, 1, 2]).all()
    seen = np.bincount(urns[:, 3:] @ [27, 9, 3, 1], minlength=81)
    exact = [sequence_probability(weights or [1, 1, 1], s) for s in itertools.product(range(3), repeat=4)]
    assert fit(seen, exact) > 1e-4


def test_the_law_test_notices_a_small_bias():
    urns = pk.polya_urn([0, 1, 2], 4, [0.51, 1, 1.5], size=1_000_000, rng=1)
    exact = [sequence_probability([0.5, 1, 1.5], s) for s in itertools.product(range(3), repeat=4)]
    assert fit(np.bincount(urns[:, 3:] @ [27, 9, 3, 1]), exact) < 1e-4


def test_the_first_draw_follows_many_uneven_weights():
    weights = np.random.default_rng(0).exponential(size=200) ** 3 * (np.arange(200) % 7 > 0)
    first = pk.polya_urn(np.arange(200), 1, weights, size=40_000, rng=1)[:, -1]
    assert fit(np.bincount(first, minlength=200), weights / weights.sum()) > 1e-4


@pytest.mark.parametrize("k", [3, 40, 120])
@pytest.mark.parametrize("weights", [[1, 1, 1], [0.05, 0.3, 0.1], [0.5, 30, 7]])
def test_counts_have_their_exact_law(weights, k):
    cells = np.array([(a, b, k - a - b) for a in range(k + 1) for b in range(k + 1 - a)])
    exact = stats.dirichlet_multinomial.pmf(cells, weights, k)
    urns = pk.polya_urn([0, 1, 2], k, weights, size=30_000, rng=2)[:, 3:]
    tallies = np.stack([(urns == value).sum(axis=1) for value in range(3)], axis=1)
    for counts in pk.polya_counts(weights, k, size=200_000, rng=1), tallies:
        assert (counts.sum(axis=1) == k).all()
        seen = np.bincount(counts[:, :2] @ [k + 1, 1], minlength=(k + 1) ** 2)[cells[:, :2] @ [k + 1, 1]]
        assert fit(seen, exact) > 1e-4


def test_a_huge_k_gives_dirichlet_shares():
    counts = pk.polya_counts([0.5, 0, 2, 3], 1e15, size=20_000, rng=1)
    assert (counts.sum(axis=1) == 10**15).all()
    assert not counts[:, 1].any()
    assert stats.kstest(counts[:, 2] / 1e15, stats.beta(2, 3.5).cdf).pvalue > 1e-4


def test_huge_weights_give_a_multinomial():
    counts = pk.polya_counts([1.5e308, 1.5e308, 1e308], 10**15, size=20_000, rng=1)
    assert stats.kstest(counts[:, 2], stats.norm(0.25e15, np.sqrt(1e15 * 3 / 16)).cdf).pvalue > 1e-4


@pytest.mark.parametrize("unit", [1e-30, 5e-324])
@pytest.mark.parametrize("k", [5, 10**12])
def test_with_tiny_weights_the_first_value_drawn_takes_all(unit, k):
    counts = pk.polya_counts(unit * np.array([1, 0, 2, 5]), k, size=20_000, rng=1)
    assert (counts.max(axis=1) == k).all()
    assert fit((counts > 0).sum(axis=0), [1 / 8, 0, 2 / 8, 5 / 8]) > 1e-4


@pytest.mark.parametrize(
    "values",
    [
        np.array(["a", "bc", "def"]),
        np.array(["a", "bc", "de"]),
        np.array([None, "b", 3], dtype=object),
        np.array([1, 2, 3], dtype=">f8"),
        np.array([1, 2, 3], dtype=np.int8),
        np.array([1j, 2, 3]),
        np.array([1, 2, 3], dtype="datetime64[D]"),
        np.array([(1, 2), (3, 4), (5, 6)], dtype="i4,f4"),
        np.arange(6.0)[::-2],
        np.frombuffer(np.arange(3.0).tobytes()),
        pd.Series([5, 6, 7], index=[2, 0, 1]),
    ],
)
def test_values_keep_their_dtype(values):
    urns = pk.polya_urn(values, 10, size=(2, 3), rng=1)
    assert urns.dtype == values.dtype
    assert (urns == np.asarray(values)[pk.polya_urn(range(3), 10, size=(2, 3), rng=1)]).all()


def test_nothing_to_draw():
    assert pk.polya_urn([4, 5], 0, [1, 2]).tolist() == [4, 5]
    assert pk.polya_counts([1, 2], 0).tolist() == [0, 0]
    assert pk.polya_urn([4, 5], 3, size=0).shape == (0, 5)
    assert pk.polya_counts([1, 2], 3, size=(2, 0)).shape == (2, 0, 2)


def test_a_generator_advances():
    rng = np.random.default_rng(1)
    assert (pk.polya_urn(range(9), 99, rng=rng) != pk.polya_urn(range(9), 99, rng=rng)).any()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"k": 2.9}, ValueError, "k must be a whole number"),
        ({"k": -1}, ValueError, "k must be at least 0"),
        ({"k": "3"}, TypeError, "k must be a whole number"),
        ({"k": 1e16}, ValueError, "k must be at most"),
        ({"weights": [1, -1]}, ValueError, r"weights\[1\] is -1"),
        ({"weights": [np.nan, 1]}, ValueError, r"weights\[0\] is nan"),
        ({"weights": [1, np.inf]}, ValueError, r"weights\[1\] is inf"),
        ({"weights": [0, 0]}, ValueError, "weights are all zero"),
        ({"weights": []}, ValueError, "weights is empty"),
        ({"weights": [[1, 2]]}, ValueError, "weights must be a one-dimensional"),
        ({"weights": [1j, 1]}, TypeError, "weights must be an array of real"),
        ({"weights": np.ma.array([1, 2], mask=[0, 1])}, ValueError, "weights has masked"),
        ({"size": -1}, ValueError, "size must be at least 0"),
        ({"size": 10**15}, MemoryError, "would take"),
        ({"rng": "x"}, TypeError, "rng must be"),
        ({"wieghts": [1, 1]}, TypeError, "wieghts"),
    ],
)
def test_bad_input_is_named(arguments, error, message):
    arguments = {"weights": [1, 2], "k": 3} | arguments
    with pytest.raises(error, match=message):
        pk.polya_counts(**arguments)
    with pytest.raises(error, match=message):
        pk.polya_urn([5, 6], **arguments)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([], "values is empty"),
        (3, "values must be a one-dimensional"),
        ([1, 2, 3], "weights has 2 entries, but values has 3"),
        (np.ma.array([1, 2], mask=[0, 1]), "values has masked"),
    ],
)
def test_bad_values_are_named(values, message):
    with pytest.raises(ValueError, match=message):
        pk.polya_urn(values, 3, [1, 2])


def test_a_signal_stops_a_long_job():
    def stop(*_):
        raise TimeoutError

    previous = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(TimeoutError) as caught:
            pk.polya_counts(np.full(1000, 2.0), 10**9, size=50_000)
    finally:
        signal.signal(signal.SIGALRM, previous)
    unfinished = next(entry.locals["counts"] for entry in caught.traceback if "counts" in entry.locals)
    assert unfinished[-1].sum() != 10**9


def test_agrees_with_r(shared):
    for case in json.loads((shared / "cases/r_outputs.json").read_text())["urn"]:
        means = pk.polya_urn(case["y"], case["k"], case["wts"], size=10_000, rng=1).mean(axis=1)
        r = case["population_mean"]
        error = np.hypot(r["mean_mcse"][0], means.std() / 100)
        assert means.mean() == pytest.approx(r["mean"][0], abs=4.5 * error)
        assert means.std() == pytest.approx(r["sd"][0], abs=4.5 * error)
