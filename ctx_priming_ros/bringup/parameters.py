"""Gathers a node's parameters from files and arguments as ROS would, and checks them as the node would."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from ctx_priming_ros.bringup.arguments import switch
from ctx_priming_ros.bringup.options import NODE_OPTIONS, checked
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.io import rules_file

Value = str | bool | int | float
QOS_CHOICES = {
    "reliability": ("reliable", "best_effort", "system_default"),
    "durability": ("volatile", "transient_local", "system_default"),
    "history": ("keep_last", "keep_all", "system_default"),
}


@dataclass(frozen=True)
class Layer:
    """Parameters for the nodes that match a pattern. A later layer overrides an earlier one."""

    pattern: str
    values: Mapping[str, Any]
    file: str = ""

    def applies_to(self, full_name: str) -> bool:
        wildcards = {"**": r"(/\w+)*", "*": r"/\w+"}
        parts = re.findall(r"[^/.]+", self.pattern)  # nested keys come joined by dots
        return bool(re.fullmatch("".join(wildcards.get(p, f"/{re.escape(p)}") for p in parts), full_name))


def layers_in(file: str) -> list[Layer]:
    """A file that holds rules counts as naming itself for `rules`."""
    path = Path(file).expanduser().absolute()
    if not (nodes := rules_file.read_parameters(path)):
        raise PrimingError(f"{path}: no parameters here; expected the keys /** > ros__parameters")
    layers = []
    for pattern, values in nodes.items():
        rules = {"rules": str(path)} if rules_file.holds_rules(values) else {}
        others = {name: value for name, value in values.items() if not rules_file.holds_rules([name])}
        layers.append(Layer(pattern, rules | others, str(path)))
    return layers


def _typed(node: str, name: str, value: Any) -> Any:
    """Arguments are text, and so are 1e-2 and y to PyYAML, which ROS reads as a number and as true."""
    option = next((option for option in fields(NODE_OPTIONS[node]) if option.name == name), None)
    if name == "use_sim_time" or (option and isinstance(option.default, bool)):
        return switch(name, value)
    if option:
        if isinstance(value, str) and not isinstance(option.default, str):
            with suppress(ValueError):
                value = int(value) if value.isdecimal() else float(value)
        return checked(option, value)
    if name.startswith("qos_overrides."):
        policy = name.rpartition(".")[2]
        if policy in QOS_CHOICES and value not in QOS_CHOICES[policy]:
            raise PrimingError(f"{name} must be one of {', '.join(QOS_CHOICES[policy])}, not {value!r}")
        if policy == "depth" and (type(value) is not int or value < 0):
            raise PrimingError(f"{name} must be a whole number, not {value!r}")
    return value


def gather(node: str, namespace: str, layers: Iterable[Layer]) -> dict[str, tuple[Any, str]]:
    """Each parameter's last value, and the file that it came from."""
    full_name = f"{namespace.rstrip('/')}/{node}"
    return {
        name: (value, layer.file)
        for layer in layers
        if layer.applies_to(full_name)
        for name, value in layer.values.items()
    }


def check(node: str, gathered: Mapping[str, tuple[Any, str]]) -> dict[str, Value]:
    """The values in their own types. Other packages' lists are left out: no node of ours reads them."""
    values = {}
    for name, (value, file) in gathered.items():
        try:
            values[name] = _typed(node, name, value)
        except PrimingError as error:
            raise PrimingError(f"{file}: {error}" if file else str(error)) from None
    return {name: value for name, value in values.items() if isinstance(value, Value)}
