"""Opens saved runs and checkpoints."""

from __future__ import annotations

import numpy as np

from ._dirichlet import ConstrainedDirichlet
from ._polytope import Polytope
from ._run import Run
from ._run.outputs import stored_labels
from ._storage.archive import CHECKPOINT, RUN, Arrays, file_path, naming, read_archive, stored, unprefixed
from ._storage.checkpoint import read_chunks
from ._storage.files import FilePath
from ._uniform import Uniform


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
        posterior = _uniform_in(arrays) if "constraints_in_space" in arrays else _dirichlet_in(arrays)
        if "variable_labels" in arrays:
            posterior.polytope._labels = stored_labels(arrays, "variable_labels", posterior.polytope.n)

        return Run._from_arrays(posterior, arrays)


def _dirichlet_in(arrays: Arrays) -> ConstrainedDirichlet:
    alpha = stored(arrays, "alpha", np.float64, (None,))
    constraints = unprefixed("constraints_", arrays) | {"size": np.array(len(alpha))}
    posterior = ConstrainedDirichlet.__new__(ConstrainedDirichlet)
    posterior.__setstate__((alpha, Polytope._from_arrays(constraints), unprefixed("likelihood_", arrays)))
    return posterior


def _uniform_in(arrays: Arrays) -> Uniform:
    size = stored(arrays, "last_point", np.float64, (None, None)).shape[1]
    region = Uniform.__new__(Uniform)
    region.__setstate__(Polytope._from_arrays(unprefixed("constraints_", arrays) | {"size": np.array(size)}))
    return region
