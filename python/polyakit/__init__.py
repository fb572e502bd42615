"""Bayesian simulation on the simplex."""

from ._combine import Combined, CombineWarning, combine, read_cmdstan
from ._native import level
from ._polytope import InfeasibleError, Polytope
from ._urn import polya_counts, polya_urn

__version__ = "0.1.0"

__all__ = [
    "CombineWarning",
    "Combined",
    "InfeasibleError",
    "Polytope",
    "combine",
    "level",
    "polya_counts",
    "polya_urn",
    "read_cmdstan",
]
