"""Bayesian simulation on the simplex."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._native import level

if TYPE_CHECKING:
    from . import rcompat, survey
    from ._bayes_factor import log_bayes_factor
    from ._chain import Chain
    from ._combine import Combined, CombineWarning, combine, read_cmdstan
    from ._dirichlet import ConstrainedDirichlet, MixingError
    from ._load import load
    from ._mass import LogMass
    from ._polytope import InfeasibleError, Polytope
    from ._run import Run
    from ._uniform import Uniform
    from ._urn import polya_counts, polya_urn

__version__ = "0.1.0"

__all__ = [
    "Chain",
    "CombineWarning",
    "Combined",
    "ConstrainedDirichlet",
    "InfeasibleError",
    "LogMass",
    "MixingError",
    "Polytope",
    "Run",
    "Uniform",
    "combine",
    "level",
    "load",
    "log_bayes_factor",
    "polya_counts",
    "polya_urn",
    "rcompat",
    "read_cmdstan",
    "survey",
]

_MODULES = {
    "_bayes_factor": ("log_bayes_factor",),
    "_chain": ("Chain",),
    "_combine": ("Combined", "CombineWarning", "combine", "read_cmdstan"),
    "_dirichlet": ("ConstrainedDirichlet", "MixingError"),
    "_load": ("load",),
    "_mass": ("LogMass",),
    "_polytope": ("InfeasibleError", "Polytope"),
    "_run": ("Run",),
    "_uniform": ("Uniform",),
    "_urn": ("polya_counts", "polya_urn"),
}


def __getattr__(name: str) -> Any:
    """Loads each name when it is first used, as NumPy and pandas would slow the command's start."""
    if name in ("rcompat", "survey"):
        return import_module(f".{name}", __name__)
    for module, names in _MODULES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f".{module}", __name__), name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
