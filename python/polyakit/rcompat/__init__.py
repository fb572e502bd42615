"""The functions of R's polyapost and parallelMCMCcombine, under their own names and argument orders."""

from ._combining import consensusMCcov, consensusMCindep, sampleAvg, semiparamDPE

__all__ = [
    "consensusMCcov",
    "consensusMCindep",
    "sampleAvg",
    "semiparamDPE",
]
