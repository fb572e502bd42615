"""One seed gives the same draws wherever the chains run. Every cluster here is on loopback."""

import json
import multiprocessing
import os
import pickle
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import problems
import pytest
from kernels import KERNELS, empty_run, posterior_of
from numpy.testing import assert_array_equal
from test_saved_runs import assert_same_run

import polyakit as pk

SPAWN = multiprocessing.get_context("spawn")
SURVEY = {"frame": {"x": np.arange(30.0) ** 2}, "known_means": {"x": 270}, "draws": 40, "rng": 1}


@pytest.fixture(scope="module")
def posterior():
    return posterior_of(problems.calibration(100, 3))


def check_executor(executor, posterior, folder):
    for kernel in KERNELS:
        assert_same_run(
            empty_run(kernel).resume(30, workers=executor), empty_run(kernel).resume(30, workers=1)
        )
    starts = posterior.sample(0, chains=3, rng=0).final
    for options in ({}, {"chains": 3, "start": starts, "outmat": np.eye(100)[:2], "batch_length": 3}):
        expected = posterior.sample(50, **options, rng=1, workers=1)
        assert_same_run(posterior.sample(50, **options, rng=1, workers=2), expected)
        assert_same_run(posterior.sample(50, **options, rng=1, workers=executor), expected)
    posterior.sample(20, **options, rng=1, workers=1, checkpoint=folder / "job")
    assert_same_run(
        posterior.sample(50, **options, rng=1, workers=executor, checkpoint=folder / "job"), expected
    )
    there, here = pk.survey.posterior(**SURVEY, workers=executor), pk.survey.posterior(**SURVEY)
    assert_array_equal(there.weights, here.weights)


def test_a_thread_pool(posterior, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        check_executor(pool, posterior, tmp_path)


def test_a_process_pool(posterior, tmp_path):
    with ProcessPoolExecutor(2, mp_context=SPAWN) as pool:
        check_executor(pool, posterior, tmp_path)
        assert_same_run(pool.submit(posterior.sample, 5, rng=1).result(), posterior.sample(5, rng=1))


def test_a_dask_cluster(posterior, tmp_path):
    distributed = pytest.importorskip("distributed")
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, local_directory=tmp_path, **loopback
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        check_executor(client.get_executor(), posterior, tmp_path)
        assert_same_run(posterior.sample(9, rng=1, workers=client), posterior.sample(9, rng=1))


def test_mpi_futures_on_two_worker_ranks(mpiexec, posterior, tmp_path):
    (tmp_path / "jobs").write_bytes(pickle.dumps((posterior, SURVEY)))
    (tmp_path / "job.py").write_text("""
import pathlib, pickle, polyakit as pk
from mpi4py.futures import MPIPoolExecutor
if __name__ == "__main__":
    posterior, survey = pickle.loads(pathlib.Path("jobs").read_bytes())
    with MPIPoolExecutor() as ranks:
        assert ranks.num_workers == 2
        run = posterior.sample(50, rng=1, workers=ranks)
        weights = pk.survey.posterior(**survey, workers=ranks).weights
    pathlib.Path("results").write_bytes(pickle.dumps((run, weights)))
""")
    job = mpiexec(3, "-m", "mpi4py.futures", "job.py")
    assert job.returncode == 0, job.stderr
    run, weights = pickle.loads((tmp_path / "results").read_bytes())
    assert_same_run(run, posterior.sample(50, rng=1, workers=1))
    assert_array_equal(weights, pk.survey.posterior(**SURVEY).weights)


def test_the_command_under_mpiexec(mpiexec, tmp_path):
    problem = {"alpha": [2, 3, 1], "A_ub": [[1, -1, 0]], "b_ub": [0]}
    (tmp_path / "p.json").write_text(json.dumps(problem | {"names": ["a", "b", "c"]}))
    command = [
        "-m",
        "polyakit",
        "sample",
        "p.json",
        "--mpi",
        "--checkpoint",
        "job",
        "--out",
        "run.npz",
        "--json",
    ]
    job = mpiexec(2, *command, "--seed", "1")
    assert job.returncode == 0, job.stderr
    assert (
        [row["name"] for row in json.loads(job.stdout)]
        == pk.load(tmp_path / "run.npz").names
        == ["a", "b", "c"]
    )
    assert_array_equal(
        pk.load(tmp_path / "run.npz").draws, pk.ConstrainedDirichlet(**problem).sample(rng=1).draws
    )

    refused = mpiexec(2, *command, "--seed", "2")
    assert refused.returncode != 0
    assert refused.stderr.count("its rng differs") == 1


class Wire:
    """Runs each task at once, and notes the bytes that would go out and come back."""

    def __init__(self, forgets=False):
        self.sent, self.returned, self._forgets = [], [], forgets

    def submit(self, task):
        if self._forgets:
            pk._run.workers._built.clear()
        future, message = Future(), pickle.dumps(task)
        future.set_result(pickle.loads(message)())
        self.sent.append(len(message))
        self.returned.append(len(pickle.dumps(future.result())))
        return future


def test_with_outmat_only_the_outputs_travel_and_the_problem_once(posterior):
    wire = Wire()
    run = posterior.sample(5000, outmat=np.eye(100)[0], rng=1, workers=wire)
    assert run.draws.nbytes < sum(wire.returned) < 4 * run.draws.nbytes
    assert max(wire.sent[4:]) < min(wire.sent[:4]) / 3


def test_a_worker_that_joins_late_gets_the_problem(posterior):
    assert_same_run(posterior.sample(50, rng=1, workers=Wire(forgets=True)), posterior.sample(50, rng=1))


class Doomed(ProcessPoolExecutor):
    """Its worker dies on the tenth task."""

    tasks = 0

    def submit(self, task):
        self.tasks += 1
        return super().submit(os._exit, 1) if self.tasks == 10 else super().submit(task)


def test_a_dead_worker_gives_an_error_and_leaves_the_checkpoint_whole(posterior, tmp_path):
    path, expected = tmp_path / "job", posterior.sample(500, rng=1)
    with Doomed(1, mp_context=SPAWN) as pool, pytest.raises(BrokenExecutor):
        posterior.sample(500, rng=1, workers=pool, checkpoint=path)
    assert_array_equal(pk.load(path).draws, expected.draws[:, :1])
    assert_same_run(posterior.sample(500, rng=1, checkpoint=path), expected)
