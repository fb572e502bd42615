"""Chains as plain data, and the calls that start and advance them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ._arguments import Floats
from ._native import core

KERNELS = ("point", "tilt", "circuits", "tableau", "pivot", "billiard", "isotropic")


class Tuning(NamedTuple):
    """What the warm-up chose. With the problem, it fixes the kernel. See `Tuning` in the headers."""

    kernel: int
    thin: int
    burn_in: int
    moves: int
    looseness: float
    time: float
    step: float


class Snapshot(NamedTuple):
    """A chain between two calls. See `ChainState` in the headers."""

    x: Floats
    memory: Floats
    counters: Sequence[int]
    engine: Sequence[int]
    point: Floats


def start_chains(
    sampler: core.sample.Sampler, seed: int, chains: range, starts: Floats, burn_in: int, threads: int
) -> list[Snapshot]:
    """`starts` has a row for each of `chains`, or none to start at the centre."""
    return [
        Snapshot(*chain) for chain in sampler.start(seed, chains.start, len(chains), starts, burn_in, threads)
    ]


def advance_chains(
    sampler: core.sample.Sampler,
    chains: Sequence[Snapshot],
    outmat: Floats,
    batch_length: int,
    out: Floats,
    threads: int,
    report: Callable[[int], object],
) -> list[Snapshot]:
    """Fills `out`, of shape (chains, draws, k) and C order. An `outmat` with no rows stands for p itself."""
    rows = out.reshape(-1, out.shape[-1])
    return [Snapshot(*chain) for chain in sampler.run(chains, outmat, batch_length, rows, threads, report)]
