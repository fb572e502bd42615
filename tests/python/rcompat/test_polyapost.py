import json

import numpy as np
import pytest

import polyakit as pk
from polyakit.rcompat import constrppmn, constrppprob, feasible, hitrun, polyap, wtpolyap

X = np.arange(1, 11)
MANUAL = {"alpha": np.full(10, 2.3), "a1": [X <= 5.5], "b1": [0.5], "a2": [X], "b2": 5.5}
SIX = {
    "A1": [np.ones(6), np.arange(1, 7)],
    "A2": np.vstack([[2, 5, 7, 1, 10, 8], -np.eye(6)]),
    "A3": None,
    "b1": [1, 3.5],
    "b2": [6, *np.zeros(6)],
    "b3": None,
}
YSAMP = [1, 2.5, 3.5, 7, 4.5, 6]


def means(alpha, **arguments):
    return hitrun(alpha, nbatch=40, blen=1000, rng=1, **arguments).batch.mean(axis=0)


def test_the_manuals_examples_run():
    out = hitrun(**MANUAL, nbatch=30, blen=250, rng=1)
    assert (out.batch.shape, out["nbatch"], out.blen, out.nspac, out.outmat) == ((30, 10), 30, 250, 1, None)
    np.testing.assert_allclose(out.batch @ X, 5.5)
    chain, mean, quantiles = constrppmn(*SIX.values(), np.full(6, 1 / 6), 1006, YSAMP, 1000, rng=1)
    assert (chain.shape, mean) == ((7,), chain.mean())
    assert chain.min() < quantiles[0] < quantiles[1] < chain.max()
    at_least = SIX | {"A3": [[1, 1, 1, 0, 0, 0]], "b3": 0.45}
    draws = constrppprob(*at_least.values(), np.full(6, 1 / 6), 2000, 5, rng=1)
    assert draws.shape == (5, 6)
    assert (draws[:, :3].sum(axis=1) >= 0.45).all()
    assert polyap([0, 1], 20, rng=1).shape == (22,)
    assert wtpolyap([0, 1, 2], [0, 1, 1.5], 22, rng=1).tolist().count(0) == 1


def test_posteriors_agree_with_r(shared):
    for case in json.loads((shared / "cases/r_outputs.json").read_text())["posterior"]:
        sets = [case.get("r_args", {}).get(name) for name in ("A1", "A2", "A3", "b1", "b2", "b3")]
        if case["r_function"] == "hitrun":
            rows = [case[name] for name in ("a_ub", "b_ub", "a_eq", "b_eq")]
            draws = hitrun(case["alpha"], *rows, nbatch=40_000, rng=1).batch
        elif case["r_function"] == "constrppmn":
            draws = constrppmn(*sets, None, 40_999, case["y"], 1000, rng=1).chain[:, None]
        else:
            draws = constrppprob(*sets, None, 2000, 40_000, rng=1)
        r = case.get("p") or case["y_dot_p"]
        batches = draws.reshape(100, 400, -1)
        spreads = ((batches - draws.mean(axis=0)) ** 2).mean(axis=1) / draws.std(axis=0)
        for name, values, shrink in [("mean", batches.mean(axis=1), 1), ("sd", spreads, 2)]:
            error = np.hypot(r[f"{name}_mcse"], values.std(axis=0) / 10 / shrink)
            assert (np.abs(values.mean(axis=0) - r[name]) < 4.5 * error).all(), (case["name"], name)


def test_feasible_agrees_with_r(shared):
    for case in json.loads((shared / "cases/r_outputs.json").read_text())["feasible"]:
        p = feasible(*(case[name] for name in ("A1", "A2", "A3", "b1", "b2", "b3", "eps")))
        np.testing.assert_allclose(case["A1"] @ p, case["b1"])
        assert (case["A2"] @ p <= np.add(case["b2"], 1e-12)).all()
        assert (case["A3"] @ p >= case["b3"]).all()
        assert p.min() >= case["eps"]


@pytest.mark.parametrize("debug", [False, True])
def test_two_calls_are_one_of_twice_the_length(debug):
    settings = MANUAL | {"blen": 7, "nspac": 2, "outmat": [X**2, X < 3], "debug": debug, "rng": 5}
    first, whole = hitrun(nbatch=10, **settings), hitrun(nbatch=20, **settings)
    second = hitrun(first)
    assert np.array_equal(np.vstack([first.batch, second.batch]), whole.batch)
    assert np.array_equal(second.initial, first.final)
    assert np.array_equal(second.initial_seed, first.final_seed)
    assert np.array_equal(second.final_seed, whole.final_seed)
    assert np.array_equal(hitrun(first).batch, second.batch)


def test_a_restart_takes_new_settings():
    first = hitrun(**MANUAL, outmat=X**2, rng=1)
    states, batches = hitrun(first, 12, outmat=None), hitrun(first, 4, 3)
    np.testing.assert_allclose(batches.batch[:, 0], (states.batch @ X**2).reshape(4, 3).mean(axis=1))
    debugged = hitrun(first, 5, debug=True)
    np.testing.assert_allclose(debugged.state[0], first.final)
    fast = hitrun(debugged, debug=False)
    np.testing.assert_allclose(fast.initial, debugged.final)
    assert fast.state is None


def test_a_debug_record_replays_the_run():
    out = hitrun(**MANUAL, nbatch=6, blen=5, nspac=3, outmat=[X**2], debug=True, rng=1)
    rows, sides = np.vstack([MANUAL["a1"], -np.eye(10)]), np.append(0.5, np.zeros(10))
    p, states = out.initial, []
    for step, direction in enumerate(out.direction):
        np.testing.assert_allclose(out.state[step], p, atol=1e-12)
        np.testing.assert_allclose([direction.sum(), direction @ X], 0, atol=1e-12)
        speeds = rows @ direction
        times = (sides - rows @ p) / speeds
        low, high = times[speeds < 0].max(), times[speeds > 0].min()
        np.testing.assert_allclose(out.chord[step], [low, high])
        proposal = p + (low + out.uniforms[step, 0] * (high - low)) * direction
        np.testing.assert_allclose(out.proposal[step], proposal, atol=1e-12)
        log_ratio = (out.alpha - 1) @ np.log(proposal / p)
        assert out.log_ratio[step] == pytest.approx(log_ratio)
        assert out.accepted[step] == (np.log(out.uniforms[step, 1]) < log_ratio)
        p = proposal if out.accepted[step] else p
        states.append(p)
    assert 0 < out.accepted.mean() < 1
    np.testing.assert_allclose(out.final, p)
    np.testing.assert_allclose(out.batch[:, 0], (states[2::3] @ X**2).reshape(6, 5).mean(axis=1))


def test_implied_equalities_are_named_on_request():
    rows = {"a1": [[1, 0, 0], ["1/3", "-1/3", 0], [-1, 1, 0]], "b1": ["9/10", 0, 0]}
    with pytest.raises(ValueError, match=r"a1\[1\] @ p == b1\[1\], a1\[2\]"):
        hitrun([1, 1, 1], **rows, stop_if_implied_equalities=True)
    np.testing.assert_allclose(means([1, 1, 1], **rows), [0.25, 0.25, 0.5], atol=0.01)
    assert hitrun(**MANUAL, stop_if_implied_equalities=True).batch.shape == (1, 10)


@pytest.mark.parametrize(
    ("alpha", "arguments", "expected"),
    [
        ([1] * 4, {"a2": [[0, 0, 0, 1]], "b2": 0.5, "outmat": np.eye(4)}, [1 / 6, 1 / 6, 1 / 6, 0.5]),
        ([1] * 4, {"a1": [[1, 1, 0, 0], [0, 0, 1, 1]], "b1": [0.1, 0.9]}, [0.05, 0.05, 0.45, 0.45]),
        (
            [1] * 4,
            {"a2": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1]], "b2": [0.1, 0.2, 0.7]},
            [0.1, 0.2, 0.35, 0.35],
        ),
        (
            [1, 9, 1, 1],
            {"a1": [[1, 1, 0, 0], [-1, -1, 0, 0]], "b1": [0.500001, -0.5]},
            [0.05, 0.45, 0.25, 0.25],
        ),
        ([0.1] * 10, {}, [0.1] * 10),
        ([1] * 3, {"a1": [[1, 0, 0]], "b1": 0}, [0, 0.5, 0.5]),
        ([1] * 3, {"a1": -np.eye(3), "b1": [-0.25, -0.25, -0.5]}, [0.25, 0.25, 0.5]),
        ([1] * 3, {"a1": [[1, 0, 0]], "b1": np.inf}, [1 / 3] * 3),
    ],
    ids=["outmat", "frozen", "shares", "thin slab", "small alpha", "forced zero", "point", "infinite bound"],
)
def test_hitrun_is_right_where_r_is_not(alpha, arguments, expected):
    np.testing.assert_allclose(means(alpha, **arguments), expected, rtol=0.06)


def test_feasible_is_right_where_r_is_not():
    ones = np.ones(3)
    p = feasible([ones], [[1, -1, 0]], None, 1, 0, None, 0.01)
    assert 0.01 <= p[0] <= p[1]
    p = feasible([ones, [-2, -1, 1]], None, None, [1, -0.5], None, None, 0.01)
    assert p @ [-2, -1, 1] == pytest.approx(-0.5)
    assert p.min() >= 0.01
    assert (feasible([ones, [1e-8, 2e-8, 3e-8]], None, None, [1, 4e-8], None, None, 0.01) < 0).all()
    assert (feasible([ones], None, None, 1, None, None, 0.34) < 0).all()
    np.testing.assert_allclose(feasible([ones], None, None, 1, None, None, 1 / 3), 1 / 3)


def test_probabilities_need_no_rows_to_stay_positive():
    draws = constrppprob([[1, 1, 1]], [[1, 0, 0]], [[-1, 0, 0]], 1, np.inf, -0.5, None, 10, 4000, rng=1)
    assert draws.min() > 0
    assert draws[:, 0].mean() == pytest.approx(2 / 9, abs=0.01)


def test_an_urn_may_draw_nothing():
    assert polyap([3, 4], 0).tolist() == wtpolyap([3, 4], [1, 2], 0).tolist() == [3, 4]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: hitrun([1, 1], A1=[[1, 0]], b1=0.5), TypeError, "A1"),
        (lambda: hitrun(hitrun([1, 1]), a1=[[1, 0]]), TypeError, "a1"),
        (lambda: hitrun([1, 1], [[1, 0]]), ValueError, "a1 was given without b1"),
        (lambda: hitrun([1, 1], a2=[[1, "1/0"]], b2=1), ValueError, r"a2\[0, 1\]"),
        (lambda: hitrun([1, 1], a2=[[1, 2]], b2=3), pk.InfeasibleError, "a2"),
        (lambda: hitrun([1, 1], nbatch=0), ValueError, "nbatch"),
        (lambda: hitrun([1, 1], blen=2.5), ValueError, "blen"),
        (lambda: hitrun([1, 1], debug="no"), TypeError, "debug"),
        (lambda: hitrun([1, 1], nbatch=1e7, blen=1e7, debug=True), MemoryError, "record"),
        (
            lambda: constrppmn(*SIX.values(), [0.5, 0.1, 0.1, 0.1, 0.1, 0.1], 9, YSAMP, 1),
            ValueError,
            "initsol",
        ),
        (lambda: constrppmn(*SIX.values(), None, 9, YSAMP, 10), ValueError, "burnin"),
        (lambda: constrppmn(*SIX.values(), None, 9, [1, 2], 1), ValueError, "ysamp"),
        (lambda: constrppprob(*SIX.values(), None, 9, 2.9), ValueError, "k must be a whole"),
        (
            lambda: constrppprob([[1, 1]], None, [[1, 0]], 1, None, 2, None, 1, 1),
            pk.InfeasibleError,
            r"A3\[0\]",
        ),
        (lambda: feasible([[1, 1]], [[1, 0]], None, 1, None, None, 0.1), ValueError, "b2 has 0"),
        (lambda: feasible([[1, 1]], None, None, 1, None, None, -1), ValueError, "eps"),
        (lambda: polyap([1, 2], 2.9), ValueError, "k must be a whole"),
        (lambda: polyap([], 2), ValueError, "ysamp is empty"),
        (lambda: wtpolyap([1, 2], [1, -1], 2), ValueError, r"wts\[1\]"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
