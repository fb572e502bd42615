"""Saving, loading and pickling, and files that are not what they should be."""

import io
import pickle
import resource
import shutil
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from kernels import EFFORT, KERNELS, empty_run
from marginals import by_fourier
from numpy.testing import assert_array_equal
from observed_calibration import LIMIT, compare
from scipy import sparse

import polyakit as pk


def assert_same_run(found, expected):
    for name in ("draws", "outmat", "initial", "final", "initial_engines", "engines"):
        assert_array_equal(getattr(found, name), getattr(expected, name))
    for name in ("names", "kernel", "thin", "batch_length", "level"):
        assert getattr(found, name) == getattr(expected, name)
    assert_array_equal(found.resume(40).draws, expected.resume(40).draws)


def rewrite(path, **changes):
    with np.load(path) as file:
        arrays = dict(file) | changes
    np.savez(path, **{name: array for name, array in arrays.items() if array is not None})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.npz"


@pytest.fixture
def saved(path):
    empty_run("tilt").resume(50).save(path)
    return path


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("length", [0, 13])
def test_a_saved_or_pickled_run_goes_on_as_it_would_have(kernel, length, path):
    run = empty_run(kernel).resume(length)
    run.save(path)
    assert_same_run(pk.load(path), run)
    assert_same_run(pickle.loads(pickle.dumps(run)), run)
    assert_array_equal(np.load(path)["draws"], run.draws)


def test_the_problem_is_kept_exactly(path):
    tiny = Fraction(1, 3) + Fraction(1, 10**40)
    rows = {
        "A_ub": sparse.csr_array([[1, -1, 0, 0, 0]]),
        "b_ub": [0.1],
        "A_eq": [[0, 0, 1, 0, 0]],
        "b_eq": [tiny],
    }
    run = pk.ConstrainedDirichlet([1, 2, 3, 0, 1], **rows, bounds=(None, "3/7")).sample(5, rng=1)
    run.save(str(path))
    loaded = pk.load(str(path))
    assert_same_run(loaded, run)
    assert loaded.posterior.polytope.interior_point(exact=True)[2:4] == [tiny, 0]


@pytest.mark.parametrize("labels", [["=1+1", "größe\0"], [np.int64(7), 0.5], [("a", 1), ("b", 2)]])
def test_labels_are_kept(labels, path):
    outmat = pd.DataFrame(np.eye(10)[:2], index=pd.Index(labels, dtype=object))
    run = empty_run("tilt").resume(3, outmat=outmat, batch_length=2)
    run.save(path)
    assert_same_run(pk.load(path), run)


def test_a_file_of_version_1_opens_and_goes_on():
    """Made with AVX-512. Never write it again: it stands for the files that users hold."""
    run = pk.load(Path(__file__).parents[1] / "cases" / "run_version_1.npz")
    assert (run.draws.shape, run.names, run.batch_length, run.level) == (
        (2, 20, 2),
        ["least", "fixed"],
        2,
        "v4",
    )
    assert run.posterior.polytope.interior_point(exact=True)[2:] == [Fraction(1, 3), 0]
    np.testing.assert_allclose(run.draws[..., 1], 1 / 3)
    more = run.resume(5000)
    assert_array_equal(more.initial, run.final)
    # 3/2 p[0] is the smaller of a Beta(2, 2) variate and its complement, whose mean is 5/16.
    least = more.summary().loc["least"]
    assert abs(least["mean"] - 5 / 24) < 4.5 * least["mcse"]


STORED = Path(__file__).parents[1] / "cases" / "version_1"  # Never write these again either.


@pytest.mark.parametrize("path", sorted(STORED.glob("*.npz")), ids=lambda path: path.stem)
def test_each_kernel_of_version_1_goes_on_rightly(path):
    run = pk.load(path)
    more = run.resume(3000, thin=8 * run.thin)
    assert_array_equal(more.initial, run.final)
    row = [[1, 2, 3, 4, 5, 6], [5, 15, 25, 40, 60, 85, 125, 200, 500]][path.stem == "empty_cells"]
    truth = by_fourier(run.posterior.alpha, row - run.final[0] @ row, True, [])
    assert compare(np.vstack(more.draws), truth)[0] < LIMIT


def test_a_checkpoint_of_version_1_goes_on(tmp_path):
    path = shutil.copytree(STORED, tmp_path / "copy") / "checkpoint.npz"
    stored = pk.load(path)
    run = stored.posterior.sample(12, chains=2, rng=1, checkpoint=path)
    assert_array_equal(run.draws, np.concatenate([stored.draws, stored.resume(7).draws], axis=1))


def test_a_pickle_names_no_extension_module():
    assert b"polyakit._core" not in pickle.dumps(empty_run("tilt"))
    assert b"_exact" not in pickle.dumps(empty_run("tilt"))


def test_a_run_goes_on_with_another_instruction_set(tmp_path):
    if pk.level == "baseline" or not any(Path(pk.__file__).parent.glob("_core_baseline*")):
        pytest.skip("this build has one instruction set")
    for kernel in KERNELS:
        empty_run(kernel).resume(5).save(tmp_path / f"{kernel}.npz")
    code = """if True:
        import os, pathlib
        os.environ["POLYAKIT_LEVEL"] = "baseline"
        import polyakit as pk
        for path in list(pathlib.Path().iterdir()):
            pk.load(path).resume(2000).save(path)
    """
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    for kernel in KERNELS:
        there, here = pk.load(tmp_path / f"{kernel}.npz"), empty_run(kernel).resume(5).resume(2000)
        assert there.level == "baseline"
        assert_array_equal(there.initial, here.initial)
        assert there.posterior.polytope.contains(there.draws).all()
        a, b = there.summary(), here.summary()
        assert not (abs(a["mean"] - b["mean"]) > 5 * np.hypot(a["mcse"], b["mcse"]) + 1e-12).any()


def test_a_state_of_another_layout_starts_anew_from_its_point(saved):
    run = pk.load(saved)
    x = np.load(saved)["last_x"]
    for other in (x[:, ::-1], x[:, 1:], np.column_stack([x[:, :-1], x[:, -1] + 0.01])):
        rewrite(saved, last_x=other)
        loaded = pk.load(saved)
        np.testing.assert_allclose(loaded.final, run.final, atol=1e-12)
        assert run.posterior.polytope.contains(loaded.resume(50).draws).all()


def test_logs_that_contradict_the_point_are_dropped(path):
    run = empty_run("pivot").resume(3)
    run.save(path)
    rewrite(path, last_memory=np.full_like(np.load(path)["last_memory"], np.inf))
    assert run.posterior.polytope.contains(pk.load(path).resume(20).draws).all()


def test_a_file_from_a_big_endian_machine_or_compressed_loads(saved):
    run = pk.load(saved)
    arrays = {name: a.astype(a.dtype.newbyteorder(">"), order="F") for name, a in np.load(saved).items()}
    np.savez_compressed(saved, **arrays)
    assert_same_run(pk.load(saved), run)


@contextmanager
def disk_with_room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_failed_save_leaves_the_old_file(saved):
    before, longer = saved.read_bytes(), empty_run("tilt").resume(5000)
    with pytest.raises(OSError, match="too large"), disk_with_room_for(100_000):
        longer.save(saved)
    assert [file.read_bytes() for file in saved.parent.iterdir()] == [before]


def test_a_bad_path_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.npz"):
        pk.load(tmp_path / "absent.npz")
    with pytest.raises(ValueError, match="folder does not exist"):
        empty_run("tilt").save(tmp_path / "absent" / "run.npz")
    for action in (pk.load, empty_run("tilt").save):
        with pytest.raises(TypeError, match="path must be the name of a file"):
            action(3)


class Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_foreign_files_are_refused_and_run_no_code(saved, tmp_path):
    planted = Planted(tmp_path / "ran")
    rewrite(saved, labels=np.array([planted]))
    with pytest.raises(ValueError, match=r"cannot load .*run\.npz"):
        pk.load(saved)
    plain, other = io.BytesIO(), io.BytesIO()
    np.save(plain, np.ones(3))
    np.savez(other, draws=np.ones(3))
    for contents in (b"", b"a,b\n1,2\n", pickle.dumps(planted), plain.getvalue(), other.getvalue()):
        saved.write_bytes(contents)
        with pytest.raises(ValueError, match=r"cannot load .*run\.npz.*not a polyakit"):
            pk.load(saved)
    assert not planted.path.exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 3}, "format 3, from a newer polyakit"),
        ({"tuning_kernel": "warp"}, "no kernel named 'warp'"),
        ({"tuning_thin": 0}, "tuning does not suit"),
        ({"tuning_thin": 1.5}, "thin has the wrong type"),
        ({"constraints_A_ub": None}, "constraints_A_ub is missing"),
        ({"last_engine": np.zeros((3, 4), np.uint64)}, "all zeros"),
        ({"last_point": np.full((3, 10), 0.2)}, "last_point"),
        ({"draws": np.ones((3, 50, 9))}, "draws"),
    ],
)
def test_an_unusable_file_says_why(saved, changes, message):
    rewrite(saved, **changes)
    with pytest.raises(ValueError, match=message):
        pk.load(saved)


def test_an_array_that_claims_to_be_huge_is_refused(path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**15,)})
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("version.npy", header.getvalue())
    with pytest.raises(ValueError, match="damaged"):
        pk.load(path)


def damage_bytes(contents, rng):
    place = int(rng.integers(len(contents)))
    flipped = bytes([contents[place] ^ 1 << int(rng.integers(8))])
    ends = [b"", flipped + contents[place + 1 :], bytes(64) + contents[place + 64 :], contents[place + 1 :]]
    return contents[:place] + ends[rng.integers(len(ends))]


def test_damaged_bytes_are_noticed_or_harmless(saved):
    trials = 300 * EFFORT
    contents, run, rng, refused = saved.read_bytes(), pk.load(saved), np.random.default_rng(0), 0
    for _ in range(trials):
        saved.write_bytes(damage_bytes(contents, rng))
        try:
            loaded = pk.load(saved)
        except ValueError:
            refused += 1
        else:
            assert_same_run(loaded, run)
    assert refused > 0.8 * trials


def damage_array(array, rng):
    if array.size and array.dtype.kind in "fiu" and rng.random() < 0.7:
        odd = (
            [np.nan, np.inf, -np.inf, 1e300, 1e-300, -1, 0, 0.5]
            if array.dtype.kind == "f"
            else [0, -1, 9, 2**62]
        )
        array = array.copy()
        array.flat[rng.integers(array.size)] = np.array(rng.choice(odd)).astype(array.dtype)
        return array
    flat = array.reshape(-1)
    others = [array[None], array.T, flat, flat[:0], np.atleast_1d(array)[1:], np.atleast_1d(array)[..., 1:]]
    others += [array.astype(str), np.zeros(array.shape, "f8,f8"), np.array("[{}]"), np.array(3), np.array(1j)]
    return others[rng.integers(len(others))]


@pytest.mark.parametrize("kernel", KERNELS)
def test_malformed_arrays_are_refused_or_give_draws_in_the_set(kernel, path):
    empty_run(kernel).resume(3).save(path)
    arrays, rng = dict(np.load(path)), np.random.default_rng(KERNELS.index(kernel))
    for name in rng.choice(list(arrays), 30 * EFFORT):
        np.savez(path, **arrays | {name: damage_array(arrays[name], rng)})
        try:
            run = pk.load(path)
        except ValueError:
            continue
        assert run.posterior.polytope.contains(run.resume(5, thin=2, batch_length=1).draws).all(), name


VERSION_2 = {  # Never write these again.
    "models": lambda: pk.ConstrainedDirichlet(
        [2, 1, 3, 0.5, 1],
        groups=list("aabbb"),
        A_ub=[[1, 0, -1, 0, 0]],
        b_ub=[0],
        A_eq=[[0, 0, 0, 1, 0], [1, 0, 0, 0, 1]],
        b_eq=["1/9", 0.6],
        sd_eq=[0, 0.1],
        factors=([[1, 0, 1, 0, 0]], [3]),
    ),
    "uniform": lambda: pk.Uniform([[1, 2, 0]], ["3/2"], [[1, 1, 1]], [1], [(-1, 2), (-0.5, 1), (None, None)]),
}


@pytest.mark.parametrize("name", VERSION_2)
def test_a_file_of_version_2_opens_and_goes_on(name):
    run = pk.load(STORED.with_name("version_2") / f"{name}.npz")
    assert run.draws.shape[:2] == (2, 10)
    more = run.resume(4000, thin=4 * run.thin)
    assert_array_equal(more.initial, run.final)
    afresh = VERSION_2[name]().sample(4000, rng=1).summary()
    error = np.hypot(more.summary()["mcse"], afresh["mcse"])
    assert (abs(more.summary()["mean"] - afresh["mean"]) <= LIMIT * error + 1e-12).all()
