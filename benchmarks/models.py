"""Times groups, factors, measurement errors and Gibbs steps, on one thread."""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np
from sampler import least_ess
from scipy import stats
from timing import best_time, print_header, print_row

import polyakit as pk


def mixture(count: int, prior: float = 1, **constraints: object) -> pk.ConstrainedDirichlet:
    """The weights of five normal components, each one and a half standard deviations from the last."""
    rng, means = np.random.default_rng(0), 1.5 * np.arange(5)
    x = rng.normal(rng.choice(means, count, p=[0.4, 0.3, 0.05, 0.15, 0.1]))
    return pk.ConstrainedDirichlet(
        np.full(5, prior), factors=(stats.norm.pdf(x[:, None], means), 1), **constraints
    )


def misclassified(causes: int = 20, deaths: int = 5000) -> pk.ConstrainedDirichlet:
    rng = np.random.default_rng(0)
    confusion = 0.7 * np.eye(causes) + 0.3 * rng.dirichlet(np.ones(causes), causes).T
    counts = rng.multinomial(deaths, confusion @ rng.dirichlet(np.ones(causes)))
    return pk.ConstrainedDirichlet(np.ones(causes), factors=(confusion, counts))


def binomial_grid(side: int = 6) -> pk.ConstrainedDirichlet:
    """Chances that increase down each column."""
    rng, cells = np.random.default_rng(0), side * side
    successes = rng.binomial(20, np.repeat(np.linspace(0.2, 0.8, side), side))
    rows = np.kron(np.kron(-np.diff(np.eye(side), axis=0), np.eye(side)), [1, 0])
    alpha = np.c_[successes, 20 - successes].ravel() + 0.5
    return pk.ConstrainedDirichlet(
        alpha, groups=np.arange(2 * cells) // 2, A_ub=rows, b_ub=np.zeros(len(rows))
    )


def measured_means(n: int = 1000) -> pk.ConstrainedDirichlet:
    x = np.random.default_rng(0).gamma(2, 10, (3, n))
    return pk.ConstrainedDirichlet(np.ones(n), A_eq=x, b_eq=x.mean(axis=1) + 0.5, sd_eq=0.2)


def ordering(n: int, prior: float = 1) -> pk.ConstrainedDirichlet:
    return pk.ConstrainedDirichlet(np.full(n, prior), A_ub=np.diff(np.eye(n), axis=0), b_ub=np.zeros(n - 1))


MODELS: dict[str, Callable[[], pk.ConstrainedDirichlet]] = {
    **{
        f"5 mixture weights, {count:,} observations": lambda count=count: mixture(count)
        for count in (1000, 10_000, 100_000)
    },
    "the same, 10,000, with a known mean": lambda: mixture(10_000, A_eq=[np.arange(5)], b_eq=[1.25]),
    "20 misclassified causes": misclassified,
    "36 binomials in six orders": binomial_grid,
    "1,000 units, 3 means with errors": measured_means,
    "a flat ordering of 100": lambda: ordering(100),
}


def main() -> None:
    print_header("model", "kernel", "set-up, s", "effective draws a second after it")
    for name, make in MODELS.items():
        start = time.process_time()
        run = make().sample(0, chains=1, rng=0, workers=1)
        middle = time.process_time()
        draws = run.resume(1500, workers=1).draws
        seconds = time.process_time() - middle
        print_row(name, run.kernel, f"{middle - start:.2g}", f"{min(least_ess(draws), 1500) / seconds:,.0f}")
    chain = ordering(6).chain(rng=0)
    alphas = 1.0 + np.random.default_rng(0).multinomial(50, chain.point, 2000)
    seconds = best_time(lambda: [chain.step(alpha) for alpha in alphas], 5) / len(alphas)
    print(f"\nA step with a new alpha on an ordering of 6 takes {1e6 * seconds:.0f} microseconds.")


if __name__ == "__main__":
    main()
