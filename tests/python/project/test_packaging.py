"""What can be told of the packages without building them. ./dev package and ./dev headers do the rest."""

import re
import tomllib
from pathlib import Path

import polyakit as pk

ROOT = Path(__file__).resolve().parents[3]


def included_by(path):
    return set(re.findall(r"#include <(polyakit/.*)>", path.read_text()))


def test_every_header_serves_the_library_or_the_surveys():
    folder, reached = ROOT / "include", set()
    waiting = {"polyakit/polyakit.hpp", *included_by(ROOT / "bindings" / "survey.cpp")}
    while waiting:
        reached.add(name := waiting.pop())
        waiting |= included_by(folder / name) - reached
    assert reached == {path.relative_to(folder).as_posix() for path in folder.rglob("*.[hi]pp")}


def test_the_package_has_the_projects_version():
    assert pk.__version__ == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
