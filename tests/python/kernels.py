"""A short run of each kernel, whatever the warm-up would choose."""

import os
from functools import cache

import numpy as np
import problems
import structured_problems

import polyakit as pk
from polyakit._run.chains import Snapshot
from polyakit._run.outputs import Outputs

EFFORT = int(os.environ.get("POLYAKIT_EFFORT", "1"))  # Multiplies the trials of the fuzz and leak tests.
KERNELS = [
    "point",
    "direct",
    "tilt",
    "tilt with moves",
    "circuits",
    "tableau",
    "pivot",
    "facets",
    "gaps",
    "axes",
    "box",
]
KERNELS += ["billiard", "billiard with a force", "isotropic", "jump", "pivot with jumps", "size_biased"]
KERNELS += ["flow", "flow with moves", "blocks", "circuits in lanes"]


def posterior_of(problem):
    return pk.ConstrainedDirichlet(problem.alpha, **problem.constraints)


def run_of(posterior, chains, **tuning):
    """Chains with no draws yet, burnt in under this tuning."""
    sampler, n = posterior._native.sampler(tuning), len(posterior.alpha)
    states = sampler.start(1, 0, chains, np.empty((0, n)), 16 * tuning["thin"], 1)
    return pk.Run(posterior, sampler, Outputs.read(None, 1, n), [Snapshot(*state) for state in states])


@cache
def empty_run(name):
    """Three chains with no draws yet. Tests share it: a run never changes."""
    kernel, method, changes = name.split()[0], name.split()[0], {}
    posterior = posterior_of(problems.manual_example())
    if name in ("facets", "gaps"):
        ordering = {"A_ub": np.diff(np.eye(9), axis=0), "b_ub": np.zeros(8)}
        posterior = pk.ConstrainedDirichlet(np.full(9, 1 if name == "gaps" else 2), **ordering)
        return run_of(posterior, 3, kernel=name, thin=3, time=1.5, step=0.5)
    if name == "box":
        return run_of(pk.ConstrainedDirichlet(np.ones(6), bounds=(0.1, 0.3)), 3, kernel=name, thin=3)
    if name == "axes":
        factors = np.random.default_rng(0).gamma(2, size=(40, 4)), 1
        return run_of(
            pk.ConstrainedDirichlet([0.5, 1, 2, 3], factors=factors), 3, kernel=name, thin=3, moves=2
        )
    if name == "point":
        posterior, method = pk.ConstrainedDirichlet([1, 2], A_eq=[[1, 0]], b_eq=["1/3"]), "auto"
    elif name == "direct":
        posterior, method, kernel = pk.ConstrainedDirichlet([0.5, 0, 2, 3]), "tilt", "tilt"
    elif name == "tilt with moves":
        changes = {"moves": 7}
    elif name in ("circuits", "tableau", "size_biased"):
        method, changes = "hit_and_run", {"kernel": name, "moves": 7}
    elif name == "pivot":
        posterior = pk.ConstrainedDirichlet(np.full(5, 1e-3), A_eq=[[1, 2, 3, 4, 5]], b_eq=[2.7])
        method = "hit_and_run"
    elif name in ("jump", "pivot with jumps"):
        rows = {"A_eq": [[0, 1, 8, 10]], "b_eq": [0.7], "bounds": (0, 0.6)}
        posterior = pk.ConstrainedDirichlet([50, 50, 0.01, 0.01], **rows)
        return run_of(posterior, 3, kernel=kernel, thin=3, moves=1)
    elif kernel == "flow":
        posterior = posterior_of(structured_problems.bounded_weights(np.random.default_rng(0), 24)[0])
        return run_of(posterior, 3, kernel=kernel, thin=3, looseness=2.0, moves=7 * (name != "flow"))
    elif name == "blocks":
        posterior = posterior_of(structured_problems.separate_groups(np.random.default_rng(0), size=6)[0])
        return run_of(posterior, 3, kernel=kernel, thin=3)
    elif name == "circuits in lanes":
        posterior = pk.ConstrainedDirichlet(np.full(60, 1.5), A_eq=[np.arange(60) ** 0.5], b_eq=[5])
        return run_of(posterior, 3, kernel=kernel, thin=3, moves=20)
    elif name == "billiard":
        posterior = posterior_of(problems.capped(20))
    run = posterior.sample(0, chains=3, method=method, thin=3, rng=1)
    run._sampler = posterior._native.sampler(run._sampler.tuning() | changes)
    assert run.kernel == kernel
    return run
