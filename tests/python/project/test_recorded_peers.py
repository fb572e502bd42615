"""Beside what R's packages and CmdStan gave on made-up inputs. cases/peers/README.md says how they ran."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import polyakit as pk
from polyakit import rcompat

CASES = Path(__file__).parents[1] / "cases" / "peers"
LIMIT = 4.5  # In Monte Carlo standard errors.


def recorded(name):
    return json.loads((CASES / f"{name}.json").read_text())


POLYAPOST = recorded("polyapost")
COMBINERS = recorded("parallelMCMCcombine")
SURVEY = recorded("survey")
STANSUMMARY = recorded("cmdstan/stansummary")
CONSTRAINED = POLYAPOST["constrained"]
ROWS = [CONSTRAINED[name] for name in ("A1", "A2", "A3", "b1", "b2", "b3")]


def assert_same_moments(draws, theirs):
    """Compares means and standard deviations, with errors from 100 batches."""
    batches = draws.reshape(100, len(draws) // 100, -1)
    mean, sd = batches.mean(axis=(0, 1)), batches.std(axis=(0, 1))
    variances = ((batches - mean) ** 2).mean(axis=1)
    for name, value, scatter in [
        ("mean", mean, batches.mean(axis=1).std(axis=0)),
        ("sd", sd, variances.std(axis=0) / (2 * sd)),
    ]:
        error = np.hypot(theirs[f"{name}_mcse"], scatter / 10)
        np.testing.assert_array_less(abs(value - theirs[name]), LIMIT * error, err_msg=name)


@pytest.mark.parametrize("case", POLYAPOST["urn"], ids=["polyap", "wtpolyap"])
def test_urns(case):
    populations = pk.polya_urn(case["y"], case["k"], case["wts"], size=40_000, rng=1)
    assert_same_moments(populations.mean(axis=1), case["population_mean"])


@pytest.mark.parametrize("case", POLYAPOST["hitrun"], ids=["equation", "ordering", "both"])
def test_hitrun(case):
    alpha, a1, b1, a2, b2 = (case[name] for name in ("alpha", "a1", "b1", "a2", "b2"))
    assert_same_moments(rcompat.hitrun(alpha, a1, b1, a2, b2, nbatch=40_000, rng=1).batch, case["p"])
    posterior = pk.ConstrainedDirichlet(alpha, A_ub=a1, b_ub=b1, A_eq=a2, b_eq=b2)
    assert_same_moments(posterior.sample(10_000, rng=1, workers=1).draws.reshape(-1, len(alpha)), case["p"])


def test_constrppprob():
    assert_same_moments(rcompat.constrppprob(*ROWS, None, 60, 40_000, rng=1), CONSTRAINED["constrppprob"])


def test_constrppmn():
    chain = rcompat.constrppmn(*ROWS, None, 40_999, CONSTRAINED["y"], 1000, rng=1).chain
    assert_same_moments(chain, CONSTRAINED["constrppmn"])


@pytest.mark.parametrize("case", CONSTRAINED["feasible"], ids=lambda case: str(case["eps"]))
def test_feasible(case):
    """Any point of the set is a right answer. Negative entries say that it is empty."""
    p = rcompat.feasible(*ROWS, case["eps"])
    if min(case["p"]) < 0:
        assert (p < 0).all()
        return
    A1, A2, A3, b1, b2, b3 = map(np.array, ROWS)
    np.testing.assert_allclose(A1 @ p, b1)
    assert (A2 @ p <= b2).all()
    assert (A3 @ p >= b3).all()
    assert p.min() >= case["eps"]


@pytest.mark.parametrize("name", ["sampleAvg", "consensusMCindep", "consensusMCcov"])
@pytest.mark.parametrize("case", COMBINERS["linear"], ids=["one column", "three columns"])
def test_linear_combiners(case, name):
    np.testing.assert_allclose(getattr(rcompat, name)(np.array(case["subchain"])), case[name], rtol=1e-12)


@pytest.mark.parametrize("run", COMBINERS["semiparamDPE"]["runs"], ids=["annealed", "fixed"])
def test_the_semiparametric_combiner(run):
    subchain = np.array(COMBINERS["semiparamDPE"]["subchain"])

    def moments(seed):
        # R's chain has no burn-in, so only the second half is compared.
        x, y = rcompat.semiparamDPE(subchain, run["bandw"], anneal=run["anneal"], rng=seed)[:, 20:] - 10
        return np.mean([x, y, x * x, y * y, x * y], axis=1)

    ours = np.array([moments(seed) for seed in range(1600)])
    error = np.hypot(run["mcse"], ours.std(axis=0) / np.sqrt(len(ours)))
    np.testing.assert_array_less(abs(ours.mean(axis=0) - run["moments"]), LIMIT * error)


DESIGNS = {
    "weighted": {},
    "stratified": {"strata": "stratum", "population": "rows"},
    "clustered": {"strata": "stratum", "clusters": "psu", "population": "psus"},
}
BANDS = {"band": {"low": 3800, "mid": 3900, "top": 3300}}
TOTALS = BANDS | {"sex": {"f": 5700, "m": 5300}, "age": 550_000}
CALIBRATIONS = {
    "none": {},
    "poststratified": {"known_totals": BANDS},
    "raked": {"known_totals": TOTALS},
    "bounded": {"known_totals": TOTALS, "weight_bounds": (0.7, 1.4)},
}


def survey_posterior(**options):
    sample = pd.read_csv(CASES / "survey_sample.csv")
    sample["rare"] = sample["score"] > 68
    return pk.survey.posterior(sample, "weight", rng=1, workers=1, **options)


def plain_estimates(post):
    return {
        "mean": post.mean("score"),
        "proportion": post.proportion("owns", 1),
        "total": post.total("score"),
        "ratio": post.ratio("score", "age"),
    }


@pytest.mark.parametrize("calibration", CALIBRATIONS)
@pytest.mark.parametrize("design", DESIGNS)
def test_survey_estimates(design, calibration):
    post = survey_posterior(**DESIGNS[design], **CALIBRATIONS[calibration], draws=8000)
    by_sex = post.mean("score", by="sex")
    estimates = plain_estimates(post) | {
        "by": by_sex,
        "difference": by_sex["m"] - by_sex["f"],
        "gaussian": post.regress("score ~ age + sex"),
        "binomial": post.regress("owns ~ age + sex", "binomial"),
    }
    theirs = SURVEY[design][calibration]
    for name, estimate in estimates.items():
        np.testing.assert_allclose(estimate.value, theirs[name]["value"], rtol=1e-6, err_msg=name)
        # R linearises, so the standard errors agree only to first order.
        np.testing.assert_allclose(estimate.se, theirs[name]["se"], rtol=0.1, err_msg=name)

    # Woodruff's interval ends at values in the sample, so its width is a step function of a share's
    # standard error. The limits are R's widths when that is 10% less and 10% more.
    quartiles, limits = post.quantile("score", [0.25, 0.5, 0.75]), theirs["quantile"]
    np.testing.assert_allclose(quartiles.value, limits["value"])
    widths = np.array([2 * stats.t.ppf(0.975, one.df) * one.se for one in quartiles.values()])
    np.testing.assert_allclose(widths, widths.clip(limits["least_width"], limits["most_width"]))


def test_replicate_weights():
    post = survey_posterior(replicates=[f"r{k}" for k in range(1, 7)], replicate_scale="jackknife")
    for name, estimate in plain_estimates(post).items():
        theirs = SURVEY["replicates"][name]
        assert (estimate.value, estimate.se) == pytest.approx((theirs["value"], theirs["se"]), rel=1e-6)


def test_a_design_effect_and_a_rare_share():
    post = survey_posterior(strata="stratum", clusters="psu", draws=8000)
    assert post.mean("score").deff == pytest.approx(SURVEY["deff"], rel=0.05)
    assert post.proportion("rare", True).interval() == pytest.approx(SURVEY["rare_interval"], rel=0.1)


@pytest.mark.parametrize("name", STANSUMMARY)
def test_cmdstan_files_hold_what_stansummary_finds(name):
    frame = pk.read_cmdstan(CASES / "cmdstan" / f"{name}.csv")
    # The files call grid[1,2] grid.1.2.
    means = {re.sub(r"[\[,]", ".", key.rstrip("]")): mean for key, mean in STANSUMMARY[name]["means"].items()}
    assert len(frame) == STANSUMMARY[name]["draws"]
    assert frame.mean().to_dict() == pytest.approx(means, rel=1e-12, nan_ok=True)


@pytest.mark.parametrize("method", ["optimize", "variational"])
def test_cmdstan_files_of_other_methods_are_refused(method):
    with pytest.raises(ValueError, match=f"its method is '{method}'"):
        pk.read_cmdstan(CASES / "cmdstan" / f"{method}.csv")
