import json
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import polyakit as pk
from polyakit.cli import main

matplotlib.use("agg")

PROBLEM = {"alpha": [1, 1, 1], "A_eq": [[0, 0, 1]], "b_eq": ["1/3"], "bounds": [0.1, None]}
VOTERS = pk.survey.example_voters().iloc[::8].assign(w=8.25, N=2000)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "problem.json").write_text(json.dumps(PROBLEM))
    VOTERS.to_csv("voters.csv", index=False)

    def run(line):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def test_the_module_runs_and_helps_without_loading_pandas():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "polyakit", "survey", "--help"],
        capture_output=True,
        text=True,
    )
    assert "--known-mean COLUMN=VALUE" in done.stdout
    assert "pandas" not in done.stderr


def test_sample_gives_the_librarys_draws(command):
    expected = pk.ConstrainedDirichlet(**PROBLEM).sample(50, rng=1).draws
    for name in ("run.npz", "run.npy", "run.csv"):
        status, out, _ = command(f"sample problem.json --draws 50 --seed 1 --out {name}")
        assert (status, out.split()[:3]) == (0, ["name", "mean", "sd"])
    assert np.array_equal(np.load("run.npz")["draws"], expected)
    assert np.array_equal(np.load("run.npy"), expected)
    table = pd.read_csv("run.csv", float_precision="round_trip")
    assert np.array_equal(table[table.chain == 2].iloc[:, 1:], expected[2])


def test_sample_reads_toml_and_plots(command, tmp_path):
    text = '\ufeffAlpha = [2, 2]\na_ub = [[1, 0]]\nb_ub = [inf]\noutmat = [[1, 3]]\nnames = ["mean"]'
    (tmp_path / "problem.toml").write_text(text.replace('"mean', '" mean'), encoding="utf-16-le")
    (row,) = json.loads(command("sample problem.toml --json --seed 1 --plot p.png")[1])
    assert (row["name"], row["mean"]) == ("mean", pytest.approx(2, abs=0.03))
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_survey_gives_the_librarys_estimates(command, tmp_path):
    status, out, _ = command(
        "survey voters.csv --weights w --population 2000 --known-mean age=45:49 "
        "--known-share party:Democrat=0.52 "
        "--known-quantile age:0.5=:50 --known-total education:school=300 --mean tv_news --proportion vote "
        "--quantile age 0.25 --ratio tv_news age --total age --seed 1 --json --out e.json "
        "--out-weights w.csv --plot e.svg"
    )
    post = pk.survey.posterior(
        VOTERS,
        "w",
        population=2000,
        known_means={"age": (45, 49)},
        known_shares={"party": {"Democrat": 0.52}},
        known_quantiles={"age": {0.5: (None, 50)}},
        known_totals={"education": {"school": 300}},
        rng=1,
    )
    expected = [
        post.mean("tv_news"),
        *post.proportion("vote").values(),
        post.quantile("age", 0.25),
        post.ratio("tv_news", "age"),
        post.total("age"),
    ]
    rows = json.loads(out)
    assert status == 0
    assert [[row[key] for key in ("value", "se", "low", "high")] for row in rows] == [
        [each.value, each.se, *each.interval()] for each in expected
    ]
    assert (rows[2]["statistic"], rows[2]["column"], rows[2]["category"]) == ("proportion", "vote", "Dole")
    assert (tmp_path / "e.json").read_text() == out
    np.testing.assert_allclose(pd.read_csv("w.csv").posterior_weight, post.weights)


def test_survey_reads_a_spreadsheets_file_and_writes_text_as_text(command, tmp_path):
    line = "--weights w --population N --total age --by vote --seed 1 --out out.csv"
    VOTERS.replace("Dole", "=Dole").to_csv("voters.csv", index=False)
    saved = (
        VOTERS.replace("Dole", "=Dole").rename(columns=str.upper).to_csv(index=False, sep=";", decimal=",")
    )
    (tmp_path / "saved.csv").write_text(f"\ufeffA poll\n\n{saved}\n;;;;;;\n", encoding="utf-8")
    assert command(f"survey saved.csv {line}") == command(f"survey voters.csv {line}")
    assert pd.read_csv("out.csv").domain.tolist() == ["'=Dole", "Clinton"]


FACTS = """statistic,column,category,value,low,high
share,party,Democrat,0.52,,
share,vote*party,Dole*Republican,0.35,,
count,education,school,300,,
mean,age,,,45,49
quantile,tv_news,0.5,,,4
"""
FACT_OPTIONS = (
    "--known-share party:Democrat=0.52 --known-share vote*party:Dole*Republican=0.35 "
    "--known-total education:school=300 --known-mean age=45:49 --known-quantile tv_news:0.5=:4"
)


def test_survey_reads_facts_from_a_table(command, tmp_path):
    line = "survey voters.csv --weights w --mean tv_news --seed 1 --json"
    expected = command(f"{line} {FACT_OPTIONS}")
    assert expected[0] == 0
    saved = "Census\n\n" + FACTS.title().replace(",", ";").replace(".", ",")
    for text in (FACTS, saved, FACTS.replace("age,,", "age,NA,")):
        (tmp_path / "facts.csv").write_text(text)
        assert command(f"{line} --facts facts.csv --out-facts used.csv --plot-balance b.png") == expected
    assert pd.read_csv("used.csv").set_index("column").used["education"] == 300
    assert (tmp_path / "b.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("column,value\nage,47", "facts.csv, no column is named 'statistic'"),
        ("statistic,column,low,hi\nmean,age,45,49", "did you mean 'hi'"),
        (
            "statistic,column,value\nmeen,age,47",
            "row 1 of facts.csv has the statistic 'meen'; did you mean 'mean'",
        ),
        ("statistic,column,value\nmean,age,", "either a value, or a low or high"),
        ("statistic,column,value\nshare,party,0.5", "for a share, a category"),
        ("statistic,column,category,value\nshare,party,Democrat,52%", "'52%' in row 1"),
        ("statistic,column,value\nmean,age,47\nmean,AGE,48", "given twice"),
        ("statistic,column,category,value\nshare,party*vote,Dole,0.5", "2 categories joined by *"),
    ],
)
def test_survey_names_the_fault_in_a_table_of_facts(command, tmp_path, text, message):
    (tmp_path / "facts.csv").write_text(text)
    status, _, complaint = command("survey voters.csv --mean age --facts facts.csv")
    assert status == 1
    assert message in complaint


def test_survey_takes_na_for_a_category_only_where_a_fact_names_it(command):
    VOTERS.replace({"Dole": "NA", "school": "NA"}).to_csv("voters.csv", index=False)
    line = "survey voters.csv --known-share vote:NA=0.3 --json --missing drop --proportion"
    assert {row["category"]: row["value"] for row in json.loads(command(f"{line} vote")[1])}[
        "NA"
    ] == pytest.approx(0.3)
    assert "NA" not in command(f"{line} education")[1]


def test_survey_regresses_and_compares_domains(command):
    line = "survey voters.csv --weights w --seed 1 --json"
    post = pk.survey.posterior(VOTERS, "w", rng=1)
    rows = json.loads(command(f"{line} --regress vote~age --family binomial")[1])
    assert {row["term"]: row["se"] for row in rows} == post.regress("vote ~ age", "binomial").se.to_dict()
    rows = json.loads(
        command(f"{line} --mean age --by vote --deff --difference dole Clinton --quotient Dole Clinton")[1]
    )
    clinton, dole = post.mean("age", by="vote").values()
    assert [(row["domain"], row["se"]) for row in rows[2:]] == [
        ("Dole - Clinton", (dole - clinton).se),
        ("Dole / Clinton", (dole / clinton).se),
    ]
    assert rows[0]["deff"] == clinton.deff
    rows = json.loads(command(f"{line} --total vote --total tv_news:7")[1])
    assert [row["value"] for row in rows] == [*post.total("vote").value, post.total("tv_news", 7).value]


def test_survey_reads_the_replicates_that_it_writes(command):
    first = command(
        "survey voters.csv --weights w --known-mean age=47 --draws 200 --seed 1 --mean tv_news "
        "--json --out-replicates r.csv"
    )
    scale = pd.read_csv("r.csv").scale_of_replicates[0]
    again = command(
        f"survey r.csv --weights posterior_weight --replicates replicate_* --replicate-scale {scale} "
        "--mean tv_news --json"
    )
    (first,), (again,) = json.loads(first[1]), json.loads(again[1])
    assert (again["value"], again["se"]) == (
        pytest.approx(first["value"]),
        pytest.approx(first["se"], rel=0.01),
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required"),
        ("sample none.json", "none.json"),
        ("sample voters.csv", "not valid JSON"),
        ("sample problem.json --draws -1", "draws must be at least"),
        ("sample problem.json --draws 999999999999", "would take"),
        ("sample problem.json --seed -1", "--seed"),
        ("sample problem.json --out problem.json", "also an input"),
        ("sample problem.json --out run.txt", "--out must end in"),
        ("sample problem.json --draws 0 --plot p.png --out run.csv", "draws must be at least"),
        ("survey voters.csv", "ask for an estimate"),
        ("survey none.csv --mean age", "does not exist"),
        ("survey voters.csv --mean aeg", "did you mean 'age'"),
        ("survey voters.csv --mean age --out voters.csv", "also an input"),
        ("survey voters.csv --out-weights ./voters.csv", "also an input"),
        ("survey voters.csv --mean age --known-mean age", "lacks =VALUE"),
        ("survey voters.csv --mean age --known-mean age=4,5", "not a number"),
        ("survey voters.csv --mean age --known-mean age=40 --known-mean age=50", "given twice"),
        ("survey voters.csv --mean age --known-mean age=400 --out e.csv", "mean of 'age' (400)"),
        ("survey voters.csv --mean age --known-share party=0.5", "COLUMN:CATEGORY=VALUE"),
        ("survey voters.csv --mean age --difference a b", "need --by"),
        ("survey voters.csv --mean age --by vote --difference Dol Clinton", "did you mean 'Dole'"),
        ("survey voters.csv --regress age", "must have the form"),
        ("survey voters.csv --plot-balance b.txt", "--plot-balance must end in"),
        ("survey voters.csv --mean age --weights w --replicates N,age", "replicate_scale must be"),
        ("survey voters.csv --quantile age half", "q must be"),
        ("survey voters.csv --mean age --level 95", "between 0 and 1"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(command, tmp_path, line, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, out, err = command(line)
    assert status != 0
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"alpha": [1, 1], "Aub": [[1, 0]]}', "did you mean 'A_ub'"),
        ('{"alpha": [1, 1], "alpha": [1, 2]}', "appears twice"),
        ('{"alpha": [1, 1], "ALPHA": [1, 2]}', "appears twice"),
        ('{"alpha": [1, 1], "names": ["a"]}', "list of 2 strings"),
        ("[1, 1]", "must hold an object"),
        ("{}", "no alpha"),
        ('{"alpha": [1, 1],\n// even\n}', "from '// even' on line 2"),
        (" ", "is empty"),
        ("[" * 100_000, "not valid JSON"),
    ],
    ids=range(9),
)
def test_a_bad_problem_gets_its_cause(command, tmp_path, text, message):
    (tmp_path / "problem.json").write_text(text)
    assert message in command("sample problem.json")[2]


NUMBERS = st.sampled_from([0, 1, 2, -1, 0.5, "1/3", 0.25])
ODD = (
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers()
    | st.text("01/e.-x", max_size=4)
    | st.just(10**400)
)
VECTORS = st.lists(NUMBERS, min_size=3, max_size=3) | st.lists(NUMBERS | ODD, max_size=4)
ANYTHING = st.recursive(
    ODD | VECTORS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("a"), inner)
)


@settings(max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(st.sampled_from([*PROBLEM, "A_ub", "b_ub", "outmat", "names"]), ANYTHING, max_size=2))
def test_any_problem_file_gives_draws_or_one_line(command, tmp_path, changes):
    (tmp_path / "problem.json").write_text(
        json.dumps(PROBLEM | {"A_ub": [[1, -1, 0]], "b_ub": [0]} | changes)
    )
    status, out, err = command("sample problem.json --draws 5 --seed 1 --json")
    assert (status, err.count("\n"), bool(out)) in [(0, 0, True), (1, 1, False)]
