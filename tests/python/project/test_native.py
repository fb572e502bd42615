import os
import subprocess
import sys

import polyakit as pk


def run_python(code, **variables):
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True
    )


def test_an_unknown_level_is_refused():
    assert "POLYAKIT_LEVEL is 'v9'" in run_python("import polyakit", POLYAKIT_LEVEL="v9").stderr


def test_import_leaves_heavy_packages_alone():
    heavy = "{'pandas', 'matplotlib', 'arviz', 'scipy', 'pyarrow', 'narwhals', 'tqdm'}"
    code = f"import sys, polyakit as pk; pk.combine, pk.Run; print({heavy} & set(sys.modules))"
    assert run_python(code).stdout == "set()\n"


def test_the_list_of_commands_needs_no_numpy():
    done = run_python("from polyakit.cli import main; main(['--help'])", PYTHONPROFILEIMPORTTIME="1")
    assert "combine" in done.stdout
    assert "numpy" not in done.stderr


def test_every_public_name_loads():
    assert set(pk.__all__) <= set(dir(pk))
    assert all(hasattr(pk, name) for name in pk.__all__)
