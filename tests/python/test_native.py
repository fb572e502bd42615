import os
import subprocess
import sys


def run_python(code, **variables):
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True
    )


def test_an_unknown_level_is_refused():
    assert "POLYAKIT_LEVEL is 'v9'" in run_python("import polyakit", POLYAKIT_LEVEL="v9").stderr


def test_import_leaves_heavy_packages_alone():
    heavy = "{'pandas', 'matplotlib', 'arviz', 'scipy', 'pyarrow', 'narwhals', 'tqdm'}"
    assert run_python(f"import sys, polyakit; print({heavy} & set(sys.modules))").stdout == "set()\n"
