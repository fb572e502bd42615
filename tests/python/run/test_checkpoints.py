"""Runs that survive a killed job, a full disk and a mistaken command."""

import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import problems
import pytest
from kernels import EFFORT, KERNELS, empty_run, posterior_of
from numpy.testing import assert_array_equal
from test_saved_runs import assert_same_run, damage_bytes, disk_with_room_for

import polyakit as pk
from polyakit._storage.checkpoint import Checkpoint


@pytest.fixture(scope="module")
def posterior():
    return posterior_of(problems.manual_example())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "job.npz"


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_checkpoint_changes_nothing_and_can_be_extended_or_loaded(kernel, path):
    run = empty_run(kernel)
    for length in (0, 30, 30, 100):
        assert_same_run(run.resume(length, checkpoint=path), run.resume(length))
    assert_same_run(pk.load(path), run.resume(100))


def test_going_on_repeats_no_work(posterior, path, monkeypatch):
    options = {"outmat": pd.DataFrame(np.eye(10)[:2], index=["a", "b"]), "batch_length": 3, "rng": 4}
    expected = posterior.sample(80, **options)
    posterior.sample(50, **options, checkpoint=path)
    chunks = files_in(path.with_name("job.npz.chunks"))
    monkeypatch.setattr(type(posterior._native), "warm_up", None)
    assert_same_run(posterior.sample(80, **options, checkpoint=path), expected)
    assert chunks.items() < files_in(path.parent).items()


def test_without_a_seed_it_goes_on_with_the_one_it_has(posterior, path):
    first = posterior.sample(20, checkpoint=path)
    again = posterior.sample(30, checkpoint=path)
    assert_array_equal(again.draws, np.concatenate([first.draws, first.resume(10).draws], axis=1))


def test_the_state_file_does_not_grow(posterior, path):
    posterior.sample(10, rng=1, checkpoint=path)
    size = path.stat().st_size
    posterior.sample(20_000, rng=1, checkpoint=path)
    assert path.stat().st_size == size < 10_000


@pytest.mark.parametrize(
    "change",
    [
        {"rng": 2},
        {"chains": 3},
        {"outmat": np.eye(10)},
        {"batch_length": 2},
        {"method": "billiard"},
        {"thin": 1},
        {"start": np.full(10, 0.1)},
        {"draws": 19},
    ],
    ids=lambda change: next(iter(change)),
)
def test_another_call_is_refused_and_overwrites_nothing(posterior, path, change):
    posterior.sample(20, rng=1, checkpoint=path)
    before = files_in(path.parent)
    with pytest.raises(ValueError, match=rf"job\.npz.* {next(iter(change))}"):
        posterior.sample(**{"draws": 20, "rng": 1} | change, checkpoint=path)
    assert files_in(path.parent) == before


def test_another_problem_or_file_is_refused_and_overwrites_nothing(tmp_path, path):
    def sample(alpha, share, path):
        return pk.ConstrainedDirichlet(alpha, A_eq=[[1, 0, 0]], b_eq=[share]).sample(5, checkpoint=path)

    run = sample([1, 1, 1], "1/3", path)
    run.save(tmp_path / "run.npz")
    run.resume(5, checkpoint=tmp_path / "resumed.npz")
    (tmp_path / "notes.txt").write_text("keep me")
    before = files_in(tmp_path)
    for alpha, share in (([1, 1, 2], "1/3"), ([1, 1, 1], "0.33333333333333333333333")):
        with pytest.raises(ValueError, match="another run: its problem differs"):
            sample(alpha, share, path)
    for name in ("run.npz", "notes.txt", "resumed.npz"):
        with pytest.raises(ValueError, match=name):
            sample([1, 1, 1], "1/3", tmp_path / name)
    with pytest.raises(ValueError, match="run to resume differs"):
        run.resume(50).resume(5, checkpoint=tmp_path / "resumed.npz")
    assert files_in(tmp_path) == before


def test_a_missing_or_foreign_chunk_is_named(posterior, path, tmp_path):
    posterior.sample(20, rng=1, checkpoint=path)
    posterior.sample(20, rng=2, checkpoint=tmp_path / "other")
    chunk = tmp_path / "job.npz.chunks" / "000001.npz"
    shutil.copy(tmp_path / "other.chunks" / chunk.name, chunk)
    with pytest.raises(ValueError, match=r"000001\.npz belongs to another run"):
        posterior.sample(20, rng=1, checkpoint=path)
    chunk.unlink()
    with pytest.raises(ValueError, match=r"000001\.npz is missing"):
        pk.load(path)


def test_draws_that_lost_their_state_file_are_not_overwritten(posterior, path):
    posterior.sample(20, checkpoint=path)
    path.rename(path.with_name("moved"))
    before = files_in(path.parent)
    with pytest.raises(ValueError, match=r"state file .*job\.npz is missing"):
        posterior.sample(20, checkpoint=path)
    assert files_in(path.parent) == before


def test_damage_to_any_part_is_noticed_or_harmless(posterior, path):
    run, rng = posterior.sample(20, rng=1, checkpoint=path), np.random.default_rng(0)
    parts = sorted((file, contents) for file, contents in files_in(path.parent).items() if contents)
    for trial in range(60 * EFFORT):
        file, contents = parts[trial % len(parts)]
        file.write_bytes(damage_bytes(contents, rng))
        try:
            found = posterior.sample(20, rng=1, checkpoint=path)
        except ValueError:
            found = run
        assert_same_run(found, run)
        file.write_bytes(contents)


def test_a_full_disk_leaves_the_last_checkpoint_whole(posterior, path):
    posterior.sample(20, rng=1, checkpoint=path)
    with pytest.raises(OSError, match="too large"), disk_with_room_for(20_000):
        posterior.sample(5000, rng=1, checkpoint=path)
    expected, kept = posterior.sample(5000, rng=1), pk.load(path).draws
    assert 20 <= kept.shape[1] < 5000
    assert_array_equal(kept, expected.draws[:, : kept.shape[1]])
    assert_same_run(posterior.sample(5000, rng=1, checkpoint=path), expected)


# Rounds are so short that most kills land while a file is being written.
JOB = """
import sys, polyakit as pk
from polyakit._run import workers
workers.SHORTEST_ROUND = workers.LONGEST_ROUND = 0.002
posterior = pk.ConstrainedDirichlet([2, 3, 1, 4], A_eq=[[1, 2, 3, 4]], b_eq=[2.6])
print(flush=True)
run = posterior.sample(int(sys.argv[1]), outmat=[1, 0, 0, 0], batch_length=50, rng=7, checkpoint="job.npz")
run.save("run.npz")
"""


def start_job(folder, draws):
    job = subprocess.Popen([sys.executable, "-c", JOB, str(draws)], cwd=folder, stdout=subprocess.PIPE)
    with job.stdout:
        job.stdout.readline()
    return job


def wait_for_a_write(path, job):
    def written():
        return path.exists() and path.stat().st_mtime_ns

    before = written()
    while written() == before:
        assert job.poll() is None
        time.sleep(0.001)


def test_twenty_kills_change_nothing(path, tmp_path):
    for kill, delay in enumerate(np.random.default_rng(0).uniform(0, 0.02, 20)):
        job = start_job(tmp_path, 100_000)
        if kill % 4:
            wait_for_a_write(path, job)
        time.sleep(delay)
        job.kill()
        assert job.wait() < 0
    done = pk.load(path)
    assert done.draws.shape[1] >= 14
    length = done.draws.shape[1] + 100
    assert start_job(tmp_path, length).wait() == 0
    expected = done.posterior.sample(length, outmat=[1, 0, 0, 0], batch_length=50, rng=7)
    assert_same_run(pk.load(tmp_path / "run.npz"), expected)


def test_two_jobs_cannot_share_a_checkpoint(path, tmp_path):
    job = start_job(tmp_path, 100_000)
    try:
        wait_for_a_write(path, job)
        with pytest.raises(ValueError, match="another job is writing"):
            pk.load(path).posterior.sample(outmat=[1, 0, 0, 0], batch_length=50, checkpoint=path)
    finally:
        job.kill()
        job.wait()


def test_a_second_thread_is_refused_and_leaves_the_lock_held(tmp_path):
    path, model = tmp_path / "job.npz", pk.ConstrainedDirichlet([1, 2])
    take = "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'ab'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    with Checkpoint(path, {}), ThreadPoolExecutor(1) as pool:
        with pytest.raises(ValueError, match="another job is writing"):
            pool.submit(model.sample, 5, checkpoint=path).result()
        other = subprocess.run([sys.executable, "-c", take, f"{path}.chunks/lock"], capture_output=True)
        assert b"BlockingIOError" in other.stderr
    assert model.sample(5, checkpoint=path).draws.shape == (4, 5, 2)
