"""Effective draws a second beside polyapost's hitrun and hopsy, where they are installed.

The peers' set-up time is left out of their rates; polyakit's is not. HOPSY_PYTHON names a Python with hopsy.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from problems import SUITE, Problem
from sampler import least_ess, time_polyakit

HITRUN = """library(polyapost); set.seed(1)
rows <- function(name) if (file.size(name) > 0) as.matrix(read.table(name, colClasses = "character"))
out <- hitrun(scan("alpha"), a1 = rows("a_ub"), b1 = c(rows("b_ub")), a2 = rows("a_eq"), b2 = c(rows("b_eq")))
for (nbatch in 100 * 2^(0:20)) {
    seconds <- system.time(out <- hitrun(out, nbatch = nbatch, nspac = ncol(out$batch)))[[3]]
    if (seconds > 1) break
}
write.table(cbind(seconds, out$batch), "draws", row.names = FALSE, col.names = FALSE)"""


def ran(command: list[str], folder: Path, seconds: float) -> str | None:
    """None, or why the peer has no figure."""
    try:
        failed = subprocess.run(command, cwd=folder, capture_output=True, timeout=seconds).returncode
    except subprocess.TimeoutExpired:
        return f"over {seconds:g} s"
    return "fails" if failed else None


def rate(draws: np.ndarray, seconds: float) -> float:
    """Zero if the chain holds too few effective draws to count."""
    ess = least_ess(draws[None])
    return ess / seconds if ess > 10 else 0


def hitrun_rate(problem: Problem, folder: Path, seconds: float) -> float | str:
    if not shutil.which("Rscript") or ran(["Rscript", "-e", "library(polyapost)"], folder, seconds):
        return "not installed"
    np.savetxt(folder / "alpha", problem.alpha)
    for name in ("a_ub", "b_ub", "a_eq", "b_eq"):  # As rationals, which its manual asks for.
        np.savetxt(folder / name, np.round(getattr(problem, name) * 1e6), fmt="%d/1000000")
    (folder / "script.R").write_text(HITRUN)
    if reason := ran(["Rscript", "script.R"], folder, seconds):
        return reason
    table = np.loadtxt(folder / "draws")
    return rate(table[:, 1:], table[0, 0])


def hopsy_rate(problem: Problem, folder: Path, seconds: float) -> float | str:
    python = os.environ.get("HOPSY_PYTHON", sys.executable)
    if ran([python, "-c", "import importlib.util as u; assert u.find_spec('hopsy')"], folder, seconds):
        return "not installed"
    np.savez(
        folder / "problem.npz", **{name: value for name, value in vars(problem).items() if name != "bounds"}
    )
    if reason := ran(
        [python, str(Path(__file__).resolve().with_name("hopsy_peer.py")), "problem.npz", "out.npz"],
        folder,
        seconds,
    ):
        return reason
    out = np.load(folder / "out.npz")
    return max(rate(out[name], out[name.replace("draws", "seconds")]) for name in out if "draws" in name)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "problems", nargs="*", default=[name for name in SUITE if name != "calibration-100000"]
    )
    parser.add_argument("--patience", type=float, default=60, help="seconds that a peer may take")
    options = parser.parse_args(arguments)
    print("| problem | polyakit | hitrun | hopsy | over the better peer |\n|---|--:|--:|--:|--:|")
    for name in options.problems:
        problem = SUITE[name]()
        ours = time_polyakit(problem).rate
        with tempfile.TemporaryDirectory() as folder:
            theirs = [peer(problem, Path(folder), options.patience) for peer in (hitrun_rate, hopsy_rate)]
        cells = [r if isinstance(r, str) else f"{r:,.0f}" if r else "does not mix" for r in (ours, *theirs)]
        best = max((r for r in theirs if not isinstance(r, str)), default=0)
        print(f"| {name} | {' | '.join(cells)} | {f'{ours / best:,.0f}' if best else ''} |", flush=True)


if __name__ == "__main__":
    main()
