"""The default combiner's error with functions, from draws alone and with log densities, beside consensus's.

An error is that of the worst column's mean, in true posterior standard deviations. The real families run with
10, 30 and 50 shards, if their tables are at hand, and then those of shards.py.
Arguments: the first seed and the number of seeds (100 and 10), then any families to keep to.
"""

from __future__ import annotations

import sys
import time
import warnings
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import real_shards
import shards
from real_shards import Array, Case, LogDensity

import polyakit as pk


@dataclass
class Outcome:
    """If the call was refused, these describe what `force=True` gives."""

    errors: Array
    spread: float  # The worst column's relative error of the standard deviation.
    estimates: Array
    refused: bool
    verified: bool

    @property
    def error(self) -> float:
        return float(self.errors.max())


@dataclass
class Metered:
    """A function that counts its points and its time."""

    function: LogDensity
    points: int = 0
    seconds: float = 0

    def __call__(self, x: Array) -> Array:
        start = time.process_time()
        levels = self.function(x)
        self.points, self.seconds = self.points + len(x), self.seconds + time.process_time() - start
        return levels


@dataclass
class Trial:
    columns: int
    points: int
    own_seconds: float
    outcomes: dict[str, Outcome] = field(default_factory=dict)


def outcome(case: Case, seed: int, **options: Any) -> Outcome:
    combine = partial(pk.combine, case.draws, rng=seed, workers=1, **options)
    with warnings.catch_warnings(action="ignore", category=pk.CombineWarning):
        try:
            result, refused = combine(), False
        except ValueError:
            result, refused = combine(force=True), True
    errors = abs(result.draws.mean(axis=0) - case.mean) / case.sd
    spread = abs(result.draws.std(axis=0) / case.sd - 1).max()
    return Outcome(errors, spread, result.error, refused, result.verified)


def trial(case: Case, seed: int) -> Trial:
    functions, start = [Metered(function) for function in case.densities], time.process_time()
    second = outcome(case, seed, log_density=functions)
    own = time.process_time() - start - sum(function.seconds for function in functions)
    calls = {"alone": {}, "arrays": {"log_density": case.lp}, "consensus": {"method": "consensus"}}
    others = {name: outcome(case, seed, **options) for name, options in calls.items()}
    return Trial(len(case.mean), functions[0].points, own, {"functions": second} | others)


def made_up(name: str, seed: int) -> Case:
    made = shards.SUITE[name](seed)
    return Case(made.draws, [], made.lp, made.densities, made.truth.mean(axis=0), made.truth.std(axis=0))


def families() -> dict[tuple[str, int | None], Callable[[int], Case]]:
    real = real_shards.FAMILIES if real_shards.TABLES.is_dir() else {}
    cases = {(name, m): partial(family, shards=m) for name, family in real.items() for m in (10, 30, 50)}
    return cases | {(name, None): partial(made_up, name) for name in shards.SUITE}


def row(name: str, size: int | None, trials: list[Trial]) -> str:
    def worst(call: str) -> str:
        errors = [one.outcomes[call].error for one in trials if not one.outcomes[call].refused]
        refusals = f"{len(trials) - len(errors)} refused"
        return (
            refusals if not errors else f"{max(errors):.2f}" + f", {refusals}" * (len(errors) < len(trials))
        )

    points = f"{np.median([one.points for one in trials]):,.0f}"
    cells = [worst("functions"), points, worst("alone"), worst("arrays"), worst("consensus")]
    return "| " + " | ".join([f"{name} ({trials[0].columns})", str(size or ""), *cells]) + " |"


def count(what: str, flags: Iterable[bool]) -> None:
    flags = list(flags)
    print(f"  {what}: {sum(flags)} of {len(flags)}")


def largest(what: str, values: Iterable[float]) -> None:
    print(f"  {what}: at most {max(values, default=np.nan):.3f}")


def totals(trials: list[Trial]) -> None:
    for label, is_large in ("under 100", False), ("100 or more", True):
        found = [one.outcomes["functions"] for one in trials if (one.columns >= 100) == is_large]
        print(f"functions, {label} columns")
        count("verified", (one.verified for one in found))
        largest("a mean's error", (one.error for one in found))
        largest("a standard deviation's relative error", (one.spread for one in found))
    print("functions")
    count("at most 10,000 points", (one.points <= 10_000 for one in trials))
    largest("own seconds, up to 30 columns", (one.own_seconds for one in trials if one.columns <= 30))
    for call in "alone", "arrays":
        given = [(one.outcomes[call], one.outcomes) for one in trials if not one.outcomes[call].refused]
        print(call)
        count("returned", (not one.outcomes[call].refused for one in trials))
        count("all within twice `error`", ((ours.errors <= 2 * ours.estimates).all() for ours, _ in given))
        largest("error", (ours.error for ours, _ in given))
        small = [one.outcomes[call] for one in trials if one.outcomes[call].error < 0.3]
        count("refused with an error under 0.3", (ours.refused for ours in small))
        count(
            "over 1.5 times consensus + 0.2", (o.error > 1.5 * by["consensus"].error + 0.2 for o, by in given)
        )
        count("over draws alone + 0.2", (ours.error > by["alone"].error + 0.2 for ours, by in given))


def main(first: int = 100, seeds: int = 10, names: Collection[str] = ()) -> None:
    print("| family (columns) | shards | functions | points | draws alone | arrays | consensus |")
    print("|---" + "|--:" * 6 + "|")
    everything: list[Trial] = []
    for (name, size), family in families().items():
        if not names or name in names:
            everything += [trial(family(seed), seed) for seed in range(first, first + seeds)]
            print(row(name, size, everything[-seeds:]), flush=True)
    totals(everything)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), names=sys.argv[3:])
