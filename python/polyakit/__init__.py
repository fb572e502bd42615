"""Bayesian simulation on the simplex."""

from ._combine import Combined, CombineWarning, combine, read_cmdstan
from ._dirichlet import ConstrainedDirichlet, MixingError
from ._native import level
from ._polytope import InfeasibleError, Polytope
from ._run import Run
from ._urn import polya_counts, polya_urn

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
    "polya_counts",
    "polya_urn",
    "read_cmdstan",
]
