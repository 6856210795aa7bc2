"""What every reader produces: photos with shapes on them."""

import csv
import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.core.names import same_class
from ctx_priming_ros.io.census import Census
from ctx_priming_ros.io.shapes import Labels, Shape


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
    census: Census | None = None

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
