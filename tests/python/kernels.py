"""A short run of each kernel, whatever the warm-up would choose."""

from functools import cache

import numpy as np
import problems

import polyakit as pk

KERNELS = ["point", "direct", "tilt", "tilt with moves", "circuits", "tableau", "pivot"]
KERNELS += ["billiard", "billiard with a force", "isotropic"]


def posterior_of(problem):
    return pk.ConstrainedDirichlet(problem.alpha, **problem.constraints)


@cache
def empty_run(name):
    """Three chains with no draws yet. Tests share it: a run never changes."""
    kernel, method, changes = name.split()[0], name.split()[0], {}
    posterior = posterior_of(problems.manual_example())
    if name == "point":
        posterior, method = pk.ConstrainedDirichlet([1, 2], A_eq=[[1, 0]], b_eq=["1/3"]), "auto"
    elif name == "direct":
        posterior, method, kernel = pk.ConstrainedDirichlet([0.5, 0, 2, 3]), "tilt", "tilt"
    elif name == "tilt with moves":
        changes = {"moves": 7}
    elif name in ("circuits", "tableau"):
        method, changes = "hit_and_run", {"kernel": name, "moves": 7}
    elif name == "pivot":
        posterior = pk.ConstrainedDirichlet(np.full(5, 1e-3), A_eq=[[1, 2, 3, 4, 5]], b_eq=[2.7])
        method = "hit_and_run"
    elif name == "billiard":
        posterior = posterior_of(problems.capped(20))
    run = posterior.sample(0, chains=3, method=method, thin=3, rng=1)
    run._sampler = posterior._target.sampler(run._sampler.tuning() | changes)
    assert run.kernel == kernel
    return run
