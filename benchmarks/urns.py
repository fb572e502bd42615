"""Urns beside NumPy's best versions and, where Rscript has polyapost, R's names beside R."""

from __future__ import annotations

import io
import shutil
import subprocess
import time
import timeit

import numpy as np

import polyakit as pk
from polyakit import rcompat
from polyakit._report.summary import summarize


def seconds(action):
    repeats = max(1, int(0.01 / timeit.timeit(action, number=1)))
    return min(timeit.repeat(action, number=repeats, repeat=3)) / repeats


def urn_row(n, k, weighted):
    rng = np.random.default_rng(0)
    values = rng.normal(size=n)
    weights = rng.uniform(1, 2, n) * k / n if weighted else np.ones(n)

    def numpy_counts():
        return rng.multinomial(k, rng.dirichlet(weights))

    def numpy_urn():
        draws = np.repeat(values, numpy_counts())
        rng.shuffle(draws)
        return np.concatenate([values, draws])

    urn = seconds(lambda: pk.polya_urn(values, k, weights if weighted else None, rng=rng))
    counts = seconds(lambda: pk.polya_counts(weights, k, rng=rng))
    cells = [f"{n:,}", f"{k:,}", "uneven" if weighted else "1"]
    for ours, theirs in [(urn, seconds(numpy_urn)), (counts, seconds(numpy_counts))]:
        cells += [f"{1e3 * ours:.3g}", f"{theirs / ours:.1f}"]
    return f"| {' | '.join(cells)} |"


def in_r(expression):
    """The value of an R expression as a matrix, and the seconds it took; None without R's polyapost."""
    script = f"""library(polyapost); set.seed(1); x <- 1:10; A1 <- rbind(rep(1, 6), 1:6); p <- rep(1 / 6, 6)
        A2 <- rbind(c(2, 5, 7, 1, 10, 8), -diag(6)); b1 <- c(1, 3.5); b2 <- c(6, rep(0, 6))
        cat(system.time(value <- {expression})[[3]], "\\n")
        write.table(value, row.names = F, col.names = F)"""
    if not shutil.which("Rscript"):
        return None
    done = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True)
    if done.returncode:
        return None
    elapsed, table = done.stdout.split("\n", 1)
    return np.loadtxt(io.StringIO(table), ndmin=2), float(elapsed)


def effective_rate(draws, elapsed):
    return summarize(draws[None], range(draws.shape[1]))["ess"].min() / elapsed


def compare_with_r():
    if not (urn := in_r("sum(replicate(10, length(polyap(1:1000, 1e5))))")):
        return
    ours = seconds(lambda: rcompat.polyap(np.arange(1000.0), 1e5))
    print(f"\n`polyap` with n = 1,000 and k = 100,000 is {urn[1] / 10 / ours:.0f} times as fast as R's.\n")

    x, y = np.arange(1, 11), [1, 2.5, 3.5, 7, 4.5, 6]
    A1, A2 = [np.ones(6), x[:6]], np.vstack([[2, 5, 7, 1, 10, 8], -np.eye(6)])
    b1, b2 = [1, 3.5], [6, *np.zeros(6)]
    examples = {
        "hitrun": (
            "hitrun(rep(2.3, 10), rbind(as.numeric(x <= 5.5)), 0.5, rbind(x), 5.5, 1e4, nspac = 50)$batch",
            lambda: rcompat.hitrun([2.3] * 10, [x <= 5.5], 0.5, [x], 5.5, nbatch=1e5, rng=1).batch,
        ),
        "constrppmn": (
            "constrppmn(A1, A2, NULL, b1, b2, NULL, p, 1e5, c(1, 2.5, 3.5, 7, 4.5, 6), 1000)[[1]]",
            lambda: rcompat.constrppmn(A1, A2, None, b1, b2, None, None, 1e5, y, 1000, rng=1).chain[:, None],
        ),
        "constrppprob": (
            "constrppprob(A1, A2, rbind(c(1, 1, 1, 0, 0, 0)), b1, b2, 0.45, p, 20, 1e4)",
            lambda: rcompat.constrppprob(A1, A2, [x[:6] < 4], b1, b2, 0.45, None, 20, 1e4, rng=1),
        ),
    }
    print("| the manual's example | R, effective draws/s | polyakit | ratio |\n|---|--:|--:|--:|")
    for name, (expression, call) in examples.items():
        start = time.perf_counter()
        ours, theirs = effective_rate(call(), time.perf_counter() - start), effective_rate(*in_r(expression))
        print(f"| `{name}` | {theirs:,.0f} | {ours:,.0f} | {ours / theirs:.0f} |")


def main():
    print("| n | k | weights | `polya_urn`, ms | times NumPy | `polya_counts`, ms | times NumPy |")
    print("|--:|--:|---|--:|--:|--:|--:|")
    for n, k in [(5, 10), (100, 10**4), (10**4, 10**4), (1000, 10**5), (10**4, 10**6), (1000, 10**7)]:
        for weighted in (False, True):
            print(urn_row(n, k, weighted), flush=True)
    compare_with_r()


if __name__ == "__main__":
    main()
