"""Bayesian simulation on the simplex."""

from ._native import level
from ._urn import polya_counts, polya_urn

__version__ = "0.1.0"

__all__ = [
    "level",
    "polya_counts",
    "polya_urn",
]
