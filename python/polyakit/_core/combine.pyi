from collections.abc import Callable

from .._arguments import Floats

def combine(
    shards: Floats | list[Floats],
    method: int,
    log_density: list[Floats],
    log_prior: Callable[[Floats], Floats] | None,
    shuffle: bool,
    bandwidth: list[float],
    anneal: bool,
    force: bool,
    seed: int,
    threads: int,
    shard_names: list[str],
    column_names: list[str],
    /,
) -> tuple[Floats, float, int, list[str]]: ...
