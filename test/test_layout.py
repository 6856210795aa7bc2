"""Imports point one way, in every module."""

import ast
import importlib.util
import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

NAME = "ctx_priming_ros"
PACKAGE = Path(__file__).parents[1] / NAME
# Each part may import itself and those before it.
LAYERS = (
    "core",
    "adapters.results",
    "detections",
    "adapters",
    "geometry",
    "motion",
    "tracking",
    "search",
    "tiling",
    "recall",
    "prior",
    "settings",
    "io",
    "primer",
    "guide",
    "learning",
    "camera",
    "rig",
    "focuser",
    "reading",
    "inventory",
    "evaluation",
    "demo",
    "bringup",
    "__init__",
    "cli",
    "__main__",
    "nodes",
)
ROS = re.compile(r"rcl\w*|rosidl\w*|cv_bridge|launch(_ros)?|ament\w*|\w+_(msgs|srvs|interfaces)")
ONLY_IN = {
    "sklearn": {"learning", "evaluation"},
    "torch": {"learning"},
    "matplotlib": {"evaluation"},
    "yaml": {"adapters", "io", "bringup"},
}
MODULES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))


def part_of(module):
    """The layer of a dotted name within the package; None for one that no layer holds."""
    return next((layer for layer in LAYERS if f"{module}.".startswith(f"{layer}.")), None)


def imported(path):
    package = ".".join([NAME, *path.parent.parts])
    for node in ast.walk(ast.parse((PACKAGE / path).read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def allowed(part, name):
    top, _, rest = name.partition(".")
    if top == NAME:
        return LAYERS.index(part_of(rest) or "__init__") <= LAYERS.index(part)
    return part == "nodes" if ROS.fullmatch(top) else part in ONLY_IN.get(top, LAYERS)


@pytest.mark.parametrize("part", [*LAYERS, None])
def test_imports_point_one_way(part):
    paths = [path for path in MODULES if part_of(".".join(path.with_suffix("").parts)) == part]
    assert bool(paths) == bool(part), "every module is in one of LAYERS, and every layer has a module"
    assert [(str(path), name) for path in paths for name in imported(path) if not allowed(part, name)] == []


def test_no_modules_import_each_other_in_a_cycle():
    """Imports inside functions, and those for type checking, count too."""
    paths = {
        ".".join([NAME, *path.with_suffix("").parts]).removesuffix(".__init__"): path for path in MODULES
    }
    graph = {
        module: {name if name in paths else name.rpartition(".")[0] for name in imported(path)} & paths.keys()
        for module, path in paths.items()
    }
    assert f"{NAME}.io.census" in graph[f"{NAME}.io.dataset"]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        pytest.fail(" <- ".join(error.args[1]))
