"""Times Bayes factors and masses on one core, beside R's multinomineq where that is installed."""

from __future__ import annotations

import json
import shutil
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from mass_calibration import steps
from published_masses import Study, studies
from scipy.special import gammaln

import polyakit as pk

PUBLISHED = Path(__file__).resolve().parents[2] / "shared" / "cases" / "published.json"
ERRORS = {"description_experience_gap": 0.01, "life_stresses": 0.01, "journals": 0.01, "item_responses": 0.03}
RUNS = 5

# Prints the least seconds times squared error, over counting at once and counting row by row. A pilot shares
# out the draws among the rows. The error is multinomineq's own, which takes its Gibbs draws as independent.
PEER = """
suppressMessages(library(multinomineq))
cost <- function(...) {
  seconds <- system.time(counts <- count_multinom(k, options, A, b, prior = prior, progress = F, ...))[[1]]
  share <- counts[, "count"] / counts[, "M"]
  list(share = share, cost = if (all(share > 0)) seconds * sum((1 / share - 1) / counts[, "M"]) else Inf)
}
set.seed(1)
rows <- seq_len(nrow(A))
odds <- sqrt(1 / pmax(cost(M = 1000, steps = rows)$share, 1e-3) - 0.99)
cat(min(cost(M = 1e5)$cost, cost(M = ceiling(4e5 / length(b) * odds / sum(odds)) + 100, steps = rows)$cost))
"""


def peer_cost(study: Study, counts: np.ndarray) -> float:
    """multinomineq leaves out the last probability of each group."""
    groups = study.constraints.get("groups", np.zeros(len(counts), dtype=int))
    sizes, rows = np.bincount(groups), study.constraints["A_ub"]
    last = np.cumsum(sizes) - 1
    values = {
        "k": counts,
        "options": sizes,
        "prior": np.full(len(counts), study.prior),
        "A": np.delete(rows - rows[:, last[groups]], last, axis=1).ravel(),
        "b": -rows[:, last].sum(axis=1),
    }
    script = "".join(f"{name} <- c({', '.join(map(str, value))})\n" for name, value in values.items())
    script += "A <- matrix(A, length(b), byrow = TRUE)" + PEER
    result = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True)
    return float(result.stdout) if result.returncode == 0 else np.nan


def peer_seconds(study: Study, se: float) -> float:
    """With the work shared at best between the posterior and the prior."""
    if not shutil.which("Rscript"):
        return np.nan
    return (
        np.sqrt(peer_cost(study, study.counts)) + np.sqrt(peer_cost(study, 0 * study.counts))
    ) ** 2 / se**2


def report(name: str, job: Callable[..., pk.LogMass], se: float, truth: float, peer: float = np.nan) -> None:
    began = time.process_time()
    results = [job(se=se, rng=seed, workers=1) for seed in range(RUNS)]
    seconds = (time.process_time() - began) / RUNS
    error = max(abs(result.value - truth) for result in results)
    ratio = "| |" if np.isnan(peer) else f"| {peer:.3g} | {peer / seconds:,.0f}"
    print(f"| {name} | {se:.0%} | {error:.1%} | {seconds:.3f} {ratio} |", flush=True)


def ordering(n: int, alpha: float, **options: object) -> pk.LogMass:
    return pk.ConstrainedDirichlet(np.full(n, alpha), A_ub=steps(n), b_ub=np.zeros(n - 1)).log_mass(**options)


def main() -> None:
    print("| problem | se | largest error | seconds | multinomineq, seconds | ratio |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, study in studies(json.loads(PUBLISHED.read_text())).items() if PUBLISHED.exists() else ():
        if se := ERRORS.get(name):
            job = partial(pk.log_bayes_factor, study.counts, study.prior, **study.constraints)
            report(name, job, se, study.log_bayes_factor, peer_seconds(study, se))
    for alpha in (1, 3):
        report(f"an ordering of 100, alpha {alpha}", partial(ordering, 100, alpha), 0.03, -gammaln(101))


if __name__ == "__main__":
    main()
