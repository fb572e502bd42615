"""Survey estimates from a table, its design, and what is known of the population."""

from ._estimate import Estimate, Estimates
from ._example import example_voters
from ._posterior import Posterior, posterior
from ._synthetic import SyntheticPopulations, synthetic_populations

__all__ = [
    "Estimate",
    "Estimates",
    "Posterior",
    "SyntheticPopulations",
    "example_voters",
    "posterior",
    "synthetic_populations",
]
