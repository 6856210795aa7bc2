"""What every reader produces: photos with shapes on them."""

import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.names import same_class

EVERY_CLASS = "__ignore__"  # the label of an area that is ignored whatever the target


@dataclass(frozen=True, eq=False)
class Shape:
    label: str
    outlines: Sequence[np.ndarray] = ()  # (N, 2) polygons of one object
    mask: Callable[[], np.ndarray] | None = None  # or a bool image, decoded when needed
    ignore: bool = False  # neither positive nor negative
    score: float = 1.0
    many: bool = False  # each connected part of the mask is an object of its own

    def __post_init__(self) -> None:
        if not all(np.isfinite(outline).all() for outline in self.outlines):
            raise ValueError("a coordinate is not a finite number")


def rectangle(x0: float, y0: float, x1: float, y1: float) -> list[np.ndarray]:
    return [np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], float)]


@dataclass(frozen=True, eq=False)
class Labels:
    shapes: Sequence[Shape]
    size: tuple[float, float] | None = None  # of the image that the coordinates refer to, if stated
    relative: bool = False  # coordinates are shares of the image
    origin: str = ""  # the file, for messages


@dataclass(frozen=True, eq=False)
class Example:
    name: str
    group: str  # its folder or bag
    read: Callable[[], tuple[Frame, int]]  # the upright frame, and its EXIF orientation
    labels: Callable[[], Labels] | None = None  # None: nobody labelled it, which is not "empty"
    split: str = ""  # "train", "val", "test", or none stated
    detections: Sequence[Shape] = ()  # a detector's results on a labelled photo
    maps: Mapping[str, Callable[[], np.ndarray]] = field(default_factory=dict)  # the user's likelihoods
    coco_id: int | str | None = None


def upright(frame: Frame) -> Callable[[], tuple[Frame, int]]:
    """An Example's `read`, for a frame that is in memory."""
    return lambda: (frame, 1)


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    classes: Mapping[object, str]  # by their ids, where the format has ids
    examples: Iterable[Example]  # may be read only once, as a stream
    count: int
    map_names: tuple[str, ...] = ()
    taught: bool = False  # the labels are a detector's results

    def find_class(self, wanted: str) -> str:
        known = list(dict.fromkeys(self.classes.values()))
        for label in known:
            if same_class(label, wanted):
                return label
        near = difflib.get_close_matches(wanted, known, 1)
        hint = f" Did you mean {near[0]!r}?" if near else ""
        raise DataError(
            f"{self.name} has no class {wanted!r}. Its classes: {', '.join(known) or 'none'}.{hint}"
        )


@contextmanager
def blaming(place: Path | str) -> Iterator[None]:
    """Report whatever is wrong with a file's content as a DataError that names the place."""
    try:
        yield
    except DataError:
        raise
    except KeyError as error:
        raise DataError(f"{place}: {error} is missing") from error
    except UnicodeDecodeError as error:
        raise DataError(f"{place}: not UTF-8 text; save it as UTF-8") from error
    except (
        OSError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        SyntaxError,
        OverflowError,
        RecursionError,
    ) as error:
        raise DataError(f"{place}: {error}") from error
