"""Runs NumPyro's NUTS on a Dirichlet with p[0] >= p[1] >= ..., and saves the draws and their seconds.

Unnormalised, the density is prod(g ** (alpha - 1)) exp(-sum(g)). NUTS moves the logs of the gaps between
the g, each times its rank, so it meets no wall. Compiling and adapting are not timed.
"""

import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer import NUTS

WARM_UP, DRAWS = 500, 3000


def main(source: str, target: str) -> None:
    alpha = np.load(source)["alpha"]

    def heights(logs):
        return jnp.flip(jnp.flip(jnp.exp(logs) / np.arange(1, len(alpha) + 1), -1).cumsum(-1), -1)

    def potential(logs):
        return jnp.sum(jnp.exp(logs) - logs) - (alpha - 1) @ jnp.log(heights(logs))

    kernel = NUTS(potential_fn=potential)

    def step(state, _):
        state = kernel.sample(state, (), {})
        return state, state.z

    state = kernel.init(jax.random.PRNGKey(0), WARM_UP, jnp.full(len(alpha), np.log(alpha.mean())), (), {})
    advance = jax.jit(lambda state: jax.lax.scan(step, state, length=DRAWS)).lower(state).compile()
    state, _ = jax.block_until_ready(advance(state))
    start = time.process_time()
    _, logs = jax.block_until_ready(advance(state))
    seconds, draws = time.process_time() - start, np.asarray(heights(logs), dtype=float)
    np.savez(target, **{"draws NUTS": draws / draws.sum(axis=1, keepdims=True), "seconds NUTS": seconds})


if __name__ == "__main__":
    main(*sys.argv[1:])
