"""pandas labels are matched by name, and name the outputs."""

import pickle

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.optimize import Bounds, LinearConstraint

import polyakit as pk

matplotlib.use("agg")

NAMES = list("abcd")
ALPHA = pd.Series([1.0, 2, 3, 4], NAMES)
PROBLEM = {
    "A_ub": pd.DataFrame([[0, 0, 1, 0], [1, -1, 0, 0]], ["cap", "order"], NAMES),
    "b_ub": pd.Series([0.2, 0], ["cap", "order"]),
    "A_eq": pd.DataFrame([[1, 0, 0, 2]], ["mean"], NAMES),
    "b_eq": pd.Series([0.9], ["mean"]),
    "bounds": pd.DataFrame({"low": [0.05, 0, 0, 0], "high": [1, 0.6, 1, 1]}, NAMES),
}
OUTMAT = pd.DataFrame([[1.0, 2, 3, 5]], ["score"], NAMES)
START = pd.Series([0.1, 0.4, 0.1, 0.4], NAMES)


def sample(alpha, constraints, **options):
    return pk.ConstrainedDirichlet(alpha, **constraints).sample(5, chains=1, thin=1, rng=1, **options)


def test_the_order_of_labels_never_matters():
    arrays = {name: value.to_numpy() for name, value in PROBLEM.items()}
    expected = sample(ALPHA.to_numpy(), arrays, outmat=OUTMAT.to_numpy(), start=START.to_numpy()).draws
    rng = np.random.default_rng(0)
    for _ in range(5):
        mixed = {
            name: value.sample(frac=1, axis=int(name[0] == "A"), random_state=rng)
            for name, value in PROBLEM.items()
        }
        outmat, start = (
            OUTMAT.sample(frac=1, axis=1, random_state=rng),
            START.sample(frac=1, random_state=rng),
        )
        np.testing.assert_array_equal(sample(ALPHA, mixed, outmat=outmat, start=start).draws, expected)


CAP = {"d": [0], "c": [1], "a": [0], "b": [0]}
ROW = pd.DataFrame(CAP).iloc[0]


@pytest.mark.parametrize(
    "constraints",
    [
        *({"A_ub": rows, "b_ub": [0.1]} for rows in (pl.DataFrame(CAP), pa.table(CAP), ROW, [ROW])),
        {"A_ub": pd.DataFrame([[0, 0, 1, 0]]), "b_ub": pd.Series({"cap": 0.1})},
        {"bounds": pd.Series({"c": (0, 0.1), "a": (0, 1), "d": (0, None), "b": (0, 1)})},
    ],
)
def test_each_form_caps_the_right_variable(constraints):
    region = pk.ConstrainedDirichlet(ALPHA, **constraints).polytope
    assert region.range(ROW) == region.range([0, 0, 1, 0]) == pytest.approx((0, 0.1))
    assert region.contains(pd.Series({"c": 0, "b": 0, "a": 1, "d": 0}))


def test_whole_numbers_are_labels_too():
    region = pk.ConstrainedDirichlet(
        pd.Series([1, 2, 3]), A_ub=pd.DataFrame([{2: 1, 0: 0, 1: 0}]), b_ub=[0.1]
    )
    assert region.polytope.range([0, 0, 1]) == pytest.approx((0, 0.1))


@pytest.mark.parametrize(
    ("alpha", "change", "message"),
    [
        (ALPHA, {"A_eq": PROBLEM["A_eq"].rename(columns={"a": "z"})}, "A_eq .* lacks 'a' and adds 'z'"),
        (ALPHA, {"b_ub": PROBLEM["b_ub"].rename({"cap": "top"})}, "b_ub differ from those of A_ub's rows"),
        (ALPHA, {"bounds": PROBLEM["bounds"].loc[["b"]]}, "bounds .* lacks 'a', 'c', 'd'"),
        (ALPHA, {"A_eq": PROBLEM["A_eq"][[*"abcda"]]}, "the label 'a' repeats"),
        ([1, 2, 3, 4], {"A_eq": PROBLEM["A_eq"][NAMES[::-1]]}, "alpha has none"),
    ],
)
def test_labels_that_differ(alpha, change, message):
    with pytest.raises(ValueError, match=message):
        pk.ConstrainedDirichlet(alpha, **PROBLEM | change)


def test_labels_name_the_outputs():
    for run in sample(ALPHA, {}), sample([1, 1, 1, 1], PROBLEM):
        assert list(run.summary().index) == run.to_arviz().posterior["p_index"].values.tolist() == NAMES
        assert run.plot("c").axes[0].get_ylabel() == "c"
    assert run.resume(1, outmat=OUTMAT).names == ["score"]
    assert run.resume(1, outmat=pl.from_pandas(OUTMAT)).names == ["out[0]"]
    assert sample(pd.Series([1, 2]), {}).names == ["p[0]", "p[1]"]


@pytest.mark.parametrize(
    "labels", [NAMES, pd.date_range("2024", periods=4), pd.MultiIndex.from_product([["f", "m"], [1, 2]])]
)
def test_labels_outlast_saving(labels, tmp_path):
    run = sample(ALPHA.set_axis(labels), {}, checkpoint=tmp_path / "job.npz")
    run.save(tmp_path / "run.npz")
    outmat, expected = OUTMAT.set_axis(labels, axis=1), run.resume(3, outmat=OUTMAT.to_numpy()).draws
    for copy in pk.load(tmp_path / "run.npz"), pk.load(tmp_path / "job.npz"), pickle.loads(pickle.dumps(run)):
        assert list(map(str, copy.names)) == list(map(str, labels))
        np.testing.assert_array_equal(copy.resume(3, outmat=outmat.iloc[:, ::-1]).draws, expected)
    assert run.to_arviz().posterior["p"].shape == (1, 5, 4)


def test_a_checkpoint_made_without_labels_goes_on_with_them(tmp_path):
    first = sample(ALPHA.to_numpy(), {}, checkpoint=tmp_path / "job.npz")
    again = sample(ALPHA, {}, checkpoint=tmp_path / "job.npz")
    assert (again.names, again.draws.tolist()) == (NAMES, first.draws.tolist())


def test_labels_elsewhere():
    urn = pk.polya_urn(ALPHA, 20, pd.Series({"d": 1e-30, "c": 1e-30, "b": 1, "a": 1e-30}), rng=0)
    assert set(urn[4:]) == {2}
    ones = pd.DataFrame([[1, 1, 1, 1]], columns=NAMES)
    means = pk.rcompat.constrppmn(
        ones, pd.DataFrame(CAP), None, [1], [0.1], None, None, 50, ROW[::-1], 0, rng=0
    )
    assert 0 < means.chain.max() <= 0.1
    shards = [pd.DataFrame(x, columns=["u", "v"]) for x in np.random.default_rng(0).normal(size=(2, 50, 2))]
    by_name, in_order = (
        pk.combine(shards, "semiparametric", bandwidth=widths, rng=0).draws
        for widths in (pd.Series({"v": 2, "u": 0.5}), [0.5, 2])
    )
    np.testing.assert_array_equal(by_name, in_order)
    table = pd.DataFrame({"y": [1, 2, 4], "w": 1, "r": [2, 0.5, 0.5], "s": [1, 1.2, 0.8]})
    by_name, in_order = (
        pk.survey.posterior(table, "w", replicates=["r", "s"], replicate_scale=scale).mean("y").se
        for scale in (pd.Series({"s": 3, "r": 1}), [1, 3])
    )
    assert by_name == in_order


def test_bounds_that_would_be_misread():
    with pytest.raises(TypeError, match="bounds cannot be a LinearConstraint"):
        pk.Polytope(3, bounds=LinearConstraint([[1, 1, 0]], 0.1, 0.4))
    for bounds in (-0.5, 1), Bounds(-1, 1), [(0, 1), ("-1/2", None), (None, 1)]:
        with pytest.raises(ValueError, match="negative lower bound"):
            pk.Polytope(3, bounds=bounds)
