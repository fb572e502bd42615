"""The functions of R's polyapost and parallelMCMCcombine, under their own names and argument orders."""

from ._combining import consensusMCcov, consensusMCindep, sampleAvg, semiparamDPE
from ._hitrun import Hitrun, hitrun
from ._uniform import constrppmn, constrppprob, feasible
from ._urns import polyap, wtpolyap

__all__ = [
    "Hitrun",
    "consensusMCcov",
    "consensusMCindep",
    "constrppmn",
    "constrppprob",
    "feasible",
    "hitrun",
    "polyap",
    "sampleAvg",
    "semiparamDPE",
    "wtpolyap",
]
