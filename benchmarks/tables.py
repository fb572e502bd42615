"""Reading a CSV of a million rows and 30 columns, beside pandas.read_csv; and starting the command.

Each reading is in a process of its own, and the two readers take turns. Times are of the processor.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from timing import best_time

from polyakit._tables import numbers, read_table

ROWS, COLUMNS, RUNS = 1_000_000, 30, 3


def survey(rng: np.random.Generator) -> dict[str, np.ndarray]:
    """A third each of measurements, codes and words."""
    words = np.array(["north", "south", "east", "Zürich", "NA"])
    makers = [
        lambda: rng.gamma(2, 500, ROWS).round(2),
        lambda: rng.integers(100, size=ROWS),
        lambda: rng.choice(words, ROWS),
    ]
    return {f"x{j}": makers[j % 3]() for j in range(COLUMNS)}


def draws(rng: np.random.Generator) -> dict[str, np.ndarray]:
    return {f"x{j}": rng.normal(size=ROWS).round(6) for j in range(COLUMNS)}


def memory(field: str) -> int:
    """Linux's account of this process, in bytes."""
    return 1024 * int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0])


def read(reader: str, path: str) -> None:
    """polyakit takes each column of numbers as such, since pandas does."""
    before, began = memory("VmRSS"), time.process_time()
    if reader == "pandas":
        pd.read_csv(path)
    else:
        table = read_table(path)
        for j, label in enumerate(table.columns):
            if "draws" in Path(path).name or j % 3 < 2:
                numbers(table, label)
    print(time.process_time() - began, memory("VmHWM") - before)


def measure(reader: str, path: Path) -> list[float]:
    return list(map(float, subprocess.check_output([sys.executable, __file__, reader, path]).split()))


def main() -> None:
    print("| table | MB | pandas, s | polyakit, s | ratio | pandas, memory | polyakit, memory |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for make in survey, draws:
        with tempfile.TemporaryDirectory() as folder:
            path, plain = Path(folder, f"{make.__name__}.csv"), pyarrow.csv.WriteOptions(quoting_style="none")
            pyarrow.csv.write_csv(pa.table(make(np.random.default_rng(0))), path, plain)
            runs = [[measure(reader, path) for reader in ("pandas", "polyakit")] for _ in range(RUNS)]
            (theirs, their_peak), (ours, our_peak) = np.min(runs, axis=0)
            size = os.path.getsize(path)
        times = f"{theirs:.2f} | {ours:.2f} | {ours / theirs:.2f}"
        peaks = f"{their_peak / size:.1f} | {our_peak / size:.1f}"
        print(f"| {make.__name__} | {size / 1e6:.0f} | {times} | {peaks} |")
    command = [sys.executable, "-m", "polyakit", "--help"]
    print(f"\npolyakit --help: {best_time(lambda: subprocess.check_output(command), runs=20):.3f} s")


if __name__ == "__main__":
    read(*sys.argv[1:]) if sys.argv[1:] else main()
