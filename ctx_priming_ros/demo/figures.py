"""Scores what was read in the drawn street, and measures the baselines."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from ctx_priming_ros.adapters.reader import Reader
from ctx_priming_ros.core.grid import shrink
from ctx_priming_ros.demo.street import LAP, RATE, Street
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.prior.prior import Detector
from ctx_priming_ros.reading.crops import cut_out
from ctx_priming_ros.reading.texts import Reading

# Each baseline shrinks the frame by a factor and takes one frame in so many. Longer strides come free.
BASELINES = {1: 20, 2: 10, 3: 10, 4: 5}
STRIDES = (5, 10, 20, 40)
SURE = 0.9  # the reader's score from which a baseline keeps a text


class Found(NamedTuple):
    text: str
    position: np.ndarray = np.full(3, np.nan)


@dataclass
class Result:
    method: str
    found: list[Found] | None  # None if only the time is known
    seconds: float  # of processor time, for one lap


def _letters(text: str) -> str:
    return Reading(text, 1.0).letters


def signs_read(street: Street, found: Iterable[Found]) -> int:
    """A sign needs a reading of its own, with every letter right."""
    true = Counter(_letters(sign.text) for sign in street.signs)
    return (true & Counter(_letters(each.text) for each in found)).total()


def position_errors(street: Street, found: Iterable[Found]) -> list[float]:
    """Metres from each placed reading to the nearest sign with its text."""
    errors = (
        [
            np.linalg.norm(sign.position - position)
            for sign in street.signs
            if _letters(sign.text) == _letters(text)
        ]
        for text, position in found
        if np.isfinite(position).all()
    )
    return [float(min(distances)) for distances in errors if distances]


def _read_shrunk(frame: np.ndarray, factor: int, detector: Detector, reader: Reader) -> list[Found]:
    """The detector sees a shrunk frame, but the reader gets straightened crops of the whole one."""
    found = Detections.of(detector(shrink(frame, (frame.shape[1] // factor, frame.shape[0] // factor))))
    rotated = [None] * len(found) if found.corners is None else found.corners
    corners = [None if points is None else points * factor for points in rotated]
    readings = map(reader, map(cut_out, [frame] * len(found), found.boxes_xyxy * factor, corners))
    return [Found(text) for text, score in readings if score >= SURE]


def _looks(street: Street, factor: int, detector: Detector, reader: Reader) -> dict[int, Result]:
    """What a baseline reads in each frame that it takes, by the frame's number."""
    looks = {}
    for index in range(0, round(LAP * RATE), BASELINES[factor]):
        frame, start = street.render(street.pose(index / RATE)), time.process_time()
        found = _read_shrunk(frame, factor, detector, reader)
        looks[index] = Result("", found, time.process_time() - start)
    return looks


def baselines(street: Street, detector: Detector, reader: Reader) -> tuple[Result, list[Result]]:
    """One lap's time for every whole frame, and its result for each baseline that skips or shrinks frames."""
    looks = {factor: _looks(street, factor, detector, reader) for factor in BASELINES}
    results = []
    for factor, stride in product(BASELINES, STRIDES):
        if stride >= BASELINES[factor]:
            taken = [look for index, look in looks[factor].items() if index % stride == 0]
            method = f"One frame in {stride}, " + ("whole" if factor == 1 else f"shrunk to 1/{factor}")
            found = [each for look in taken for each in look.found or []]
            results.append(Result(method, found, sum(look.seconds for look in taken)))
    return Result(
        "Every whole frame", None, BASELINES[1] * sum(look.seconds for look in looks[1].values())
    ), results


def strongest(street: Street, results: Sequence[Result]) -> Result:
    """The one that reads most signs, and of those the quickest."""
    return max(results, key=lambda each: (signs_read(street, each.found or []), -each.seconds))


def table(street: Street, results: Sequence[Result], whole: Result) -> str:
    rows = [("Method", "Signs read", "Items", "Placed", "Median error", "Processor", "Speed-up")]
    for each in results:
        errors = position_errors(street, each.found or [])
        rows.append(
            (
                each.method,
                "" if each.found is None else f"{signs_read(street, each.found)} of {len(street.signs)}",
                "" if each.found is None else str(len(each.found)),
                "" if each.found is None else str(len(errors)),
                f"{np.median(errors):.2f} m" if errors else "",
                f"{each.seconds:.1f} s",
                f"{whole.seconds / each.seconds:.0f}",
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([method.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for method, *cells in rows
    )
