"""Installing leaves the user's libraries alone, and a broken pair of them is explained."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from synthetic import put

ROOT = Path(__file__).parents[1]
READ_SETUP = """
import runpy, sys, types
tools = sys.modules["setuptools"] = types.SimpleNamespace(find_packages=lambda include: [])
tools.setup = lambda **given: print(*given["install_requires"], *given["entry_points"]["console_scripts"])
runpy.run_path("setup.py")
"""


@pytest.mark.parametrize(
    ("present", "adds_opencv", "holds_numpy"),
    [
        ({}, True, False),
        ({"cv2": "", "numpy": "__version__ = '1.26.4'"}, False, True),
        ({"cv2": "", "numpy": "__version__ = '2.2.0'"}, False, False),
        ({"numpy": "__version__ = '1.26.4'"}, True, True),
    ],
)
def test_pip_is_asked_only_for_what_is_missing(tmp_path, present, adds_opencv, holds_numpy):
    venv.create(tmp_path, symlinks=True)
    for name, code in present.items():
        put(next(tmp_path.glob("lib/*/site-packages")) / f"{name}.py", code)
    said = subprocess.check_output([tmp_path / "bin/python", "-c", READ_SETUP], cwd=ROOT, text=True)
    assert ("opencv" in said, ",<2" in said) == (adds_opencv, holds_numpy)
    assert " ctx_priming_ros = ctx_priming_ros.cli.main:main" in said


def test_opencv_under_the_wrong_numpy_gives_one_line_with_the_cure(tmp_path):
    put(
        tmp_path / "cv2.py",
        "import sys; print('A module that was compiled using NumPy 1.x', file=sys.stderr)\n"
        "raise ImportError('numpy.core.multiarray failed to import')",
    )
    command = [sys.executable, "-m", "ctx_priming_ros", "prime"]
    run = subprocess.run(
        command, cwd=ROOT, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True
    )
    assert (run.returncode, run.stderr.count(b"\n")) == (1, 1) and b'pip install "numpy<2"' in run.stderr
