"""One Markov chain, to be stepped by hand."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from numpy.typing import ArrayLike

from ._arguments import Floats, floats
from ._labels import Labels, aligned
from ._native import core


class MixingError(ValueError):
    """The warm-up found no kernel that gives nearly independent draws within its budget."""


@contextmanager
def public_mixing_errors() -> Iterator[None]:
    """The compiled error belongs to one instruction set's module, and cannot be pickled."""
    try:
        yield
    except core.sample.MixingError as error:
        raise MixingError(*error.args) from None


class Chain:
    """A state of a `ConstrainedDirichlet`, for Gibbs samplers and simulations. Get one from its `chain`."""

    def __init__(self, native: core.sample.Chain, labels: Labels) -> None:
        self._native, self._labels = native, labels

    def __repr__(self) -> str:
        return f"<Chain in {len(self.point)} variables>"

    @property
    def point(self) -> Floats:
        """The present p."""
        return self._native.point()

    def step(self, alpha: ArrayLike | None = None) -> Floats:
        """Makes one move that keeps the target, and returns the new p.

        Parameters
        ----------
        alpha : array_like, optional
            The target's alpha from now on; its constraints and likelihood stay. An alpha that was 0 must stay
            0, and no other may be. Until one is given, each step is a nearly independent draw. After that
            it is a few moves, which are exact for any alpha.

        Raises
        ------
        ValueError
            If the density has infinite mass under `alpha`. The chain stays as it was.
        """
        if alpha is not None:
            values = floats(aligned(alpha, self._labels, "alpha"), "alpha")
            if values.ndim != 1:
                raise ValueError(f"alpha must have one dimension, but its shape is {values.shape}")
            with public_mixing_errors():
                self._native.set_alpha(values)
        return self._native.step()
