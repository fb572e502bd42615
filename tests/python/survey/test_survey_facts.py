"""Raking, and facts as people have them. The truth is iterative proportional fitting, or a formula."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
import survey_coverage
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import polyakit as pk
from polyakit._native import core

matplotlib.use("agg")


def posterior(*arguments, **options):
    return pk.survey.posterior(*arguments, **{"rng": 1, "workers": 1, "draws": 400} | options)


def make_people(n=400):
    rng = np.random.default_rng(3)
    frame = pd.DataFrame({"sex": rng.choice(["f", "m"], n), "edu": rng.choice(list("abcd"), n)})
    frame["age"] = rng.choice(["young", "mid", "old"], n, p=[0.2, 0.4, 0.4])
    frame["w"] = rng.choice([10.0, 20, 40], n)
    frame["y"] = 50 + frame.w / 2 + 5 * (frame.sex == "f") + rng.normal(0, 5, n)
    return frame.assign(retired=(frame.age == "old") & (rng.random(n) < 0.4))


PEOPLE = make_people()


def ages(*values):
    return dict(zip(["young", "mid", "old"], values, strict=True))


def fitted(frame, weights, targets):
    weights = np.array(weights, float)
    margins = [
        ((frame[column] == key).to_numpy(), value)
        for column in targets
        for key, value in targets[column].items()
    ]
    for rows, value in margins * 100:
        weights[rows] *= value / (weights[rows].sum() or 1)
    return weights


def heavy_share(**options):
    frame = pd.DataFrame({"sex": np.tile(["f", "m"], 80), "w": np.repeat([100, 300], 80)})
    post = posterior(frame, "w", known_totals={"sex": {"f": 20_000, "m": 20_000}}, draws=8000, **options)
    return post.proportion("w", 300)


def test_non_response_keeps_the_ratios_of_unequal_weights():
    heavy = heavy_share()
    assert heavy.value == pytest.approx(0.75)
    assert heavy.se == pytest.approx(0.375 / np.sqrt(160), rel=0.05)  # The delta method's.


def test_non_response_leaves_the_polya_posterior_its_variance():
    """The truth is by importance sampling, over the heavy rows' part of each sex's multipliers."""
    parts = np.random.default_rng(0).beta(40, 40, (2, 200_000))
    f, m = 1 + 2 * parts
    density, shares = stats.beta(80, 80).pdf(m / (f + m)) / (f + m), (3 * parts / [f, m]).mean(axis=0)
    heavy = heavy_share(concentration=1)
    assert heavy.value == pytest.approx(np.average(shares, weights=density), abs=4 * heavy.mcse)
    assert heavy.se**2 == pytest.approx(np.cov(shares, aweights=density), rel=0.08)


@pytest.mark.parametrize(
    ("weights", "strata", "kind", "facts"),
    [
        (PEOPLE.w, None, "totals", {"sex": {"f": 7300, "m": 6700}}),
        (25.0, None, "totals", {"sex": {"f": 6500, "m": 6000}}),
        (25.0, "age", "shares", {"age": ages(0.3, 0.35, 0.35)}),
        (np.exp(PEOPLE.y / 8), None, "shares", {"age": ages(0.4, 0.3, 0.3)}),
        (PEOPLE.w, None, "shares", {"age": ages(0, 0.5, 0.5), "sex": {"f": 0.6, "m": 0.4}}),
        (PEOPLE.w, None, "totals", {"age": ages(0, 5e8, 4e8), "sex": {"f": 6e8, "m": 3e8}}),
        (PEOPLE.w, None, "totals", {"sex": {"f": 9000}}),
    ],
)
def test_the_weights_and_every_draw_are_raked(weights, strata, kind, facts):
    frame = PEOPLE.assign(w=weights)
    post = posterior(frame, "w", strata, **{f"known_{kind}": facts})
    size = frame.w.sum() if kind == "shares" else 1
    np.testing.assert_allclose(post.weights, size * fitted(frame, frame.w, facts), rtol=1e-9)
    assert post.mean("y").value == pytest.approx(np.average(frame.y, weights=post.weights))
    free = posterior(frame, "w", strata).replicate_weights(3)
    for (_, raked), (_, drawn) in zip(post.replicate_weights(3).items(), free.items(), strict=True):
        size = drawn.sum() if kind == "shares" else 1
        np.testing.assert_allclose(raked, size * fitted(frame, drawn, facts), rtol=1e-8)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(12, 150), st.integers(2, 12), st.sampled_from([0.3, 1, 2.5]))
def test_whatever_some_positive_weights_meet_is_met_in_every_draw(seed, rows, levels, pull):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.integers(levels, size=rows), "b": rng.integers(3, size=rows)})
    frame = frame.assign(x=rng.lognormal(size=rows), w=rng.lognormal(size=rows), c=np.arange(rows) % 6)
    hidden = pd.Series(rng.lognormal(0, pull, rows))
    counts = {column: hidden.groupby(frame[column]).sum() for column in "ab"}
    post = posterior(frame, "w", clusters="c", known_totals=counts | {"x": hidden @ frame.x}, draws=64)
    weights = post.replicate_weights()
    assert (weights > 0).all(axis=None)
    np.testing.assert_allclose(frame.x @ weights, hidden @ frame.x, rtol=1e-7)
    for column, known in counts.items():
        np.testing.assert_allclose(weights.groupby(frame[column]).sum().div(known, axis=0), 1, rtol=1e-6)


def test_a_known_population_keeps_its_size_beside_a_total():
    post = posterior(PEOPLE, population=10_000, known_totals={"y": 650_000})
    assert (post.weights.sum(), post.mean("y").value) == pytest.approx((10_000, 65))


def test_shares_add_no_variance_to_a_size_that_the_design_fixes():
    post = posterior(PEOPLE.assign(one=1), population=10_000, known_shares={"age": ages(0.5, 0.3, 0.2)})
    assert post.total("one").interval() == pytest.approx((10_000, 10_000))


@pytest.mark.parametrize("bounds", [(0.6, 1.8), (0.6, None), (None, 1.8)])
def test_bounds_hold_by_the_logit_form(bounds):
    facts = {"known_shares": {"age": ages(0.32, 0.34, 0.34)}, "known_means": {"y": 70}}
    free, bounded = (
        posterior(PEOPLE, "w", **facts, weight_bounds=each).weights / PEOPLE.w for each in (None, bounds)
    )
    low, high = bounds[0] or 0, bounds[1] or np.inf
    assert not free.between(low, high).all()
    assert bounded.between(low, high).all()
    assert np.average(PEOPLE.y, weights=bounded * PEOPLE.w) == pytest.approx(70)
    link = np.log(bounded - low) - (np.log(high - bounded) if bounds[1] else 0)
    assert np.linalg.lstsq(pd.get_dummies(PEOPLE[["y", "age"]], dtype=float), link, rcond=None)[1] < 1e-15


@pytest.mark.parametrize("ends", [(-1, 0.5), (0.2, 0.2001), (3, 9), (-np.inf, -30), (0.5, np.inf)])
def test_the_truncated_normal_has_its_law(ends):
    """A second, correlated coordinate turns the set against the axes."""
    row = np.array([0.6, 0.8])
    finite = np.isfinite(ends)
    start = row * np.mean(np.clip(ends, -31, 10))
    draws = core.survey.truncated_normal(
        np.array([-row, row])[finite], (np.array(ends) * [-1, 1])[finite], start, 20_000, 1
    )[::4]
    assert stats.kstest(draws @ row, stats.truncnorm(*ends).cdf).pvalue > 1e-3
    assert stats.kstest(draws @ [0.8, -0.6], "norm").pvalue > 1e-3


@pytest.mark.parametrize(
    "facts",
    [
        {"known_shares": {"age": ages((0.3, 0.32), (0.3, 0.36), (0.3, 0.4))}},
        {"known_shares": {"age": {"young": (None, 0.0005)}}},
        {"known_shares": {"age": {"young": (0.4, 0.5)}}, "strata": "age"},
        {"known_shares": {"age": {"young": (0.37, 0.6)}}, "weight_bounds": (0.5, 2)},
        {"known_shares": {"sex": {"f": 0.5, "m": (0.5, 0.6)}}},
        {"known_totals": {"sex": {"f": (9000, 9100), "m": (8000, None)}}},
        {"known_means": {"y": (78, 79)}},
    ],
)
def test_ranges_hold_in_every_draw_though_they_fight_the_data(facts):
    post = posterior(PEOPLE, "w", **facts)
    weights = post.replicate_weights().assign(own=post.weights)
    for fact in post.facts.itertuples():
        values = PEOPLE.y if fact.statistic == "mean" else (PEOPLE[fact.column] == fact.category) * 1.0
        drawn = values @ weights / (1 if fact.statistic == "count" else weights.sum())
        low, high = np.broadcast_to(fact.given, 2)
        assert drawn.between(low - 1e-8, high + 1e-8).all()


def test_a_range_that_no_draw_reaches_changes_nothing():
    wide, free = posterior(PEOPLE, "w", known_means={"y": (40, 90)}), posterior(PEOPLE, "w")
    np.testing.assert_allclose(wide.weights, PEOPLE.w)
    np.testing.assert_allclose(wide.mean("w").draws, free.mean("w").draws, rtol=1e-3)


def test_whole_percents_that_sum_to_99_are_reconciled_within_their_rounding():
    facts = posterior(PEOPLE, known_shares={"age": ages(0.3, 0.35, 0.34)}).facts
    assert facts.given.tolist() == [0.3, 0.35, 0.34]
    np.testing.assert_allclose(facts.used, facts.given / 0.99)
    np.testing.assert_allclose(facts.before, [(PEOPLE.age == each).mean() for each in facts.category])
    used = posterior(PEOPLE, known_shares={"age": ages(0.9, 0.05, 0.04)}).facts.used
    assert (used.sum(), used[0]) == pytest.approx((1, 0.905))


def test_counts_that_differ_by_rounding_are_reconciled():
    post = posterior(PEOPLE, known_totals={"sex": {"f": 5200, "m": 4800}, "age": ages(3000, 3500, 3501)})
    assert 10_000 < post.weights.sum() < 10_001
    assert (post.facts.used - post.facts.given).abs().max() < 0.5
    np.testing.assert_allclose(post.total("sex").value, post.facts.used[:2])


def two_way_margins(places):
    cells = pd.MultiIndex.from_product(
        [["young", "mid", "old"], [*"fm"], [*"abcd"]], names=["age", "sex", "edu"]
    )
    shares = pd.Series(np.random.default_rng(0).dirichlet(np.full(24, 9)), cells)
    pairs = [("age", "sex"), ("age", "edu"), ("sex", "edu")]
    return {pair: shares.groupby(list(pair)).sum().round(places).to_dict() for pair in pairs}


@pytest.mark.parametrize("places", [2, 3, 5])
def test_rounded_two_way_margins_are_reconciled(places):
    post = posterior(PEOPLE, "w", known_shares=two_way_margins(places))
    assert 0 < (post.facts.used - post.facts.given).abs().max() <= 0.5001 * 10**-places
    for fact in post.facts.itertuples():
        inside = (PEOPLE[list(fact.column)] == fact.category).all(axis=1)
        assert np.average(inside, weights=post.weights) == pytest.approx(fact.used)


def shifted_margins():
    margins = two_way_margins(3)
    margins["age", "sex"]["old", "f"] += 0.02
    margins["age", "sex"]["mid", "f"] -= 0.02
    return margins


EDUCATION = {"edu": dict.fromkeys("abcd", 0.25), "sex": {"f": 0.5, "m": 0.5}}


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"known_shares": {"age": ages(0.3, 0.35, 0.32)}}, "cover every category, but sum to 0.97"),
        (
            {"known_totals": {"sex": {"f": 5200, "m": 4800}, "age": ages(3000, 3500, 3600)}},
            "'sex' sum to 10000, but .* 'age' sum to 10100",
        ),
        (
            {"known_shares": shifted_margins()},
            r"^the known shares of \('mid', 'f'\), \('mid', 'm'\) in .* sum to .* sum to",
        ),
        (
            {"known_shares": {"edu": dict.fromkeys("abc", 0.333)}},
            "sum to 0.999.* 'd'; mark such values as missing",
        ),
        (
            {"known_totals": {"sex": {"f": 500, "m": 500}, "edu": dict.fromkeys("abc", 333)}},
            "sum to 999.* 'd'; .* give each a count",
        ),
        ({"known_shares": {"age": {"old": 0.7, "mid": 0.5}}}, "sum to 1.2, which is more"),
        (
            {"known_shares": EDUCATION | {"age": ages(0.4, 0.4, 0.2), "retired": {True: 0.3}}},
            r"only 0 to 0.2, .* all of the known share of 'old' in 'age' \(0.2\) [^(]* 'retired' \(0.3\)$",
        ),
        ({"known_shares": EDUCATION | {"age": {"old": 0.2}, "retired": {True: 0.2}}}, "no weight to rows"),
        ({"known_totals": {"age": {"old": 200}, "retired": {True: (300, None)}}}, "only 0 to 200"),
        ({"known_shares": {("age", "retired"): {("young", True): 0.1}}}, "absent from the sample"),
        (
            {"known_totals": {"sex": {"f": 52_000, "m": 48_000}}, "weight_bounds": (0.5, 2)},
            "cannot reach a population of 100000",
        ),
    ],
)
def test_a_conflict_names_the_fewest_facts_with_their_sums_or_reach(facts, message):
    with pytest.raises(pk.InfeasibleError, match=message) as error:
        posterior(PEOPLE, "w", **facts)
    assert len(str(error.value)) < 400


def test_the_reach_under_bounds_is_that_of_a_linear_programme():
    shares = PEOPLE.w / PEOPLE.w.sum()
    most = -optimize.linprog(-shares * PEOPLE.y, A_eq=[shares], b_eq=[1], bounds=(0.5, 2)).fun
    with pytest.raises(
        pk.InfeasibleError, match=rf"to {most:.6g}, .* of the known mean of 'y' \(75\) and weight_bounds"
    ):
        posterior(
            PEOPLE,
            "w",
            known_means={"y": 75},
            known_shares={"sex": {"f": (0.1, 0.9)}},
            weight_bounds=(0.5, 2),
        )
    weights = posterior(PEOPLE, "w", known_means={"y": most - 0.01}, weight_bounds=(0.5, 2)).weights
    assert (weights / PEOPLE.w).between(0.5, 2).all()


def test_a_category_that_is_known_to_be_empty_is_certain():
    post = posterior(PEOPLE, known_shares={"age": ages(0, 0.5, 0.5)})
    assert post.proportion("age")["young"].interval() == (0, 0)
    assert list(post.mean("y", by="age")) == ["mid", "old"]
    assert post.facts.before[0] == pytest.approx((PEOPLE.age == "young").mean())


def test_a_fact_holds_among_the_rows_that_have_a_value_only_on_request():
    frame = PEOPLE.assign(age=PEOPLE.age.mask(PEOPLE.index < 30), y=PEOPLE.y.mask(PEOPLE.index % 9 == 0))
    facts = {
        "known_totals": {"age": ages(3000, 3500, 3500), "sex": {"f": 5200, "m": 4800}},
        "known_means": {"y": 66},
    }
    with pytest.raises(ValueError, match=r"'y' is missing .* set missing to 'drop'"):
        posterior(frame, "w", **facts)
    post = posterior(frame, "w", **facts, missing="drop")
    assert post.proportion("age", missing="drop").value.to_dict() == pytest.approx(ages(0.3, 0.35, 0.35))
    assert post.mean("y", missing="drop").interval() == pytest.approx((66, 66))
    assert post.total("sex").value.tolist() == pytest.approx([5200, 4800])
    low, high = post.total("age", "young", missing="drop").interval()
    assert low < post.weights[frame.age == "young"].sum() < high < 3000


def test_rows_of_weight_zero_need_no_value():
    frame = PEOPLE.copy()
    frame.loc[::5, ["w", "y", "age"]] = [0, np.nan, None]
    post = posterior(frame, "w", known_means={"y": 66}, known_shares={"age": ages(0.3, 0.3, 0.4)})
    assert post.mean("y").value == pytest.approx(66)


@pytest.mark.parametrize(("level", "known"), [(0.99, (998.5, None)), (0.01, (None, 0.5)), (0.5, (None, 400))])
def test_an_open_ended_quantile_is_accepted(level, known):
    estimate = posterior({"x": np.arange(1000)}, known_quantiles={"x": {level: known}}).quantile("x", level)
    assert (known[0] or 0) <= estimate.draws.min() <= estimate.draws.max() <= (known[1] or 999)


def test_the_picture_shows_each_fact_before_and_after():
    figure = posterior(PEOPLE, "w", known_shares={"sex": {"f": 0.7}}, known_means={"y": 66}).plot()
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["mean of y", "sex: f"]
    before, after = (line.get_xdata() for line in figure.axes[0].lines[1:])
    share = np.average(PEOPLE.sex == "f", weights=PEOPLE.w)
    assert before[1] == pytest.approx((share - 0.7) / np.sqrt(share * (1 - share)))
    np.testing.assert_allclose(after, 0, atol=1e-9)
    assert len(posterior(PEOPLE).plot().axes) == 1


@pytest.mark.parametrize("name", ["non-response/kinds", "opt-in/40", "15x2/14", "pairs/ranges", "15x2/rare"])
def test_intervals_cover_and_no_sample_is_refused(name):
    overall, _, _, domain, *_, refused = survey_coverage.study(name, survey_coverage.made_up(), 100)
    assert min(overall, domain) >= 88  # Three Monte Carlo errors below 95.
    assert refused == 0


@pytest.mark.parametrize("columns", [[], ["m0"], ["m0", "m1"], ["m0", "m1", "m2"]])
def test_pairs_of_clusters_take_any_number_of_margins(columns):
    population, rng = survey_coverage.made_up(), np.random.default_rng(0)
    shares = {column: population[column].value_counts(normalize=True) for column in ["kind", *columns]}
    for _ in range(10):
        rows, design = survey_coverage.DESIGNS["15x2"](population, rng)
        post = posterior(
            population.iloc[rows].assign(**design), "w", "h", "psu", known_shares=shares, draws=64
        )
        assert post.mean("y").df > 10
