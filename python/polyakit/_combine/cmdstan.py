"""Reads the CSV files that CmdStan's sampler writes."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .._arguments import Floats
from .._files import FilePath
from .result import warn

if TYPE_CHECKING:
    import pandas as pd

_OPENING = re.compile(rb"(\xef\xbb\xbf)?\s*#.*(\bstan_version|\blp__,)", re.DOTALL)
_SETTING = re.compile(r"#\s*(\w+)\s*=\s*(\S*)")


def read_cmdstan(path: FilePath) -> pd.DataFrame:
    """The draws after warm-up in a CmdStan output file, under the file's own column names.

    The sampler's columns, whose names end in two underscores, are included; `combine` leaves them out.

    Raises:
        ValueError: If the file is damaged, or holds no MCMC draws.

    Warns:
        CombineWarning: If a transition diverged, or the last line is unfinished and so left out.
    """
    import pandas as pd

    draws, names = read_draws(path)
    return pd.DataFrame(draws, columns=pd.Index(names), copy=False)


def is_cmdstan(path: FilePath) -> bool:
    with open(path, "rb") as file:
        return _OPENING.match(file.read(8192)) is not None


def read_draws(path: FilePath) -> tuple[Floats, list[str]]:
    if not Path(path).is_file():
        raise ValueError(f"{path} is not a file" if Path(path).exists() else f"{path} does not exist")
    *lines, unfinished = Path(path).read_text(encoding="utf-8-sig", errors="replace").split("\n")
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

    rows = _after_warm_up(rows, lines, settings)
    if not rows:
        raise ValueError(f"{path} holds no MCMC draws: it ends before the first draw after warm-up")
    draws = _parse(lines, rows, len(names), path)
    if unfinished.strip() and not unfinished.lstrip().startswith("#"):
        warn(f"{path} ends in an unfinished line, which was left out; its job may have been killed")
    if "divergent__" in names and (divergent := np.count_nonzero(draws[:, names.index("divergent__")])):
        warn(f"{divergent} of the {len(draws)} transitions in {path} diverged, so its draws may be biased")
    return draws, names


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
    iterations, thin = settings.get("num_warmup", settings.get("warmup", "")), settings.get("thin", "1")
    if not re.fullmatch(r"[0-9]{1,18} [1-9][0-9]{0,17}", f"{iterations} {thin}"):
        return []
    return rows[-(-int(iterations) // int(thin)) :]


def _parse(lines: list[str], rows: list[int], width: int, path: FilePath) -> Floats:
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
