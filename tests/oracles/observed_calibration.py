"""Tests the default sampler on problems as users have them, against Fourier inversion and quadrature."""

from __future__ import annotations

import argparse
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from marginals import Marginals
from model_problems import model_case
from observed_problems import Case, observed_case
from problems import Array
from scipy import stats

import polyakit as pk
from polyakit._report.summary import summarize

LIMIT = 4.5  # Standard errors, with one effective draw counted for every two.
LEAST_EFFICIENCY = 0.4


class Verdict(NamedTuple):
    kernel: str | None  # None if the problem was refused.
    gap: float = 0
    efficiency: float = 1
    in_tails: tuple[float, float] = (0, 0)  # The draws in the tails of about 1%, and the number expected.


def gap_of_means(points: Array, mean: Array, sd: Array) -> float:
    """In standard errors. A rare cell's mean is skewed, so the furthest draw is allowed for."""
    effective = len(points) / 2
    furthest = np.abs(points - mean).max(axis=0)
    excess = np.abs(points.mean(axis=0) - mean) - 2 * furthest / effective - 1e-12
    return float(np.max(excess / (sd / np.sqrt(effective) + 1e-300)))


def gap_of_count(count: float, draws: int, chance: float) -> float:
    """The binomial test's p-value, as standard errors. The truth's own error is allowed for."""
    slack = 1e-5 + 0.03 * min(chance, 1 - chance)
    too_few = stats.binom.cdf(np.ceil(count / 2), draws // 2, max(chance - slack, 0))
    too_many = stats.binom.sf(count // 2 - 1, draws // 2, min(chance + slack, 1))
    return float(stats.norm.isf(min(too_few, too_many)))


def compare(points: Array, truth: Marginals) -> tuple[float, tuple[float, float]]:
    gaps, tails = [gap_of_means(points, *truth.moments())], np.zeros(2)
    if truth.total_shape:
        points = points * np.random.default_rng(0).gamma(truth.total_shape, size=(len(points), 1))
    for j, threshold, chance in truth.tails:
        count = np.sum(points[:, j] <= threshold)
        gaps.append(gap_of_count(count, len(points), chance))
        if 0.005 < min(chance, 1 - chance) < 0.02:
            tails += min(count, len(points) - count), len(points) * min(chance, 1 - chance)
    return max(gaps), tuple(tails)


def efficiency(draws: Array) -> float:
    """The least effective draws for each draw, over sum(p ** 2) and the coordinates that varied."""
    values = np.concatenate([draws, (draws**2).sum(axis=-1, keepdims=True)], axis=-1)
    least = summarize(values, range(values.shape[-1]))["ess"].min()
    return float(np.nan_to_num(least / values[..., 0].size, nan=1))


def judge(case: Case, seed: int, bias: float = 1) -> Verdict:
    """The sampler gets every alpha times `bias`."""
    posterior = pk.ConstrainedDirichlet(case.problem.alpha * bias, **case.problem.constraints)
    try:
        run = posterior.sample(rng=seed, workers=1)
    except pk.MixingError:
        return Verdict(None)
    points = np.vstack(run.draws)
    gap, in_tails = compare(points if case.outputs is None else points @ case.outputs.T, case.truth)
    is_inside = posterior.polytope.contains(points).all()
    return Verdict(run.kernel, gap if is_inside else np.inf, efficiency(run.draws), in_tails)


def report(families: dict[str, dict[int, Verdict]]) -> None:
    print(
        "| family | problems | wrong | refused | under 0.4 effective | largest gap | tails, seen over true |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    everything = {seed: verdict for verdicts in families.values() for seed, verdict in verdicts.items()}
    for name, verdicts in (families | {"all": everything}).items():
        kernels, gaps, efficiencies, tails = map(np.array, zip(*verdicts.values(), strict=True))
        counts = [
            len(gaps),
            sum(gaps > LIMIT),
            list(kernels).count(None),
            sum(efficiencies < LEAST_EFFICIENCY),
        ]
        cells = " | ".join(f"{count:,}" for count in counts)
        print(f"| {name} | {cells} | {gaps.max():.1f} | {np.divide(*tails.sum(axis=0)):.3f} |")
    for seed, verdict in sorted(everything.items()):
        if verdict.kernel is None or verdict.gap > LIMIT or verdict.efficiency < LEAST_EFFICIENCY:
            print(
                f"seed {seed}: {verdict.kernel}, gap {verdict.gap:.1f}, efficiency {verdict.efficiency:.2f}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=2000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--models", action="store_true", help="test groups, factors and errors instead")
    options = parser.parse_args()
    families = defaultdict(dict)
    for seed in range(options.first_seed, options.first_seed + options.problems):
        name, case = (model_case if options.models else observed_case)(seed)
        families[name][seed] = judge(case, seed)
    report(families)


if __name__ == "__main__":
    main()
