import numpy as np
from numpy.typing import NDArray

from .._arguments import Floats

most_draws: int

def draw(values: NDArray[np.int64], weights: Floats, seed: int, urns: NDArray[np.int64], /) -> None: ...
def count(weights: Floats, k: int, seed: int, counts: NDArray[np.int64], /) -> None: ...
