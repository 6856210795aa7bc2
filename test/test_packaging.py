"""Installing leaves the user's libraries alone, and a broken pair of them is explained."""

import importlib.metadata
import os
import pkgutil
import re
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from synthetic import put

from ctx_priming_ros.bringup.options import NODE_OPTIONS
from ctx_priming_ros.cli.main import COMMANDS

ROOT = Path(__file__).parents[1]
READ_SETUP = """
import runpy, sys, types
tools = sys.modules["setuptools"] = types.SimpleNamespace(find_packages=lambda include: [])
tools.setup = lambda **given: print(*given["install_requires"], *given["entry_points"]["console_scripts"])
sys.modules.update(dict.fromkeys(sys.argv[1:], tools))
runpy.run_path("setup.py")
"""


def read_setup(folder, present, *loaded):
    """The requirements and scripts of setup.py, where these modules are installed and those are loaded."""
    venv.create(folder, symlinks=True)
    for name, code in present.items():
        put(next(folder.glob("lib/*/site-packages")) / f"{name}.py", code)
    return subprocess.check_output([folder / "bin/python", "-c", READ_SETUP, *loaded], cwd=ROOT, text=True)


@pytest.mark.parametrize(
    ("present", "asked"),
    [
        ({}, {"opencv", "onnxruntime"}),
        ({"cv2": "", "numpy": "__version__ = '1.26.4'"}, {",<2", "onnxruntime"}),
        ({"cv2": "", "onnxruntime": "", "numpy": "__version__ = '2.2.0'"}, set()),
        ({"onnxruntime": "", "numpy": "__version__ = '1.26.4'"}, {",<2", "opencv"}),
    ],
)
def test_pip_is_asked_only_for_what_is_missing(tmp_path, present, asked):
    said = read_setup(tmp_path, present)
    assert {word for word in ("opencv", "onnxruntime", ",<2") if word in said} == asked


def test_pip_gets_one_command_and_colcon_one_for_each_node_and_command(tmp_path):
    by_pip = read_setup(tmp_path / "pip", {}, "setuptools.build_meta")
    assert re.findall(r"(\w+) = ", by_pip) == ["ctx_priming_ros"]
    by_colcon = dict(re.findall(r"(\w+) = (\S+)", read_setup(tmp_path / "colcon", {})))
    assert {*by_colcon} == {"ctx_priming_ros", *NODE_OPTIONS, *COMMANDS}
    assert all(callable(pkgutil.resolve_name(by_colcon[command])) for command in COMMANDS)


def test_an_installed_package_has_one_command():
    installed = list(importlib.metadata.distributions(name="ctx_priming_ros"))
    if not (by_pip := [each for each in installed if each.read_text("INSTALLER") == "pip\n"]):
        pytest.skip("pip has not installed the package")
    assert [Path(file).name for file in by_pip[0].files if "bin" in file.parts] == ["ctx_priming_ros"]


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
