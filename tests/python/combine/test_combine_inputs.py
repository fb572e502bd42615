"""Shards from DataFrames, ArviZ and files, and the combine command."""

import csv
import gzip
import io
import json
import warnings
from types import SimpleNamespace

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import polyakit as pk
from polyakit.cli import main

matplotlib.use("agg")

NAMES = ["mu", "beta.1", "beta.2"]
X = np.random.default_rng(0).normal(size=(3, 200, 3)).round(5)
EXPECTED = pk.combine(X, "consensus").draws


def frames():
    return [pd.DataFrame(shard, columns=NAMES) for shard in X]


def stan_text(draws, *, warm_up=0, marker=True, method="sample", thin=1, divergent=0):
    def rows(block):
        return [
            ",".join(map(str, [-(row @ row) / 2, int(t < divergent), *row])) for t, row in enumerate(block)
        ]

    settings = [f"method = {method} (Default)", f"  num_warmup = {warm_up}", f"  thin = {thin}"]
    settings += [f"  save_warmup = {str(warm_up > 0).lower()}", "  file = a,b.json", "  file = "]
    lines = [
        "# stan_version_major = 2",
        *(f"# {line}" for line in settings),
        ",".join(["lp__", "divergent__", *NAMES]),
    ]
    lines += rows(np.full((-(-warm_up // thin), 3), 99.0))
    lines += ["# Adaptation terminated", "# 1.5, 2, nan", "#"] * marker
    return "\n".join([*lines, *rows(draws), "# ", "#  Elapsed Time: 0.1 seconds", ""])


def write(folder, texts, ending="csv"):
    paths = [folder / f"shard{m}.{ending}" for m in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return paths


def assert_usual(shards, names=NAMES, **options):
    result = pk.combine(shards, "consensus", **options)
    assert result.names == names
    np.testing.assert_allclose(result.draws, EXPECTED, atol=1e-12)


def test_frames_are_matched_by_name():
    first, second, third = frames()
    assert_usual([first, second[NAMES[::-1]].assign(lp__=0.0), third.rename(columns=str.upper)])
    assert_usual([frame.assign(note="text") for frame in frames()], columns=["mu", "beta"])
    assert_usual(frame.to_dict("list") for frame in frames())
    assert pk.combine(frames(), "average", columns=[-1, "MU"]).names == ["beta.2", "mu"]
    assert list(pk.combine(frames(), "average").summary().index) == NAMES


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda f: f.rename(columns={"mu": "nu"}), {}, "shard 1: .* lacks 'mu' and adds 'nu'"),
        (lambda f: f.assign(extra=1.0), {}, "adds 'extra'"),
        (lambda f: pd.concat([f, f["mu"]], axis=1), {}, "more than one column is named 'mu'"),
        (lambda f: f.assign(mu="high"), {}, "shard 1: column 'mu' must hold numbers"),
        (lambda f: f.astype("Float64").mask(f > 2.5), {}, r"shard 1, draw \d+, column \d \('.*'\) is NaN"),
        (lambda f: f, {"columns": ["betta"]}, "did you mean 'beta'"),
        (lambda f: f, {"log_density": "beta"}, "must name one column"),
        (lambda f: f.to_numpy(), {}, "both have column names, or neither"),
    ],
)
def test_frames_that_disagree(change, options, words):
    first, second, third = frames()
    with pytest.raises(ValueError, match=words):
        pk.combine([first, change(second), third], **options)


def test_arviz_data(tmp_path):
    arviz = pytest.importorskip("arviz")

    def data(shard):
        chains = shard.reshape(2, 100, 3)
        groups = {"posterior": {"mu": chains[..., 0], "beta": chains[..., 1:]}}
        groups["sample_stats"] = {"lp": -(chains**2).sum(axis=2) / 2}
        return arviz.from_dict(**groups) if arviz.__version__.startswith("0.") else arviz.from_dict(groups)

    shards, names = [data(shard) for shard in X], ["mu", "beta[0]", "beta[1]"]
    assert_usual(shards, names)
    assert_usual([shard.posterior for shard in shards], names, columns=["mu", "beta"])
    result = pk.combine(shards, log_density="lp__", rng=0)
    np.testing.assert_allclose(
        result.draws, pk.combine(X, log_density=-(X**2).sum(axis=2) / 2, rng=0).draws, atol=1e-9
    )
    np.testing.assert_array_equal(result.to_arviz().posterior["beta"][0], result.draws[:, 1:])
    for m, shard in enumerate(shards):
        shard.to_netcdf(tmp_path / f"{m}.nc", engine="h5netcdf")
    files = sorted(tmp_path.glob("*.nc"))
    np.testing.assert_array_equal(pk.combine(files, log_density="lp__", rng=0).draws, result.draws)
    betas = pk.combine([shard.posterior["beta"].T for shard in shards], "average")
    assert betas.names == names[1:]
    np.testing.assert_allclose(betas.draws, X[:, :, 1:].mean(axis=0), atol=1e-12)


def variables(shard):
    return {"mu": shard[..., 0], "beta": shard[..., 1:]}


@pytest.mark.parametrize(
    "form",
    [
        variables,
        lambda shard: variables(shard.reshape(4, 50, 3)),
        lambda shard: variables(shard) | {"s_log__": shard[:, :2]},
        lambda shard: SimpleNamespace(get_samples=lambda: variables(shard)),
        lambda shard: pl.DataFrame(variables(shard)),
        lambda shard: pa.table({name: values.tolist() for name, values in variables(shard).items()}),
    ],
)
def test_variables_with_their_shapes(form):
    assert_usual([form(shard) for shard in X], ["mu", "beta[0]", "beta[1]"])


def test_variables_whose_axes_are_unclear():
    for shard, words in (
        ({"a": X[0].reshape(1, -1).repeat(40, 0)}, "could be"),
        ({"a": [1, 2], "b": [1]}, "same"),
    ):
        with pytest.raises(ValueError, match=words):
            pk.combine([shard] * 2)


def test_runs_and_saved_runs(tmp_path):
    alpha = pd.Series({"win": 20, "draw": 30, "loss": 40})
    runs = [pk.ConstrainedDirichlet(alpha).sample(50, rng=seed) for seed in (1, 2)]
    runs[1].save(tmp_path / "run.npz")
    result = pk.combine([runs[0], tmp_path / "run.npz"], "average")
    assert result.names == ["win", "draw", "loss"]
    np.testing.assert_allclose(result.draws, (runs[0].draws + runs[1].draws).reshape(200, 3) / 2)


def test_arrays_come_back_in_arviz():
    names = ["m.1.1", "m.2.1", "m.1.2", "m.2.2", "r[a]", "r[b]", "gap[0, 0]", "gap[1, 1]", "kg/m", "draw"]
    draws = np.random.default_rng(0).normal(size=(20, len(names)))
    posterior = pk.combine([pd.DataFrame(draws, columns=names)], "average").to_arviz().posterior
    assert list(posterior.data_vars) == ["m", "r", "gap[0, 0]", "gap[1, 1]", "kg\u2215m", "draw_"]
    np.testing.assert_array_equal(posterior["m"].sel(m_dim_0=2, m_dim_1=1)[0], draws[:, 1])
    np.testing.assert_array_equal(posterior["r"].sel(r_dim_0="b")[0], draws[:, 5])


@pytest.mark.parametrize(
    ("chosen", "found"),
    [("z", slice(2)), ("pair", slice(2, 5)), ("pair:2", slice(3, 5)), ("z.imag", slice(1, 2))],
)
def test_parts_of_complex_numbers_and_tuples(chosen, found):
    names = ["z.real", "z.imag", "pair:1", "pair:2.1", "pair:2.2", "z.score"]
    frame = pd.DataFrame(X[0].reshape(-1, 6), columns=names)
    assert pk.combine([frame], "average", columns=chosen).names == names[found]


def test_a_column_of_counts_is_remarked_on():
    with pytest.warns(pk.CombineWarning, match="only whole numbers stand in 'count'"):
        pk.combine([frame.assign(count=frame["mu"].round()) for frame in frames()], "consensus")


def test_npy_files_and_memory_maps(tmp_path):
    paths = [tmp_path / f"{m}.npy" for m in range(3)]
    for path, shard, order in zip(paths, X, "CFC", strict=True):
        np.save(path, np.asarray(shard, order=order))
    assert_usual(paths, [0, 1, 2])
    np.save(tmp_path / "all.npy", np.asfortranarray(X))
    assert_usual(np.load(tmp_path / "all.npy", mmap_mode="r"), [0, 1, 2])
    with pytest.raises(ValueError, match="given twice"):
        pk.combine([paths[0], paths[1], str(tmp_path / "." / "0.npy")])
    paths[0].write_bytes(paths[0].read_bytes()[:-9])
    np.save(paths[1], np.array([{}, {}]))
    for path in paths[:2]:
        with pytest.raises(ValueError, match=r"not a whole \.npy file of numbers"):
            pk.combine([path])


@pytest.mark.parametrize(
    "save",
    [
        lambda f: f.to_csv(index=False),
        lambda f: f.to_csv(),
        lambda f: f.assign(lp__=0.5)[["lp__", *NAMES]].to_csv(index=False).rstrip(),
        lambda f: f.assign(chain=0, draw=f.index).to_csv(index=False, sep="\t"),
        lambda f: "\ufeff" + f.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n"),
    ],
)
def test_plain_csv(tmp_path, save):
    assert_usual(write(tmp_path, [save(frame) for frame in frames()]))


def test_one_column_with_decimal_commas(tmp_path):
    paths = write(tmp_path, [frame["mu"].to_csv(index=False, sep=";", decimal=",") for frame in frames()])
    np.testing.assert_allclose(
        pk.combine(paths, "average").to_frame()["mu"], X[:, :, 0].mean(axis=0), atol=1e-12
    )


def test_a_csv_without_a_header_loses_no_draw(tmp_path):
    assert_usual(write(tmp_path, [frame.to_csv(index=False, header=False) for frame in frames()]), [0, 1, 2])


def as_text(shard, **options):
    np.savetxt(text := io.StringIO(), shard, **options)
    return text.getvalue()


def as_r_table(shard, sep):
    frame = pd.DataFrame(shard, columns=NAMES).rename(index=str)
    return frame.to_csv(sep=sep, index_label=False, quoting=csv.QUOTE_NONNUMERIC)


@pytest.mark.parametrize(
    ("save", "names"),
    [
        (as_text, [0, 1, 2]),
        (lambda x: as_text(x, fmt="%12.5f", header="Draws\nof the first run"), [0, 1, 2]),
        (lambda x: as_text(x, delimiter=";").replace(".", ","), [0, 1, 2]),
        (lambda x: as_text(x, header=" ".join(NAMES)), NAMES),
        (lambda x: as_text(x, delimiter=",", header=",".join(NAMES)), NAMES),
        (lambda x: as_r_table(x, "\t"), NAMES),
        (lambda x: as_r_table(x, " "), NAMES),
        (lambda x: pd.DataFrame(x).to_csv(), ["0", "1", "2"]),
    ],
)
def test_text_as_numpy_r_and_pandas_write_it(tmp_path, save, names):
    assert_usual(write(tmp_path, [save(shard) for shard in X]), names)
    assert_usual(write(tmp_path, [gzip.compress(save(shard).encode()) for shard in X], "txt.gz"), names)


def test_a_files_remarks_are_left_out_aloud(tmp_path):
    first, *others = frames()
    texts = [frame.to_csv() for frame in others]
    with pytest.warns(pk.CombineWarning, match="'note' in .* holds only words"):
        assert_usual(write(tmp_path, [first.assign(note=["run 1", None] * 100).to_csv(), *texts]))
    for cells, words in ("12%", "must hold numbers"), ("NA", "is NaN"):
        with pytest.raises(ValueError, match=words):
            pk.combine(write(tmp_path, [first.assign(mu=cells).to_csv(), *texts]))


def test_years_are_headings(tmp_path):
    years = ["2019", "2020", "2021"]
    with pytest.warns(UserWarning, match="taken for headings"):
        assert_usual(write(tmp_path, [pd.DataFrame(x, columns=years).to_csv(index=False) for x in X]), years)


def test_one_column_with_decimal_commas_and_no_header(tmp_path):
    paths = write(tmp_path, [as_text(shard[:, 0], fmt="%.5f").replace(".", ",") for shard in X])
    np.testing.assert_allclose(pk.combine(paths, "average").draws, X[:, :, :1].mean(axis=0), atol=1e-12)


def chain_text(draws, chain, data, planned=None):
    settings = f"#   num_samples = {planned or len(draws)}\n# id = {chain}\n# data\n#   file = {data}\nlp__"
    return stan_text(draws).replace("lp__", settings)


def test_chains_of_one_shard(tmp_path, capsys):
    texts = [chain_text(x, c, f"{m}.json") for m in range(3) for c, x in enumerate(np.split(X[m], 2), 1)]
    paths = write(tmp_path, [gzip.compress(text.encode()) for text in texts], "csv.gz")
    groups = [paths[:2], paths[2:4], paths[4:]]
    assert_usual(paths, chains=2)
    assert_usual(groups)
    fits = [SimpleNamespace(csv_files=group) for group in groups]
    assert_usual([SimpleNamespace(runset=fits[0]), *fits[1:]])
    assert_usual(X.reshape(6, 100, 3), [0, 1, 2], chains=2)
    np.testing.assert_array_equal(
        *(
            pk.combine(each, log_density="lp__", rng=0).draws
            for each in (groups, [pd.concat(map(pk.read_cmdstan, group)) for group in groups])
        )
    )
    assert main(["combine", *map(str, paths), "--chains", "2"]) == 0
    assert "200 draws from 3 shards" in capsys.readouterr().out
    for shards, chains, words in [
        (paths, None, r"same data file, 0\.json, .*--chains"),
        (paths[:2], None, "same data file"),
        (paths, 3, r"different data files, 0\.json and 1\.json"),
        (paths, 4, "does not divide the 6"),
        ([paths[:1] * 2], None, "given twice"),
    ]:
        with pytest.raises(ValueError, match=words):
            pk.combine(shards, chains=chains)


def test_one_data_file_rewritten_for_each_shard(tmp_path):
    paths = write(tmp_path, [chain_text(shard, 1, "data.json") for shard in X])
    with pytest.warns(pk.CombineWarning, match="each file was taken for a shard"):
        assert_usual(paths)
    with warnings.catch_warnings(action="error"):
        assert_usual(write(tmp_path, [chain_text(X[m], m, "data.json") for m in range(3)]), chains=1)


def test_cmdstan_files_that_are_short_or_diagnostic(tmp_path):
    diagnostic = stan_text(X[0]).replace("mu,beta.1,beta.2", "mu,p_mu,g_mu")
    paths = write(tmp_path, [chain_text(X[0], 1, "", planned=300), diagnostic])
    with pytest.warns(pk.CombineWarning, match="only 200 of its 300 draws"):
        pk.read_cmdstan(paths[0])
    with pytest.raises(ValueError, match="diagnostic file"):
        pk.read_cmdstan(paths[1])


def test_a_plain_csv_cut_short(tmp_path):
    texts = [frame.to_csv(index=False) for frame in frames()]
    with pytest.raises(ValueError, match=r"shard2\.csv"):
        pk.combine(write(tmp_path, [*texts[:2], texts[2][:-14]]))


@pytest.mark.parametrize(
    "options", [{}, {"warm_up": 30}, {"warm_up": 31, "thin": 2, "marker": False}, {"marker": False}]
)
def test_cmdstan_files(tmp_path, options):
    texts = [stan_text(shard, **options) for shard in X]
    paths = write(tmp_path, [texts[0], texts[1].replace("\n", "\r\n"), "\ufeff" + texts[2]])
    assert_usual(paths)
    assert list(pk.read_cmdstan(paths[0])) == ["lp__", "divergent__", *NAMES]


def test_real_cmdstan_files(shared):
    expected = json.loads((shared / "cmdstan/expected.json").read_text())
    assert set(expected) == {path.name for path in (shared / "cmdstan").glob("*.csv")}
    for name, facts in expected.items():
        with warnings.catch_warnings(action="ignore", category=pk.CombineWarning):
            frame = pk.read_cmdstan(shared / "cmdstan" / name)
        assert len(frame) == facts["draws"]
        assert sum(not column.endswith("__") for column in frame) == facts["model_columns"]
        assert frame[list(facts["means"])].mean().to_dict() == pytest.approx(facts["means"], rel=1e-12)


def test_a_job_killed_at_any_byte_loses_only_its_unfinished_line(tmp_path):
    text = stan_text(X[0, :4], warm_up=2)
    start = text.index("\n#\n") + 3
    for end in range(len(text)):
        (path,) = write(tmp_path, [text[:end]])
        whole = min(text[start:end].count("\n"), 4)
        with warnings.catch_warnings(record=True, action="always") as caught:
            if whole == 0:
                with pytest.raises(ValueError, match="holds no MCMC draws"):
                    pk.read_cmdstan(path)
            else:
                np.testing.assert_array_equal(pk.read_cmdstan(path)[NAMES], X[0, :whole])
                assert len(caught) == (whole < 4 and text[end - 1] != "\n")


@pytest.mark.parametrize(
    "method", ["optimize", "variational", "pathfinder", "laplace", "generate_quantities"]
)
def test_other_cmdstan_methods_are_refused(tmp_path, method):
    with pytest.raises(ValueError, match=f"no MCMC draws: its method is '{method}'"):
        pk.combine(write(tmp_path, [stan_text(shard, method=method) for shard in X]))


def test_cmdstan_faults_are_named(tmp_path):
    lines = stan_text(X[0]).split("\n")
    lines[20] = "0,0,-nan,+inf,NaN"
    paths = write(
        tmp_path,
        [stan_text(X[0], divergent=2), "\n".join(lines), "\n".join([*lines[:30], "1,2", *lines[30:]])],
    )
    with pytest.warns(pk.CombineWarning, match="2 of the 200 transitions"):
        pk.read_cmdstan(paths[0])
    with pytest.raises(ValueError, match=r"shard1.csv'\), draw 9, column 0 \('mu'\) is NaN"):
        pk.combine(paths[1:2])
    with pytest.raises(ValueError, match=r"line 31 of .* is not 5 numbers"):
        pk.read_cmdstan(paths[2])
    for path, words in (tmp_path / "none.csv", "does not exist"), (tmp_path, "is not a file"):
        with pytest.raises(ValueError, match=words):
            pk.read_cmdstan(path)


PIECES = [
    b"",
    b"\n",
    b"\r",
    b",",
    b"#",
    b"=",
    b"\0",
    b"\xff",
    b" ",
    b'"',
    b"nan",
    b"1e999",
    b"0",
    b"9" * 30,
    b"-",
]
EDITS = st.lists(
    st.tuples(st.integers(0, 500), st.integers(0, 40), st.sampled_from(PIECES) | st.binary(max_size=4)),
    max_size=5,
)


@settings(max_examples=500, deadline=None, derandomize=True, database=None)
@given(EDITS, st.booleans())
def test_a_damaged_cmdstan_file_is_read_or_refused(tmp_path_factory, edits, marker):
    data = bytearray(stan_text(X[0, :5], warm_up=2, marker=marker).encode())
    for start, length, piece in edits:
        data[start : start + length] = piece
    (path,) = write(tmp_path_factory.getbasetemp(), [bytes(data)])
    with warnings.catch_warnings(action="ignore", category=pk.CombineWarning):
        try:
            frame = pk.read_cmdstan(path)
        except ValueError as error:
            outcome = str(path) in str(error)
        else:
            outcome = 0 < len(frame) <= 7 + 5 * len(edits) and (frame.dtypes == np.float64).all()
    assert outcome


def test_the_command(tmp_path, capsys):
    paths = [str(path) for path in write(tmp_path, [stan_text(shard) for shard in X])]
    out, picture = tmp_path / "out.csv", tmp_path / "out.png"
    assert main(["combine", *paths, "--method", "consensus", "--out", str(out), "--plot", str(picture)]) == 0
    assert "200 draws from 3 shards" in capsys.readouterr().out
    pd.testing.assert_frame_equal(pd.read_csv(out), pd.DataFrame(EXPECTED, columns=NAMES))
    assert picture.read_bytes().startswith(b"\x89PNG")

    flags = ["--log-density", "lp__", "--seed", "3", "--json", "--out", str(tmp_path / "out.npy")]
    assert main(["combine", *paths, *flags]) == 0
    draws = pk.combine(paths, log_density="lp__", rng=3).draws
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), draws)
    means = {row["column"]: row["mean"] for row in json.loads(capsys.readouterr().out)}
    assert means == pytest.approx(dict(zip(NAMES, draws.mean(axis=0), strict=True)))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--out", "shard1.csv"], "also an input"),
        (["--out", "out.txt"], "must end in"),
        (["--columns", "nu", "--out", "out.csv"], "no column is named 'nu'"),
        (["--method", "semiparametric", "--bandwidth", "0"], "must be positive"),
        (["missing.csv"], "does not exist"),
    ],
)
def test_the_command_refuses_in_one_line(tmp_path, monkeypatch, capsys, flags, words):
    monkeypatch.chdir(tmp_path)
    paths = write(tmp_path, [stan_text(shard) for shard in X])
    assert main(["combine", *map(str, paths), *flags]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert sorted(tmp_path.iterdir()) == paths
