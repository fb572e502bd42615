"""The result of sampling."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import Floats, require_memory, thread_count, whole_number
from ._chains import KERNELS, Snapshot, Tuning, advance_chains
from ._draws import summarize, to_arviz
from ._native import core, level
from ._outputs import Outputs
from ._progress import Progress

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from ._dirichlet import ConstrainedDirichlet


class Run:
    """Draws from a `ConstrainedDirichlet`, and the state that its chains need to go on.

    Attributes
    ----------
    draws : ndarray of shape (chains, draws, k)
        p, or ``outmat @ p``; each is the mean of `batch_length` draws.
    posterior : ConstrainedDirichlet
    level : str
        The instruction set that made the draws.
    """

    def __init__(
        self,
        posterior: ConstrainedDirichlet,
        sampler: core.sample.Sampler,
        outputs: Outputs,
        draws: Floats,
        first: Sequence[Snapshot],
        last: Sequence[Snapshot],
    ) -> None:
        self.posterior, self.draws, self.level = posterior, draws, level
        self._sampler, self._outputs, self._first, self._last = sampler, outputs, first, last

    def __repr__(self) -> str:
        chains, draws, width = self.draws.shape
        return f"<Run of {chains} chains, {draws} draws, {width} outputs: {self.kernel}, thin {self.thin}>"

    @property
    def _tuning(self) -> Tuning:
        return Tuning(*self._sampler.tuning())

    @property
    def kernel(self) -> str:
        """The kernel that the warm-up chose."""
        return KERNELS[self._tuning.kernel]

    @property
    def method(self) -> str:
        """The `method` that the kernel belongs to."""
        return self.kernel if self.kernel in ("tilt", "billiard", "isotropic") else "hit_and_run"

    @property
    def thin(self) -> int:
        """The sweeps of the kernel between two draws."""
        return self._tuning.thin

    @property
    def batch_length(self) -> int:
        return self._outputs.batch_length

    @property
    def outmat(self) -> Floats | None:
        return self._outputs.outmat

    @property
    def names(self) -> Sequence[Hashable]:
        """A label for each output: the index of `outmat` if it was a DataFrame."""
        return self._outputs.labels or [f"{self._variable}[{j}]" for j in range(self.draws.shape[-1])]

    @property
    def _variable(self) -> str:
        return "p" if self.outmat is None else "out"

    @property
    def initial(self) -> Floats:
        """Each chain's p before the first draw."""
        return np.array([chain.point for chain in self._first])

    @property
    def final(self) -> Floats:
        """Each chain's p at the last draw."""
        return np.array([chain.point for chain in self._last])

    @property
    def initial_engines(self) -> NDArray[np.uint64]:
        """The four words of each chain's random engine before the first draw."""
        return np.array([chain.engine for chain in self._first], dtype=np.uint64)

    @property
    def engines(self) -> NDArray[np.uint64]:
        """The same after the last draw."""
        return np.array([chain.engine for chain in self._last], dtype=np.uint64)

    def resume(
        self,
        draws: int = 1000,
        *,
        outmat: Any = ...,
        batch_length: int | None = None,
        thin: int | None = None,
        workers: int | None = None,
        progress: bool | None = None,
    ) -> Run:
        """A Run of the next draws, bit for bit as if this one had gone on. This one does not change.

        `outmat`, `batch_length` and `thin` stay as they were unless given; ``outmat=None`` records p.
        """
        length = self.batch_length if batch_length is None else batch_length
        outputs = Outputs.read(None if outmat is ... else outmat, length, len(self.posterior.alpha))
        if outmat is ...:
            outputs = replace(self._outputs, batch_length=outputs.batch_length)
        sampler = self._sampler.thinned(self.thin if thin is None else whole_number(thin, "thin", least=1))
        shape = outputs.shape(len(self._last), draws)
        with Progress(shape[0] * shape[1] * outputs.batch_length, progress) as bar:
            return run_chains(self.posterior, sampler, outputs, shape, self._last, thread_count(workers), bar)

    def summary(self) -> pd.DataFrame:
        """A row for each output: mean, sd, quantiles, the mean's Monte Carlo error, ESS and R-hat."""
        return summarize(self.draws, self.names)

    def to_arviz(self) -> Any:
        """The draws as ArviZ data, in the variable ``p`` or, with `outmat`, ``out``."""
        return to_arviz(
            self.draws, self._outputs.labels or range(self.draws.shape[-1]), variable=self._variable
        )

    def plot(self, columns: Iterable[Hashable] | None = None) -> Figure:
        """Traces and densities of a few outputs, or of `columns`; and a triangle for three categories."""
        from ._plots import plot_draws

        return plot_draws(self.draws, self.names, columns=columns, simplex=self.outmat is None)

    def _trace(self, steps: int) -> dict[str, NDArray[Any]]:
        """Replays the first single steps of an isotropic run's first chain."""
        n = len(self.posterior.alpha)
        require_memory((steps, 3 * n + 6), "the record of the steps")
        record = self._sampler.trace(self._first[0], steps)
        state, direction, proposal, chord, uniforms, rest = np.hsplit(record, np.cumsum([n, n, n, 2, 2]))
        steps_taken = {"state": state, "direction": direction, "chord": chord, "proposal": proposal}
        return steps_taken | {"uniforms": uniforms, "log_ratio": rest[:, 0], "accepted": rest[:, 1] == 1}


def run_chains(
    posterior: ConstrainedDirichlet,
    sampler: core.sample.Sampler,
    outputs: Outputs,
    shape: tuple[int, int, int],
    chains: Sequence[Snapshot],
    threads: int,
    bar: Progress,
) -> Run:
    draws = np.empty(shape)
    last = advance_chains(sampler, chains, outputs.matrix, outputs.batch_length, draws, threads, bar.report)
    return Run(posterior, sampler, outputs, draws, chains, last)
