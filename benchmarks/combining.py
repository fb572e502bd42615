"""The combiners' speed beside NumPy and R's parallelMCMCcombine, on one thread. Sizes are (M, T, d).

"C++" is the compiled function called with no Python around it. Run with OPENBLAS_NUM_THREADS=1.
Arguments choose among the tables: linear, python, r, auto, command, memory.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
import shards as families
from timing import best_time

import polyakit as pk
from polyakit._arguments import Floats
from polyakit._combine.combiner import METHODS
from polyakit._native import core

SIZES = [
    (4, 1000, 3),
    (5, 50_000, 2),
    (10, 10_000, 10),
    (50, 10_000, 10),
    (10, 10_000, 50),
    (10, 100_000, 50),
]


def numpy_versions(x: Floats) -> dict[str, list[Callable[[], Floats]]]:
    """Several ways to write each method, of which the fastest counts. None checks its input."""
    m, t, _ = x.shape
    is_c = x.flags.c_contiguous
    equal, ones = np.full(m, 1 / m), np.full(t, 1 / t)

    def flat_average() -> Floats:
        return equal @ x.reshape(m, -1) if is_c else x.T.reshape(-1, m) @ equal

    def rows() -> tuple[Floats, Floats]:
        y = np.ascontiguousarray(x)
        return y, y - (ones @ y)[:, None]

    def columns() -> tuple[Floats, Floats]:
        y = np.ascontiguousarray(x.transpose(2, 0, 1))
        return y, y - (y @ ones)[..., None]

    def diagonal_by_rows() -> Floats:
        y, centred = rows()
        weights = 1 / np.einsum("mtd,mtd->md", centred, centred)
        return np.einsum("md,mtd->td", weights / weights.sum(axis=0), y)

    def diagonal_by_columns() -> Floats:
        y, centred = columns()
        weights = 1 / (centred[..., None, :] @ centred[..., None])[..., 0, 0]
        return ((weights / weights.sum(axis=1, keepdims=True))[:, None] @ y)[:, 0].T

    def diagonal_in_place() -> Floats:
        """The one-pass variance: the fastest, though it fails where a mean dwarfs the spread."""
        if is_c:
            weights = 1 / (np.einsum("mtd,mtd->md", x, x) / t - (ones @ x) ** 2)
            return np.einsum("md,mtd->td", weights / weights.sum(axis=0), x)
        weights = 1 / (np.einsum("dtm,dtm->dm", x.T, x.T) / t - (ones @ x.T) ** 2)
        return (x.T @ (weights / weights.sum(axis=1, keepdims=True))[..., None])[..., 0].T

    def consensus(one_pass: bool) -> Floats:
        y = np.ascontiguousarray(x)
        means = ones @ y
        centred = y if one_pass else y - means[:, None]
        scatter = centred.transpose(0, 2, 1) @ centred
        precisions = np.linalg.inv(scatter - t * one_pass * means[:, :, None] * means[:, None])
        weights = precisions @ np.linalg.inv(precisions.sum(axis=0))
        total = y[0] @ weights[0]
        for shard, weight in zip(y[1:], weights[1:], strict=True):
            total += shard @ weight
        return total

    return {
        "average": [lambda: x.mean(axis=0), flat_average],
        "consensus_diagonal": [diagonal_by_rows, diagonal_by_columns, diagonal_in_place],
        "consensus": [partial(consensus, False), partial(consensus, True)],
    }


seconds = partial(best_time, runs=2, budget=0.04)


def gaussian_shards(size: tuple[int, int, int]) -> Floats:
    return np.random.default_rng(0).standard_normal(size)


def in_python(x: Floats, method: str, **options: object) -> float:
    return seconds(lambda: pk.combine(x, method, workers=1, **options))


def in_cpp(x: Floats, method: str) -> float:
    arguments = x, method, [], None, False, [], True, False, 0, 1, [], [], None, False
    return seconds(lambda: core.combine.combine(*arguments))


def table(header: str, rows: Iterable[Iterable[object]]) -> None:
    print(f"\n| {header} |\n|---" + "|--:" * header.count("|") + "|")
    for row in rows:
        cells = (f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}" for cell in row[1:])
        print("|", " | ".join([str(row[0]), *cells]), "|", flush=True)


def linear(sizes: list[tuple[int, int, int]] = SIZES) -> None:
    def row(size: tuple[int, int, int], order: str) -> list[object]:
        x = np.asarray(gaussian_shards(size), order=order)
        cells: list[object] = [f"{size}, {order}"]
        for method, versions in numpy_versions(x).items():
            ours = in_python(x, method)
            cells += [1e3 * ours, min(map(seconds, versions)) / ours]
        return cells

    header = "size, order | average, ms | x NumPy | diagonal, ms | x NumPy | consensus, ms | x NumPy"
    table(header, (row(size, order) for size in sizes for order in "CF"))


def python() -> None:
    def row(method: str, size: tuple[int, int, int]) -> list[object]:
        x = gaussian_shards(size)
        cpp, whole = np.min([(in_cpp(x, method), in_python(x, method)) for _ in range(3)], axis=0)
        return [f"{method} {size}", 1e3 * cpp, 1e3 * whole, whole / cpp]

    cases = [(method, size) for method in METHODS[1:4] for size in (SIZES[0], SIZES[4])]
    cases += [(method, (4, 2500, 3)) for method in ("semiparametric", "auto")]
    table("call | C++, ms | Python, ms | ratio", (row(*case) for case in cases))


def r() -> None:
    if not shutil.which("Rscript"):
        print("\nRscript is not on the PATH.")
        return

    def row(method: str, name: str, size: tuple[int, int, int]) -> list[object]:
        script = f"x <- array(rnorm({np.prod(size)}), c{size[::-1]}); library(parallelMCMCcombine)"
        script += f"; cat(system.time({name}(x))[['elapsed']])"
        done = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True)
        theirs = float(done.stdout) if done.returncode == 0 else np.nan
        x = gaussian_shards(size)
        ours = [in_python(np.asarray(x, order=order), method) for order in "CF"]
        return [f"{name} {size}", 1e3 * theirs, 1e3 * ours[0], theirs / ours[0], theirs / ours[1]]

    names = zip(METHODS[1:4], ("sampleAvg", "consensusMCindep", "consensusMCcov"), strict=True)
    cases = [(*pair, size) for pair in names for size in (SIZES[1], SIZES[4])]
    cases += [("semiparametric", "semiparamDPE", size) for size in ((5, 2000, 2), (10, 250, 50))]
    table("R's function | R, ms | polyakit, ms | x R | x R, F order", (row(*case) for case in cases))


def auto() -> None:
    def row(name: str, shards: families.Shards) -> list[object]:
        x = shards.draws
        calls = {}, {"log_density": shards.lp}, {"log_density": shards.densities}
        return [f"{name} {x.shape}", *(in_python(x, "auto", force=True, rng=0, **call) for call in calls)]

    cases = {
        "gaussian": families.gaussian(10),
        "banana": families.banana(),
        "logistic": families.logistic(),
        "skewed": families.log_gamma(10),
        "skewed, wide": families.log_gamma(64, m=50),
    }
    header = "default method | from draws, s | with arrays, s | with functions, their time included, s"
    table(header, (row(*case) for case in cases.items()))


SCRIPT = """
import sys, numpy as np, pandas as pd
read = np.load if sys.argv[2].endswith("npy") else lambda file: pd.read_csv(file, comment="#").iloc[:, 1:]
x = np.array([read(file) for file in sys.argv[2:]])
p = np.linalg.inv([np.cov(shard.T) for shard in x])
out = pd.DataFrame((x @ p).sum(0) @ np.linalg.inv(p.sum(0)))
out.to_csv(sys.argv[1], index=False)
print(out.describe())
"""


def command() -> None:
    def row(size: tuple[int, int, int], ending: str) -> list[object]:
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, f"shard{m}.{ending}") for m in range(size[0])]
            header = "# stan_version_major = 2\nlp__," + ",".join(f"x.{j + 1}" for j in range(size[2]))
            for file, x in zip(files, gaussian_shards(size), strict=True):
                if ending == "npy":
                    np.save(file, x)
                else:
                    np.savetxt(file, np.c_[x[:, 0], x], "%.8g", ",", header=header, comments="")
            out = Path(folder, "combined.csv")
            jobs = (
                [
                    "-m",
                    "polyakit",
                    "combine",
                    *files,
                    "--method",
                    "consensus",
                    "--workers",
                    "1",
                    "--out",
                    out,
                ],
                ["-c", SCRIPT, out, *files],
            )
            run = partial(subprocess.run, check=True, capture_output=True)
            ours, theirs = (seconds(partial(run, [sys.executable, *job])) for job in jobs)
        return [f"{size}, {ending}", ours, theirs / ours]

    cases = [(size, ending) for size in (SIZES[0], SIZES[4]) for ending in ("csv", "npy")]
    table("polyakit combine, files to file | s | x a pandas script", (row(*case) for case in cases))


PEAK = """
import sys, numpy as np, polyakit as pk
def peak():
    return int(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]) * 1024
x = np.random.default_rng(0).standard_normal((20, 100_000, 5))
before = peak()
pk.combine(x, sys.argv[1], shuffle=True, workers=1)
print((peak() - before) / x[0].nbytes)
"""


def memory() -> None:
    def row(method: str) -> list[object]:
        return [method, float(subprocess.check_output([sys.executable, "-c", PEAK, method]))]

    if sys.platform == "linux":
        table("(20, 100000, 5), shuffled | extra peak memory, in shards", map(row, METHODS))


def main(chosen: Iterable[str] = ()) -> None:
    tables = {job.__name__: job for job in (linear, python, r, auto, command, memory)}
    with warnings.catch_warnings(action="ignore", category=pk.CombineWarning):
        for name in chosen or tables:
            tables[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
