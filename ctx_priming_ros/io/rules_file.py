"""Finds, reads and writes rules files, and the network beside them."""

import hashlib
import os
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from ctx_priming_ros.core.errors import OutputError, RulesError
from ctx_priming_ros.io import files, rules_format
from ctx_priming_ros.prior.network import Network
from ctx_priming_ros.prior.rule_set import RuleSet

PACKAGE = Path(__file__).resolve().parents[1]
SHIPPED = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent / "config"  # a checkout
DEFAULT = "logo"
MAX_BYTES = 4_000_000  # a target takes about 15 kB, and a training photo 12 bytes
MAX_NETWORK_BYTES = 100_000_000
MAX_DEPTH = 16
MAX_KEYS, MAX_VALUES = 20_000, 400_000  # the second, in lists, is MAX_BYTES of real ones
MAX_WORD = 4096


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def locate(rules: str | os.PathLike[str]) -> Path:
    if isinstance(rules, str) and rules in shipped_names():
        return SHIPPED / f"{rules}.yaml"
    if not os.path.isfile(path := os.path.expanduser(rules)):  # noqa: PTH111, PTH113 - these never raise
        raise RulesError(
            f"no rules file {os.fspath(rules)!r}; the shipped rules are {', '.join(shipped_names())}"
        )
    return Path(path).absolute()


def read_parameters(path: Path) -> dict[str, dict[str, Any]]:
    """A ROS 2 parameter file, as dotted keys and their values for each node pattern in it."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise RulesError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes")
        return _parse(path.read_bytes(), path)
    except OSError as error:
        raise RulesError(f"{path}: {error}") from error


def _check_limits(data: bytes, path: Path) -> None:
    """Refuse, before anything is built, what ROS 2 does not read and what would take long to build."""
    depth = keys = values = 0
    in_list = False
    for event in yaml.parse(data, yaml.CSafeLoader):
        problem = ""
        if isinstance(event, yaml.ScalarEvent):
            values, keys = values + in_list, keys + (not in_list)
            if values > MAX_VALUES or keys > 2 * MAX_KEYS:
                problem = f"past the limit of {MAX_KEYS:,} keys and {MAX_VALUES:,} values"
            elif len(event.value) > MAX_WORD and not event.style and " " not in event.value:
                problem = f"a word past the limit of {MAX_WORD:,} characters; put it in quotes"
        elif isinstance(event, yaml.CollectionStartEvent):
            if in_list or (depth := depth + 1) > MAX_DEPTH:
                problem = "nested too deeply"
            in_list = isinstance(event, yaml.SequenceStartEvent)
        elif isinstance(event, yaml.CollectionEndEvent):
            depth, in_list = depth - 1, False
        elif isinstance(event, yaml.AliasEvent):
            problem = "ROS 2 does not read YAML aliases"
        if problem:
            assert event.start_mark
            raise RulesError(f"{path}, line {event.start_mark.line + 1}: {problem}")


def _parse(data: bytes, path: Path) -> dict[str, dict[str, Any]]:
    nodes: dict[str, dict[str, Any]] = {}
    try:
        _check_limits(data, path)
        document = yaml.load(data, yaml.CSafeLoader)
        for key, value in _flattened(document if isinstance(document, dict) else {}):
            node, found, name = key.partition(".ros__parameters.")
            if found:
                nodes.setdefault(node, {})[name] = value
    except RulesError:
        raise
    # A tag such as !!int brings the first four.
    except (ValueError, LookupError, AttributeError, OverflowError, yaml.YAMLError) as error:
        raise RulesError(f"{path}: {' '.join(str(error).split())}") from error
    return nodes


def _flattened(tree: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if len(f"{prefix}{key}") > MAX_WORD:
            raise ValueError(f"a key is past the limit of {MAX_WORD:,} characters")
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def holds_rules(parameters: Iterable[str]) -> bool:
    return any(key.startswith(f"{rules_format.ROOT}.") for key in parameters)


def network_file_name(sha256: str) -> str:
    return f"scene_{sha256[:12]}.onnx"


def from_parameters(parameters: Mapping[str, Any], folders: Iterable[Path]) -> RuleSet:
    """Decode rules, looking for their network in these folders and then among the shipped files."""

    def find_network(sha256: str) -> bytes:
        for folder in [*folders, SHIPPED]:
            for path in sorted(folder.glob("scene_*.onnx")):
                if path.name == network_file_name(sha256) and path.stat().st_size <= MAX_NETWORK_BYTES:
                    onnx = path.read_bytes()
                    if hashlib.sha256(onnx).hexdigest() == sha256:
                        return onnx
        raise RulesError(
            f"network.sha256: {network_file_name(sha256)} is missing or damaged. "
            "The trainer wrote it beside the rules file; keep the two together"
        )

    return rules_format.decode(parameters, find_network)


def load(rules: str | os.PathLike[str]) -> RuleSet:
    path = locate(rules)
    parameters = read_parameters(path).get("/**", {})
    if not holds_rules(parameters):
        raise RulesError(
            f"{path}: no rules here; expected the keys /** > ros__parameters > {rules_format.ROOT}"
        )
    try:
        return from_parameters(parameters, [path.parent, path.resolve().parent])
    except RulesError as error:
        raise RulesError(f"{path}: {error}") from None


def scene_network() -> Network:
    """The shipped network, with its usual input: the default rules give it a larger one."""
    network = load(DEFAULT).network
    assert network
    return replace(network, side=Network.side)


def _scalar(value: Any) -> str:
    """Written so that rcl and PyYAML agree on its type: text quoted, floats with a point."""
    if isinstance(value, str):
        return str(yaml.safe_dump(value, default_style='"', allow_unicode=True, width=10**6)).strip()
    return str(value) if isinstance(value, int) else np.format_float_positional(value, trim="0")


def _lines(tree: Mapping[str, Any], indent: str) -> Iterator[str]:
    for name, value in tree.items():
        key = name if yaml.safe_load(name) == name else _scalar(name)  # a target may be called "no"
        if isinstance(value, dict | list) and not value:
            continue  # ROS 2 cannot tell an empty list's type
        if isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from _lines(value, indent + "  ")
        elif isinstance(value, list):
            line = f"{indent}{key}: [{', '.join(map(_scalar, value))}]"
            yield from textwrap.wrap(
                line, 110, subsequent_indent=indent + "  ", break_long_words=False, break_on_hyphens=False
            )
        else:
            yield f"{indent}{key}: {_scalar(value)}"


def _split_at_rules(text: str) -> tuple[str, str, str]:
    """The text before the first key of that name, its indent, and the text after what it holds."""
    lines = text.splitlines(keepends=True)
    start = [line.strip().partition(":")[0] for line in lines].index(rules_format.ROOT)
    indent, end = lines[start].partition(rules_format.ROOT)[0], start + 1
    for number, line in enumerate(lines[end:], end + 1):
        if line.strip() and not line.strip().startswith("#"):
            if not line.startswith(f"{indent} "):
                break
            end = number
    return "".join(lines[:start]), indent, "".join(lines[end:])


def _around_rules(path: Path, data: bytes) -> tuple[str, str, str]:
    """Where new rules go in a file that holds `data`. All but its earlier rules is the user's."""
    if not data.strip():
        return "/**:\n  ros__parameters:\n", "    ", ""
    with suppress(ValueError, KeyError):
        before, indent, after = _split_at_rules(data.decode("utf-8-sig"))
        expected = read_parameters(path)
        others = {key: value for key, value in expected["/**"].items() if not holds_rules([key])}
        expected["/**"] = others | {rules_format.ROOT: 0}
        # Whatever the layout, the other parameters must read the same with the rules taken out.
        if _parse(f"{before}{indent}{rules_format.ROOT}: 0\n{after}".encode(), path) == expected:
            return before, indent, after
    raise OutputError(f"{path} exists, and holds no rules that could be replaced; choose another name")


def check_output(path: Path) -> None:
    """Raise now what `save` would raise after the training."""
    _around_rules(path, files.present(path))
    files.check_folder(path)


def save(rules: RuleSet, path: str | os.PathLike[str]) -> None:
    """Write the rules and, beside them, their network.

    Earlier rules in the file are replaced, and survive any failure. Its other parameters stay.
    """
    path = Path(path).expanduser()
    before, indent, after = _around_rules(path, earlier := files.present(path))
    lines = _lines({rules_format.ROOT: rules_format.encode(rules)}, indent)
    data = (before + "".join(f"{line}\n" for line in lines) + after).encode()
    if len(data) > MAX_BYTES:
        raise RulesError(f"the rules would take {len(data):,} bytes, past the limit of {MAX_BYTES:,}")
    if rules.network:  # named by its content, so a file of that name is the same or damaged
        beside = path.with_name(network_file_name(rules.network.sha256))
        files.revise(beside, files.present(beside), rules.network.onnx)
    files.revise(path, earlier, data)
