"""Labels for a video in one text file: MOTChallenge's, or KITTI's for tracking."""

from collections import defaultdict
from pathlib import Path

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.io.dataset import EVERY_CLASS, Labels, Shape, blaming, rectangle

BESIDE_A_VIDEO = (".mot.txt", ".kitti.txt", ".gt.txt")
MOT_PERSON = (-1, 1)  # MOT15 states no class
# In COCO's words. KITTI puts one box round a cyclist, where COCO has a person and a bicycle.
KITTI_CLASSES = {"Car": "car", "Van": "car", "Truck": "car", "Pedestrian": "person"}
KITTI_ALIASES = {"van": "car", "truck": "car", "pedestrian": "person"}


def found_for(path: Path) -> Path | None:
    """The labels beside a video, or in the layout of a MOT sequence."""
    places = [path / "gt/gt.txt", path.absolute().parent / "gt/gt.txt"]
    if path.is_file():
        places = [path.with_suffix(suffix) for suffix in BESIDE_A_VIDEO]
    return next((place for place in places if place.is_file()), None)


def _mot(line: str) -> tuple[int, Shape]:
    values = [float(value) for value in line.split(",")]
    frame, _, x, y, width, height = values[:6]
    # Nine columns end in whether it counts, its class and its visibility; ten end in a 3D position.
    counts = values[6:7] != [0] and (len(values) != 9 or values[7] in MOT_PERSON)
    return int(frame) - 1, Shape("person", rectangle(x, y, x + width, y + height), ignore=not counts)


def _kitti(line: str) -> tuple[int, Shape]:
    words = line.split()
    x0, y0, x1, y1 = map(float, words[6:10])
    label = KITTI_CLASSES.get(words[2], EVERY_CLASS)
    return int(words[0]), Shape(label, rectangle(x0, y0, x1, y1), ignore=label == EVERY_CLASS)


def read(path: Path) -> tuple[list[Labels], dict[str, str]]:
    """The labels of each frame up to the last that has any, and other names for their classes."""
    with blaming(path):
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    is_mot, frames = any("," in line for line in lines), defaultdict(list)
    for number, line in enumerate(lines, 1):
        if line.strip():
            with blaming(
                f"{path}, line {number}, is no row of {'MOT' if is_mot else 'KITTI tracking'} labels"
            ):
                frame, shape = _mot(line) if is_mot else _kitti(line)
            frames[frame].append(shape)
    if not frames or min(frames) < 0 or max(frames) > 1_000_000:
        raise DataError(f"{path}: expected labels for frames from {int(is_mot)} to a million")
    labels = [Labels(frames.get(frame, ()), origin=str(path)) for frame in range(max(frames) + 1)]
    return labels, {} if is_mot else KITTI_ALIASES
