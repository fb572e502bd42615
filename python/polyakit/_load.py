"""Opens saved runs and checkpoints."""

from __future__ import annotations

import numpy as np

from ._dirichlet import ConstrainedDirichlet
from ._polytope import Polytope
from ._run import Run
from ._run.outputs import stored_labels
from ._storage.archive import CHECKPOINT, RUN, file_path, naming, read_archive, stored, unprefixed
from ._storage.checkpoint import read_chunks
from ._storage.files import FilePath


def load(path: FilePath) -> Run:
    """The run that `Run.save` wrote, or as much of one as a checkpoint holds. Loading never runs code.

    Raises
    ------
    ValueError
        If the file is cut short, damaged, of another kind, or from a newer version.
    """
    file = file_path(path, "path")
    kind, arrays = read_archive(file, RUN, CHECKPOINT)
    if kind == CHECKPOINT:
        arrays = read_chunks(file, arrays)
    with naming(file):
        alpha = stored(arrays, "alpha", np.float64, (None,))
        constraints = unprefixed("constraints_", arrays) | {"size": np.array(len(alpha))}
        posterior = ConstrainedDirichlet.__new__(ConstrainedDirichlet)
        posterior.__setstate__((alpha, Polytope._from_arrays(constraints), unprefixed("likelihood_", arrays)))
        if "variable_labels" in arrays:
            posterior.polytope._labels = stored_labels(arrays, "variable_labels", len(alpha))
        return Run._from_arrays(posterior, arrays)
