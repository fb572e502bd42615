"""Generalised linear models, fitted again to each draw of the weights."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from .._arguments import Floats
from .._names import listing, matches
from .._native import core
from .._tables import categories, find_column, is_categorical
from ._cells import Features, split_span
from ._columns import Mask, Rows, measurements, refuse_rows
from ._domains import Domains, Part
from ._draws import Draws
from ._spread import length

Family: TypeAlias = Literal["gaussian", "binomial", "poisson"]

_MEAN_LIMITS = {"gaussian": (-np.inf, np.inf), "binomial": (0.0, 1.0), "poisson": (0.0, np.inf)}
_MOST_TERMS = 1000
# In a term such as log(x): a name in backticks, or a word that is not a function, keyword or attribute.
_NAMES = re.compile(r"""`([^`]*)`|"[^"]*"|'[^']*'|(?<![\w.])([^\W\d]\w*)\b(?!\s*(?:\(|=(?!=)))""")
_WHOLE_LEVEL = re.compile(r"(\[(?:T\.)?-?\d+)\.0\]")  # Numbers are read as floats, but C(g)[T.2] is clearer.


class Regression:
    """Only the formula, which the user wrote, is evaluated. Headings and cells are looked up as data."""

    def __init__(self, frame: pd.DataFrame, formula: str, family: Family, domains: Domains) -> None:
        import formulaic

        if not isinstance(family, str) or family not in _MEAN_LIMITS:
            raise ValueError(f"family must be one of {listing(_MEAN_LIMITS)}, not {family!r}")
        if not isinstance(formula, str):
            raise TypeError(f"formula must be text, such as 'y ~ x', not {type(formula).__name__}")
        self._family = family
        try:
            headings = [label for label in frame.columns if isinstance(label, str)]
            parsed = formulaic.Formula.from_spec(
                formula, context={"__formulaic_variables_available__": headings}
            )
            sides: list[Any] = [getattr(parsed, side, None) for side in ("lhs", "rhs")]
            if not all(isinstance(side, formulaic.SimpleFormula) and len(side) for side in sides):
                raise ValueError(f"the formula must have the form 'response ~ terms', not {formula!r}")
            columns = {name: _column(frame, name) for side in sides for name in _names(side, headings)}
            self.gaps: dict[Hashable, Mask] = {name: pd.isna(column) for name, column in columns.items()}
            self._rows = domains.usable(self.gaps)
            table = pd.DataFrame(
                {name: _subset(name, column, self._rows) for name, column in columns.items()}
            )
            response, terms = parsed.get_model_matrix(table, context={}, na_action="ignore")
        except (formulaic.errors.FormulaicError, SyntaxError) as error:
            cause = str(error).splitlines()[0]
            raise ValueError(f"the formula {formula!r} cannot be used: {cause}") from None
        if response.shape[1] != 1 and not (
            family == "binomial" and response.shape[1] == len(sides[0]) + 1 == 2
        ):
            kinds = "one column of numbers" + (", or of two categories" if family == "binomial" else "")
            raise ValueError(f"the response must be {kinds}, not {listing(response.columns)}")
        self.response_name, self._terms = (
            str(response.columns[-1]),
            [_WHOLE_LEVEL.sub(r"\1]", str(term)) for term in terms.columns],
        )
        self._response, self._matrix = response.to_numpy(np.float64)[:, -1], terms.to_numpy(np.float64)
        self._check(frame.iloc[self._rows, :0])

    def fit(self, part: Part, draws: Draws) -> Iterator[tuple[str, Floats, Floats]]:
        """Each term, its coefficient under the weights and in each draw, and the rows' influence on it."""
        chosen = np.searchsorted(self._rows, part.rows)
        is_used = self._matrix[chosen].any(axis=0)  # A domain may lack a category.
        terms = [term for term, used in zip(self._terms, is_used, strict=True) if used]
        matrix, response = self._matrix[np.ix_(chosen, is_used)], self._response[chosen]
        masses, link = draws.weights[part.rows] / draws.weights[part.rows].sum(), _MEAN_LIMITS[self._family]
        to_terms = _orthonormalizer(matrix, masses, terms, part.name)
        # The solver wants numbers near 1. Scaling a Poisson response would need an intercept to undo it.
        unit = (length(np.sqrt(masses) * response) or 1.0) if self._family == "gaussian" else 1.0
        matrix, response, identity = matrix @ to_terms, response / unit, np.eye(len(terms))
        features = Features(np.zeros((chosen.size, 0), np.int32), matrix, 0)
        target = (masses * response) @ matrix
        start, means, is_met = core.survey.fit(features.native, link, identity, masses, np.empty(0), target)
        if not is_met:
            raise ValueError(
                f"no finite {part.name} fits: the terms predict some rows' response perfectly, "
                "as when a category has no cases; merge such categories or drop a term"
            )
        variances = {"gaussian": np.ones(means.size), "binomial": means * (1 - means), "poisson": means}[
            self._family
        ]
        basis = split_span(identity, features.native.gram(masses * variances))[0]
        drawn = draws.regress(part.rows, features, link, basis, start, response)
        series = unit * to_terms @ np.vstack([start, drawn]).T
        directions = basis @ basis.T @ to_terms.T
        for term, each, direction in zip(terms, series, directions.T, strict=True):
            yield term, each, masses * np.sqrt(variances) * (matrix @ direction)

    def _check(self, frame: pd.DataFrame) -> None:
        if len(self._terms) > _MOST_TERMS:
            raise ValueError(f"the formula gives {len(self._terms)} terms, and the most is {_MOST_TERMS}")
        for name, values in zip(
            [self.response_name, *self._terms], [self._response, *self._matrix.T], strict=True
        ):
            refuse_rows(frame, ~np.isfinite(values), f"the formula's {name!r} is not a finite number")
        low, high = _MEAN_LIMITS[self._family]
        allowed = "from 0 to 1" if high == 1 else "0 or more"
        complaint = f"a {self._family} response must be {allowed}, but {self.response_name!r} is not"
        refuse_rows(frame, (self._response < low) | (self._response > high), complaint)


def _names(side: Any, headings: list[str]) -> Iterator[str]:
    """The columns that one side of a formula uses."""
    for factor in (factor for term in side for factor in term.factors):
        if factor.eval_method.value == "lookup":
            yield factor.expr
        elif factor.eval_method.value == "python":
            words = (quoted or bare for quoted, bare in _NAMES.findall(factor.expr))
            yield from (word for word in words if word and matches(word, headings))


def _column(frame: pd.DataFrame, name: str) -> Any:
    label = find_column(frame, name)
    if is_categorical(frame, label):
        codes, labels = categories(frame, label)
        return pd.Categorical.from_codes(codes, pd.Index(labels))
    return measurements(frame, label)


def _subset(name: str, column: Any, rows: Rows) -> Any:
    column = column[rows]
    if isinstance(column, pd.Categorical):
        column = column.remove_unused_categories()
        if len(column.categories) > _MOST_TERMS:
            raise ValueError(
                f"column {name!r} has {len(column.categories)} categories, and the most is {_MOST_TERMS}"
            )
        return column
    return column


def _orthonormalizer(matrix: Floats, masses: Floats, terms: list[str], name: str) -> Floats:
    """Combinations of the terms that are orthonormal. QR keeps the digits that a year and its square need."""
    scales = np.abs(matrix).max(axis=0)
    triangle = np.linalg.qr(matrix / scales * np.sqrt(masses)[:, None], mode="r")
    lengths = np.linalg.norm(triangle, axis=0)
    _, values, vectors = np.linalg.svd(triangle / lengths)
    null = vectors[np.count_nonzero(values > 1e-11) :]
    if null.size:
        involved = [term for term, part in zip(terms, np.abs(null).max(axis=0), strict=True) if part > 1e-6]
        raise ValueError(
            f"no single {name} fits: the terms {listing(involved)} depend on one another; drop one"
        )
    combinations: Floats = vectors.T / values / (scales * lengths)[:, None]
    return combinations
