"""Combines draws from the posteriors of shards of a data set."""

from .cmdstan import read_cmdstan
from .combiner import combine
from .result import Combined, CombineWarning

__all__ = ["CombineWarning", "Combined", "combine", "read_cmdstan"]
