import json
import math

import pytest

import polyakit as pk
from polyakit.cli import main

FALLING = {"A_ub": [[-1, 1, 0], [0, -1, 1]], "b_ub": [0, 0]}


@pytest.fixture
def run(tmp_path, capsys):
    def command(problem, *options):
        (tmp_path / "problem.json").write_text(json.dumps(problem))
        return main(["bayes-factor", str(tmp_path / "problem.json"), *options]), *capsys.readouterr()

    return command


def test_it_prints_what_python_gives(run):
    status, out, _ = run(
        {"counts": [15, 11, 4], "prior": 2} | FALLING, "--se", "0.02", "--seed", "3", "--json"
    )
    result = pk.log_bayes_factor([15, 11, 4], 2, se=0.02, rng=3, **FALLING)
    row = {"bayes_factor": math.exp(result.value), "log_bayes_factor": result.value, "se": result.se}
    assert (status, json.loads(out)) == (0, [pytest.approx(row, rel=1e-12)])


def test_a_sampling_problem_gives_its_mass(run):
    status, out, _ = run({"alpha": [1, 1, 1], "names": ["a", "b", "c"]} | FALLING)
    assert (status, out.split()[:5]) == (0, ["mass", "log_mass", "se", "0.16667", "-1.7918"])


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (FALLING, "has no counts"),
        ({"counts": [1, 2], "alpha": [1, 1]}, "either alpha, or counts"),
        ({"counts": [1, 2], "prior": 0}, "infinite mass"),
    ],
)
def test_bad_problems_give_one_line(run, problem, message):
    status, out, err = run(problem)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err
