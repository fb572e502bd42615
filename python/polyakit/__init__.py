"""Bayesian simulation on the simplex."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from ._combine import Combined, CombineWarning, combine, read_cmdstan
from ._dirichlet import ConstrainedDirichlet, MixingError
from ._load import load
from ._native import level
from ._polytope import InfeasibleError, Polytope
from ._run import Run
from ._urn import polya_counts, polya_urn

if TYPE_CHECKING:
    from . import rcompat, survey

__version__ = "0.1.0"

__all__ = [
    "CombineWarning",
    "Combined",
    "ConstrainedDirichlet",
    "InfeasibleError",
    "MixingError",
    "Polytope",
    "Run",
    "combine",
    "level",
    "load",
    "polya_counts",
    "polya_urn",
    "rcompat",
    "read_cmdstan",
    "survey",
]


def __getattr__(name: str) -> ModuleType:
    """Loads the subpackages when they are first used, as `survey` needs pandas."""
    if name in ("rcompat", "survey"):
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
