"""Chains: where they run, and what they leave. Pickles name this module."""

from .result import Run

__all__ = ["Run"]
