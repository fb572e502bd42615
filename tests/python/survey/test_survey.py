import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import polyakit as pk
from polyakit.survey import posterior, synthetic_populations

matplotlib.use("agg")


def make_sample(strata=3, clusters=12, rows=3, fraction=0.25):
    rng = np.random.default_rng(0)
    frame = pd.MultiIndex.from_product(
        [range(strata), range(clusters), range(rows)], names=list("hcr")
    ).to_frame(False)
    x = rng.normal(size=len(frame)) + np.repeat(rng.normal(size=strata * clusters), rows)
    return frame.assign(
        x=x,
        y=20 + 3 * x + frame.h + rng.normal(size=x.size),
        w=rng.uniform(2, 8, x.size),
        g=rng.choice(["a", "b", "c"], x.size),
        N=clusters / fraction,
    ).sample(frac=1, random_state=0)


SAMPLE = make_sample()
DESIGN = {"weights": "w", "strata": "h", "clusters": "c", "population": "N", "rng": 1}


def textbook_se(frame, values):
    totals = (frame.w * values).groupby([frame.h, frame.c]).sum().groupby("h")
    return np.sqrt((totals.var() * totals.size() * (1 - totals.size() / frame.N.iloc[0])).sum())


def weighted_mean(weights, values):
    return np.average(values, weights=weights)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ({}, {}),
        ({"fraction": 0.9}, {}),
        ({"strata": 20, "clusters": 2}, {}),
        ({"strata": 5, "clusters": 4, "fraction": 0.01}, {}),
        ({"strata": 300, "clusters": 2, "rows": 1}, {}),
        ({}, {"weight_bounds": (0.5, 2)}),
    ],
)
def test_a_total_has_the_textbook_estimate_and_error(shape, options):
    frame = make_sample(**shape)
    post = posterior(frame, **DESIGN, **options, draws=8000)
    for estimate, values in [
        (post.total("y"), frame.y),
        (post.total("y", by="g")["b"], frame.y * (frame.g == "b")),
    ]:
        assert estimate.value == pytest.approx(frame.w @ values)
        assert estimate.se == pytest.approx(textbook_se(frame, values), rel=0.04)
    replicates = post.replicate_weights(8000)
    assert (replicates > 0).all(axis=None)
    assert (frame.y @ replicates).var() * replicates.attrs["scale"] == pytest.approx(post.total("y").se ** 2)


@pytest.mark.parametrize(("units", "fraction"), [(5, 0), (40, 0), (6, 0.9), (6, 0.9995)])
def test_the_multipliers_are_dirichlet(units, fraction):
    shape = ((units - 1) / (1 - fraction) - 1) / units
    post = posterior(
        {"y": range(units)}, population=units / fraction if fraction else None, draws=50_000, rng=1
    )
    weights = post.replicate_weights(50_000).to_numpy()
    shares = weights / weights.sum(axis=0)
    assert stats.kstest(shares.ravel(), stats.beta(shape, shape * (units - 1)).cdf).pvalue > 1e-3
    # Units 0 and 4 come from one pair of normals, and neighbouring draws from one batch.
    assert stats.kstest(shares[0] / (shares[0] + shares[4]), stats.beta(shape, shape).cdf).pvalue > 1e-3
    assert abs(np.corrcoef(shares[0, 1:], shares[0, :-1])[0, 1]) < 0.02


def test_concentration_one_is_the_plain_polya_posterior():
    frame = {"y": [1, 1, 1, 0, 0, 0, 0, 0]}
    estimate = posterior(frame, population=16, concentration=1, draws=40_000, rng=1).mean("y")
    assert stats.kstest(estimate.draws, stats.beta(3, 5).cdf).pvalue > 1e-3
    assert estimate.interval(0.9) == pytest.approx(stats.beta(3, 5).interval(0.9), abs=0.005)


def test_concentration_conditions_the_polya_posterior_about_the_raked_weights():
    """Each group's weights are a Dirichlet of their own, given the groups' shares."""
    frame = pd.DataFrame({"g": list("aaabbbbb"), "y": [1, 0, 0, 0, 0, 0, 0, 0], "w": 10})
    post = posterior(frame, "w", known_totals={"g": {"a": 90, "b": 30}}, concentration=1, draws=20_000, rng=1)
    assert stats.kstest(post.total("y").draws / 90, stats.beta(1, 2).cdf).pvalue > 1e-3
    with pytest.raises(ValueError, match="leave concentration out"):
        posterior(frame, clusters="g", known_shares={"g": {"a": 0.7}}, concentration=1)


@pytest.mark.parametrize("concentration", [None, 1])
def test_a_range_conditions_as_rejection_does(concentration):
    free = posterior(SAMPLE, **DESIGN, concentration=concentration, draws=40_000)
    x, y = free.mean("x").draws, free.mean("y").draws
    known = (x.mean() + (-0.05 if concentration else 0.05), x.mean() + 0.3)
    post = posterior(SAMPLE, **DESIGN, known_means={"x": known}, concentration=concentration, draws=8000)
    estimate = post.mean("y")
    assert stats.ks_2samp(estimate.draws[::2], y[(x > known[0]) & (x < known[1])]).pvalue > 1e-3


@pytest.mark.parametrize("options", [{}, {"weight_bounds": (0.5, 2)}])
def test_a_narrow_range_acts_as_an_equality_and_a_wide_one_as_nothing(options):
    frame = make_sample(strata=30, clusters=2)
    centre = weighted_mean(frame.w, frame.x)

    def se(**known):
        return posterior(frame, **DESIGN, **options, known_means=known).mean("y").se

    assert se(x=(centre - 0.001, centre + 0.001)) == pytest.approx(se(x=centre), rel=0.08)
    assert se(x=(centre - 0.9, centre + 0.9)) == pytest.approx(se(), rel=0.1)
    known = posterior(frame, **DESIGN, **options, known_means={"x": (centre - 0.02, centre + 0.02)}).mean("x")
    assert known.draws.std() == pytest.approx(0.04 / np.sqrt(12), rel=0.08)
    assert known.interval(0.999) == (centre - 0.02, centre + 0.02)


@pytest.mark.parametrize("shape", [{}, {"strata": 20, "clusters": 2}])
def test_the_weights_are_positive_and_meet_every_fact(shape):
    frame = make_sample(**shape)
    total, median = 1.02 * frame.w @ frame.y, frame.x.median() + 0.01
    weights = posterior(
        frame,
        **DESIGN,
        known_means={"x": (None, frame.x.mean() + 0.1), "r": (0.99, 1.01)},
        known_totals={"y": total, "g": {"c": (150, 190)}},
        known_shares={"g": {"a": 0.35}},
        known_quantiles={"x": {0.5: median}},
        weight_bounds=(0.2, 3),
    ).weights
    assert weights.index.equals(frame.index)
    assert (weights / frame.w).between(0.2, 3).all()
    assert weights @ frame.y == pytest.approx(total)
    assert 150 < weights @ (frame.g == "c") < 190
    assert weighted_mean(weights, frame.g == "a") == pytest.approx(0.35)
    assert weighted_mean(weights, frame.x <= median) == pytest.approx(0.5)
    assert weighted_mean(weights, frame.x) < frame.x.mean() + 0.1
    assert 0.99 < weighted_mean(weights, frame.r) < 1.01


def test_standard_errors_match_the_errors_when_facts_are_many():
    rng = np.random.default_rng(0)
    squares = []
    for _ in range(120):
        frame = pd.DataFrame(rng.normal(size=(30, 7)), columns=list("yabcdef"))
        post = posterior(frame, known_means=dict.fromkeys("abcdef", 0), draws=101, rng=rng)
        estimate = post.mean("y")
        assert post.replicate_weights().attrs["scale"] == pytest.approx(
            estimate.se**2 / estimate.draws.var(ddof=1)
        )
        # Given the weights, the error's variance is known.
        squares.append([(post.weights**2).sum() / 30**2, estimate.se**2, estimate.draws.var()])
    true, claimed, uncorrected = np.mean(squares, axis=0)
    assert claimed == pytest.approx(true, rel=0.1)
    assert uncorrected < 0.75 * true


def test_a_known_median_on_a_coarse_scale_only_brackets_the_share():
    frame = pd.DataFrame({"x": np.repeat([1, 2, 3], [30, 40, 30])})
    post = posterior(frame, known_quantiles={"x": {0.5: 2}}, rng=1)
    np.testing.assert_allclose(post.proportion("x").value, [0.3, 0.4, 0.3], atol=0.01)
    assert set(post.quantile("x", 0.5).draws) == {2}


def test_a_category_spelt_two_ways_is_merged_or_refused():
    post = posterior({"g": ["\u00e9", "e\u0301 ", "b", "b"]}, known_shares={"g": {"\u00c9": 0.6}}, rng=1)
    assert post.proportion("g").value.tolist() == pytest.approx([0.4, 0.6])
    twins, known = ["east", "EAST", "west", "west"], {"g": {"East": 0.6}}
    with pytest.warns(UserWarning, match="'EAST' as 'east'"):
        assert posterior({"g": twins}, known_shares=known).weights.tolist() == pytest.approx(
            [1.2, 1.2, 0.8, 0.8]
        )
    with pytest.raises(ValueError, match="both 'east', 'EAST'"):
        posterior({"g": pd.Categorical(twins)}, known_shares={"g": {"east": 0.6}})


def test_rounded_shares_of_every_category_are_accepted():
    post = posterior(SAMPLE, **DESIGN, known_shares={"g": {"a": 0.333, "b": 0.333, "c": 0.333, "d": 0}})
    np.testing.assert_allclose(post.proportion("g").value, 1 / 3)


def test_each_statistic_is_its_definition_in_every_draw():
    post = posterior(SAMPLE.assign(high=SAMPLE.y > 21), **DESIGN, known_means={"x": 0}, draws=40)
    definitions = [
        (post.mean("y", by="g"), lambda f, w: weighted_mean(w, f.y)),
        (post.total("y", by="g"), lambda f, w: w @ f.y),
        (post.ratio("x", "y", by="g"), lambda f, w: (w @ f.x) / (w @ f.y)),
        (post.proportion("high", by="g"), lambda f, w: weighted_mean(w, f.high)),
        (post.proportion("h", "1", by="g"), lambda f, w: weighted_mean(w, f.h == 1)),
        (
            post.quantile("y", 0.3, by="g"),
            lambda f, w: min(y for y in f.y if w @ (f.y <= y) >= 0.3 * w.sum()),
        ),
    ]
    replicates = post.replicate_weights()[SAMPLE.g == "b"]
    for estimates, function in definitions:
        expected = [
            function(SAMPLE.assign(high=SAMPLE.y > 21)[SAMPLE.g == "b"], w) for _, w in replicates.items()
        ]
        np.testing.assert_allclose(estimates["b"].draws, expected)
    np.testing.assert_allclose(post.apply(definitions[0][1], by="g").to_frame(), definitions[0][0].to_frame())


def test_several_estimates_are_labelled():
    post = posterior(SAMPLE, **DESIGN, draws=100)
    table = post.proportion("g", by=["h", "r"]).to_frame()
    assert (table.index.names, table.index[1], len(table)) == (["h", "r", "g"], (0, 0, "b"), 27)
    assert table.low.min() >= 0
    assert list(post.quantile("y", [0.25, 0.75])) == [0.25, 0.75]
    line = post.apply(lambda f, w: pd.Series(np.polyfit(f.x, f.y, 1, w=np.sqrt(w)), ["slope", "intercept"]))
    assert line["slope"].value == pytest.approx(3, abs=0.4)
    assert "slope" in repr(line)
    assert [label.get_text() for label in line.plot().axes[0].get_yticklabels()] == ["slope", "intercept"]
    assert "mean of y" in post.mean("y").plot().axes[0].get_xlabel()


def test_a_domain_of_one_unit_claims_no_precision():
    frame = pd.DataFrame({"y": [1, 2, 3, 9], "g": list("aaab")})
    alone = posterior(frame, rng=1).mean("y", by="g")["b"]
    np.testing.assert_equal([alone.value, alone.se, *alone.interval()], [9, np.nan, np.nan, np.nan])


def test_a_share_that_was_never_seen_is_not_certain():
    frame = pd.DataFrame({"g": np.repeat(["a", "b"], 20), "ill": np.arange(40) < 3})
    bound = stats.binomtest(0, 20).proportion_ci().high
    assert posterior(frame, rng=1).proportion("ill", by="g")["b"].interval() == pytest.approx((0, bound))
    assert posterior(frame, population=40).proportion("ill", by="g")["b"].interval() == (0, 0)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_do_not_matter(unit):
    def estimate(unit):
        frame = SAMPLE.assign(x=SAMPLE.x * unit, y=SAMPLE.y * unit, w=SAMPLE.w / unit)
        result = posterior(frame, **DESIGN, known_means={"x": (0.1 * unit, 0.2 * unit)}, draws=4000).mean("y")
        return result.value / unit, result.se / unit

    assert estimate(unit) == pytest.approx(estimate(1), abs=0.015)


def test_results_repeat_pickle_and_ignore_later_edits():
    frame = SAMPLE.copy()
    post = posterior(frame, **DESIGN, known_means={"x": 0}, draws=100, workers=2)
    frame.loc[:, "y"] = 0.0
    again = pickle.loads(
        pickle.dumps(posterior(SAMPLE, **DESIGN, known_means={"x": 0}, draws=100, workers=1))
    )
    assert np.array_equal(post.mean("y").draws, again.mean(" Y").draws)


@pytest.mark.parametrize("known", [0, (-0.1, 0.1)])
def test_the_draws_do_not_depend_on_the_workers_nor_the_value_on_the_seed(known):
    def mean(**options):
        return posterior(SAMPLE, **DESIGN | options, known_means={"x": known}, draws=100).mean("y")

    with ThreadPoolExecutor(2) as pool:
        assert np.array_equal(mean(workers=pool, chains=5).draws, mean(workers=1).draws)
    assert mean(rng=2).value == mean().value
    assert mean(rng=2).se != mean().se


def test_draws_that_are_made_again_equal_those_that_are_kept(monkeypatch):
    kept = posterior(SAMPLE, **DESIGN, known_means={"x": 0}, draws=100).replicate_weights()
    monkeypatch.setattr("polyakit.survey._multipliers._MOST_KEPT", 36 * 40)
    assert posterior(SAMPLE, **DESIGN, known_means={"x": 0}, draws=100).replicate_weights().equals(kept)


def test_no_array_has_a_number_for_each_row_and_draw():
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=20_000)})
    tracemalloc.start()
    post = posterior(frame, known_means={"x": 0}, rng=1, workers=1)
    assert post.quantile("x", 0.5).se > 0
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 2000 * 8 / 4


def test_a_category_absent_from_the_sample_is_named():
    with pytest.raises(pk.InfeasibleError, match="'c' is absent from the sample"):
        posterior({"g": list("aabb")}, known_shares={"g": {"a": 0.5, "b": 0.3, "c": 0.2}})


@pytest.mark.parametrize("mean", [8, 7, (None, 0.5)])
def test_an_unattainable_mean_is_named_with_its_range(mean):
    with pytest.raises(pk.InfeasibleError, match=r"mean of 'x'.* 1 to 7"):
        posterior({"x": [1, 2, 4, 7]}, known_means={"x": mean})


@pytest.mark.parametrize("mean", [0, -1.5])
def test_a_known_mean_need_not_be_positive(mean):
    post = posterior({"x": [-3, -2, -1, 1, 2, 4]}, known_means={"x": mean}, rng=1)
    assert post.mean("x").value == pytest.approx(mean)


@pytest.mark.parametrize("share", [0.5, 0.6])
def test_a_known_share_keeps_the_weights_within_its_group(share):
    frame = pd.DataFrame({"g": np.repeat(["a", "b"], 200), "w": np.repeat([1, 3, 2, 2], 100)})
    weights = posterior(frame, "w", known_shares={"g": {"a": share}}, rng=1).weights
    assert weights[100:200].mean() / weights[:100].mean() == pytest.approx(
        3, rel=0.02 if share == 0.5 else 0.25
    )


LONELY = pd.DataFrame({"h": list("AAAB"), "y": [1, 2, 3, 10], "N": [30, 30, 30, 10]})


def test_a_stratum_of_one_unit_is_named_with_the_options():
    with pytest.raises(ValueError, match=r"stratum 'B'.*'certainty'.*'collapse'"):
        posterior(LONELY, strata="h", population="N")
    for lonely, variance in [("certainty", 270), ("collapse", 0.9 * 4 * np.var([10, 20, 30, 100], ddof=1))]:
        total = posterior(LONELY, strata="h", population="N", lonely=lonely, draws=40_000, rng=1).total("y")
        assert (total.value, total.se**2) == pytest.approx((160, variance), rel=0.03)


def test_a_census_stratum_adds_no_variance():
    total = posterior(LONELY, strata="h", population={"A": 30, "B": 1}, draws=40_000, rng=1).total("y")
    assert total.value == pytest.approx(70, abs=0.3)
    assert total.se**2 == pytest.approx(270, rel=0.03)
    census = posterior(LONELY, population=4, known_means={"y": 4})
    assert (census.total("y").interval(), census.quantile("y", 0.5).value) == ((16, 16), 2)


def test_a_linear_function_of_a_known_mean_is_known():
    x = np.array([1, 2, 4, 7])
    estimate = posterior({"x": x, "y": 2 * x + 1}, known_means={"x": 3}, rng=1).mean("y")
    assert (estimate.value, estimate.se, *estimate.interval()) == pytest.approx((7, 0, 7, 7), abs=1e-9)


def test_a_missing_outcome_is_dropped_only_on_request():
    frame = pd.DataFrame({"y": [1, np.nan, 3, 5]}, index=list("pqrs"))
    post = posterior(frame, rng=1)
    with pytest.raises(ValueError, match=r"'y' is missing .* in row 'q'"):
        post.mean("y")
    assert post.mean("y", missing="drop").value == pytest.approx(3, abs=0.1)


GAPPY = SAMPLE.assign(gap=SAMPLE.w.mask(SAMPLE.index.isin([4, 9])), twin=SAMPLE.x, below=SAMPLE.w - 2.1)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        *[({role: "gap"}, ValueError, "'gap' is missing .* rows (4, 9|9, 4)") for role in [*DESIGN][:4]],
        ({"known_means": {"gap": 5}}, ValueError, "'gap' is missing"),
        ({"known_shares": {"gap": {5: 0.1}}}, ValueError, "'gap' is missing"),
        ({"known_means": {"twinn": 0}}, ValueError, "did you mean 'twin'"),
        ({"known_means": {"g": 0}}, ValueError, "'g' must hold numbers"),
        ({"known_means": {"x": np.nan}}, ValueError, "known mean of 'x' must be a finite"),
        ({"known_means": {"x": (1, 0)}}, ValueError, "low <= high"),
        ({"known_means": {"x": [1, 2, 3]}}, ValueError, "number or a .low, high. pair"),
        ({"known_means": [("x", 0)]}, TypeError, "known_means must be a mapping"),
        (
            {"known_means": {"x": 0, "twin": 0.1, "r": 1}},
            pk.InfeasibleError,
            r"of 'x' \(0\) and .* 'twin' \(0.1\)$",
        ),
        ({"known_means": {"x": 1.2}, "weight_bounds": (0.9, 1.1)}, pk.InfeasibleError, "and weight_bounds"),
        ({"known_shares": {"g": {"a": 35}}}, ValueError, "from 0 to 1"),
        ({"known_shares": {"g": None}}, TypeError, "shares of 'g' must be a mapping"),
        ({"known_shares": {"g": 0.5}}, TypeError, "shares of 'g' must be a mapping"),
        ({"known_shares": {"g": {"a": 0.5, "b": 0.3, "c": 0.1}}}, pk.InfeasibleError, "sum to 0.9"),
        (
            {"known_shares": {"g": {"a": 0.5, "b": 0.5}}, "clusters": None, "population": None},
            pk.InfeasibleError,
            "no weight to rows",
        ),
        ({"known_means": {"N": 50}}, pk.InfeasibleError, "fixes it at 48"),
        ({"known_shares": {"g": {"a": 0.3, "A": 0.4}}}, ValueError, "given twice"),
        ({"known_shares": {("g", "h"): {"a": 0.3}}}, ValueError, "must be a tuple of 2"),
        ({"known_totals": {"g": {"a": -1}}}, ValueError, "0 or more"),
        ({"missing": "omit"}, ValueError, "missing must be"),
        ({"method": "fast"}, ValueError, "method must be"),
        ({"workers": "all"}, TypeError, "workers must be"),
        ({"known_quantiles": {"x": {50: 0}}}, ValueError, "between 0 and 1"),
        ({"known_quantiles": {"x": {0.5: 99}}}, pk.InfeasibleError, "outside the range of the sample"),
        ({"known_totals": {"x": 1}, "weights": None, "population": None}, ValueError, "give weights or"),
        ({"weights": "below"}, ValueError, "'below' is negative in row"),
        ({"weights": SAMPLE.w}, TypeError, "by its name"),
        ({"population": 500}, ValueError, "each one's count"),
        ({"population": "w"}, ValueError, "changes within a stratum"),
        ({"population": {0: 50, 1: 50}}, ValueError, "no count for stratum 2"),
        ({"population": {0: 50, 1: 50, 2: 50, 3: 50}}, ValueError, "stratum 3, of which the sample has no"),
        ({"population": {0: 50, 1: 0.2, 2: 50}}, ValueError, "0.2 for stratum 1, where 12 were sampled"),
        ({"weight_bounds": (10, 50)}, ValueError, "multiples of the design weights"),
        ({"concentration": 0}, ValueError, "concentration"),
        ({"lonely": "adjust"}, ValueError, "lonely"),
        ({"draws": 10.5}, ValueError, "draws"),
        ({"draws": 10**12}, MemoryError, "draws"),
    ],
)
def test_bad_input_is_named_in_the_users_terms(options, error, message):
    with pytest.raises(error, match=message):
        posterior(GAPPY, **DESIGN | options)


@pytest.mark.parametrize("shape", [{}, {"fraction": 0.75}, {"strata": 20, "clusters": 2}])
def test_synthetic_populations_pool_to_the_textbook_estimate(shape):
    frame = make_sample(**shape)
    populations = synthetic_populations(frame, **DESIGN, replicates=1500, urns=4)
    assert (populations.counts.sum(axis=2) == round(frame.w.sum())).all()
    assert populations.counts.min() >= 0
    total = populations.total("y")
    assert total.value == pytest.approx(frame.w @ frame.y, abs=4 * total.mcse)
    assert total.se == pytest.approx(textbook_se(frame, frame.y), rel=0.1)
    pooled = populations.pool(populations.counts @ frame.y.to_numpy() / round(frame.w.sum()))
    assert pooled.interval() == pytest.approx(populations.mean("y").interval())
    assert populations.population(3, 1).y.sum() == pytest.approx(populations.counts[3, 1] @ frame.y)


def test_synthetic_populations_cope_with_small_domains():
    frame = pd.DataFrame({"y": [*range(17), 100, 200, 300], "g": [*"c", *"a" * 16, *"bbb"], "w": 50})
    populations = synthetic_populations(frame, "w", rng=1)
    assert populations.quantile("y", 0.5, by="g")["b"].value == pytest.approx(200, abs=15)
    means = populations.mean("y", by="g")
    assert means["b"].se == pytest.approx(58, rel=0.2)
    assert np.isnan(means["c"].se)


def test_synthetic_populations_need_a_size():
    with pytest.raises(ValueError, match="give size"):
        synthetic_populations({"y": [1, 2, 3]})
    populations = synthetic_populations({"y": [1, 2, 3]}, size=10**12, replicates=3, urns=2, rng=1)
    assert (populations.counts.sum(axis=2) == 10**12).all()
    with pytest.raises(ValueError, match=r"shape \(3, 2\)"):
        populations.pool([1, 2, 3])


@pytest.mark.parametrize("shape", [{}, {"strata": 20, "clusters": 2}])
def test_each_synthetic_population_meets_the_facts(shape):
    frame = make_sample(**shape).assign(w=lambda frame: 100 * frame.w)
    shares = {"a": 0.5, "b": 0.2, "c": 0.3}
    facts = {"known_shares": {"g": shares}, "known_means": {"x": 0.3}}
    populations = synthetic_populations(frame, **DESIGN, **facts, replicates=1000, urns=4)
    size = round(frame.w.sum())
    assert (populations.counts.sum(axis=2) == size).all()
    np.testing.assert_allclose(populations.counts @ frame.x.to_numpy() / size, 0.3, atol=1e-3)
    assert populations.population(7).g.value_counts(normalize=True).to_dict() == pytest.approx(
        shares, abs=1e-3
    )
    pooled, direct = populations.mean("y"), posterior(frame, **DESIGN, **facts).mean("y")
    assert pooled.value == pytest.approx(direct.value, abs=direct.se / 4)
    assert pooled.se == pytest.approx(direct.se, rel=0.15)


def test_synthetic_populations_pool_vectors():
    populations = synthetic_populations(SAMPLE, **DESIGN, replicates=50)
    pooled = populations.pool(populations.counts @ SAMPLE[["x", "y"]].to_numpy() / round(SAMPLE.w.sum()))
    np.testing.assert_allclose(pooled.to_frame(), populations.mean(["x", "y"]).to_frame())


def test_a_huge_population_comes_as_a_scale_model():
    frame = pd.DataFrame({"y": np.tile([0, 1], 50), "w": 3e6})
    populations = synthetic_populations(frame, "w", replicates=2, urns=2, rng=1)
    with pytest.warns(UserWarning, match="300,000,000 members are scaled to 1,000,000 rows"):
        model = populations.population(0)
    assert (len(model), model.attrs["members_per_row"]) == (10**6, 300)
    assert model.y.mean() == pytest.approx(populations.counts[0, 0] @ frame.y / 3e8, abs=1e-4)
    assert len(populations.population(1, 1, size=500)) == 500
