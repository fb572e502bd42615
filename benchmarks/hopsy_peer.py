"""Tunes hopsy's two best proposals on a problem's .npz file, and saves the draws and seconds of each.

The set is `a_ub @ x <= b_ub` and `a_eq @ x == b_eq`. The file's `draws` serve to round it.
A file with none is first sampled after hopsy's own rounding, so that the result owes nothing to polyakit.
"""

import sys
import time

import hopsy
import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.optimize import linprog

PILOT_SECONDS, LEAST_SECONDS = 0.04, 1
WANTED_DRAWS = 3000  # Effective ones, by the pilot's estimate.


class Dirichlet:
    def __init__(self, alpha, axes, shift):
        self.power, self.axes, self.shift = alpha - 1, axes, shift

    def log_density(self, y):
        return self.power @ np.log(np.abs(self.axes @ y + self.shift))


def own_draws(given):
    problem = hopsy.Problem(given["a_ub"], given["b_ub"])
    problem = hopsy.round(hopsy.add_equality_constraints(problem, given["a_eq"], given["b_eq"]))
    chain, d = hopsy.MarkovChain(problem, hopsy.UniformCoordinateHitAndRunProposal), problem.A.shape[1]
    return hopsy.sample(chain, hopsy.RandomNumberGenerator(0), 100 * d, thinning=4 * d)[1][0]


def triangular_axes(covariance):
    """A full-rank factor. Its axes are near those of the variables, which suits bounds."""
    factor, order, rank, _ = lapack.dpstrf(covariance, tol=1e-13 * covariance.max(), lower=True)
    return np.tril(factor)[np.argsort(order), :rank]


def dikin_axes(axes, scaled_rows):
    """Those of Dikin's ellipsoid, at the size of `axes`. It has no sampling noise, which shortens chords."""
    hessian = (scaled_rows @ axes).T @ (scaled_rows @ axes)
    return triangular_axes(axes @ np.linalg.solve(hessian, axes.T) * hessian.diagonal().mean())


def facets(given, draws):
    """The rows that the others do not imply. One that the draws come very near needs no test."""
    rows, sides = sparse.csr_array(given["a_ub"]), given["b_ub"]
    slacks = sides - draws @ rows.T
    kept, limits = np.ones(len(sides), dtype=bool), (given["a_eq"], given["b_eq"], (None, None))
    for i in np.flatnonzero(slacks.min(axis=0) > 20 * slacks.mean(axis=0) / len(draws)):
        kept[i] = False
        furthest = linprog(-given["a_ub"][i], rows[kept], sides[kept], *limits)
        kept[i] = not furthest.success or -furthest.fun > sides[i] + 1e-12
    return given["a_ub"][kept], sides[kept]


def run(chain, rng, thinning, seconds):
    """Draws for about that long, and the seconds that they took. The first ones only set the pace."""
    count = 3
    while True:
        start = time.process_time()
        draws = hopsy.sample(chain, rng, count, thinning=thinning)[1][0]
        if (taken := time.process_time() - start) > 0.6 * seconds:
            return draws, taken
        count = int(count * (10 if taken < seconds / 50 else seconds / taken))


def pilot_rate(chain, rng, thinning):
    """Effective draws a second, if each coordinate were a first-order autoregression."""
    draws, seconds = run(chain, rng, thinning, PILOT_SECONDS)
    forgotten = min(1, np.mean(np.diff(draws, axis=0) ** 2) / 2)
    return len(draws) * forgotten / (2 - forgotten) / seconds


def tuned_run(problem, proposal, steps, thinnings, most_seconds):
    chain, rng = hopsy.MarkovChain(problem, proposal), hopsy.RandomNumberGenerator(1)
    hopsy.sample(chain, rng, 2)  # The first call is slow.

    def try_out(step, thinning):
        if step:
            chain.proposal.stepsize = step
        return pilot_rate(chain, rng, thinning)

    step = max(steps, key=lambda step: try_out(step, thinnings[0]))
    thinning = max(thinnings, key=lambda thinning: try_out(step, thinning))
    seconds = np.clip(WANTED_DRAWS / max(try_out(step, thinning), 1), LEAST_SECONDS, most_seconds)
    return run(chain, rng, thinning, seconds)


def main(source: str, target: str) -> None:
    given = dict(np.load(source))
    known = given["draws"] if "draws" in given else own_draws(given)
    axes, shift = triangular_axes(np.cov(known.T)), known.mean(axis=0)  # x = axes @ y + shift
    rows, sides = facets(given, known)
    is_wall = np.linalg.norm(rows @ axes, axis=1) > 1e-9 * np.abs(rows).max(axis=1) * np.abs(axes).max()
    rows, slacks, d = rows[is_wall], (sides - rows @ shift)[is_wall], axes.shape[1]
    model = [Dirichlet(given["alpha"], axes, shift)] if np.any(given.get("alpha", 1) != 1) else []
    if not model:
        axes = dikin_axes(axes, rows / slacks[:, None])
    start = 0.999 * np.linalg.lstsq(axes, known[-1] - shift, rcond=None)[0]
    # A problem that carries its transformation would apply it at every step.
    problem = hopsy.Problem(rows @ axes, slacks, *model, starting_point=start)
    results = {}
    # In high dimensions only the first mixes, and it takes long to show it.
    for proposal, *settings in (
        (hopsy.UniformCoordinateHitAndRunProposal, [None], [d, 4 * d], 12),
        (hopsy.BilliardWalkProposal, np.sqrt(d) * 2.0 ** np.arange(-3, 2), [1, 4], 3),
    ):
        draws, seconds = tuned_run(problem, proposal, *settings)
        name = proposal.__name__
        results |= {f"draws {name}": draws @ axes.T + shift, f"seconds {name}": seconds}
    np.savez(target, **results)


if __name__ == "__main__":
    main(*sys.argv[1:])
