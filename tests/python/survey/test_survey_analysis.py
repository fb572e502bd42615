"""Replicate weights, arithmetic, design effects, regression and rare shares."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from test_survey import DESIGN, SAMPLE, make_sample, textbook_se
from test_survey_facts import PEOPLE, ages, fitted, posterior

import polyakit as pk


def jackknifed(frame, groups=20):
    columns = {f"r{j}": frame.w * (frame.index % groups != j) * groups / (groups - 1) for j in range(groups)}
    return frame.join(pd.DataFrame(columns)), list(columns)


JACKKNIFE, REPLICATES = jackknifed(PEOPLE)


@pytest.mark.parametrize("facts", [{}, {"age": ages(3000, 3500, 3500), "sex": {"f": 5200, "m": 4800}}])
@pytest.mark.parametrize(
    ("scale", "numbers"),
    [
        ("jackknife", 0.95),
        ("ACS", 0.2),
        ("brr", 0.05),
        ("bootstrap", 1 / 19),
        (0.3, 0.3),
        (np.arange(20),) * 2,
    ],
)
def test_replicates_give_the_sum_of_scaled_squares(facts, scale, numbers):
    post = posterior(JACKKNIFE, "w", replicates=REPLICATES, replicate_scale=scale, known_totals=facts)
    value, *means = (
        np.average(PEOPLE.y, weights=fitted(PEOPLE, JACKKNIFE[c], facts)) for c in ["w", *REPLICATES]
    )
    estimate = post.mean("y")
    assert (estimate.value, estimate.se**2) == pytest.approx((value, np.sum(numbers * (means - value) ** 2)))
    assert estimate.interval() == pytest.approx(stats.t(estimate.df, value, estimate.se).interval(0.95))
    out = post.replicate_weights()
    assert (out > 0).all(axis=None)
    squares = (PEOPLE.y @ out / out.sum() - value) ** 2
    assert squares.sum() / (out.shape[1] - 1) * out.attrs["scale"] == pytest.approx(estimate.se**2, rel=0.1)


def test_replicates_that_lack_a_category_or_are_negative_are_still_raked():
    frame = JACKKNIFE.assign(few=JACKKNIFE.index.isin([0, 20, 40]))
    options = {"replicates": REPLICATES, "replicate_scale": "jackknife"}
    free = posterior(frame, "w", **options)
    assert np.isnan(free.mean("y", by="few")[True].se)
    share = free.proportion("few").value
    for table in (frame, frame.assign(r3=frame.r3.mask(frame.index == 3, -1.0))):
        post = posterior(table, "w", **options, known_shares={"few": {True: share}})
        assert post.proportion("few").se < 1e-9
        assert post.mean("y").se == pytest.approx(free.mean("y").se, rel=0.1)


def test_replicates_take_ranges_and_give_quantiles_and_regressions():
    frame, columns = jackknifed(PEOPLE, 400)
    options = {"known_means": {"w": (26, 40)}, "known_shares": {"sex": {"f": (0.5, 0.52)}}}
    ours = posterior(frame, "w", **options, draws=4000)
    theirs = posterior(frame, "w", **options, replicates=columns, replicate_scale="jackknife")
    for estimate in (
        lambda post: post.mean("y"),
        lambda post: post.quantile("y", 0.5),
        lambda post: post.regress("y ~ sex")["sex[T.m]"],
    ):
        assert estimate(theirs).value == pytest.approx(estimate(ours).value, abs=0.1)
        assert estimate(theirs).se == pytest.approx(estimate(ours).se, rel=0.12)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"replicate_scale": None}, ValueError, "replicate_scale must be .* 'acs'"),
        ({"replicate_scale": [1, 2]}, ValueError, "a list of 20"),
        ({"replicate_scale": -1}, ValueError, "positive"),
        ({"replicates": None}, ValueError, "needs replicates"),
        ({"replicates": "r1"}, TypeError, "list of columns"),
        ({"replicates": ["r1", "R1"]}, ValueError, "'r1' more than once"),
        ({"replicates": ["r1", "age"]}, ValueError, "'age' must hold numbers"),
        ({"weights": "y"}, ValueError, "must be a whole weight"),
        ({"weights": "r0"}, ValueError, "weight is 0, but its replicate 'r1' is not"),
        ({"weights": None}, ValueError, "need weights"),
        ({"strata": "age"}, ValueError, "leave out strata"),
    ],
)
def test_bad_replicates_are_named(options, error, message):
    with pytest.raises(error, match=message):
        posterior(JACKKNIFE, **{"weights": "w", "replicates": REPLICATES, "replicate_scale": 1} | options)


def test_arithmetic_counts_the_covariance():
    post = posterior(SAMPLE, **DESIGN, draws=8000)
    totals = post.total("y", by="g")
    difference = totals["a"] - pickle.loads(pickle.dumps(totals["b"]))
    signed = SAMPLE.y * ((SAMPLE.g == "a") * 1.0 - (SAMPLE.g == "b"))
    assert difference.value == pytest.approx(SAMPLE.w @ signed)
    assert difference.se == pytest.approx(textbook_se(SAMPLE, signed), rel=0.04)
    assert sum(totals.values()).se == pytest.approx(post.total("y").se)
    quotient, ratio = post.total("x") / post.total("y"), post.ratio("x", "y")
    assert (quotient.se, *quotient.interval()) == pytest.approx((ratio.se, *ratio.interval()))
    assert (post.mean("y") * post.mean("x")).value == post.mean("y").value * post.mean("x").value
    with pytest.raises(ValueError, match="different posteriors"):
        post.mean("y") - posterior(SAMPLE, **DESIGN).mean("y")
    with pytest.raises(TypeError):
        post.mean("y") + "1"


def test_a_rescaled_estimate_keeps_its_interval():
    share = posterior({"ill": np.arange(200) < 2}).proportion("ill")
    low, high = share.interval()
    assert (np.float64(100) * share).interval() == pytest.approx((100 * low, 100 * high))
    assert (1 - share).interval() == pytest.approx((1 - high, 1 - low))
    assert (-share / 2).se == share.se / 2


def test_the_design_effect_is_that_of_the_clusters():
    values = np.random.default_rng(0).normal(size=200)
    frame = pd.DataFrame({"y": values, "c": range(200), "one": 1}).assign(high=lambda frame: frame.y > 0)
    for copies, population in [(1, 400), (4, None)]:
        post = posterior(
            frame.loc[frame.index.repeat(copies)],
            "one" if copies > 1 else None,
            None,
            "c",
            population,
            draws=8000,
        )
        for estimate in (post.mean("y"), post.total("y"), post.proportion("high"), post.ratio("y", "one")):
            assert estimate.deff == pytest.approx(copies, rel=0.06)
    assert list(post.mean("y", by="high").deff.index) == [False, True]


def test_every_estimator_takes_a_list_of_columns():
    frame = PEOPLE.assign(z=PEOPLE.y.mask(PEOPLE.index < 9) ** 2)
    post = posterior(frame, "w", known_shares={"age": ages(0.3, 0.3, 0.4)})
    for name, columns, more in [
        ("mean", "yz", []),
        ("total", "yz", []),
        ("ratio", "yz", ["w"]),
        ("quantile", "yz", [0.4]),
        ("proportion", ["retired"], []),
    ]:
        together = getattr(post, name)(list(columns), *more, by="sex", missing="drop")
        for column in columns:
            alone = getattr(post, name)(column, *more, by="sex", missing="drop")["m"]
            assert together["m", column].interval() == alone.interval()
    assert list(post.total(["y", "sex"])) == [("y", ""), ("sex", "f"), ("sex", "m")]


def test_totals_of_categories_are_counts():
    post = posterior(SAMPLE, **DESIGN, draws=8000)
    np.testing.assert_allclose(post.total("g").value, SAMPLE.groupby("g").w.sum())
    assert post.total("r", 1).se == pytest.approx(textbook_se(SAMPLE, SAMPLE.r == 1), rel=0.04)
    with pytest.raises(ValueError, match="must hold numbers"):
        posterior({"x": ["1", "2", "3 kg"]}, population=9).total("x")


MEANS = {"gaussian": lambda linear: linear, "binomial": special.expit, "poisson": np.exp}


@pytest.mark.parametrize("family", MEANS)
def test_a_regression_is_fitted_to_each_draw_and_has_the_sandwichs_error(family):
    frame, rng = make_sample(clusters=100), np.random.default_rng(1)
    matrix = np.column_stack([np.ones(len(frame)), frame.x, frame.g == "b", frame.g == "c"])
    means = MEANS[family](matrix @ [0.2, 0.4, -0.5, 0.3])
    frame["v"] = {"gaussian": rng.normal, "binomial": lambda p: rng.binomial(1, p), "poisson": rng.poisson}[
        family
    ](means)

    def fit(weights):
        return optimize.fsolve(
            lambda b: (weights * (frame.v - MEANS[family](matrix @ b))) @ matrix, np.zeros(4), xtol=1e-10
        )

    post = posterior(frame, **DESIGN, draws=4000)
    estimates, best = post.regress("v ~ x + g", family=family), fit(frame.w)
    assert list(estimates) == ["Intercept", "x", "g[T.b]", "g[T.c]"]
    np.testing.assert_allclose(estimates.value, best, rtol=1e-7)
    drawn = [fit(weights) for _, weights in post.replicate_weights(3).items()]
    np.testing.assert_allclose(
        np.transpose([each.draws[:3] for each in estimates.values()]), drawn, rtol=1e-6
    )
    slopes = (MEANS[family](matrix @ best + 1e-6) - MEANS[family](matrix @ best)) / 1e-6
    influences = np.linalg.solve(matrix.T * (slopes * frame.w.to_numpy()) @ matrix, matrix.T)
    residuals = frame.v - MEANS[family](matrix @ best)
    np.testing.assert_allclose(
        estimates.se, [textbook_se(frame, each * residuals) for each in influences], rtol=0.06
    )


def test_a_formula_takes_text_as_a_file_has_it_and_never_runs_it(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    frame = pd.DataFrame({"Y": PEOPLE.y, code: PEOPLE.w, "a.b": PEOPLE.sex.replace("m", code)})
    frame.to_csv(tmp_path / "t.csv", index=False)
    estimates = posterior(tmp_path / "t.csv").regress("Y ~ .")
    assert list(estimates) == ["Intercept", code, f"a.b[T.{code}]"]
    np.testing.assert_allclose(estimates.value, posterior(PEOPLE).regress("y ~ w + sex").value)
    assert not (tmp_path / "ran").exists()


def test_a_formula_takes_transforms_domains_and_large_numbers():
    post = posterior(PEOPLE.assign(year=2000 + PEOPLE.index % 7, **{"a b": PEOPLE.w}))
    assert list(post.regress("log(Y) ~ C(`a b`)")) == ["Intercept", "C(`a b`)[T.20]", "C(`a b`)[T.40]"]
    raw, centred = (post.regress(f"y ~ year + I({x}**2)") for x in ("year", "center(year)"))
    assert raw.se.iloc[2] == pytest.approx(centred.se.iloc[2], rel=1e-5)
    assert post.regress("y ~ 1", by="sex")["f", "Intercept"].se == pytest.approx(
        post.mean("y", by="sex")["f"].se
    )
    assert post.regress("sex ~ 1", "binomial")["Intercept"].value == pytest.approx(
        special.logit((PEOPLE.sex == "m").mean())
    )


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("y", "gaussian", "response ~ terms"),
        ("y ~ (w", "gaussian", "cannot be used"),
        ("y ~ aeg", "gaussian", "did you mean 'age'"),
        ("y ~ w + I(2 * w)", "gaussian", "'w', 'I.2 . w.' depend on one another"),
        ("y ~ log(w - 10)", "gaussian", "not a finite number in rows"),
        ("y ~ gap", "gaussian", "'gap' is missing"),
        ("y ~ w", "binomial", "from 0 to 1"),
        ("age ~ w", "binomial", "two categories"),
        ("retired ~ age", "binomial", "predict some rows' response perfectly"),
        ("retired ~ age", "poisson", "predict some rows' response perfectly"),
        ("y ~ w", "gamma", "family must be"),
    ],
)
def test_a_model_that_cannot_be_fitted_is_named(formula, family, message):
    with pytest.raises(ValueError, match=message):
        posterior(PEOPLE.assign(gap=PEOPLE.y.mask(PEOPLE.index == 5))).regress(formula, family)


def pairs_of_clusters(cases):
    rows = np.arange(3000)
    frame = pd.DataFrame({"h": rows // 200, "c": rows // 100, "ill": np.isin(rows, np.arange(cases) * 97)})
    return posterior(frame, strata="h", clusters="c", draws=4000)


@pytest.mark.parametrize("cases", [0, 1, 5])
def test_a_rare_share_has_korn_and_graubards_interval(cases):
    post = pairs_of_clusters(cases)
    share = post.proportion("ill")
    size = share.value * (1 - share.value) / share.se**2 if cases else 3000
    size = min(size, 3000) * (stats.t.ppf(0.975, 2999) / stats.t.ppf(0.975, 15)) ** 2
    seen = size * cases / 3000
    expected = (
        stats.beta.ppf(0.025, seen, size - seen + 1) if cases else 0,
        stats.beta.ppf(0.975, seen + 1, size - seen),
    )
    assert share.interval() == pytest.approx(expected)
    assert 0.001 < expected[1] < 0.006
    assert post.mean("ill").interval() == pytest.approx(expected)
    assert post.proportion("ill", False).interval() == pytest.approx((1 - expected[1], 1 - expected[0]))


def test_a_rare_count_has_its_shares_interval():
    post = posterior({"g": ["a"] + ["b"] * 99, "w": 10}, "w")
    assert post.total("g", "a").interval() == pytest.approx(
        1000 * np.array(post.proportion("g", "a").interval())
    )


def test_a_column_is_a_share_in_every_domain_or_in_none():
    means = posterior({"y": [1] * 5 + [2] * 5, "g": list("aaaaabbbbb")}).mean("y", by="g")
    assert [each.interval() for each in means.values()] == [(1, 1), (2, 2)]


def test_a_census_has_no_error_whatever_is_known():
    post = pk.survey.posterior(
        PEOPLE, population=400, known_means={"y": (66, 67)}, known_shares={"sex": {"f": 0.5}}
    )
    assert post.mean("w").se == pytest.approx(0, abs=0.02)
