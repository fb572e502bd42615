"""Fits a Stan model to ten shards of simulated counts, and compares their combination with the full fit.

It needs CmdStan, at the path in $CMDSTAN, which conda-forge's cmdstan package sets.
    python examples/combine_cmdstan.py [FOLDER]
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import polyakit as pk

SHARDS, ROWS = 10, 2000


def sample(model: Path, name: str, x: np.ndarray, y: np.ndarray, *, shards: int, seed: int) -> Path:
    data, output = model.with_name(f"{name}.json"), model.with_name(f"{name}.csv")
    data.write_text(json.dumps({"shards": shards, "N": len(y), "K": 3, "x": x.tolist(), "y": y.tolist()}))
    settings = ["sample", "num_samples=4000", "random", f"seed={seed}"]
    files = ["data", f"file={data}", "output", f"file={output}", "sig_figs=10"]
    subprocess.run([model, *settings, *files], check=True, capture_output=True)
    return output


def main(folder: Path) -> None:
    model = folder / "counts"
    shutil.copy2(Path(__file__).with_name("counts.stan"), folder)
    subprocess.run(["make", "-s", "-C", os.environ["CMDSTAN"], model], check=True, stdout=sys.stderr)

    # The last covariate is rare, so each shard knows little of its effect.
    rng = np.random.default_rng(1)
    x = np.column_stack([np.ones(ROWS), rng.normal(size=ROWS), rng.random(ROWS) < 0.03])
    y = rng.negative_binomial(1, 1 / (1 + np.exp(x @ [0.2, 0.5, -0.7])))
    files = [
        sample(model, f"shard{m}", x[m::SHARDS], y[m::SHARDS], shards=SHARDS, seed=m + 1)
        for m in range(SHARDS)
    ]
    full = pk.read_cmdstan(sample(model, "full", x, y, shards=1, seed=SHARDS + 1))

    results = {
        "second round": pk.combine(files, stan_model=model, rng=1),
        "draws alone": pk.combine(files, rng=1),
        "consensus": pk.combine(files, "consensus"),
        "average": pk.combine(files, "average"),
    }
    frames = {"all the data": full[results["second round"].names]}
    frames |= {label: result.to_frame() for label, result in results.items()}
    cells = {
        label: frame.apply(lambda draws: f"{draws.mean():.3f} ({draws.std():.3f})")
        for label, frame in frames.items()
    }
    print("Mean (standard deviation)", pd.DataFrame(cells).T.to_string(), sep="\n")


if __name__ == "__main__":
    if not os.environ.get("CMDSTAN"):
        sys.exit("Set CMDSTAN to CmdStan's folder.")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch).resolve())
