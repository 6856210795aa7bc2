"""One pass over the photos, keeping only what training and evaluation need from each."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import IO

import cv2
import numpy as np

from ctx_priming_ros.core.boxes import boxes_to_likelihood
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import Size, fit, from_bytes, resample, size_of, to_bytes
from ctx_priming_ros.core.names import same_class
from ctx_priming_ros.core.progress import progress_bar
from ctx_priming_ros.io.dataset import Dataset, Example, blaming, upright
from ctx_priming_ros.io.drawing import backdrop
from ctx_priming_ros.io.encodings import as_likelihood
from ctx_priming_ros.io.shapes import Labels
from ctx_priming_ros.learning.truth import Truth, in_pixels, truth_of
from ctx_priming_ros.primer import Primer
from ctx_priming_ros.prior.cues import Cues

THUMBNAIL_SIDE = 400
BLANK_COLOURS = ((0, 0, 0), (12, 12, 12), (128, 128, 128), (150, 180, 200), (235, 190, 140), (255, 255, 255))


class Stored:
    """A stack of cues, kept on disk in 8 bits, as the embedding would fill the memory."""

    def __init__(self, spool: IO[bytes], cues: np.ndarray) -> None:
        self._spool, self._shape, self._start = spool, cues.shape, spool.seek(0, 2)
        self._lows = cues.min((1, 2), keepdims=True).clip(max=0)
        self._spans = cues.max((1, 2), keepdims=True) - self._lows + np.float32(1e-12)
        spool.write(to_bytes(np.sqrt((cues - self._lows) / self._spans)).tobytes())

    def read(self) -> np.ndarray:
        self._spool.seek(self._start)
        levels = np.frombuffer(self._spool.read(int(np.prod(self._shape))), np.uint8)
        return np.asarray(np.square(from_bytes(levels)).reshape(self._shape) * self._spans + self._lows)


@dataclass(eq=False)
class Scene:
    name: str
    group: str
    split: str
    size: Size
    grid: Size
    checksum: int
    truth: dict[str, Truth]  # by label
    detections: dict[str, np.ndarray]  # (N, 5) xyxy and score, by label
    maps: dict[str, np.ndarray]  # uint8 likelihoods on the grid; float32 for priors
    cues: dict[str, Stored] = field(default_factory=dict)
    thumbnail: bytes = b""
    photo: bytes = b""  # a JPEG, for training a network
    afar: list["Scene"] = field(default_factory=list)  # its cues and truth when it is seen smaller

    def frame(self) -> Frame:
        """The kept photo, as a frame of the scene's own size, which sets its grid."""
        return Frame(self.size, Frame.of(from_jpeg(self.photo)).bgr)

    def stack(self, names: Sequence[str]) -> np.ndarray:
        """(C, rows, columns): what a rule with these sources reads."""
        return np.concatenate(
            [self.cues[n].read() if n in self.cues else as_likelihood(self.maps[n])[None] for n in names]
        )


@dataclass(frozen=True)
class Needs:
    labels: Sequence[str]
    cues: Sequence[str] = ()
    boxes: Mapping[str, str] = field(default_factory=dict)  # a likelihood's name to the class behind it
    targets: Sequence[str] = ()  # the labels that rules predict
    thumbnails: bool = False
    photo_side: int = 0  # keep each photo, with this longer side
    afar: Sequence[float] = ()  # keep the cues at these scales too


def as_jpeg(frame: Frame, side: int) -> bytes:
    return cv2.imencode(".jpg", frame.bgr(fit(frame.size, side)), [cv2.IMWRITE_JPEG_QUALITY, 97])[1].tobytes()


def from_jpeg(jpeg: bytes) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))


def keep_cues(scene: Scene, cues: Cues, needs: Needs, spool: IO[bytes]) -> None:
    def stored(view: Cues) -> dict[str, Stored]:
        return {name: Stored(spool, view.stack([name])) for name in needs.cues}

    views = map(cues.from_afar, needs.afar)
    scene.afar = [replace(scene, grid=view.grid, maps={}, cues=stored(view), afar=[]) for view in views]
    scene.cues = stored(cues)


def _one_given(truth: Truth, size: Size, rng: np.random.Generator) -> tuple[np.ndarray, Truth]:
    """Object to object: one box is the source, and only the others are to be found."""
    chosen = np.arange(len(truth.boxes)) == rng.integers(max(len(truth.boxes), 1))
    area = to_bytes(
        boxes_to_likelihood(truth.boxes[chosen], np.ones(chosen.sum()), size, size_of(truth.mask))
    )
    ignored = area if truth.ignored is None else np.maximum(area, truth.ignored)
    return truth.boxes[chosen], Truth(truth.boxes[~chosen], np.where(area > 0, 0, truth.mask), ignored)


def _scene(example: Example, primer: Primer, needs: Needs, spool: IO[bytes]) -> Scene:
    assert example.labels
    frame, orientation = example.read()
    shapes, cues = in_pixels(example.labels(), frame.size, orientation), primer.cues(frame)
    checksum = zlib.crc32(frame.bgr(frame.size)[::7, ::7].tobytes()) >> 1  # resizing may vary with OpenCV
    truth = {label: truth_of(shapes, label, frame.size, cues.grid) for label in needs.labels}
    names = primer.rules.network.likelihoods if primer.rules.network else ()
    maps = dict(zip(names, to_bytes(cues.network_likelihoods(names)), strict=True)) if names else {}
    for name, label in needs.boxes.items():
        boxes = truth[label].boxes
        if label in needs.targets:
            boxes, truth[label] = _one_given(truth[label], frame.size, np.random.default_rng(checksum))
        maps[name] = to_bytes(boxes_to_likelihood(boxes, np.ones(len(boxes)), frame.size, cues.grid))
    for name, read in example.maps.items():
        with blaming(f"the {name} map of {example.name}"):
            maps[name] = to_bytes(resample(as_likelihood(read()), cues.grid))
    detections = {
        label: np.array(
            [
                [*d.outlines[0][0], *d.outlines[0][2], d.score]
                for d in example.detections
                if same_class(d.label, label)
            ]
        ).reshape(-1, 5)
        for label in needs.targets
    }
    scene = Scene(
        example.name, example.group, example.split, frame.size, cues.grid, checksum, truth, detections, maps
    )
    keep_cues(scene, cues, needs, spool)
    if needs.thumbnails:
        scene.thumbnail = cv2.imencode(
            ".jpg", backdrop(frame, THUMBNAIL_SIDE), [cv2.IMWRITE_JPEG_QUALITY, 80]
        )[1].tobytes()
    if needs.photo_side:
        scene.photo = as_jpeg(frame, needs.photo_side)
    return scene


def read_scenes(
    dataset: Dataset, primer: Primer, needs: Needs, spool: IO[bytes], progress: bool
) -> list[Scene]:
    examples = progress_bar(dataset.examples, "Reading photos", dataset.count, progress)
    return [_scene(example, primer, needs, spool) for example in examples]


def blank_scenes(map_names: Sequence[str], primer: Primer, needs: Needs, spool: IO[bytes]) -> Iterator[Scene]:
    """Bare walls, skies and covered lenses, from which every rule learns that nothing is there."""
    rng = np.random.default_rng(0)
    for colour in BLANK_COLOURS:
        for noise in (0, 4):
            frame = Frame.of(rng.normal(colour, noise, (360, 640, 3)).clip(0, 255).astype(np.uint8))
            maps = dict.fromkeys(map_names, np.zeros((1, 1), np.uint8).copy)
            example = Example("blank", "", upright(frame), lambda: Labels([]), maps=maps)
            yield _scene(example, primer, needs, spool)
