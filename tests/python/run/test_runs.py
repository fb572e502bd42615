"""What a run promises besides its distribution: resuming, outputs, threads, Ctrl-C, progress, pictures."""

import io
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import problems
import pytest
from kernels import EFFORT, KERNELS, empty_run, posterior_of
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import polyakit as pk


@pytest.fixture(scope="module")
def posterior():
    return posterior_of(problems.manual_example())


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("rows", [0, 1, 3])
def test_resuming_in_pieces_gives_the_draws_of_one_run(kernel, rows):
    run = empty_run(kernel)
    outmat = np.random.default_rng(0).normal(size=(rows, len(run.posterior.alpha))) if rows else None
    run = run.resume(0, outmat=outmat, batch_length=max(rows, 1))
    whole, pieces = run.resume(400), []  # Past the 1024th sweep, at which a chain repairs its rounding.
    for length in (1, 0, 2, 7, 64, 326):
        run = run.resume(length)
        pieces.append(run.draws)
    assert_array_equal(np.concatenate(pieces, axis=1), whole.draws)
    assert_array_equal(run.final, whole.final)
    assert_array_equal(run.engines, whole.engines)


def test_sample_is_the_start_of_a_longer_sample(posterior):
    short, long = posterior.sample(30, rng=5), posterior.sample(50, rng=5)
    assert_array_equal(np.concatenate([short.draws, short.resume(20).draws], axis=1), long.draws)
    assert_array_equal(short.resume(20).initial, short.draws[:, -1])
    assert not np.array_equal(posterior.sample(30, rng=6).draws, short.draws)
    assert len(np.unique(long.draws[:, -1, 0])) == 4


@pytest.mark.parametrize("kernel", KERNELS)
def test_batches_outmat_and_thinning_view_one_chain(kernel):
    run = empty_run(kernel)
    p = run.resume(60).draws
    outmat = np.random.default_rng(0).normal(size=(2, p.shape[-1]))
    means = p.reshape(3, 12, 5, -1).mean(axis=2)
    assert_allclose(run.resume(12, batch_length=5).draws, means, atol=1e-15)
    assert_allclose(run.resume(60, outmat=outmat).draws, p @ outmat.T, atol=1e-14)
    assert_allclose(run.resume(12, outmat=outmat, batch_length=5).draws, means @ outmat.T, atol=1e-14)
    assert_array_equal(run.resume(15, thin=4 * run.thin).draws, p[:, 3::4])


def test_outmat_stays_until_it_is_replaced(posterior):
    outmat = np.eye(10)[:2]
    run = posterior.sample(5, outmat=outmat, batch_length=2, rng=1)
    expected = run.resume(5).draws
    outmat[:] = 0
    assert_array_equal(run.resume(5).draws, expected)
    assert_array_equal(run.resume(5, outmat=None).draws[..., :2], expected)
    assert_array_equal(run.resume(5, outmat=sparse.eye_array(2, 10)).draws, expected)
    assert run.resume(5, outmat=pd.DataFrame(outmat, index=["a", "b"])).resume(1).names == ["a", "b"]


@pytest.mark.parametrize("problem", [problems.calibration(300, 3), problems.monotone(12)])
def test_the_draws_do_not_depend_on_the_threads_or_the_number_of_chains(problem):
    posterior = posterior_of(problem)
    one = posterior.sample(40, chains=5, rng=3, workers=1).draws
    for workers in (2, 3, 16):
        assert_array_equal(posterior.sample(40, chains=5, rng=3, workers=workers).draws, one)
    assert_array_equal(posterior.sample(40, chains=2, rng=3).draws, one[:2])


def test_python_threads_may_share_a_posterior_and_a_run(posterior):
    shared = posterior.sample(0, rng=0)

    def job(seed):
        method = ["auto", "tilt", "hit_and_run", "billiard"][seed % 4]
        return posterior.sample(200, method=method, rng=seed).draws, shared.resume(200).draws

    with ThreadPoolExecutor(6) as pool:
        assert_array_equal(list(pool.map(job, range(12))), list(map(job, range(12))))


def test_global_random_state_is_left_alone(posterior):
    before = np.random.get_state()[1:3]  # noqa: NPY002
    posterior.sample(3)
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


def seconds_to_answer_ctrl_c(job, after=0.2):
    """In processor time, which other jobs on the machine do not stretch."""
    previous = signal.signal(signal.SIGPROF, signal.default_int_handler)
    due = time.process_time() + after
    signal.setitimer(signal.ITIMER_PROF, after)
    try:
        with pytest.raises(KeyboardInterrupt):
            job()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
    return time.process_time() - due


def test_ctrl_c_stops_the_set_up():
    rows = np.random.default_rng(0).normal(size=(3000, 1000))
    region = pk.Polytope(1000, A_ub=rows, b_ub=rows.mean(axis=1) + 0.01)  # Its set-up takes many seconds.
    empty = pk.ConstrainedDirichlet.__new__(pk.ConstrainedDirichlet)
    assert seconds_to_answer_ctrl_c(lambda: empty.__setstate__((np.ones(1000), region))) < 1


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_the_warm_up(workers):
    posterior = posterior_of(problems.calibration(2000, 3))
    assert seconds_to_answer_ctrl_c(lambda: posterior.sample(method="isotropic", workers=workers)) < 1


@pytest.mark.parametrize("kernel", KERNELS)
def test_ctrl_c_stops_a_run(kernel):
    run = empty_run(kernel)
    assert seconds_to_answer_ctrl_c(lambda: run.resume(1, thin=10**12, workers=2), after=0.02) < 1
    assert seconds_to_answer_ctrl_c(lambda: run.resume(1, batch_length=10**12, workers=1), after=0.02) < 1


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_the_progress_bar_shows_when_asked(posterior, capsys):
    posterior.sample(250, batch_length=2, progress=True)
    out, err = capsys.readouterr()
    assert out == ""
    assert "100%" in err
    assert "2.00k/2.00k" in err


@pytest.mark.parametrize(
    ("stream", "progress", "seconds", "shows"),
    [
        (Terminal, None, 2, True),
        (Terminal, None, 0, False),
        (Terminal, False, 2, False),
        (io.StringIO, None, 2, False),
    ],
)
def test_by_default_the_bar_needs_a_terminal_and_a_second(
    posterior, monkeypatch, stream, progress, seconds, shows
):
    times = iter([0, 0])  # After these two readings, `seconds` have passed.
    monkeypatch.setattr("polyakit._report.progress.monotonic", lambda: next(times, seconds))
    monkeypatch.setattr(sys, "stderr", stream())
    posterior.sample(5, progress=progress)
    assert ("100%" in sys.stderr.getvalue()) == shows


def test_to_arviz_keeps_the_draws_and_their_labels(posterior):
    run = posterior.sample(20, rng=1)
    assert_array_equal(run.to_arviz().posterior["p"].values, run.draws)
    named = run.resume(20, outmat=pd.DataFrame(np.eye(10)[:2], index=["low", "next"]))
    assert_array_equal(named.to_arviz().posterior["out"].sel(out_index="next").values, named.draws[..., 1])
    assert list(named.summary().index) == ["low", "next"]


def test_plot_shows_the_chosen_outputs(posterior):
    run = posterior.sample(50, chains=2, rng=1)
    lines = [line.get_ydata() for axes in run.plot(["p[3]"]).axes for line in axes.lines]
    for chain in run.draws[..., 3]:
        assert any(np.array_equal(line, chain) for line in lines)


def test_only_three_categories_get_a_triangle():
    run = pk.ConstrainedDirichlet([1, 2, 3]).sample(50, rng=1)
    assert len(run.plot().axes) == len(run.resume(50, outmat=np.eye(3)).plot().axes) + 1


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_calls_leak_no_memory():
    """Each call handles vectors of 4 kB, so one lost in each would show as 4 MB."""

    def call(count):
        for _ in range(count):
            run = pk.ConstrainedDirichlet(np.ones(500)).sample(1, chains=1, rng=0, workers=1).resume(1)
            with pytest.raises(ValueError, match="outside"):
                run.posterior.sample(start=np.ones(500))

    call(100)
    before = resident_bytes()
    call(1000 * EFFORT)
    assert resident_bytes() - before < 2e6
