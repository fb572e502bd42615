"""Runs hopsy's best proposals on a problem's .npz file, and saves the draws and seconds of each."""

import sys
import time

import hopsy
import numpy as np


class Dirichlet:
    def __init__(self, alpha):
        self.power = alpha - 1

    def log_density(self, p):
        return float(self.power @ np.log(np.maximum(p, 1e-300)))


def main(source: str, target: str) -> None:
    given = np.load(source)
    alpha, n = given["alpha"], len(given["alpha"])
    model = [] if (alpha == 1).all() else [Dirichlet(alpha)]
    problem = hopsy.Problem(np.vstack([given["a_ub"], -np.eye(n)]), np.r_[given["b_ub"], np.zeros(n)], *model)
    problem = hopsy.add_equality_constraints(
        problem, np.vstack([np.ones(n), given["a_eq"]]), np.r_[1, given["b_eq"]]
    )
    problem = hopsy.round(problem)
    results = {}
    for proposal, thinning in (
        (hopsy.UniformCoordinateHitAndRunProposal, 2 * n),
        (hopsy.BilliardWalkProposal, 3),
    ):
        chain, rng = hopsy.MarkovChain(problem, proposal), hopsy.RandomNumberGenerator(1)
        hopsy.sample(chain, rng, 100, thinning=thinning)  # The first call is slow.
        for count in 500 * 3 ** np.arange(12):  # Each round is the next one's burn-in.
            start = time.perf_counter()
            draws = hopsy.sample(chain, rng, count, thinning=thinning)[1][0]
            if (seconds := time.perf_counter() - start) > 1:
                break
        results |= {f"draws {proposal.__name__}": draws, f"seconds {proposal.__name__}": seconds}
    np.savez(target, **results)


if __name__ == "__main__":
    main(*sys.argv[1:])
