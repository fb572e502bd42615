"""What can be told of the packages without building them. ./dev package and ./dev headers do the rest."""

import re
import tomllib
from pathlib import Path

import polyakit as pk

ROOT = Path(__file__).resolve().parents[2]


def test_one_header_reaches_every_other():
    folder, reached, waiting = ROOT / "include", set(), {"polyakit/polyakit.hpp"}
    while waiting:
        reached.add(name := waiting.pop())
        waiting |= set(re.findall(r"#include <(polyakit/.*)>", (folder / name).read_text())) - reached
    assert reached == {path.relative_to(folder).as_posix() for path in folder.rglob("*.hpp")}


def test_the_package_has_the_projects_version():
    assert pk.__version__ == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
