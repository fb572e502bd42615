"""The result of sampling."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._arguments import Floats, require_memory, whole_number
from .._labels import Labels
from .._report.summary import summarize, to_arviz
from .._storage.archive import RUN, Arrays, write_archive
from .._storage.files import FilePath
from .driver import run_chains
from .outputs import Outputs
from .posterior import Posterior
from .state import RunState
from .workers import Workers, read_workers

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Run(RunState):
    """Draws from a `ConstrainedDirichlet` or a `Uniform`, and the state that its chains need to go on.

    Attributes
    ----------
    draws : ndarray of shape (chains, draws, k)
        p, or ``outmat @ p``; each is the mean of `batch_length` draws.
    posterior : ConstrainedDirichlet or Uniform
    level : str
        The instruction set that made the draws; if several did, their names joined by "+".
    """

    posterior: Any  # Users get the whole class, which this layer does not know.

    def __getstate__(self) -> tuple[Posterior, Arrays, Labels]:
        return self.posterior, self._to_arrays(), self._outputs.labels

    def __setstate__(self, state: tuple[Posterior, Arrays, Labels]) -> None:
        posterior, arrays, labels = state
        vars(self).update(vars(self._from_arrays(posterior, arrays)))
        self._outputs = replace(self._outputs, labels=labels)

    def __repr__(self) -> str:
        chains, draws, width = self.draws.shape
        return f"<Run of {chains} chains, {draws} draws, {width} outputs: {self.kernel}, thin {self.thin}>"

    @property
    def kernel(self) -> str:
        """The kernel that the warm-up chose."""
        return str(self._sampler.tuning()["kernel"])

    @property
    def method(self) -> str:
        """The `method` that the kernel belongs to."""
        return self._sampler.method()

    @property
    def thin(self) -> int:
        """The sweeps of the kernel between two draws."""
        return int(self._sampler.tuning()["thin"])

    @property
    def batch_length(self) -> int:
        return self._outputs.batch_length

    @property
    def outmat(self) -> Floats | None:
        return self._outputs.outmat

    @property
    def names(self) -> Sequence[Hashable]:
        """A label for each output: the variables' own, or the index of `outmat` if it was a DataFrame."""
        return self._labels or [f"{self._variable}[{j}]" for j in range(self.draws.shape[-1])]

    @property
    def _labels(self) -> Labels:
        return self._outputs.labels or (self.posterior.polytope._labels if self.outmat is None else None)

    @property
    def _variable(self) -> str:
        return (
            "out" if self.outmat is not None else "p" if self.posterior.polytope._rounded.in_simplex else "x"
        )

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
        workers: Workers = None,
        progress: bool | None = None,
        checkpoint: FilePath | None = None,
    ) -> Run:
        """A Run of the next draws, bit for bit as if this one had gone on. This one does not change.

        `outmat`, `batch_length` and `thin` stay as they were unless given; ``outmat=None`` records p.
        The rest are as for `ConstrainedDirichlet.sample`.
        """
        length = self.batch_length if batch_length is None else batch_length
        polytope = self.posterior.polytope
        outputs = Outputs.read(None if outmat is ... else outmat, length, polytope.n, polytope._labels)
        if outmat is ...:
            outputs = replace(self._outputs, batch_length=outputs.batch_length)
        sampler = self._sampler.thinned(self.thin if thin is None else whole_number(thin, "thin", least=1))
        shape = outputs.shape(len(self._last), draws)
        team = read_workers(workers, self.posterior, outputs)
        run = Run(self.posterior, sampler, outputs, self._last)
        request = {"thin": run.thin, "run to resume": self.engines}
        return run_chains(Run, self.posterior, lambda: run, shape, team, progress, checkpoint, request)

    def save(self, path: FilePath) -> None:
        """Writes the problem, the draws and the chains to one ``.npz`` file, whole or not at all."""
        write_archive(path, RUN, self.posterior._to_arrays() | self._to_arrays())

    def summary(self) -> pd.DataFrame:
        """A row for each output: mean, sd, quantiles, the mean's Monte Carlo error, ESS and R-hat.

        The last three are NaN for an output that never varied although the constraints do not fix it.
        """
        is_fixed = self.posterior._native.fixed_outputs(self._outputs.matrix)
        sizes = 1.0 if self.posterior.polytope._rounded.in_simplex else np.abs(self.final).max(axis=0)
        return summarize(self.draws, self.names, self._outputs.quantities(is_fixed, sizes))

    def to_arviz(self) -> Any:
        """The draws as ArviZ data, in the variable ``p``, ``x`` for a `Uniform`, or ``out`` with `outmat`."""
        return to_arviz(self.draws, self._labels or range(self.draws.shape[-1]), variable=self._variable)

    def plot(self, columns: Iterable[Hashable] | None = None) -> Figure:
        """Traces and densities of a few outputs, or of `columns`; and a triangle for three categories."""
        from .._report.plots import plot_draws

        return plot_draws(self.draws, self.names, columns=columns, simplex=self._variable == "p")

    def _trace(self, steps: int) -> dict[str, NDArray[Any]]:
        """Replays the first single steps of an isotropic run's first chain."""
        n = len(self.posterior.alpha)
        require_memory((steps, 3 * n + 6), "the record of the steps")
        record = self._sampler.trace(self._first[0], steps)
        state, direction, proposal, chord, uniforms, rest = np.hsplit(record, np.cumsum([n, n, n, 2, 2]))
        steps_taken = {"state": state, "direction": direction, "chord": chord, "proposal": proposal}
        return steps_taken | {"uniforms": uniforms, "log_ratio": rest[:, 0], "accepted": rest[:, 1] == 1}
