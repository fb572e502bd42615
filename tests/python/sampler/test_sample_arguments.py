"""Every argument of the sampler, given wrongly or in an unusual but valid form."""

from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import polyakit as pk

ALPHA = np.array([1.0, 2, 3, 4])
ROWS = {"A_ub": [[1, -1, 0, 0]], "b_ub": [0]}
OUTMAT = np.array([[1.0, 2, 3, 4], [0, 1, 0, 1]])
STARTS = np.array([[0.125, 0.25, 0.125, 0.5], [0.125, 0.5, 0.25, 0.125]])


@pytest.fixture(scope="module")
def posterior():
    return pk.ConstrainedDirichlet(ALPHA, **ROWS)


@pytest.fixture(scope="module", params=["sample", "resume"])
def call(request, posterior):
    return posterior.sample if request.param == "sample" else posterior.sample(0, rng=1).resume


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)


FORMS = {
    "list": lambda a: a.tolist(),
    "float32": lambda a: a.astype(np.float32),
    "long double": lambda a: a.astype(np.longdouble),
    "big-endian": lambda a: a.astype(">f8"),
    "fractions": np.vectorize(Fraction),
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "read-only": read_only,
    "unaligned": unaligned,
    "unmasked": lambda a: np.ma.array(a, mask=False),
    "pandas": lambda a: pd.Series(a) if a.ndim == 1 else pd.DataFrame(a),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_any_form_of_an_array_gives_the_same_draws(posterior, form):
    expected = posterior.sample(5, chains=2, outmat=OUTMAT, start=STARTS, rng=1)
    other = pk.ConstrainedDirichlet(form(ALPHA), **ROWS)
    run = other.sample(5, chains=2, outmat=form(OUTMAT), start=form(STARTS), rng=1)
    assert_array_equal(run.draws, expected.draws)
    assert_array_equal(run.resume(5, outmat=form(OUTMAT)).draws, expected.resume(5).draws)


def test_other_forms_that_users_type(posterior):
    expected = posterior.sample(10, outmat=OUTMAT[1:], thin=2, rng=1).draws
    for outmat in (OUTMAT[1], OUTMAT[1] > 0, OUTMAT[1].astype(int), sparse.csr_array(OUTMAT[1:])):
        run = posterior.sample(1e1, chains=np.int8(4), outmat=outmat, thin=2.0, rng=np.random.default_rng(1))
        assert_array_equal(run.draws, expected)
    assert posterior.sample(0, progress=np.False_).draws.shape == (4, 0, 4)


def test_the_arguments_are_neither_changed_nor_kept():
    alpha, outmat = ALPHA.copy(), OUTMAT.copy()
    run = pk.ConstrainedDirichlet(alpha).sample(2, outmat=outmat)
    alpha[0] = outmat[0, 0] = 7
    assert_array_equal(run.posterior.alpha, ALPHA)
    assert_array_equal(run.outmat, OUTMAT)


@pytest.mark.parametrize(
    ("alpha", "error", "message"),
    [
        ([1, np.nan], ValueError, r"alpha\[1\] is nan"),
        ([1, 2, -1], ValueError, r"alpha\[2\] is -1"),
        ([np.inf, 1], ValueError, r"alpha\[0\] is inf"),
        ([1, 1e-300], ValueError, r"alpha\[1\] is 1e-300"),
        ([1, 10**400], ValueError, "alpha"),
        ([0, 0], ValueError, "every alpha is 0"),
        ([], ValueError, "alpha is empty"),
        (2.0, ValueError, "alpha must have one dimension"),
        (None, ValueError, "alpha must have one dimension"),
        ([[1, 2]], ValueError, "alpha must have one dimension"),
        ([[1, 2], [3]], ValueError, "alpha"),
        ([1, None], ValueError, r"alpha\[1\]"),
        (["a", "b"], ValueError, "alpha"),
        (["1/0", 1], ValueError, "alpha"),
        (["1e9999999999", 1], ValueError, r"alpha\[0\]"),
        ([1j, 1], TypeError, "alpha"),
        ({"a": 1}, TypeError, "alpha"),
        (np.ma.array([1, 2], mask=[0, 1]), ValueError, "alpha has masked"),
        (np.broadcast_to(1.0, 10**12), (ValueError, MemoryError), "alpha"),
    ],
)
def test_a_bad_alpha_is_named(alpha, error, message):
    with pytest.raises(error, match=message):
        pk.ConstrainedDirichlet(alpha)


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"A_ub": [[1, 0, 0, 0]]}, "A_ub was given without b_ub"),
        ({"A_eq": [[1, 0]], "b_eq": [0.5]}, "A_eq has 2 columns"),
        ({"A_eq": [[1, np.nan, 0, 0]], "b_eq": [0.5]}, r"A_eq\[0, 1\]"),
        ({"A_eq": [[1, 0, 0, 0]], "b_eq": ["1/0"]}, r"b_eq\[0\].*divides by zero"),
        ({"A_eq": [[1, 0, 0, 0]], "b_eq": ["1e9999999999"]}, r"b_eq\[0\].*digits"),
        ({"A_eq": [[1, 2, 3, 4]], "b_eq": [5]}, "A_eq.*from 1 to 4"),
    ],
)
def test_bad_constraints_are_named(constraints, message):
    with pytest.raises(ValueError, match=message):
        pk.ConstrainedDirichlet(ALPHA, **constraints)


@pytest.mark.parametrize("name", ["draws", "batch_length", "thin", "workers"])
@pytest.mark.parametrize("value", [-1, 2.5, np.nan, np.inf, 10**30, "3", True, [3], np.array([3, 4]), 3j])
def test_a_bad_count_is_named(call, name, value):
    with pytest.raises(ValueError if type(value) in (int, float) else TypeError, match=name):
        call(**{name: value})


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"draws": None}, TypeError, "draws"),
        ({"draws": 10**15}, MemoryError, "outmat"),
        ({"thin": 0}, ValueError, "thin"),
        ({"batch_length": 0}, ValueError, "batch_length"),
        ({"workers": 0}, ValueError, "workers"),
        ({"workers": ProcessPoolExecutor}, TypeError, "workers must be a number of threads or an executor"),
        ({"workers": map}, TypeError, "workers must be a number of threads or an executor"),
        ({"progress": "yes"}, TypeError, "progress"),
        ({"progress": np.ones(2)}, TypeError, "progress"),
        ({"checkpoint": True}, TypeError, "checkpoint"),
        ({"checkpoint": b"run.npz"}, TypeError, "checkpoint"),
        ({"checkpoint": ""}, ValueError, "not a regular file"),
        ({"checkpoint": "no/such/folder/run.npz"}, ValueError, "folder does not exist"),
        ({"outmat": OUTMAT.T}, ValueError, r"outmat must have shape \(k, 4\)"),
        ({"outmat": OUTMAT[None]}, ValueError, "outmat must have shape"),
        ({"outmat": OUTMAT[:0]}, ValueError, "outmat must have shape"),
        ({"outmat": []}, ValueError, "outmat must have shape"),
        ({"outmat": 1}, ValueError, "outmat must have shape"),
        ({"outmat": [[1, 2, 3, 4], [1]]}, ValueError, "outmat"),
        ({"outmat": [[1, 2, np.nan, 4]]}, ValueError, r"outmat\[0, 2\] is nan"),
        ({"outmat": sparse.csr_array([[1, 2, np.inf, 4]])}, ValueError, r"outmat\[0, 2\] is inf"),
        ({"outmat": sparse.coo_array((10**12, 4))}, MemoryError, "outmat"),
        ({"outmat": np.broadcast_to(1.0, (10**12, 4))}, MemoryError, "outmat"),
        ({"outmat": OUTMAT * 1j}, TypeError, "outmat"),
        ({"outmat": "mean"}, ValueError, "outmat"),
        ({"outmat": np.mean}, TypeError, "outmat"),
        ({"outmat": np.ma.masked_equal(OUTMAT, 0)}, ValueError, "outmat has masked"),
        ({"seed": 1}, TypeError, "seed"),
    ],
)
def test_a_bad_option_is_named(call, arguments, error, message):
    with pytest.raises(error, match=message):
        call(**arguments)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"chains": 0}, ValueError, "chains"),
        ({"chains": 10**9}, ValueError, "chains"),
        ({"chains": None}, TypeError, "chains"),
        ({"method": "gibbs"}, ValueError, "method must be one of"),
        ({"method": np.array(["auto", "tilt"])}, ValueError, "method must be one of"),
        ({"rng": -1}, ValueError, "rng"),
        ({"rng": 1.5}, TypeError, "rng"),
        ({"rng": "1"}, TypeError, "rng"),
        ({"start": STARTS}, ValueError, r"start must have shape \(4,\) or \(4, 4\)"),
        ({"start": []}, ValueError, "start must have shape"),
        ({"start": [0.5, 0.25, 0.25, 0]}, ValueError, "start lies outside"),
        ({"start": [STARTS[0], [1, 1, 1, 1]], "chains": 2}, ValueError, r"start\[1\] lies outside"),
        ({"start": [0.25, np.nan, 0.25, 0.25]}, ValueError, r"start\[1\] is nan"),
        ({"start": STARTS[0] * 1j}, TypeError, "start"),
        ({"start": np.ma.masked_equal(STARTS[0], 0.5)}, ValueError, "start has masked"),
    ],
)
def test_a_bad_option_of_sample_is_named(posterior, arguments, error, message):
    with pytest.raises(error, match=message):
        posterior.sample(**arguments)


@pytest.mark.parametrize("start", [[0, 0, 0, 1], [0.5, 0.5, 0, 0], np.float32([0.1, 0.2, 0.3, 0.4])])
@pytest.mark.parametrize("method", ["tilt", "hit_and_run", "billiard", "isotropic"])
def test_a_start_may_be_a_vertex_or_rounded(posterior, start, method):
    draws = posterior.sample(20, start=start, method=method, rng=1).draws
    assert posterior.polytope.contains(draws).all()
    assert draws.min() > 1e-7
