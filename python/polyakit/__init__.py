"""Bayesian simulation on the simplex."""

from ._native import level

__version__ = "0.1.0"

__all__ = [
    "level",
]
