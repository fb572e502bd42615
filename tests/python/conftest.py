import signal
from pathlib import Path

import pytest

# A job started in the background inherits an ignored SIGINT, which the Ctrl-C tests need.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data and other programs' outputs, which is no part of the project."""
    folder = Path(__file__).resolve().parents[3] / "shared"
    if not folder.is_dir():
        pytest.skip("the outside reference files are absent")
    return folder
