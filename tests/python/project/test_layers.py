"""The layers depend on each other in one direction."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PACKAGE, HEADERS = ROOT / "python" / "polyakit", ROOT / "include" / "polyakit"


def imported_by(path):
    """Imports for type checkers count too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            place = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            yield from filter(Path.exists, [place.with_suffix(".py"), place / "__init__.py"])


def test_no_module_imports_one_that_imports_it():
    modules = [path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py"]
    order = TopologicalSorter({path: set(imported_by(path)) - {path} for path in modules}).static_order()
    assert set(modules) <= set(order)


def test_the_reduction_and_the_sampler_share_only_the_polytope():
    for part, other in [("exact", "sample"), ("sample", "exact")]:
        for path in [*(HEADERS / part).rglob("*pp"), *(HEADERS / "detail" / part).rglob("*pp")]:
            assert not re.search(f"#include <polyakit/(detail/)?{other}/", path.read_text()), path
