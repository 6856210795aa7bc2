"""Keeps the parameters that were set while a node ran, for when the launch file starts it again."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ctx_priming_ros.bringup.graph import CHANGES_VARIABLE
from ctx_priming_ros.io import files


def _path() -> Path | None:
    return Path(name) if (name := os.environ.get(CHANGES_VARIABLE)) else None


def folder() -> Path | None:
    """For whatever else the node keeps until its next start."""
    return path.with_suffix("") if (path := _path()) else None


def kept() -> dict[str, Any]:
    path = _path()
    return json.loads(path.read_bytes()) if path and path.exists() else {}


def keep(values: Mapping[str, Any]) -> None:
    if values and (path := _path()):
        files.revise(path, files.present(path), json.dumps({**kept(), **values}).encode())


def forget() -> None:
    if path := _path():
        path.unlink(missing_ok=True)
