"""Tests `log_mass` and its standard error on random problems whose masses are known."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import count, islice
from typing import Any, NamedTuple

import exact_masses as exact
import numpy as np
from numpy.random import Generator
from problems import Array
from scipy import special

import polyakit as pk

LEAST_MASS, MOST_MASS = 1e-100, 0.9
NODES, ACCURACY = 8000, 1e-4
MOST_ROUNDING = 1e-6  # A smaller error is that of a closed form.


class Case(NamedTuple):
    alpha: Array
    constraints: dict[str, Any]
    truth: Callable[[int], float]  # Of the number of nodes.


def log_uniform(rng: Generator, low: float, high: float, size: Any = None) -> Any:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def alphas(rng: Generator, shape: Any) -> Array:
    """From 0.05 to 1e4: alike or far apart, or counts with empty cells."""
    if rng.random() < 0.3:
        return rng.poisson(log_uniform(rng, 0.5, 30), shape) + rng.choice([0.05, 0.5, 1])
    level = log_uniform(rng, 0.03, 2e4)
    spread = log_uniform(rng, 0.3, 10) / np.sqrt(1 + level)
    return np.clip(level * np.exp(min(spread, 2) * rng.normal(size=shape)), 0.05, 1e4)


def steps(n: int) -> Array:
    return -np.diff(np.eye(n), axis=0)


def on_successes(rows: Array) -> dict[str, Any]:
    groups = np.repeat(np.arange(rows.shape[1]), 2)
    return {"groups": groups, "A_ub": np.kron(rows, [1, 0]), "b_ub": np.zeros(len(rows))}


def ordering(rng: Generator) -> Case:
    alpha = alphas(rng, int(log_uniform(rng, 2, 25)))
    rows = steps(len(alpha))
    return Case(
        alpha, {"A_ub": rows, "b_ub": np.zeros(len(rows))}, lambda nodes: exact.ordering(alpha, nodes)
    )


def ordering_with_ties(rng: Generator) -> Case:
    alpha = alphas(rng, int(log_uniform(rng, 4, 15)))
    rows = steps(len(alpha))
    tied = rng.choice(len(rows), rng.integers(1, 3), replace=False)
    alpha[tied] += 1  # Or else the mass may be infinite.
    others = np.delete(rows, tied, axis=0)
    constraints = {"A_ub": others, "b_ub": np.zeros(len(others)), "A_eq": rows[tied], "b_eq": 0 * tied}
    return Case(alpha, constraints, lambda nodes: exact.ordering(alpha, nodes, tied.tolist()))


def ordered_binomials(rng: Generator) -> Case:
    alpha = alphas(rng, (int(log_uniform(rng, 2, 13)), 2))
    n = len(alpha)
    if rng.random() < 0.7:
        return Case(
            alpha.ravel(), on_successes(steps(n)), lambda nodes: exact.binomial_ordering(alpha, nodes)
        )
    rows = np.c_[np.eye(n - 1), -np.ones(n - 1)]
    return Case(alpha.ravel(), on_successes(rows), lambda nodes: exact.last_is_largest(alpha, nodes))


def far_mean(rng: Generator, kind: str) -> Case:
    alpha = alphas(rng, int(log_uniform(rng, 3, 300)))
    values = rng.normal(size=len(alpha))
    values = rng.choice([-1, 1]) * np.exp(values) if rng.random() < 0.4 else values
    mean = alpha @ values / alpha.sum()
    room, sd = values.max() - mean, np.sqrt(alpha @ (values - mean) ** 2 / alpha.sum() / (1 + alpha.sum()))
    bound = mean + 0.98 * room * np.tanh((log_uniform(rng, 1, 25) - 2.3) * sd / room)
    constraints = {f"A_{kind}": [-values], f"b_{kind}": [-bound]}
    if bound <= values.min():
        return far_mean(rng, kind)
    return Case(
        alpha, constraints, lambda n: exact.contrast(alpha, values - bound, n // 8, is_density=kind == "eq")
    )


def segment(rng: Generator) -> Case:
    """Equalities in units of all sizes, on one to three groups."""
    groups = np.repeat(*np.transpose(list(enumerate(rng.integers(2, 5, rng.integers(1, 4))))))
    if (rows := len(groups) - groups.max() - 2) == 0:
        return segment(rng)
    alpha = alphas(rng, len(groups))
    inside = rng.gamma(alpha + 1) * np.exp(rng.normal(size=len(alpha)) * 3 / np.sqrt(alpha + 1))
    inside /= np.bincount(groups, inside)[groups]
    a_eq = rng.normal(size=(rows, len(alpha))) * log_uniform(rng, 0.1, 1e4, (rows, 1))
    constraints = {"groups": groups, "A_eq": a_eq, "b_eq": a_eq @ inside}
    return Case(alpha, constraints, lambda nodes: exact.segment(alpha, groups, a_eq, inside, nodes))


def box(rng: Generator) -> Case:
    n = int(log_uniform(rng, 3, 40))
    low, high = Fraction(int(rng.choice([0, 3, 7])), 10 * n), Fraction(int(rng.integers(11, 30)), 10 * n)
    return Case(np.ones(n), {"bounds": (low, high)}, lambda _: exact.flat_box(n, low, high))


def factors(rng: Generator) -> Case:
    """A prevalence, seen through few or many tests that err."""
    alpha, count = alphas(rng, 2), int(log_uniform(rng, 1, 100))
    rows, powers = rng.uniform(0.01, 1, (count, 2)), log_uniform(rng, 0.3, 100, count) / np.sqrt(count)

    def truth(nodes: int) -> float:
        t = exact.grid(np.log(alpha[0] / alpha[1]), 0.3, nodes)
        likelihood = np.log(special.expit(np.c_[t, -t]) @ rows.T) @ powers
        return exact.integral(t, exact.logit_beta_density(t, *alpha) + likelihood)

    return Case(alpha, {"factors": (rows, powers)}, truth)


def measured_share(rng: Generator) -> Case:
    """The share of some cells, in units of any size, with a Gaussian error."""
    alpha = alphas(rng, rng.integers(2, 9))
    cells, unit = np.arange(len(alpha)) < rng.integers(1, len(alpha)), log_uniform(rng, 0.1, 1e3)
    share, sd = rng.uniform(0.02, 0.98), log_uniform(rng, 1e-3, 0.3)

    def truth(nodes: int) -> float:
        t = exact.grid(special.logit(share), 0.3, nodes)
        error = -(((special.expit(t) - share) / sd) ** 2) / 2 - np.log(unit * sd * np.sqrt(2 * np.pi))
        return exact.integral(t, exact.logit_beta_density(t, alpha[cells].sum(), alpha[~cells].sum()) + error)

    return Case(alpha, {"A_eq": [unit * cells], "b_eq": [unit * share], "sd_eq": [unit * sd]}, truth)


FAMILIES: dict[str, Callable[[Generator], Case]] = {
    "ordering": ordering,
    "ordering with ties": ordering_with_ties,
    "ordered binomials": ordered_binomials,
    "tail of a mean": lambda rng: far_mean(rng, "ub"),
    "density of a mean": lambda rng: far_mean(rng, "eq"),
    "equalities on groups": segment,
    "bounds": box,
    "factors": factors,
    "Gaussian error": measured_share,
}


def true_mass(case: Case) -> float:
    """By Richardson's extrapolation; NaN if two of them disagree."""
    values = np.array([case.truth(k * NODES) for k in (1, 2, 4)])
    coarse, fine = values[1:] + np.diff(values) / 3
    return fine if abs(fine - coarse) < ACCURACY else np.nan


class Trial(NamedTuple):
    seed: int
    truth: float
    z: float  # NaN for a refusal.
    seconds: float


def trials(family: str, se: float, first_seed: int = 0) -> Iterator[Trial]:
    """Leaves out masses beyond the range, and truths that change with the grid. Checks closed forms apart."""
    for seed in count(first_seed):
        rng = np.random.default_rng([seed, *family.encode()])
        case = FAMILIES[family](rng)
        if not np.log(LEAST_MASS) < (truth := true_mass(case)) < np.log(MOST_MASS):
            continue
        began = time.process_time()
        try:
            mass = pk.ConstrainedDirichlet(case.alpha, **case.constraints).log_mass(se=se, rng=rng, workers=1)
        except pk.MixingError:
            mass = pk.LogMass(np.nan, np.nan)
        if mass.se < MOST_ROUNDING:
            assert abs(mass.value - truth) < ACCURACY, (family, seed, mass, truth)
        else:
            yield Trial(seed, truth, (mass.value - truth) / mass.se, time.process_time() - began)


def report(name: str, results: list[Trial]) -> str:
    _, truth, z, seconds = np.transpose(results)
    refused, z = np.isnan(z).sum(), z[~np.isnan(z)]
    return (
        f"| {name} | {len(results)} | {refused} | {np.mean(np.abs(z) < 2):.1%} | {np.abs(z).max():.1f} | "
        f"{z.mean():.2f} | 1e{truth.min() / np.log(10):.0f} | "
        f"{np.median(seconds):.3f} | {seconds.max():.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=120, help="of each family")
    parser.add_argument("--se", type=float, default=0.02)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    options = parser.parse_args()
    print("| family | problems | refused | within 2 | largest z | mean z | least mass | median s | most s |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    everything: list[Trial] = []
    for family in options.families:
        results = list(islice(trials(family, options.se, options.first_seed), options.problems))
        print(report(family, results), flush=True)
        everything += results
    print(report("all", everything))


if __name__ == "__main__":
    main()
