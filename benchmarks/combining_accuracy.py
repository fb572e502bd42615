"""The default combiner's L2 error beside that of R's four methods, as a mean over seeds.

Arguments: the first seed and the number of seeds (1000 and 10), then any families to keep to.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Collection

import numpy as np
from shards import SUITE, UNSEEN, Array, Shards, l2_error

import polyakit as pk

R_METHODS = ("average", "consensus_diagonal", "consensus", "semiparametric")


def errors(shards: Shards, seed: int) -> list[float]:
    """Of R's methods, the default from draws, the default with log densities, and exact draws."""
    calls = [*({"method": method} for method in R_METHODS), {}, {"log_density": shards.lp}]
    with warnings.catch_warnings(action="ignore", category=pk.CombineWarning):
        results = [pk.combine(shards.draws, force=True, rng=seed, workers=1, **call).draws for call in calls]
    return [l2_error(draws, shards.truth) for draws in [*results, shards.spare]]


def table(families: dict[str, Callable[[int], Shards]], seeds: range) -> None:
    print("\n| family | consensus | R's best | default | with lp | exact draws | ratio | with lp |")
    print("|---" + "|--:" * 7 + "|")
    ratios: list[Array] = []
    for name, family in families.items():
        mean = np.mean([errors(family(seed), seed) for seed in seeds], axis=0)
        ratios.append(mean[4:6] / mean[:4].min())
        cells = [f"{error:.3f}" for error in (mean[2], mean[:4].min(), *mean[4:])]
        print("|", " | ".join([name, *cells, *(f"{ratio:.2f}" for ratio in ratios[-1])]), "|", flush=True)
    print("| geometric mean | | | | | | {:.2f} | {:.2f} |".format(*np.exp(np.log(ratios).mean(axis=0))))


def main(first: int = 1000, count: int = 10, names: Collection[str] = ()) -> None:
    for families in (SUITE, UNSEEN):
        if chosen := {name: family for name, family in families.items() if not names or name in names}:
            table(chosen, range(first, first + count))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), names=sys.argv[3:])
