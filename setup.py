import subprocess
import sys
from pathlib import Path

from setuptools import find_packages, setup

NAME = "ctx_priming_ros"
NODES = ("likelihood", "prior", "overlay", "focus", "rescore", "context", "source")
COMMANDS = ("benchmark", "inventory", "prime", "train", "evaluate", "export")
# For 3.15, onnxruntime has no build, and the bag libraries' lz4 needs a compiler.
BEFORE_3_15 = "python_version < '3.15'"
ONNXRUNTIME, BAG_LIBRARIES = f"onnxruntime; {BEFORE_3_15}", ["rosbags>=0.11", "mcap>=1.2"]


def installed(code: str) -> str:
    """What this prints where the package is being installed. -E undoes pip's isolation of the build."""
    run = subprocess.run([sys.executable, "-E", "-c", code], capture_output=True, text=True, check=False)
    return run.stdout.strip()


def has(module: str) -> bool:
    return installed(f"import importlib.util as u; print(bool(u.find_spec('{module}')))") == "True"


def shared_libraries() -> list[str]:
    """Requirements that leave the user's OpenCV, onnxruntime and numpy as they are.

    Several packages each provide `cv2` and `onnxruntime`, and pip lets one overwrite another, even a GPU's
    build. Whatever was built for numpy 1 fails under numpy 2, which the newest libraries would bring in.
    """
    old_numpy = installed("import numpy; print(numpy.__version__)").startswith("1.")
    providers = {"cv2": "opencv-python-headless>=4.6", "onnxruntime": ONNXRUNTIME}
    missing = [requirement for module, requirement in providers.items() if not has(module)]
    return ["numpy>=1.24,<2" if old_numpy else "numpy>=1.24", *missing]


def scripts() -> list[str]:
    """pip puts scripts on the PATH, so it gets one. colcon puts them where only `ros2 run` looks."""
    main = f"{NAME} = {NAME}.cli.main:main"
    if "setuptools.build_meta" in sys.modules:  # colcon runs this file itself
        return [main]
    nodes = [f"{node} = {NAME}.nodes.{node}:main" for node in NODES]
    return [main, *nodes, *(f"{command} = {NAME}.cli.main:{command}" for command in COMMANDS)]


setup(
    name=NAME,
    version="0.3.0",
    description="Tells a robot's detector where to look, by learned contextual rules.",
    license="Apache-2.0",
    python_requires=">=3.11",
    # config/ is also installed in the package, so the Python API finds its rules without an ament index.
    packages=[*find_packages(include=[NAME, f"{NAME}.*"]), f"{NAME}.shipped"],
    package_dir={f"{NAME}.shipped": "config"},
    package_data={"": ["py.typed", "*.html"], f"{NAME}.shipped": ["*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", ["launch/priming.launch.py"]),
        (f"share/{NAME}/config", sorted(map(str, Path("config").iterdir()))),
    ],
    install_requires=[
        *shared_libraries(),
        *(f"{library}; {BEFORE_3_15}" for library in BAG_LIBRARIES),
        "onnx; python_version >= '3.15'",  # reads the names and sizes that OpenCV cannot tell
        "av>=10",
        "scipy>=1.10",
        "scikit-learn>=1.2",
        "PyYAML",
        "tqdm",
        "matplotlib",
        "Pillow",
        "Jinja2",
    ],
    extras_require={
        "bags": BAG_LIBRARIES,
        "onnxruntime": [ONNXRUNTIME],
        "thorough": ["torch>=2.9", "transformers>=4.38", "onnx"],
        "test": ["pytest"],
    },
    entry_points={"console_scripts": scripts()},
)
