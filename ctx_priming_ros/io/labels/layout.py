"""From the path that the user gave to the whole data set: its photos, labels, names and splits."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.io.labels import names, splits
from ctx_priming_ros.io.labels.folder import LABEL_FOLDER, MASK_SUFFIXES, PHOTO_FOLDER, Folder, split_named_in
from ctx_priming_ros.io.labels.text import read_yaml
from ctx_priming_ros.io.media import VIDEO_SUFFIXES, files_under, is_photo

log = logging.getLogger(__name__)
LEVELS = 3  # how far above the given folder the rest of a data set may begin
LABEL_SUFFIXES = (".txt", ".json", ".xml", ".names", ".labels", ".csv", *names.YAML_SUFFIXES, *MASK_SUFFIXES)
ARCHIVE_SUFFIXES = (".zip", ".tar", ".gz", ".tgz", ".7z")


@dataclass(frozen=True, eq=False)
class Layout:
    folder: Folder
    photos_under: Path | None  # if the user pointed at some of the photos
    name_files: list[Path]
    given_names: Path | None  # a file of names that the user pointed at
    posed: list[Path]  # the folders whose rows hold keypoints
    splits: dict[Path, str]  # by photo, as data.yaml lists them
    listing: list[Path]  # the folders in which only the photos so listed count

    def wanted(self, photo: Path) -> bool:
        return not self.photos_under or photo.is_relative_to(self.photos_under)

    def leaves_out(self, photo: Path) -> bool:
        return photo not in self.splits and any(map(photo.is_relative_to, self.listing))


def _above(folder: Path, pattern: re.Pattern[str]) -> Path | None:
    """Such as set/images, for set/images/test."""
    return next((p for p in [folder, *folder.parents][:LEVELS] if pattern.fullmatch(p.name.lower())), None)


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError:
        return []


def _around_photos(photos: Path) -> list[Path]:
    """A folder of photos and what lies beside it that may be labels. The rest of its parent is not walked."""
    found = files_under(photos)
    for path in _entries(photos.parent):
        if path.is_dir() and (LABEL_FOLDER.fullmatch(path.name.lower()) or path.name == "ImageSets"):
            found += files_under(path)
        elif path.is_file() and not is_photo(path):
            found.append(path)
    return found


def _extent(data: Path, look_around: bool) -> tuple[Path, list[Path], bool]:
    """The folder that holds both labels and photos, its files, and whether `data` is some of the photos."""
    folder = data if data.is_dir() else data.parent
    files = files_under(folder)
    if data.suffix.lower() in names.YAML_SUFFIXES:
        return folder, files, False
    pictures = [path for path in files if is_photo(path)]
    only_masks = len(pictures) == len(files) and all(p.suffix.lower() in MASK_SUFFIXES for p in pictures)
    named_for_labels = _above(folder, LABEL_FOLDER)
    photos = _above(folder, PHOTO_FOLDER)
    if named_for_labels and (
        (photos and photos.is_relative_to(named_for_labels)) or (pictures and not look_around)
    ):
        named_for_labels = None
    if named_for_labels and (not pictures or (only_masks and not Folder(folder, files, bool).masks)):
        return named_for_labels.parent, files_under(named_for_labels.parent), False
    if data.is_file() and not pictures:
        return folder.parent, files_under(folder.parent), False
    unlabelled = not any(path.suffix.lower() in (".txt", ".json", ".xml") for path in files)
    if photos and look_around and unlabelled and not Folder(folder, files, bool).masks:
        return photos.parent, _around_photos(photos), True
    return folder, files, False


def _names_classes(path: Path) -> bool:
    return names.is_list(path) or path.name.lower() == names.COLOUR_LIST or names.is_config(path)


def _names_above(root: Path) -> list[Path]:
    """For set/train, the names in set. A folder that is not named for a split stands alone."""
    for depth, parent in enumerate(root.parents[: LEVELS - 1], 1):
        if split_named_in(root.parts[-depth:]) and (found := [*filter(_names_classes, _entries(parent))]):
            return found
    return []


def _labels_of(photos: list[Path]) -> list[Path]:
    """Where YOLO looks for the labels of photos."""
    labels = [Path("/labels/".join(str(p).rsplit("/images/", 1))).with_suffix(".txt") for p in photos]
    return [path for path in labels if path.exists()]


def _leading(configs: list[Path]) -> list[Path]:
    """One data.yaml for each folder."""
    chosen: dict[Path, Path] = {}
    for path in sorted(configs, key=lambda path: path.stem.lower() != "data"):
        if chosen.setdefault(path.parent, path) != path:
            log.warning("The splits in %s are not read; pass it as DATA to read them", path)
    return list(chosen.values())


def lay_out(data: Path, training: bool, look_around: bool) -> Layout:
    if data.is_file() and data.suffix.lower() not in LABEL_SUFFIXES:
        cure = (
            "unpack it" if data.suffix.lower() in ARCHIVE_SUFFIXES else "pass a folder, a label file or a bag"
        )
        if data.suffix.lower() in VIDEO_SUFFIXES:
            cure = "to learn from a video, pass a detector with --model"
        raise DataError(f"{data} is no label file; {cure}")
    root, files, some_photos = _extent(data, look_around)
    is_names = data.suffix.lower() in names.YAML_SUFFIXES or (data.is_file() and _names_classes(data))
    name_files = [path for path in files if _names_classes(path)] or _names_above(root)
    if data.is_file() and is_names:
        configs = [data] if data.suffix.lower() in names.YAML_SUFFIXES else []
    else:
        configs = _leading([path for path in name_files if path.suffix.lower() in names.YAML_SUFFIXES])
    whole = data == root or is_names  # a part that the user chose counts whatever data.yaml lists
    listed: dict[Path, str] = {}
    listing = []
    for config in configs:
        if whole and config.is_relative_to(root) and (own := splits.in_config(config, training)):
            listed |= own
            listing.append(config.parent)
    elsewhere = [path for path in listed if not path.is_relative_to(root)]

    def chosen(path: Path) -> bool:
        return whole or some_photos or path.is_relative_to(data)

    folder = Folder(root, [*files, *elsewhere, *_labels_of(elsewhere)], chosen)
    if not folder.photos:
        raise DataError(f"there are no photos under {root}")
    posed = [config.parent for config in configs if "kpt_shape" in read_yaml(config)]
    named = data.is_file() and is_names and (data not in configs or "names" in read_yaml(data))
    return Layout(
        folder,
        data if some_photos else None,
        name_files,
        data if named else None,
        [Path(root.anchor)] if posed and len(configs) == 1 else posed,
        listed,
        listing,
    )
