"""Hypotheses from the literature, with exact masses. The counts are outside data, in a file of their own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import exact_masses as exact
import numpy as np
from mass_calibration import on_successes, steps
from problems import Array

NODES = 40_000


class Study(NamedTuple):
    counts: Array
    prior: float
    constraints: dict[str, Any]
    log_mass: float  # The posterior's.
    log_bayes_factor: float


def study(counts: Any, prior: float, constraints: dict[str, Any], truth: Callable[[Array], float]) -> Study:
    counts = np.asarray(counts)
    after, before = truth(counts + prior), truth(0 * counts + prior)
    return Study(counts.ravel(), prior, constraints, after, after - before)


def binomials(successes: Any, trials: Any) -> Array:
    return np.stack([successes, np.subtract(trials, successes)], axis=-1).reshape(-1, 2)


def rising_chains(counts: Array, prior: float, chains: list[list[int]]) -> Study:
    rows = np.vstack([steps(len(chain)) @ np.eye(len(counts))[chain] for chain in chains])
    return study(
        counts, prior, on_successes(rows), lambda a: sum(exact.binomial_ordering(a[c], NODES) for c in chains)
    )


def studies(entries: dict[str, Any]) -> dict[str, Study]:
    """`entries` is the content of published.json."""
    gap, stresses, journals, peas, items = (
        entries[name]
        for name in ("description_experience_gap", "life_stresses", "journals", "peas", "item_responses")
    )
    falls = -steps(4)
    return {
        "description_experience_gap": rising_chains(
            binomials(gap["successes"], 25), 1, [[5, 4, 1, 0], [2, 3]]
        ),
        "life_stresses": study(
            stresses["counts"],
            1,
            {"A_ub": -steps(18), "b_ub": np.zeros(17)},
            lambda alpha: exact.ordering(alpha[::-1], NODES),
        ),
        "journals": study(
            binomials(journals["successes"], journals["trials"]),
            1,
            on_successes(np.c_[np.eye(7), -np.ones(7)]),
            lambda alpha: exact.last_is_largest(alpha, NODES),
        ),
        "peas": study(
            peas["counts"],
            1,
            {"A_ub": falls[::2], "b_ub": [0, 0], "A_eq": falls[1:2], "b_eq": [0]},
            lambda alpha: exact.ordering(alpha[::-1], NODES, [1]),
        ),
        "item_responses": rising_chains(
            binomials(items["successes"], items["trials"]), 0.5, np.arange(36).reshape(6, 6).T.tolist()
        ),
    }
