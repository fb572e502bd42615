"""Draws of the rows' weights. Only each draw's raking coefficients are kept, and the rest is made again."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from .._arguments import Floats, require_memory, thread_count
from .._native import core
from .._report.progress import Progress
from ._calibration import Calibration, Equations
from ._cells import Features
from ._columns import Rows
from ._multipliers import Multipliers

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from .._core import survey as native

_BLOCK = 2**21  # The rows that one pass works on, or the weights that it returns.


class Workers(NamedTuple):
    threads: int
    executor: Executor | None = None
    tasks: int = 1
    progress: bool | None = False

    @classmethod
    def read(cls, workers: Any, tasks: int, progress: bool | None) -> Workers:
        Progress(0, progress)  # Checks the argument, though there may be nothing to rake.
        if hasattr(workers, "submit") and not isinstance(workers, type):
            return cls(thread_count(None), workers, tasks, progress)
        try:
            return cls(thread_count(workers), progress=progress)
        except TypeError:
            raise TypeError(
                f"workers must be a number of threads or an executor, not {type(workers).__name__}"
            ) from None


class _Native:
    """Holds the multipliers' C++ object for the draws that share it, and leaves it out of a pickle."""

    multipliers: native.Multipliers | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Native, ()


@dataclass(frozen=True)
class Draws:
    """A row's weight in a draw is its own, times its unit's multiplier, times its cell's factor."""

    weights: Floats
    unit: Rows
    multipliers: Multipliers
    threads: int
    cell: Rows
    features: Features
    coefficients: Floats
    """Of the features, in each draw's log factor. NaN for a draw that could not be raked."""
    _native: _Native = field(default_factory=_Native)

    @classmethod
    def unraked(cls, weights: Floats, unit: Rows, multipliers: Multipliers, threads: int) -> Draws:
        features = Features(np.zeros((1, 0), np.int32), np.zeros((1, 0)), 0)
        return cls(weights, unit, multipliers, threads, np.zeros_like(unit), features, np.zeros((1, 0)))

    def without_factors(self) -> Draws:
        return replace(
            self.unraked(self.weights, self.unit, self.multipliers, self.threads), _native=self._native
        )

    @property
    def count(self) -> int:
        return self.multipliers.count

    @property
    def failures(self) -> Rows:
        return np.flatnonzero(np.isnan(self.coefficients).any(axis=1))

    def raked(
        self,
        calibration: Calibration,
        weights: Floats,
        equations: Equations,
        workers: Workers,
        *,
        keeps_size: bool,
    ) -> tuple[Draws, Floats]:
        """These multipliers on other weights, raked to the equations; and each draw's totals of the features.

        With `keeps_size`, a draw's targets grow with its sum of the design weights.
        """
        cells, design = calibration.cells, calibration.design
        require_memory((2, self.count, cells.features.size), "the draws")
        sizes = np.bincount(self.unit, design.weights / calibration.size) if keeps_size else np.empty(0)
        whitened = equations.whitened(calibration.gram(weights))
        terms = _merged(
            self.unit, cells.of_row, np.zeros_like(self.unit), weights[:, None] / calibration.size
        )
        job = _Raking(self.multipliers, terms, cells.features, whitened, sizes)
        with Progress(self.count, workers.progress) as bar:
            if workers.executor:
                coefficients, totals = job.run_on(workers.executor, workers.tasks, bar.report)
            else:
                coefficients, totals = job.run(0, self.count, self.threads, self._multipliers(), bar.report)
        raked = replace(
            self, weights=weights, cell=cells.of_row, features=cells.features, coefficients=coefficients
        )
        return raked, totals

    def totals(self, groups: Iterable[tuple[Rows, Floats]]) -> Iterator[Floats]:
        """For each group of rows and its values, with shape (k, rows): the k weighted totals.

        Each has the total under `weights` first, and then those of the draws.
        """
        waiting: list[tuple[Rows, Floats]] = []
        length = 0
        for group in groups:
            waiting.append(group)
            length += group[0].size
            if length > _BLOCK:
                yield from self._totals(waiting)
                waiting, length = [], 0
        if waiting:
            yield from self._totals(waiting)

    def quantile_places(self, groups: list[Rows], levels: Floats, stretch: Floats) -> Rows:
        """Where each draw's distribution function over each group's rows reaches each level, or -1.

        The shape is (groups, levels, draws). A draw's function is stretched about that of `weights`.
        """
        ends = np.cumsum([rows.size for rows in groups]).tolist()
        rows = self._rows(np.concatenate(groups))
        places = self._draws().quantile_places(rows, ends, levels, stretch[:, None], self._span())
        return places.T.reshape(len(groups), levels.size, -1).astype(np.intp)

    def regress(
        self,
        rows: Rows,
        features: Features,
        link: tuple[float, float],
        basis: Floats,
        start: Floats,
        response: Floats,
    ) -> Floats:
        masses = self._rows(rows, self.weights[rows] / self.weights[rows].sum())
        return self._draws().regress(masses, features.native, link, basis, start, response, self._span())

    def blocks(self, rows: Rows, count: int, group: Rows | None = None) -> Iterator[Floats]:
        """The first `count` draws' weights of some rows, or each group's sum, a few draws at a time."""
        group = np.arange(rows.size) if group is None else group
        width, batch = int(group.max()) + 1, core.survey.batch_size
        step = max(1, _BLOCK // width // batch) * batch
        draws, terms = self._draws(), self._terms(rows, group, np.ones((rows.size, 1)))
        for first in range(0, count, step):
            yield terms.totals(draws, width, (first // batch, min(step, count - first), self.threads))

    def _totals(self, groups: list[tuple[Rows, Floats]]) -> Floats:
        width = len(groups[0][1])
        require_memory((2, len(groups), width, self.count), "the draws of the estimates")
        rows = np.concatenate([rows for rows, _ in groups])
        group = np.repeat(np.arange(len(groups)), [rows.size for rows, _ in groups])
        terms = self._terms(rows, group, np.concatenate([values.T for _, values in groups]))
        totals = np.empty((len(groups), width, 1 + self.count))
        totals[:, :, 0] = [values @ self.weights[rows] for rows, values in groups]
        totals[:, :, 1:] = terms.totals(self._draws(), len(groups), self._span()).T.reshape(
            len(groups), width, -1
        )
        return totals

    def _terms(self, rows: Rows, group: Rows, values: Floats) -> _Terms:
        return _merged(self.unit[rows], self.cell[rows], group, self.weights[rows, None] * values)

    def _span(self) -> tuple[int, int, int]:
        return 0, self.count, self.threads

    def _rows(self, rows: Rows, weights: Floats | None = None) -> native.Rows:
        return core.survey.Rows(
            self.unit[rows], self.cell[rows], self.weights[rows] if weights is None else weights
        )

    def _multipliers(self) -> native.Multipliers:
        if self._native.multipliers is None:
            self._native.multipliers = self.multipliers.native(self.threads, is_reused=True)
        return self._native.multipliers

    def _draws(self) -> native.Draws:
        return core.survey.Draws(self._multipliers(), self.features.native, self.coefficients)


class _Terms(NamedTuple):
    """What each group's totals get, once multiplied by a unit's multiplier and a cell's factor."""

    unit: Rows
    cell: Rows
    group: Rows
    values: Floats

    def totals(self, draws: native.Draws, groups: int, span: tuple[int, int, int]) -> Floats:
        return draws.totals(
            core.survey.Rows(self.unit, self.cell, np.ones(self.unit.size)),
            self.group,
            groups,
            self.values,
            span,
        )


def _merged(unit: Rows, cell: Rows, group: Rows, values: Floats) -> _Terms:
    """Adds up rows that have the same unit, cell and group, where clusters make that worth the trouble."""
    units, cells = unit.max() + 1, cell.max() + 1
    if units * cells > unit.size:
        return _Terms(unit, cell, group, values)
    term, keys = pd.factorize((group * units + unit) * cells + cell)
    sums = np.column_stack([np.bincount(term, column) for column in values.T])
    return _Terms(keys // cells % units, keys % cells, keys // cells // units, sums)


class _Raking(NamedTuple):
    """Plain data from which any worker can rake any of the draws."""

    multipliers: Multipliers
    terms: _Terms
    features: Features
    equations: Equations
    unit_sizes: Floats

    def run(
        self,
        first: int,
        stop: int,
        threads: int = 1,
        multipliers: native.Multipliers | None = None,
        report: Callable[[int], object] = int,
    ) -> tuple[Floats, Floats]:
        basis, targets = self.equations
        return core.survey.rake(
            multipliers or self.multipliers.native(threads, is_reused=False),
            core.survey.Rows(self.terms.unit, self.terms.cell, self.terms.values.ravel()),
            self.features.native,
            basis,
            targets[first:stop] if targets.ndim == 2 else targets[None],
            self.unit_sizes,
            (first // core.survey.batch_size, stop - first, threads),
            report,
        )

    def run_on(
        self, executor: Executor, tasks: int, report: Callable[[int], object]
    ) -> tuple[Floats, Floats]:
        count, batch = self.multipliers.count, core.survey.batch_size
        step = -(-count // (tasks * batch)) * batch
        futures = [
            executor.submit(partial(self.run, first, min(first + step, count)))
            for first in range(0, count, step)
        ]
        try:
            parts = []
            for future in futures:
                parts.append(future.result())
                report(min(len(parts) * step, count))
        finally:
            for future in futures:
                future.cancel()
        coefficients, totals = map(np.concatenate, zip(*parts, strict=True))
        return coefficients, totals
