"""Reads arrays of floats, integers, fractions, decimals and strings without losing what they mean."""

from __future__ import annotations

import re
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arguments import Floats, require_memory

MOST_DIGITS = 1000
_TOO_LARGE = 10**MOST_DIGITS
_TOO_LONG = f"has more than {MOST_DIGITS} digits in its numerator or denominator"
_WHOLE = 2**53


class Numbers(NamedTuple):
    """An array of numbers. It shares no memory with the caller's."""

    values: Floats
    """Zero wherever a rational stands."""
    rationals: dict[int, str]
    """By flat position, as `to_hex` writes them."""
    single: bool
    """Whether the floats were float32."""

    def rounded(self) -> Floats:
        values = self.values.copy()
        for position, text in self.rationals.items():
            value = from_hex(text)
            values.flat[position] = float(value) if abs(value) < 2**1023 else np.inf if value > 0 else -np.inf
        return values


def to_hex(value: Fraction) -> str:
    return f"{value.numerator:x}/{value.denominator:x}"


def from_hex(text: str) -> Fraction:
    numerator, _, denominator = text.partition("/")
    return Fraction(int(numerator, 16), int(denominator or "1", 16))


def parse_rational(text: str) -> Fraction:
    """Reads "1/3", "0.1" or "2e-5", and refuses at once what would take long to expand."""
    if len(text) > 3 * MOST_DIGITS:
        raise ValueError(_TOO_LONG)
    exponent = re.search(r"[eE][-+]?(\d+(?:_\d+)*)", text)
    if exponent and int(exponent[1]) > 4 * MOST_DIGITS:
        raise ValueError(_TOO_LONG)
    try:
        return Fraction(re.sub(r"\s*/\s*", "/", text).replace("\N{MINUS SIGN}", "-"))
    except ZeroDivisionError:
        raise ValueError("divides by zero") from None
    except ValueError:
        raise ValueError("is not a number such as '3', '0.25', '1e-6' or '1/3'") from None


def _read_one(item: Any) -> float | str:
    """A float if one says the same, and otherwise the rational in hexadecimal."""
    if isinstance(item, Decimal):
        item = str(item) if item.is_finite() else np.nan if item.is_nan() else float(item)
    if isinstance(item, float | np.floating | np.bool_):
        return float(item)
    if isinstance(item, str):
        if item.strip().lower() in ("inf", "+inf", "-inf"):
            return float(item)
        item = parse_rational(item)
    elif not isinstance(item, Rational):
        raise TypeError("is not a real number")
    numerator, denominator = int(item.numerator), int(item.denominator)
    if denominator == 1 and abs(numerator) <= 2**24:
        return float(numerator)
    if max(abs(numerator), denominator) > _TOO_LARGE:
        raise ValueError(_TOO_LONG)
    return f"{numerator:x}/{denominator:x}"


def _read_objects(items: NDArray[Any], name: str, single: bool) -> Numbers:
    values: list[float] = []
    rationals: dict[int, str] = {}
    seen: dict[str | int, float | str] = {}
    for position, item in enumerate(items.ravel().tolist()):
        try:
            if type(item) not in (str, int):
                number = _read_one(item)
            elif (number := seen.get(item, "")) == "":
                number = seen[item] = _read_one(item)
        except (TypeError, ValueError) as error:
            if isinstance(item, list | tuple | np.ndarray):
                raise ValueError(f"the rows of {name} differ in length") from None
            where = [int(index) for index in np.unravel_index(position, items.shape)]
            shown = "" if isinstance(item, Rational) else f", {item!r:.40},"
            raise type(error)(f"{name}{where or ''}{shown} {error}") from None
        if isinstance(number, str):
            rationals[position], number = number, 0.0
        values.append(number)
    return Numbers(np.array(values).reshape(items.shape), rationals, single)


def _scalar_types(value: Any, name: str, depth: int = 0) -> set[type]:
    """The types of the numbers in `value`, which NumPy would promote to a common one."""
    if isinstance(value, list | tuple) and depth < 3:
        types = set(map(type, value))
        if all(issubclass(kind, np.generic | float | str | Rational) for kind in types):
            return types
        return set().union(*(_scalar_types(item, name, depth + 1) for item in value))
    if hasattr(value, "recordmask") and np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries")
    dtypes = value.dtypes if hasattr(value, "columns") else [getattr(value, "dtype", None)]
    types = {getattr(dtype, "type", type(value)) for dtype in dtypes}
    return types | set(map(type, np.asarray(value).flat)) if np.object_ in types else types


def read_numbers(value: Any, name: str) -> Numbers:
    types = _scalar_types(value, name)
    if np.float16 in types:
        raise TypeError(f"{name} is float16, too coarse to tell what was meant; use float64 or strings")
    single = np.float32 in types
    try:
        plain = all(issubclass(kind, int | float | np.number | np.bool_) for kind in types)
        array = np.asarray(value) if plain or isinstance(value, np.ndarray) else np.array(value, dtype=object)
    except ValueError:
        raise ValueError(f"the rows of {name} differ in length") from None
    if array.dtype.kind not in "biufOUT":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    require_memory((3, array.size), name)
    if array.dtype.kind in "biuf":
        with np.errstate(over="ignore"):
            values = np.array(array, dtype=np.float64, order="C")
        has_integers = any(issubclass(kind, int | np.integer) for kind in types)
        if not has_integers or not ((np.abs(values) >= _WHOLE) & np.isfinite(values)).any():
            return Numbers(values, {}, single)
        array = np.array(value, dtype=object)
    return _read_objects(array, name, single)
