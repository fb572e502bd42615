"""The kernels for bounded weights, small strata, tables and independent groups, each forced."""

from dataclasses import replace

import numpy as np
import pytest
import structured_problems as structured
from calibration import Campaign
from kernels import posterior_of, run_of
from problems import make_problem
from scipy import linalg
from truths import by_rejection, leaning_on_chords, worst_z

import polyakit as pk
from polyakit._run.chains import Snapshot
from polyakit._run.outputs import Outputs

LIMIT = 4.5  # Standard errors.
FLOW = {"kernel": "flow", "thin": 3, "looseness": 2.0}
CIRCUITS = {"kernel": "circuits", "thin": 4, "moves": 100}
BLOCKS = {"kernel": "blocks", "thin": 1}


def draws_of(problem, tuning, count):
    posterior = posterior_of(problem)
    draws = run_of(posterior, 4, **tuning).resume(count // 4, workers=1).draws
    assert posterior.polytope.contains(draws).all()
    return draws


def among_neighbours(rng, problem, width):
    """Moves within runs of `width` variables."""
    n = len(problem.alpha)
    rows = np.vstack([np.ones(n), problem.a_eq])
    for first in range(0, n - width + 1, width // 3):
        basis = linalg.null_space(rows[:, first : first + width])
        direction = np.zeros(n)
        direction[first : first + width] = basis @ rng.normal(size=basis.shape[1])
        if basis.size:
            yield direction * (np.abs(direction) > 1e-14)


def cubes(rng, side):
    for _ in range(60):
        first, second, third = (np.subtract(*rng.permutation(np.eye(side))[:2]) for _ in range(3))
        yield np.kron(np.kron(first, second), third)


def trimmed(alpha, low, high):
    """Two known means, two strata, and bounds that differ from weight to weight."""
    rng, n = np.random.default_rng(0), len(alpha)
    middle = alpha / alpha.sum() * rng.lognormal(0, 0.1, n)
    middle /= middle.sum()
    rows = np.vstack([np.arange(n) < n // 2, rng.gamma(2, size=(2, n))])
    bounds = np.c_[low * middle, high * middle]
    return replace(make_problem(alpha, eq=(rows, rows @ middle)), bounds=bounds)


def case_of(name):
    rng = np.random.default_rng(0)
    if name == "table":
        return structured.three_way_table(rng)[0], CIRCUITS, list(cubes(rng, 6)), 12_000
    problem, tuning, width = {
        "bounded": (trimmed(np.repeat([0.5, 1, 2, 5, 20], 16), 0.1, np.resize([2, 3, np.inf], 80)), FLOW, 4),
        "capped": (trimmed(np.resize([0.5, 0.6, 1.5], 80), 0, np.resize([1.5, 3, 5, 8], 80)), FLOW, 4),
        "strata": (structured.small_strata(rng, 20)[0], FLOW, 7),
        "groups": (structured.separate_groups(rng)[0], BLOCKS, 4),
    }[name]
    return problem, tuning, list(among_neighbours(rng, problem, width)), 12_000


@pytest.mark.parametrize("name", ["bounded", "capped", "strata", "table", "groups"])
def test_draws_have_the_law_of_each_chord_and_a_bias_of_two_percent_is_caught(name):
    problem, tuning, directions, count = case_of(name)
    assert abs(leaning_on_chords(problem, draws_of(problem, tuning, count), directions)) < 3.5
    biased = replace(problem, alpha=1.02 * problem.alpha)
    assert leaning_on_chords(problem, draws_of(biased, tuning, count), directions) > 3.5


@pytest.mark.parametrize("changes", [{}, {"step": 1.0}, {"moves": 1}])
@pytest.mark.parametrize("alpha", [[1] * 6, [0.3, 0.5, 0.8, 1, 1.5, 0.4], [4, 6, 5, 1, 9, 7]])
def test_the_flow_matches_rejection(alpha, changes):
    """With so few variables the step is long, so every term of its weight matters."""
    x, unit = np.array([0.3, -1.2, 2.0, 0.7, -0.4, 1.1]), np.eye(6)
    rows = [x, -x, x**2, unit[2], -unit[3], unit[4], -unit[4]]
    problem = make_problem(alpha, ub=(rows, [0.6, -0.3, 1.5, 0.3, -0.03, 0.4, -0.05]))
    draws = draws_of(problem, FLOW | {"thin": 6} | changes, 40_000)
    assert worst_z(draws, by_rejection(np.random.default_rng(0), problem, 400_000)) < LIMIT


def test_one_flow_step_from_a_draw_is_a_draw():
    """Without the start's own weight, every first proposal would be taken."""
    problem = trimmed(np.resize([0.5, 2], 16), np.resize([0, 0.2, 0.2], 16), 4)
    posterior = posterior_of(problem)
    chain = run_of(posterior, 1, **FLOW | {"thin": 1}).resume(80_000).draws[0]
    starts = chain[::20].copy()
    sampler = posterior._native.sampler(FLOW | {"thin": 1})
    states = sampler.start(1, 0, len(starts), starts, 0, 1)
    run = pk.Run(posterior, sampler, Outputs.read(None, 1, 16), [Snapshot(*state) for state in states])
    moved = np.abs(run.resume(1, workers=1).draws[:, 0] - starts).max(axis=1) > 1e-9
    usual = (np.abs(np.diff(chain, axis=0)).max(axis=1) > 1e-9).mean()
    assert usual < 0.85
    assert moved.mean() == pytest.approx(usual, abs=LIMIT * 0.5 / np.sqrt(len(starts)))


def sparse_strata(rng, strata):
    alpha = np.full(4 * strata, 0.5)
    point = np.concatenate(rng.dirichlet(np.ones(4), strata)) / strata
    return structured.with_means(rng, alpha, point, strata), point


@pytest.mark.parametrize(
    ("family", "size", "kernel"),
    [
        (structured.bounded_weights, 900, "flow"),
        (sparse_strata, 300, "flow"),
        (structured.three_way_table, 7, "circuits"),
    ],
)
def test_the_warm_up_finds_the_kernel_for_a_structure(family, size, kernel):
    run = posterior_of(family(np.random.default_rng(1), size)[0]).sample(500, rng=1)
    assert run.kernel == kernel
    assert np.quantile(run.summary()["ess"], 0.02) > 800


def test_blocks_go_on_from_the_memory_of_other_kernels():
    posterior = posterior_of(structured.separate_groups(np.random.default_rng(0))[0])
    run = run_of(posterior, 1, **BLOCKS)
    run._last[0].memory[:] = 1e6  # As weights, these would hold a block for ever.
    assert (np.ptp(run.resume(20).draws[0], axis=0) > 0).all()


def test_random_structures():
    campaign = Campaign(is_structured=True).run(range(12))
    assert campaign.faults == {}
    assert campaign.least_p_value() > 1e-3
