"""The timer that the benchmarks share."""

import time
from collections.abc import Callable


def best_time(job: Callable[[], object], runs: int = 5, budget: float = 0) -> float:
    """The least seconds of at least `runs` runs, and of more until they have taken `budget` seconds."""
    times: list[float] = []
    while len(times) < runs or sum(times) < budget:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)
