"""Real surveys, beside the results of R's survey package."""

import json

import numpy as np
import pandas as pd
import pytest
from test_survey_facts import posterior


@pytest.fixture(scope="module")
def reference(shared):
    entries = json.loads((shared / "data/survey_reference.json").read_text())
    return {
        name: entry | {"frame": pd.read_csv(shared / "data" / entry["file"])}
        for name, entry in entries.items()
    }


def assert_agrees(estimate, theirs):
    assert estimate.value == pytest.approx(theirs["value"], rel=1e-6)
    assert estimate.se == pytest.approx(theirs["se"], rel=0.1)


@pytest.mark.parametrize("seed", [1, 2])
def test_raked_nhanes(reference, seed):
    r = reference["nhanes_raked"]
    post = posterior(r["frame"], **r["options"], draws=2000, rng=seed)
    assert (post.weights / r["frame"].WTMEC2YR).agg(["min", "max"]).tolist() == pytest.approx(
        [0.88, 1.41], abs=0.005
    )
    for column, estimate in post.mean([*r["mean"]], missing="drop").items():
        assert_agrees(estimate, r["mean"][column])
    by_gender = post.mean("diab", by="Gender", missing="drop")
    for gender, estimate in by_gender.items():
        assert_agrees(estimate, r["diab_by_Gender"][gender])
    assert_agrees(by_gender["male"] - by_gender["female"], r["diab_male_less_female"])
    for model in (key for key in r if "~" in key):
        family, formula = model.split(" ", 1)
        for pair in zip(
            post.regress(formula, family, missing="drop").values(), r[model].values(), strict=True
        ):
            assert_agrees(*pair)


def test_nhanes_without_facts(reference):
    r = reference["nhanes_raked"]
    post = posterior(
        r["frame"].assign(child=r["frame"].Age < 12), "WTMEC2YR", "SDMVSTRA", "SDMVPSU", draws=8000
    )
    assert post.mean("diab", missing="drop").deff == pytest.approx(r["deff_of_diab_without_facts"], rel=0.05)
    rare = post.mean("diab", by="child", missing="drop")[True]
    # R lets the effective size pass the number of rows, which here it does by a tenth.
    assert rare.interval() == pytest.approx(r["diab_under_12_interval_without_facts"], rel=0.1)


@pytest.mark.parametrize(
    ("bounds", "key"),
    [(None, "share_of_q1_Approve"), ((0.5, 2), "the same with weight_bounds (0.5, 2), by logit")],
)
def test_a_raked_poll(reference, bounds, key):
    r = reference["pew_complete_rows"]
    frame = r["frame"].dropna(subset=["sex", "recage", "receduc"])
    post = posterior(frame, **r["options"], weight_bounds=bounds, draws=2000)
    assert_agrees(post.proportion("q1", "Approve", missing="drop"), r[key])


def test_the_american_community_surveys_replicates(reference):
    r = reference["acs_replicates"]
    post = posterior(r["frame"], **r["options"] | {"replicate_scale": "acs"})
    for estimate, theirs in [
        (post.mean("AGE"), r["mean"]["AGE"]),
        (post.proportion("SEX", "Male"), r["share_of_SEX_Male"]),
    ]:
        assert (estimate.value, estimate.se) == pytest.approx((theirs["value"], theirs["se"]), rel=1e-6)


@pytest.mark.parametrize("calibration", ["design", "poststratify_stype", "calibrate_stype_api99_raking"])
@pytest.mark.parametrize(
    ("name", "design", "tolerance"),
    [
        ("apisrs", {}, 0.1),
        ("apistrat", {"strata": "stype"}, 0.1),
        ("apiclus1", {"clusters": "dnum"}, 0.2),  # R linearises, which is rough with 15 clusters.
    ],
)
def test_the_california_schools(shared, name, design, tolerance, calibration):
    reference = json.loads((shared / "data/api_reference.json").read_text())
    facts = {"stype": reference["truth"]["N_stype"], "api99": reference["truth"]["total_api99"]}
    known = {column: value for column, value in facts.items() if column in calibration}
    post = posterior(
        shared / f"data/{name}.csv", "pw", population="fpc", **design, known_totals=known, draws=8000
    )
    estimates = {
        "mean_api00": post.mean("api00"),
        "mean_meals": post.mean("meals"),
        "prop_awards": post.proportion("awards"),
        "prop_sch.wide": post.proportion("sch.wide"),
        "total_enroll": post.total("enroll"),
        "quantile_api00": post.quantile("api00", [0.25, 0.5, 0.75]),
        "ratio_api00_api99": post.ratio("api00", "api99"),
        "mean_api00_by_stype": post.mean("api00", by="stype"),
        "mean_api00_by_awards": post.mean("api00", by="awards"),
    }
    for key, estimate in estimates.items():
        r = reference[name][calibration][key]
        np.testing.assert_allclose(estimate.value, r["est"], rtol=1e-6, err_msg=key)
        np.testing.assert_allclose(estimate.se, r["se"], rtol=tolerance, err_msg=key)
