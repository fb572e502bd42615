"""Constraints, and their exact reduction. Pickles name this module."""

from .polytope import Certificate, InfeasibleError, Polytope

__all__ = ["Certificate", "InfeasibleError", "Polytope"]
