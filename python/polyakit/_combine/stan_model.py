"""The shards' log densities from a compiled CmdStan model, by its method `log_prob`."""

from __future__ import annotations

import itertools
import os
import subprocess
import tempfile
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._arguments import Floats
from .._names import listing
from .._native import core
from .._report.variables import variable_of
from .._storage.files import FilePath
from .cmdstan import StanRun
from .densities import LogDensity
from .result import warn
from .shards import Shards, gather, list_shards

# How CmdStan says that a point is outside the declared support, and that the model rejected one.
_OUTSIDE, _REJECTED = "cannot unconstrain", "Error during log_prob calculation"


class _Output(NamedTuple):
    header: list[str]
    levels: list[float]
    complaint: str | None


@dataclass(frozen=True)
class _Density:
    """One shard's. CmdStan stops at the first bad point, so the others are sent again."""

    program: str
    settings: list[str]
    names: list[str]
    places: list[int]
    """The columns that `names` stand for."""
    outside: set[bytes]
    """The points that some shard found outside the support. The shards share it, to spare runs."""

    def __call__(self, points: Floats) -> Floats:
        points = _mend_sums(points[:, self.places], self.names)
        levels = np.full(len(points), -np.inf)
        batches = [np.flatnonzero([point.tobytes() not in self.outside for point in points])]
        while batches:
            if len(rows := batches.pop()) == 0:
                continue
            _, found, complaint = self.run(points[rows])
            levels[rows[: len(found)]] = found
            if complaint is None:
                continue
            if _REJECTED in complaint:  # Halves keep the points that are written again few.
                batches += np.array_split(rows[len(found) + 1 :], 2)
            elif _OUTSIDE not in complaint:
                raise ValueError(f"{self.program} said: {complaint}")
            elif len(rows) > 1:
                batches += np.array_split(rows, 2)
            else:
                self.outside.add(points[rows[0]].tobytes())
        return levels

    def run(self, points: Floats) -> _Output:
        with tempfile.TemporaryDirectory() as folder:
            sent, output = Path(folder, "points.csv"), Path(folder, "levels.csv")
            np.savetxt(sent, points, "%.17g", ",", header=",".join(self.names), comments="")
            command = [self.program, "log_prob", "jacobian=0", f"constrained_params={sent}", *self.settings]
            command += [
                "output",
                f"file={output}",
                "sig_figs=17",
                f"profile_file={Path(folder, 'profile.csv')}",
            ]
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            )
            text = output.read_text(errors="replace") if output.exists() else ""
        header, *rows = [line for line in text.splitlines() if line and not line.startswith("#")] or [""]
        complaint = None
        if done.returncode != 0 or len(rows) != len(points):
            complaint = done.stderr.decode(errors="replace").strip()
            complaint = (
                complaint or f"nothing, and ended with status {done.returncode} after {len(rows)} values"
            )
        return _Output(header.split(","), [float(row.partition(",")[0]) for row in rows], complaint)


def _mend_sums(points: Floats, names: list[str]) -> Floats:
    """Stan checks a simplex, or a vector that sums to zero, to more digits than it saves."""
    vectors: dict[str, list[int]] = {}
    for j, name in enumerate(names):
        vectors.setdefault(name.rpartition(".")[0], []).append(j)
    for places in (places for stem, places in vectors.items() if stem and len(places) > 1):
        sums, sizes = points[:, places].sum(axis=1, keepdims=True), abs(points[:, places])
        total = sizes.sum(axis=1, keepdims=True)
        for target in (0, 1):
            if (abs(sums - target) < 1e-4 * total).all():
                points[:, places] -= (sums - target) * sizes / total
    return points


def read_stan_model(
    program: FilePath, shards: Any, data: Iterable[FilePath] | None, columns: Any, chains: int | None
) -> tuple[Shards, list[LogDensity]]:
    """The draws of a model's parameters and of the columns that follow from them, and their densities."""
    if not (os.path.isfile(program) and os.access(program, os.X_OK)):
        raise ValueError(f"stan_model must be a compiled CmdStan model, and {program} is not a program")
    # Shards may differ in their generated quantities, so each is read alone.
    each = [gather([item], None, None) for item in list_shards(shards, chains)]
    runs, paths = [run for one in each for run in one.stan_runs if run], [one.sources[0] for one in each]
    if not each or len(runs) < len(each):
        raise ValueError("stan_model needs each shard as the files that CmdStan wrote, or a fit of CmdStanPy")
    settings, names = _settings(paths, runs, data), [str(name) for name in each[0].names or []]

    # An absolute path is never looked up on the PATH. The gradients' names show which are the parameters.
    probe = _Density(os.path.abspath(program), settings[0], names, [], set())
    header, _, complaint = probe.run(_mend_sums(each[0].draws[0].mean(axis=0, keepdims=True), names))
    if complaint is not None:
        raise ValueError(f"{program} failed on shard 0 ('{paths[0]}'). It said: {complaint}")
    variables = {variable_of(name.removeprefix("g_")) for name in header[1:]}
    parameters = list(itertools.takewhile(lambda name: variable_of(name) in variables, names))

    tables = [dict(zip(one.names or [], one.draws[0].T, strict=True)) for one in each]
    given = gather(tables, _with_derived(tables, parameters) if columns is None else columns, None)
    given.sources, kept = paths, given.names or []
    if missing := [name for name in parameters if name not in kept]:
        raise ValueError(f"with stan_model, columns must have every parameter, and lacks {listing(missing)}")
    places = [kept.index(name) for name in parameters]
    return given, [replace(probe, settings=own, names=parameters, places=places) for own in settings]


def _settings(paths: list[str], runs: list[StanRun], data: Iterable[FilePath] | None) -> list[list[str]]:
    """Each shard's data file, and its seed, on which transformed data may depend."""
    if data is None:
        files = [_data_file(Path(path), Path(run.data)) for path, run in zip(paths, runs, strict=True)]
    else:
        files = [Path(data)] if isinstance(data, str | os.PathLike) else [Path(file) for file in data]
    if len(files) != len(paths):
        raise ValueError(f"stan_data has {len(files)} files for {len(paths)} shards")
    owners: dict[Path, int] = {}
    for m, own in enumerate(files):
        if not own.is_file():
            raise ValueError(
                f"the data of {paths[m]}, '{own}', is not a file; name it with the option stan_data"
            )
        if (other := owners.setdefault(own.resolve(), m)) != m:
            raise ValueError(
                f"{paths[other]} and {paths[m]} have the same data file, {own}. If they are chains of one "
                "shard, give the option chains; if not, name each shard's data with the option stan_data"
            )
    seeds = [["random", f"seed={run.seed}"] if run.seed.isdecimal() else [] for run in runs]
    return [["data", f"file={own.absolute()}", *seed] for own, seed in zip(files, seeds, strict=True)]


def _data_file(path: Path, named: Path) -> Path:
    """A relative path is from this folder, if it leads to a file, or else from that of the draws."""
    return named if named.is_file() or not named.name else path.parent / named


def _with_derived(tables: list[dict[Hashable, Floats]], parameters: list[str]) -> list[str]:
    """The variables that are parameters, or smooth functions of them alone."""

    def dimension(names: list[str]) -> int | None:
        try:
            return core.combine.dimension(
                [np.column_stack([table[name] for name in names]) for table in tables]
            )
        except (KeyError, ValueError):  # Some shard lacks a column, or it has no density.
            return None

    kept, left_out, free = list(dict.fromkeys(map(variable_of, parameters))), [], dimension(parameters)
    for variable, elements in itertools.groupby(list(tables[0])[len(parameters) :], variable_of):
        names = [str(name) for name in elements]
        # The first element spares most tests of a long variable, such as replicated data.
        if dimension(parameters + names[:1]) == free == dimension(parameters + names):
            kept.append(variable)
        else:
            left_out.append(variable)
    if left_out:
        warn(f"{listing(left_out)} could not be worked out from the parameters, and so the result lacks them")
    return kept
