"""Restating a problem does not change its distribution."""

import numpy as np
from calibration import problem_for_rejection
from hypothesis import example, given, settings
from hypothesis import strategies as st
from truths import worst_z

import polyakit as pk


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 10**6), st.integers(-40, 40), st.floats(-3, 3), st.integers(1, 3))
@example(0, 0, 5e-324, 1)
def test_order_scale_origin_and_repeats_do_not_matter(seed, exponent, origin, repeats):
    rng = np.random.default_rng(seed)
    problem, truth = problem_for_rejection(rng, least_alpha=0.3)
    order = rng.permutation(len(problem.alpha))
    rows = np.column_stack([problem.a_ub[:, order], problem.b_ub])
    rows += origin * np.abs(rows).max(axis=1, keepdims=True)  # Another origin of the units, as p sums to 1.
    rows = rng.permutation(np.vstack([rows * 10.0**exponent * 3**k for k in range(repeats)]))
    posterior = pk.ConstrainedDirichlet(problem.alpha[order], A_ub=rows[:, :-1], b_ub=rows[:, -1])
    assert worst_z(posterior.sample(1500, rng=seed).draws, truth[:, order]) < 5
