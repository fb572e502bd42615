"""stan_model, with a small program that answers as CmdStan's log_prob does, and with CmdStan if present."""

import json
import os
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import polyakit as pk
from polyakit._combine.stan_model import _Density, _mend_sums
from polyakit.cli import main

COUNTS = [30, 41, 36]
# A rate with a flat prior. Points up to 0 are outside the support, and those past 100 are rejected.
MODEL = """#!{python} -IS
import math, sys
words = sys.argv[1:]
assert words[:2] == ["log_prob", "jacobian=0"] and "seed=77" in words
value = lambda word: word.partition("=")[2]
count = open(value(words[words.index("data") + 1])).read()
if not count.isdigit():
    sys.exit("Exception: variable does not exist; variable name=count")
header, *rows = open(value(words[2])).read().split()
assert header.split(",")[0] == "rate"
rates = [float(row.split(",")[0]) for row in rows]
if min(rates) <= 0:
    sys.exit("Bad or missing parameter values, cannot unconstrain.")
with open(value(words[words.index("output") + 1]), "w") as out:
    print("# method = log_prob\\nlp__,g_rate", file=out)
    for rate in rates:
        if rate > 100:
            sys.exit("Error during log_prob calculation:\\nException: too large")
        print(int(count) * math.log(rate) - rate, 0, sep=",", file=out)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Its names would do harm in a shell."""
    rng, folder = np.random.default_rng(0), tmp_path / "a; touch b $(touch c)"
    folder.mkdir()
    (folder / "model").write_text(MODEL.format(python=sys.executable))
    (folder / "model").chmod(0o755)
    for m, count in enumerate(COUNTS):
        (folder / f"part {m}.json").write_text(str(count))
        rate = rng.gamma(1 + count, size=1000)
        table = pd.DataFrame({"lp__": 0, "rate": rate, "wait": 1 / rate, "again": rng.normal(rate)})
        table[f"local.{m}"] = rate * m
        header = f"# stan_version_major = 2\n# data\n#   file = part {m}.json\n# random\n#   seed = 77\n"
        (folder / f"shard{m}.csv").write_text(header + table.to_csv(index=False))
    monkeypatch.chdir(tmp_path)
    return folder


def command(folder, *flags, model="model"):
    shards = sorted(map(str, folder.glob("shard*.csv")))
    return main(["combine", *shards, "--stan-model", str(folder / model), "--seed", "1", *map(str, flags)])


def test_the_command(folder, capsys):
    assert command(folder, "--out", "out.csv") == 0
    said, draws = capsys.readouterr(), pd.read_csv("out.csv")
    assert "Verified" in said.out
    assert "other columns: wait" in said.out
    assert "'again', 'local' could not be worked out" in said.err
    assert stats.kstest(draws["rate"], stats.gamma(1 + sum(COUNTS), scale=1 / 3).cdf).statistic < 0.06
    np.testing.assert_allclose(draws["wait"], 1 / draws["rate"], rtol=1e-5)
    assert sorted(os.listdir()) == [folder.name, "out.csv"]


def test_data_that_moved_and_chosen_columns(folder, capsys):
    data = [(folder / f"part {m}.json").rename(f"moved{m}") for m in range(3)]
    assert command(folder) == 1
    assert "stan_data" in capsys.readouterr().err
    assert command(folder, "--columns", "rate", "--json", "--stan-data", *data) == 0
    (row,) = json.loads(capsys.readouterr().out)
    assert abs(row["mean"] - 36) < 2 * row["error"] * row["sd"]
    assert command(folder, "--columns", "rate", "--stan-data", *data[1:], data[0]) == 1
    assert "does not fit the draws" in capsys.readouterr().err


def test_chains(folder, capsys):
    for path in list(folder.glob("shard*.csv")):
        lines = path.read_text().splitlines(keepends=True)
        path.write_text("".join(lines[:500]))
        path.with_suffix(".more.csv").write_text("".join(lines[:6] + lines[500:]))
    assert command(folder, "--chains", 2, "--columns", "rate") == 0
    assert "1000 draws from 3 shards. Verified" in capsys.readouterr().out


def test_a_model_in_this_folder_is_not_sought_on_the_path(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert pk.combine(sorted(Path().glob("shard*")), stan_model="model", columns="rate", rng=0).verified


def test_bad_points_cost_only_themselves(folder):
    settings = ["data", f"file={folder / 'part 0.json'}", "random", "seed=77"]
    rates = np.array([5, -1, 7, 200, 9, 300, 0, 11.0])
    levels = _Density(str(folder / "model"), settings, ["rate"], [0], set())(rates[:, None])
    good = (rates > 0) & (rates < 100)
    assert (levels[~good] == -np.inf).all()
    np.testing.assert_allclose(levels[good], 30 * np.log(rates[good]) - rates[good])


def test_rounded_sums_are_mended():
    rng = np.random.default_rng(0)
    shares, free = rng.dirichlet([3, 2, 1], 50), rng.normal(size=(50, 3))
    points = np.hstack([shares, free - free.mean(axis=1, keepdims=True), free]).round(6)
    mended = _mend_sums(points.copy(), [f"{stem}.{j}" for stem in ("p.1", "z", "b") for j in (1, 2, 3)])
    np.testing.assert_allclose(mended.reshape(50, 3, 3).sum(axis=2)[:, :2] - [1, 0], 0, atol=1e-14)
    np.testing.assert_allclose(mended, points, atol=2e-6)
    assert (mended[:, 6:] == points[:, 6:]).all()


FAULTS = {
    "variable name=count": lambda folder: (folder / "part 0.json").write_text("{}"),
    "shard 2 .*variable name=count": lambda folder: (folder / "part 2.json").write_text("{}"),
    "is not a program": lambda folder: (folder / "model").chmod(0o644),
    "status 3": lambda folder: (folder / "model").write_text("#!/bin/sh\nexit 3"),
    "same data file": lambda folder: (folder / "shard3.csv").write_text((folder / "shard1.csv").read_text()),
    "that CmdStan wrote": lambda folder: (folder / "shard1.csv").write_text("rate\n1\n2\n"),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_failure_names_its_cause(folder, words):
    FAULTS[words](folder)
    with pytest.raises(ValueError, match=words):
        pk.combine(sorted(folder.glob("shard*")), stan_model=folder / "model", columns="rate")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"columns": "wait"}, "lacks 'rate'"),
        ({"stan_data": ["one"]}, "1 files for 3 shards"),
        ({"log_density": "lp__"}, "takes the place of log_density"),
        ({"method": "consensus"}, "only for the method auto"),
        ({"stan_model": None, "stan_data": []}, "only for stan_model"),
    ],
)
def test_bad_options(folder, options, words):
    with pytest.raises(ValueError, match=words):
        pk.combine(sorted(folder.glob("shard*")), **{"stan_model": folder / "model"} | options)


@pytest.mark.skipif(not os.environ.get("CMDSTAN"), reason="CmdStan is absent")
def test_the_example_matches_its_full_run(tmp_path):
    runpy.run_path(Path(__file__).parents[3] / "examples" / "combine_cmdstan.py")["main"](tmp_path)
    result = pk.combine(sorted(tmp_path.glob("shard*.csv")), stan_model=tmp_path / "counts", rng=0)
    full = pk.read_cmdstan(tmp_path / "full.csv")[result.names]
    assert result.verified
    assert (abs(result.to_frame().mean() - full.mean()) < 0.15 * full.std()).all()
    assert (abs(result.to_frame().std() / full.std() - 1) < 0.15).all()
