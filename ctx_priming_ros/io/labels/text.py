"""Reads a label file's bytes as lines, JSON, XML or YAML, and names the file if they are none."""

import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.io.dataset import blaming

MAX_LABEL_BYTES = 1_000_000_000  # COCO's own training file has 450 million
MAX_YAML_BYTES = 4_000_000


def read_bytes(path: Path, limit: int = MAX_LABEL_BYTES) -> bytes:
    with blaming(path):
        if path.stat().st_size > limit:
            raise ValueError(f"larger than the limit of {limit:,} bytes")
        return path.read_bytes()


def read_lines(path: Path) -> list[str]:
    with blaming(path):
        return [line.strip() for line in read_bytes(path).decode("utf-8-sig").splitlines()]


def read_json(path: Path) -> Any:
    with blaming(path):
        try:
            return json.loads(read_bytes(path))
        except json.JSONDecodeError as error:
            raise ValueError(f"not JSON: {error}") from error


def read_xml(path: Path) -> ElementTree.Element:
    with blaming(path):
        try:
            return ElementTree.fromstring(read_bytes(path))
        except ElementTree.ParseError as error:
            raise ValueError(f"not XML: {error}") from error


def read_yaml(path: Path) -> dict[str, Any]:
    """Its keys, with every value as text, so that a class called `no` or `007` keeps its name."""
    try:
        config = yaml.load(read_bytes(path, MAX_YAML_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise DataError(f"{path}: not YAML: {' '.join(str(error).split())}") from error
    return config if isinstance(config, dict) else {}
