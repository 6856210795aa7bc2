"""Imports point one way."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ROS = {"rclpy", "cv_bridge", "sensor_msgs", "std_msgs", "vision_msgs", "diagnostic_msgs", "rcl_interfaces"}
TOP_LEVEL = {"rules_file", "rules_format", "primer", "files", "media", "options", "graph"}
FORBIDDEN = {
    "core": {"learning", "nodes", "cli", "sklearn", "yaml", *TOP_LEVEL, *ROS},
    "learning": {"nodes", "cli", *ROS},
    "nodes": {"learning", "cli", "sklearn"},
    "cli": {"nodes", *ROS},
    **{name: {"learning", "nodes", "cli", "sklearn", *ROS} for name in TOP_LEVEL},
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                yield (prefix + alias.name).removeprefix("ctx_priming_ros.").partition(".")[0]


@pytest.mark.parametrize("part", FORBIDDEN)
def test_imports_point_one_way(part):
    package = ROOT / "ctx_priming_ros"
    files = [*package.glob(f"{part}/**/*.py"), *package.glob(f"{part}.py")]
    assert files
    assert [(file.name, name) for file in files for name in imports(file) if name in FORBIDDEN[part]] == []
