from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data and other programs' outputs, which is no part of the project."""
    folder = Path(__file__).resolve().parents[3] / "shared"
    if not folder.is_dir():
        pytest.skip("the outside reference files are absent")
    return folder
