"""What every reader produces: photos with shapes on them."""

import csv
import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.core.names import same_class

if TYPE_CHECKING:
    from ctx_priming_ros.io.census import Census

EVERY_CLASS = "__ignore__"  # the label of an area that is ignored whatever the target
FARTHEST = 1e12


@dataclass(frozen=True, eq=False)
class Shape:
    label: str
    outlines: Sequence[np.ndarray] = ()  # (N, 2) polygons of one object
    mask: Callable[[], np.ndarray] | None = None  # or a bool image, decoded when needed
    ignore: bool = False  # neither positive nor negative
    score: float = 1.0
    many: bool = False  # each connected part of the mask is an object of its own

    def __post_init__(self) -> None:
        if not all(len(outline) and np.abs(outline).max() < FARTHEST for outline in self.outlines):
            raise ValueError("a coordinate is missing, or is not a finite number of a likely size")


def rectangle(x0: float, y0: float, x1: float, y1: float) -> list[np.ndarray]:
    return [np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], float)]


@dataclass(frozen=True, eq=False)
class Labels:
    shapes: Sequence[Shape]
    size: tuple[float, float] | None = None  # of the image that the coordinates refer to, if stated
    relative: bool = False  # coordinates are shares of the image
    origin: str = ""  # the file, for messages

    def __post_init__(self) -> None:
        if self.size and not all(1 <= side < FARTHEST for side in self.size):
            raise DataError(f"{self.origin}: the size that it states for its image cannot be one")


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
    form: str = ""  # the format of its labels
    folder: str = ""  # where the photo lies
    size: Callable[[], Size] | None = None  # known without reading the pixels


def upright(frame: Frame) -> Callable[[], tuple[Frame, int]]:
    """An Example's `read`, for a frame that is in memory."""
    return lambda: (frame, 1)


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    classes: Mapping[object, str]  # by their ids, where the format has ids
    examples: Iterable[Example]  # a bag's are read from the disk each time
    count: int
    map_names: tuple[str, ...] = ()
    taught: bool = False  # the labels are a detector's results
    census: "Census | None" = None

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


@dataclass(frozen=True)
class DataOptions:
    topic: str | None = None
    detections: str | None = None  # a COCO results file, or a bag's topic
    maps: Mapping[str, str] = field(default_factory=dict)  # a likelihood's name to a folder or topic
    min_score: float = 0.5
    max_frames: int = 2000
    detector_size: Size | None = None  # the pixels in which a bag's detector answers, if not the frame's
    detector_fit: str = "stretch"


class Replay:
    """Examples that are made anew for each pass over them."""

    def __init__(self, make: Callable[[], Iterator[Example]]) -> None:
        self._make = make

    def __iter__(self) -> Iterator[Example]:
        return self._make()


@contextmanager
def blaming(place: Path | str) -> Iterator[None]:
    """Report whatever is wrong with a file's content as a DataError that names the place."""
    try:
        yield
    except DataError:
        raise
    except KeyError as error:
        raise DataError(f"{place}: {error} is missing") from error
    except Image.UnidentifiedImageError as error:
        raise DataError(f"{place}: not a picture") from error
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
        csv.Error,
        Image.DecompressionBombError,
    ) as error:
        raise DataError(f"{place}: {error}") from error
