import subprocess
import sys
from pathlib import Path

from setuptools import find_packages, setup

NAME = "ctx_priming_ros"
NODES = ("likelihood", "prior", "overlay", "focus", "rescore", "context", "source")
COMMANDS = ("benchmark", "prime", "train", "evaluate", "export")


def installed(code: str) -> str:
    """What this prints where the package is being installed. -E undoes pip's isolation of the build."""
    run = subprocess.run([sys.executable, "-E", "-c", code], capture_output=True, text=True, check=False)
    return run.stdout.strip()


def image_libraries() -> list[str]:
    """Requirements that leave the user's OpenCV and numpy as they are.

    Four packages on PyPI, and apt's, all provide `cv2`, and pip lets one overwrite another. Whatever
    was built for numpy 1 fails under numpy 2, which the newest libraries would bring in.
    """
    old_numpy = installed("import numpy; print(numpy.__version__)").startswith("1.")
    has_opencv = installed("import importlib.util as u; print(bool(u.find_spec('cv2')))") == "True"
    requirements = ["numpy>=1.21,<2" if old_numpy else "numpy>=1.21"]
    return requirements if has_opencv else [*requirements, "opencv-python-headless>=4.5.4"]


setup(
    name=NAME,
    version="0.2.0",
    description="Tells a robot's detector where to look, by learned contextual rules.",
    license="Apache-2.0",
    python_requires=">=3.10",
    # config/ is also installed in the package, so the Python API finds its rules without an ament index.
    packages=[*find_packages(include=[NAME, f"{NAME}.*"]), f"{NAME}.shipped"],
    package_dir={f"{NAME}.shipped": "config"},
    package_data={NAME: ["py.typed"], f"{NAME}.shipped": ["*"], f"{NAME}.evaluation": ["*.html"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", ["launch/priming.launch.py"]),
        (f"share/{NAME}/config", sorted(map(str, Path("config").iterdir()))),
    ],
    install_requires=[
        *image_libraries(),
        "scikit-learn>=0.23",
        "PyYAML",
        "tqdm",
        "matplotlib",
        "Pillow",
        "Jinja2",
    ],
    extras_require={
        "bags": ["rosbags>=0.11"],
        "onnxruntime": ["onnxruntime"],
        "thorough": ["torch>=2.9", "transformers>=4.38", "onnx", "onnxruntime"],
        "test": ["pytest"],
    },
    entry_points={
        "console_scripts": [
            f"{NAME} = {NAME}.cli.main:main",
            *(f"{node} = {NAME}.nodes.{node}:main" for node in NODES),
            *(f"{command} = {NAME}.cli.main:{command}" for command in COMMANDS),
        ]
    },
)
