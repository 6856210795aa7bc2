"""An options dataclass as ROS parameters, and the rules that the parameters give."""

import difflib
import sys
from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from ctx_priming_ros.bringup.options import NODE_OPTIONS, NodeOptions, checked
from ctx_priming_ros.core.errors import RulesError
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.io.rules_format import ROOT
from ctx_priming_ros.prior.rule_set import RuleSet

Options = TypeVar("Options", bound=NodeOptions)


def declare(node: Node, kind: type[Options]) -> Options:
    values: dict[str, Any] = {}
    overrides = node._parameter_overrides
    for option in fields(kind):
        between, choices = option.metadata["between"], option.metadata["choices"]
        descriptor = ParameterDescriptor(
            description=option.metadata["description"],
            additional_constraints=f"One of {', '.join(choices)}" if choices else "",
            read_only=option.metadata["fixed"],
            dynamic_typing=True,  # `checked` decides, so that 1 serves for 1.0
        )
        if between and isinstance(option.default, float):
            descriptor.floating_point_range = [FloatingPointRange(from_value=between[0], to_value=between[1])]
        elif between:
            descriptor.integer_range = [IntegerRange(from_value=between[0], to_value=between[1], step=1)]
        given = overrides.get(option.name)
        values[option.name] = checked(option, given.value) if given else option.default
        node.declare_parameter(option.name, values[option.name], descriptor, ignore_override=True)

    known = {option.name for options in NODE_OPTIONS.values() for option in fields(options)}
    for name in overrides.keys() - known:  # a shared file may hold other packages' parameters too
        if near := difflib.get_close_matches(name, values, 1, 0.75):
            node.get_logger().warning(f"ignoring the parameter {name!r}; did you mean {near[0]!r}?")
    return kind(**values)


def holds_rules(node: Node) -> bool:
    return any(name.startswith(f"{ROOT}.") for name in node._parameter_overrides)


def given_rules(node: Node) -> RuleSet:
    """The rules of a node that was started with a rules file as its parameter file."""
    values = {name: p.value for name, p in node._parameter_overrides.items() if name.startswith(f"{ROOT}.")}
    if not values:
        raise RulesError(
            f"no rules: set the parameter `rules` to a file "
            f"or to one of {', '.join(rules_file.shipped_names())}, "
            "or pass a rules file, with its keys under /**, to --params-file"
        )
    for name, value in values.items():
        if not node.has_parameter(name):
            descriptor = ParameterDescriptor(
                description="Part of the rules; set `rules` to replace them.", read_only=True
            )
            node.declare_parameter(name, value, descriptor)
    folders = [Path(path).parent for flag, path in pairwise(sys.argv) if flag == "--params-file"]
    plain = {name: list(value) if hasattr(value, "tolist") else value for name, value in values.items()}
    return rules_file.from_parameters(plain, folders)
