"""How constraints are read, refused and stored."""

import io
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import Bounds

import polyakit as pk
from polyakit._polytope.constraints import read_constraints
from polyakit._polytope.numbers import parse_rational

ROWS = np.array([[1.0, 0, 0, 1], [0, 1, 0, 0], [0, 0, 1, 0]])
SHARES = np.array([0.1, 0.2, 0.7])
quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)


def read_only(array):
    array = np.array(array)
    array.flags.writeable = False
    return array


def with_duplicates(rows):
    half = sparse.csr_array(rows / 2)
    return sparse.csr_array((half.data.repeat(2), half.indices.repeat(2), 2 * half.indptr), shape=rows.shape)


ANY_ARRAY = [
    np.ndarray.tolist,
    list,
    read_only,
    np.asfortranarray,
    np.ma.array,
    np.float32,
    np.longdouble,
    lambda a: a.astype(">f8"),
    lambda a: a.astype(object),
    lambda a: a.astype(str),
    lambda a: a.astype(np.dtypes.StringDType()) if hasattr(np.dtypes, "StringDType") else a,
    lambda a: a.repeat(2, axis=-1)[..., ::2],
    lambda a: list(np.float32(a)),
    lambda a: np.frompyfunc(lambda x: Decimal(str(x)), 1, 1)(a),
    pd.DataFrame,
    lambda a: pd.DataFrame(a).astype("Float32"),
]
MATRICES = [
    np.int8,
    np.uint64,
    np.bool_,
    sparse.csr_matrix,
    sparse.coo_array,
    sparse.lil_array,
    with_duplicates,
]


@pytest.mark.parametrize("form", ANY_ARRAY + MATRICES)
def test_every_form_of_array_gives_the_same_set(form):
    rows, shares = form(ROWS), SHARES if form in MATRICES else form(SHARES)
    for region in pk.Polytope(4, A_eq=rows, b_eq=shares), pk.Polytope(4, A_ub=rows, b_ub=shares):
        assert region.dim == 1
        assert region.range([1, 0, 0, 0]) == pytest.approx((0, 0.1), abs=1e-7)


@pytest.mark.parametrize("form", ANY_ARRAY)
def test_every_form_of_array_serves_for_bounds_points_and_costs(form):
    region = pk.Polytope(3, bounds=form(np.column_stack([np.zeros(3), SHARES])))
    assert region.dim == 0
    assert np.all(region.contains(form(SHARES[None]), tol=1e-6))
    if not isinstance(form(SHARES), pd.DataFrame):
        assert region.range(form(SHARES)) == pytest.approx((0.54, 0.54))


@pytest.mark.parametrize(
    "nothing",
    [
        {"A_ub": [], "b_ub": []},
        {"A_ub": [[]], "b_ub": None},
        {"A_eq": np.empty((0, 3)), "b_eq": np.empty(0)},
        {"A_eq": sparse.csr_array((0, 3))},
        {"A_ub": [[1, 2, 3]], "b_ub": [np.inf]},
        {"bounds": []},
        {"bounds": (None, None)},
        {"bounds": [(-np.inf, np.inf), (0, None), ("-inf", "inf")]},
        {"bounds": Bounds()},
    ],
)
def test_ways_to_say_no_constraint(nothing):
    region = pk.Polytope(3, **nothing)
    assert (region.dim, region.range([1, 2, 3])) == (2, (1, 3))


def test_rows_keep_their_numbers_past_an_infinite_bound():
    assert pk.Polytope(2, A_ub=[[1, 0], [1, 1]], b_ub=[np.inf, 1]).implied_rows == [1]


def test_bounds_in_two_variables_and_from_scipy():
    assert pk.Polytope(2, bounds=(0.25, None)).range([1, 0]) == (0.25, 0.75)
    assert pk.Polytope(2, bounds=[(0.25, None), (0.5, None)]).range([1, 0]) == (0.25, 0.5)
    assert pk.Polytope(2, bounds=Bounds([0.25, 0], 0.5)).dim == 0


def test_numpy_does_not_get_to_round_or_to_stringify():
    big = 2**60 + 1
    for rows in [[big, 0], [-big, 0]], np.array([[big, 0], [-big, 0]]), [[big, 0.0], [-big, 0.0]]:
        assert pk.Polytope(2, A_ub=rows, b_ub=[2**59 + 1, -(2**59)]).dim == 1
    assert pk.Polytope(4, A_eq=ROWS, b_eq=["1/3", 1 / 3, 1 / 3]).dim == 1


def test_float32_is_trusted_relative_to_its_own_size():
    assert pk.Polytope(20_000, bounds=np.float32([0, 1.001 / 20_000])).dim == 19_999


def test_later_changes_to_the_arguments_change_nothing():
    rows, shares = sparse.csr_array(ROWS), SHARES.copy()
    region = pk.Polytope(4, A_eq=rows, b_eq=shares)
    rows.data[:], rows.indices[:], shares[:] = 7, 0, 9
    assert pickle.loads(pickle.dumps(region)).range([0, 0, 1, 0]) == pytest.approx((0.7, 0.7))


def entry(value):
    return {"A_ub": [[1, 0, 0], [0, 1, value]], "b_ub": [1, 1]}


@pytest.mark.parametrize(
    ("arguments", "error", "text"),
    [
        ({"n": 0}, ValueError, "n must be at least 1"),
        ({"n": 2.5}, ValueError, "n must be a whole number"),
        ({"n": "3"}, TypeError, "n must be a whole number"),
        ({"n": 10**12}, ValueError, "n must be at most 100000000"),
        ({"A_ub": [[1, 0, 0]]}, ValueError, "A_ub was given without b_ub"),
        ({"b_eq": [1]}, ValueError, "b_eq was given without A_eq"),
        ({"A_ub": [[1, 0]], "b_ub": [1]}, ValueError, "A_ub has 2 columns, but there are 3 variables"),
        ({"A_eq": sparse.eye_array(4), "b_eq": [1] * 4}, ValueError, "A_eq has 4 columns"),
        ({"A_ub": [[1, 0, 0]], "b_ub": [1, 2]}, ValueError, "A_ub has 1 rows, but b_ub has 2"),
        ({"A_ub": [[1, 0, 0], [1]], "b_ub": [1, 2]}, ValueError, "rows of A_ub differ in length"),
        ({"A_ub": [["1", 0, 0], [1]], "b_ub": [1, 2]}, ValueError, "rows of A_ub differ in length"),
        ({"A_ub": np.ones((1, 1, 3)), "b_ub": [1]}, ValueError, "A_ub must be a matrix"),
        ({"A_ub": 1, "b_ub": 1}, ValueError, "A_ub must be a matrix"),
        ({"A_ub": np.ones((4, 3)), "b_ub": np.ones((2, 2))}, ValueError, "b_ub must be a vector"),
        ({"A_ub": {0: 1}, "b_ub": [1]}, TypeError, "A_ub, {0: 1}, is not a real number"),
        ({"A_ub": np.ones((1, 3), complex), "b_ub": [1]}, TypeError, "A_ub must hold real numbers"),
        ({"A_ub": np.ones((1, 3), "m8[s]"), "b_ub": [1]}, TypeError, "A_ub must hold real numbers"),
        ({"A_ub": np.ones((1, 3), "f2"), "b_ub": [1]}, TypeError, "A_ub is float16"),
        ({"A_ub": np.ma.masked_equal([[1, 0, 0]], 1), "b_ub": [1]}, ValueError, "A_ub has masked"),
        ({"A_ub": [np.ma.masked_equal([1, 0, 0], 1)], "b_ub": [1]}, ValueError, "A_ub has masked"),
        ({"A_ub": np.broadcast_to(1.0, (10**12, 3)), "b_ub": [1]}, MemoryError, "A_ub"),
        ({"A_ub": sparse.coo_array((10**12, 3)), "b_ub": [1]}, ValueError, "rows, but b_ub has 1"),
        ({"A_ub": sparse.csr_array([[0, 0, np.nan]]), "b_ub": [1]}, ValueError, "A_ub[0, 2] is nan"),
        ({"A_ub": [[1, 0, 0]], "b_ub": [np.nan]}, ValueError, "b_ub[0] is nan"),
        ({"A_ub": [[1, 0, 0]], "b_ub": [-np.inf]}, ValueError, "b_ub[0] is -inf"),
        ({"A_eq": [[1, 0, 0]], "b_eq": [np.inf]}, ValueError, "b_eq[0] is inf"),
        (entry(np.inf), ValueError, "A_ub[1, 2] is inf"),
        (entry(Decimal("NaN")), ValueError, "A_ub[1, 2] is nan"),
        (entry(None), TypeError, "A_ub[1, 2], None, is not a real number"),
        (entry(pd.NA), TypeError, "A_ub[1, 2], <NA>, is not a real number"),
        (entry("1/0"), ValueError, "A_ub[1, 2], '1/0', divides by zero"),
        (entry("0,5"), ValueError, "A_ub[1, 2], '0,5', is not a number"),
        (entry("1e9999999999"), ValueError, "A_ub[1, 2], '1e9999999999', has more than 1000 digits"),
        (entry("1e-9_999_999_999"), ValueError, "has more than 1000 digits"),
        (entry(Decimal("1e9999999999")), ValueError, "has more than 1000 digits"),
        (entry("7" * 10**6), ValueError, "has more than 1000 digits"),
        (entry(Fraction(1, 10**5000)), ValueError, "A_ub[1, 2] has more than 1000 digits"),
        ({"bounds": [(0, 1)] * 2}, ValueError, "bounds must be one (low, high) pair or 3 of them"),
        ({"bounds": 0.5}, ValueError, "bounds must be one"),
        ({"bounds": [(0, 1), (0, np.nan), (0, 1)]}, ValueError, "bounds[1] has the upper bound nan"),
        ({"bounds": (np.inf, None)}, ValueError, "has the lower bound inf"),
        ({"bounds": np.ma.masked_equal([0, 1], 1)}, ValueError, "bounds has masked"),
        ({"a_ub": []}, TypeError, "a_ub"),
    ],
)
def test_bad_constraints_are_named(arguments, error, text):
    with pytest.raises(error) as caught:
        pk.Polytope(**{"n": 3} | arguments)
    assert text in str(caught.value)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda region: region.range([1, 2]), ValueError, "c must have shape"),
        (lambda region: region.range([]), ValueError, "c must have shape"),
        (lambda region: region.range([1, np.nan, 2]), ValueError, r"c\[1\] is nan"),
        (lambda region: region.range([1, "1e400", 2]), ValueError, r"c\[1\] is inf"),
        (lambda region: region.range(None), TypeError, "c, None, is not"),
        (lambda region: region.contains(1), ValueError, "p must have 3 entries"),
        (lambda region: region.contains(np.ma.masked_equal([1, 0, 0], 0)), ValueError, "p has masked"),
        (lambda region: region.contains([1, 0, 0], tol=-1), ValueError, "tol must be"),
        (lambda region: region.contains([1, 0, 0], tol=np.nan), ValueError, "tol must be"),
        (lambda region: region.interior_point("yes"), TypeError, "exact must be"),
    ],
)
def test_bad_arguments_of_methods_are_named(call, error, text):
    with pytest.raises(error, match=text):
        call(pk.Polytope(3))


def test_a_matrix_that_would_be_dense_is_refused():
    n = 100_000
    star = sparse.hstack([-np.ones((n - 1, 1)), sparse.eye_array(n - 1)])
    with pytest.raises(ValueError, match="over 1 GB"):
        pk.Polytope(n, A_eq=star, b_eq=np.zeros(n - 1))


@quick
@given(
    st.text("0123456789eE+-_./ \t\0\N{MINUS SIGN}\N{ARABIC-INDIC DIGIT NINE}²infa", max_size=16) | st.text()
)
def test_any_text_is_read_as_decimal_reads_it_or_refused(text):
    try:
        value = parse_rational(text)
    except ValueError:
        return
    top, _, bottom = text.replace("\N{MINUS SIGN}", "-").partition("/")
    assert value == Fraction(Decimal(top)) / Fraction(Decimal(bottom or 1))


@quick
@given(st.fractions(0, 1) | st.decimals("1e-900", 1, places=900), st.booleans())
def test_a_rational_reaches_the_reduction_exactly(number, as_text):
    region = pk.Polytope(2, A_eq=[1, 0], b_eq=str(number) if as_text else number)
    assert region.interior_point(exact=True)[0] == Fraction(number)
    assert region.range([1, 0]) == (max(float(number), 5e-324 if number else 0),) * 2


@quick
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=12, max_size=12))
def test_any_finite_floats_get_an_answer(values):
    table = np.reshape(values, (3, 4))
    try:
        region = pk.Polytope(3, A_ub=table[:2, :3], b_ub=table[:2, 3], A_eq=table[2, :3], b_eq=table[2, 3])
    except pk.InfeasibleError as error:
        y = [(i, value) for i, value in error.certificate.ub.items()]
        y += [(2, value) for value in error.certificate.eq.values()]
        for j in range(3):
            assert sum(value * (Fraction(table[i, j]) - Fraction(table[i, 3])) for i, value in y) > 0
    else:
        assert region.contains(region.interior_point())


def stored_example():
    rows = {
        "A_ub": sparse.csr_array(ROWS),
        "b_ub": np.float32(SHARES),
        "A_eq": [[1, 0, 0, "-1/3"]],
        "b_eq": [0],
    }
    return pk.Polytope._of(read_constraints(4, [], bounds=(0, Fraction(9, 10)), **rows))


def test_stored_constraints_come_back_exactly():
    region, file = stored_example(), io.BytesIO()
    np.savez(file, **region._to_arrays())
    file.seek(0)
    for copy in pk.Polytope._from_arrays(np.load(file)), pickle.loads(pickle.dumps(region)):
        assert repr(copy) == "<Polytope of dimension 0 in 4 variables: 3 implied rows, 0 zero variables>"
        assert copy.interior_point(exact=True) == region.interior_point(exact=True)
    assert pickle.loads(pickle.dumps(pk.Polytope._of(read_constraints(3, [1])))).zero_variables == [1]


def test_a_missing_or_retyped_stored_array_is_refused():
    arrays = stored_example()._to_arrays()
    for name, array in arrays.items():
        without = {key: value for key, value in arrays.items() if key != name}
        for damaged in without, without | {name: array.astype("f4")}, without | {name: array[None]}:
            with pytest.raises(ValueError, match="missing or malformed"):
                pk.Polytope._from_arrays(damaged)


@quick
@given(st.data())
def test_damaged_bytes_give_a_sound_set_or_a_value_error(data):
    arrays = stored_example()._to_arrays()
    name = data.draw(st.sampled_from([key for key, value in arrays.items() if value.size and key != "size"]))
    arrays[name] = arrays[name].copy()
    raw = arrays[name].reshape(-1).view(np.uint8)
    raw[data.draw(st.integers(0, raw.size - 1))] = data.draw(st.integers(0, 255))
    try:
        region = pk.Polytope._from_arrays(arrays)
    except ValueError:
        return
    assert region.contains(region.interior_point())
