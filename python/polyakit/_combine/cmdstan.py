"""Reads the CSV files that CmdStan's sampler writes."""

from __future__ import annotations

import io
import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._arguments import Floats
from .._storage.files import FilePath
from .result import warn

if TYPE_CHECKING:
    import pandas as pd

    from .._tables import Source

_OPENING = re.compile(rb"(\xef\xbb\xbf)?\s*#.*(\bstan_version|\blp__,)", re.DOTALL)
_SETTING = re.compile(r"#\s*(\w+)\s*=\s*(\S*)")
_DATA = re.compile(r"^# data\n#\s+file = (.*?)( \(Default\))?$", re.MULTILINE)
_COUNT = re.compile(r"[0-9]{1,18}")


class StanRun(NamedTuple):
    """What a file's opening comments say of the run that wrote it. Any may be empty."""

    data: str
    chain: str
    seed: str


def read_cmdstan(path: FilePath) -> pd.DataFrame:
    """The draws after warm-up in a CmdStan output file, under the file's own column names.

    The sampler's columns, whose names end in two underscores, are included; `combine` leaves them out.

    Raises:
        ValueError: If the file is damaged, or holds no MCMC draws.

    Warns:
        CombineWarning: If a transition diverged, or the file is cut short. An unfinished line is left out.
    """
    import pandas as pd

    from .._tables import Source

    draws, names, _ = read_draws(Source(path))
    return pd.DataFrame(draws, columns=pd.Index(names), copy=False)


def is_cmdstan(source: Source) -> bool:
    with source.open() as file:
        return _OPENING.match(file.read(8192)) is not None


def read_draws(source: Source) -> tuple[Floats, list[str], StanRun]:
    path = source.name
    with io.TextIOWrapper(source.open(), "utf-8-sig", errors="replace") as file:
        *lines, unfinished = file.read().split("\n")
    rows = [i for i, line in enumerate(lines) if line.strip() and not line.lstrip().startswith("#")]
    if not rows:
        raise ValueError(f"{path} holds no MCMC draws: it ends before its header")
    header = rows.pop(0)
    names = [name.strip(' "') for name in lines[header].split(",")]
    settings = {found[1]: found[2] for line in reversed(lines[:header]) if (found := _SETTING.match(line))}
    if (method := settings.get("method", "sample")) not in ("sample", "sampling"):
        raise ValueError(f"{path} holds no MCMC draws: its method is {method!r}, not 'sample'")
    if "lp__" not in names:
        raise ValueError(f"{path} holds no MCMC draws from CmdStan: its header has no column lp__")
    if any(name in names for name in ("log_p__", "log_g__", "log_q__", "lp_approx__")):
        raise ValueError(f"{path} holds no MCMC draws: its columns are those of an approximation")
    if _is_diagnostic(names):
        raise ValueError(
            f"{path} is a diagnostic file, of unconstrained positions, momenta and gradients; "
            "give the run's output file"
        )

    rows = _after_warm_up(rows, lines, settings)
    if not rows:
        raise ValueError(f"{path} holds no MCMC draws: it ends before the first draw after warm-up")
    draws = _parse(lines, rows, len(names), path)
    if unfinished.strip() and not unfinished.lstrip().startswith("#"):
        warn(f"{path} ends in an unfinished line, which was left out; its job may have been killed")
    elif len(draws) < (planned := _saved(settings.get("num_samples", ""), settings) or 0):
        warn(f"{path} has only {len(draws)} of its {planned} draws; its job may have been killed")
    if "divergent__" in names and (divergent := np.count_nonzero(draws[:, names.index("divergent__")])):
        warn(f"{divergent} of the {len(draws)} transitions in {path} diverged, so its draws may be biased")
    data = found[1] if (found := _DATA.search("\n".join(lines[:header]))) else ""
    return draws, names, StanRun(data, settings.get("id", ""), settings.get("seed", ""))


def _is_diagnostic(names: list[str]) -> bool:
    model = [name for name in names if not name.endswith("__")]
    positions = model[: len(model) // 3]
    return bool(positions) and model == [prefix + name for prefix in ("", "p_", "g_") for name in positions]


def _saved(iterations: str, settings: dict[str, str]) -> int | None:
    """How many of so many iterations thinning keeps, if the settings say."""
    thin = settings.get("thin", "1")
    if not (_COUNT.fullmatch(iterations) and _COUNT.fullmatch(thin) and int(thin)):
        return None
    return -(-int(iterations) // int(thin))


def _after_warm_up(rows: list[int], lines: list[str], settings: dict[str, str]) -> list[int]:
    """The marker outranks the settings, which can disagree with it. Without adaptation there is none."""
    marker = next((i for i, line in enumerate(lines) if line.startswith("# Adaptation terminated")), None)
    if marker is not None:
        return [i for i in rows if i > marker]
    if (
        settings.get("save_warmup") not in ("1", "true")
        or settings.get("algorithm", "").lower() == "fixed_param"
    ):
        return rows
    count = _saved(settings.get("num_warmup", settings.get("warmup", "")), settings)
    return [] if count is None else rows[count:]


def _parse(lines: list[str], rows: list[int], width: int, path: str) -> Floats:
    def load(chosen: list[int]) -> Floats | None:
        try:
            draws = np.loadtxt([lines[i] for i in chosen], delimiter=",", comments=None, ndmin=2)
        except ValueError:
            return None
        return draws if draws.shape[1] == width else None

    if (draws := load(rows)) is not None:
        return draws
    bad = next(i for i in rows if load([i]) is None)
    raise ValueError(
        f"line {bad + 1} of {path} is not {width} numbers, as the header requires: {lines[bad][:60]!r}"
    )
