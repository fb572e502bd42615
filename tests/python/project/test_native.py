import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import polyakit as pk
from polyakit import _native

ROOT = Path(__file__).resolve().parents[3]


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


SLICE = {
    "sampler/test_sampler_truths.py": "test_inequalities_match_rejection",
    "sampler/test_models.py": "test_each_kernel_for_many_factors",
    "combine/test_combine.py": "test_units_do_not_matter",
    "survey/test_survey_facts.py": "test_whatever_some_positive_weights_meet_is_met_in_every_draw",
}


@pytest.mark.parametrize("level", [level for level in _native.usable_levels() if level != pk.level])
def test_a_slice_of_the_tests_on_another_instruction_set(level):
    tests = [f"{ROOT}/tests/python/{file}::{name}" for file, name in SLICE.items()]
    code = f"import pytest, polyakit as pk; assert pk.level == {level!r}; exit(pytest.main({tests}))"
    result = run_python(code, POLYAKIT_LEVEL=level)
    assert result.returncode == 0, result.stdout + result.stderr


def test_one_seed_gives_the_same_draws_in_both_languages():
    """The example is built for the baseline instruction set."""
    program = ROOT / "build" / "tests" / "cpp" / "chains"
    if not program.exists() or "baseline" not in _native.usable_levels():
        pytest.skip("./dev test builds the example and the baseline module")
    code = "import polyakit as pk; print('means:', *pk.ConstrainedDirichlet([2, 4, 5, 9, 0], "
    code += "A_ub=[[-1, 0, 0, '1/3', 0]], b_ub=[0]).sample(rng=1).draws.mean(axis=(0, 1)))"
    outputs = run_python(code, POLYAKIT_LEVEL="baseline").stdout, subprocess.check_output(program, text=True)
    np.testing.assert_allclose(*(np.array(text.split()[1:], float) for text in outputs), rtol=1e-10)
