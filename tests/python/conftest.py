import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis.internal.conjecture import providers

# A job started in the background inherits an ignored SIGINT, which the Ctrl-C tests need.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Hypothesis would also draw the constants of whichever modules are loaded, so no two runs would be the same.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data and other programs' outputs, which is no part of the project."""
    folder = Path(__file__).resolve().parents[3] / "shared"
    if not folder.is_dir():
        pytest.skip("the outside reference files are absent")
    return folder


@pytest.fixture
def mpiexec(tmp_path):
    pytest.importorskip("mpi4py")
    if not shutil.which("mpiexec.gforker"):  # MPICH's launcher for one machine, which listens on no port.
        pytest.skip("MPICH is absent")

    def run(ranks, *arguments):
        command = ["mpiexec.gforker", "-n", str(ranks), sys.executable, *arguments]
        variables = os.environ | {"UCX_TLS": "self,sm", "FI_PROVIDER": "shm", "MPIEXEC_TIMEOUT": "120"}
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)

    return run
