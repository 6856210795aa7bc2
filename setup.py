from pathlib import Path

from setuptools import find_packages, setup

NAME = "ctx_priming_ros"
NODES = ("likelihood", "prior", "overlay", "focus", "rescore", "context", "source")
COMMANDS = ("prime", "train", "evaluate", "export")

setup(
    name=NAME,
    version="0.1.0",
    description="Tells a robot's detector where to look, by learned contextual rules.",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    # `shipped` links to config/, so the Python API finds its rules without an ament index.
    package_data={NAME: ["py.typed", "shipped/*"], f"{NAME}.evaluation": ["*.html"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", ["launch/priming.launch.py"]),
        (f"share/{NAME}/config", sorted(map(str, Path("config").iterdir()))),
    ],
    install_requires=[
        "numpy>=1.21",
        "opencv-python-headless>=4.5.4",
        "scikit-learn>=0.23",
        "PyYAML",
        "tqdm",
        "matplotlib",
        "Pillow",
        "Jinja2",
    ],
    extras_require={"bags": ["rosbags>=0.10"], "onnxruntime": ["onnxruntime"], "test": ["pytest"]},
    entry_points={
        "console_scripts": [
            *(f"{node} = {NAME}.nodes.{node}:main" for node in NODES),
            *(f"{command} = {NAME}.cli.main:{command}" for command in COMMANDS),
        ]
    },
)
