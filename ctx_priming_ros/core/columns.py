"""Arrays with a row for each object, whose rows may differ in length or be missing."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ctx_priming_ros.core.errors import PrimingError


def objects(rows: Iterable[Any]) -> np.ndarray:
    """(N,) of Python objects, whatever their shapes."""
    rows = list(rows)
    column = np.empty(len(rows), object)
    for index, row in enumerate(rows):
        column[index] = row
    return column


def _check_count(name: str, rows: Any, count: int) -> None:
    if not hasattr(rows, "__len__") or isinstance(rows, str) or getattr(rows, "ndim", 1) == 0:
        raise PrimingError(f"expected {name} with a row for each box, got {type(rows).__name__}")
    if len(rows) != count:
        raise PrimingError(f"expected {name} with a row for each of the {count} boxes, got {len(rows)}")


def ragged(name: str, rows: Any, count: int) -> np.ndarray:
    _check_count(name, rows, count)
    return objects(None if row is None else np.asarray(row) for row in rows)


def plain(name: str, rows: Any, count: int) -> np.ndarray:
    """One array where the rows are alike, and else an array of them."""
    if rows is None:
        return objects([None] * count)
    _check_count(name, rows, count)
    if isinstance(rows, list | tuple) and len({np.shape(row) for row in rows}) > 1:
        return objects(rows)
    return np.asarray(rows)


def points(name: str, rows: Any, count: int) -> np.ndarray | None:
    """For each object a (K, 2 or more) float array, or None."""
    if rows is None:
        return None
    column = ragged(name, rows, count)
    if any(row is not None and row.size and (row.ndim != 2 or row.shape[1] < 2) for row in column):
        raise PrimingError(f"expected {name} as (K, 2) points for each box")
    return objects(None if row is None or not row.size else row.astype(float) for row in column)


def each(function: Callable[..., Any], column: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """The function of each row that is not missing, and of the same row of the others."""
    return objects(None if row[0] is None else function(*row) for row in zip(column, *others, strict=True))


def joined(parts: Sequence[np.ndarray | None], counts: Sequence[int]) -> Any:
    if all(part is None for part in parts):
        return None
    filled = [objects([None] * n) if part is None else part for part, n in zip(parts, counts, strict=True)]
    if len({(part.shape[1:], part.dtype.kind in "US") for part in filled}) > 1:
        return objects(row for part in filled for row in part)
    return np.concatenate(filled)


def moved(column: np.ndarray | None, scale: np.ndarray, offset: np.ndarray) -> np.ndarray | None:
    if column is None:
        return None
    return each(lambda rows, s, o: np.hstack([rows[:, :2] * s + o, rows[:, 2:]]), column, scale, offset)


def points_clipped(rows: np.ndarray, box: np.ndarray) -> np.ndarray:
    return np.hstack([rows[:, :2].clip(box[:2], box[2:]), rows[:, 2:]])


def points_within(rows: np.ndarray, box: np.ndarray) -> np.ndarray:
    inside = ((rows[:, :2] >= box[:2] - 0.5) & (rows[:, :2] <= box[2:] + 0.5)).all(1, keepdims=True)
    return np.hstack([np.where(inside, rows[:, :2], np.nan), rows[:, 2:]])
