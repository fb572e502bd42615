"""The timers and the tables that the benchmarks share."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def best_time(job: Callable[[], object], runs: int = 5, budget: float = 0) -> float:
    """The least seconds of at least `runs` runs, and of more until they have taken `budget` seconds."""
    times: list[float] = []
    while len(times) < runs or sum(times) < budget:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raises TimeoutError after this much of the processor's time."""

    def give_up(*_: object) -> None:
        raise TimeoutError(f"over {seconds:g} s")

    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def print_header(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n|---|{'--:|' * (len(titles) - 1)}")


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
