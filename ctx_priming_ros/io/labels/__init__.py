"""Recognises the label formats of a folder or file, and reads them."""

import logging
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.io.dataset import Dataset, Example
from ctx_priming_ros.io.labels import coco, cvat, label_studio, labelme, masks, splits, voc, yolo
from ctx_priming_ros.io.labels.findings import ORPHANS, Findings
from ctx_priming_ros.io.labels.folder import Folder, split_named_in
from ctx_priming_ros.io.labels.layout import Layout, lay_out
from ctx_priming_ros.io.labels.names import NameFinder
from ctx_priming_ros.io.media import photo_size, read_photo

log = logging.getLogger(__name__)
FORMATS = "YOLO, COCO, LabelMe, Label Studio, VOC, CVAT or mask"


def _frame(path: Path) -> tuple[Frame, int]:
    image, orientation = read_photo(path)
    return Frame.of(image), orientation


def _formats(layout: Layout, target: str) -> Iterator[Findings]:
    """What each format's reader finds, in the order in which they count, until nothing is left to find."""
    folder, covered, first = layout.folder, set[Path](), ""
    readers: list[Callable[[Folder], Findings]] = [
        partial(yolo.read, finder=NameFinder(layout.name_files, layout.given_names), posed=layout.posed),
        *(coco.read, labelme.read, label_studio.read, voc.read, cvat.read),
    ]
    for reader in readers:
        try:
            found = reader(folder)
        except DataError as error:
            if not covered:
                raise
            log.warning("Left out, beside the %s labels: %s", first, error)
            return
        yield found
        if found.knows(target) and found.entries:
            covered |= found.entries.keys()
            first = first or found.form
        if len(covered) == len(folder.photos):
            return


def _choose(layout: Layout, target: str) -> list[Findings]:
    """The formats that know the target. One that does not would turn its photos into negatives."""
    every = list(_formats(layout, target))
    found = [findings for findings in every if findings.entries]
    used = [findings for findings in found if findings.knows(target)]
    if mask_files := list(filter(layout.folder.chosen, layout.folder.masks)):
        finder = NameFinder(layout.name_files, layout.given_names, colours=True)
        # Masks that name no class would pass for any target, a misspelt one too.
        nameless = "" if any(findings.classes for findings in found) else target
        painted = None if used else masks.read(layout.folder, mask_files, finder, nameless)
        if painted and (painted.knows(target) or nameless):
            every.append(painted)
            used = [painted] if painted.entries else []
        else:
            log.info("The masks, such as %s, are not read; pass their folder to read them", mask_files[0])
    used = used or found[:1]
    if orphans := [f.remarks[ORPHANS][0] for f in every if ORPHANS in f.remarks and not f.entries]:
        problem = f"no photo under {layout.folder.root} matches the labels, such as {orphans[0]}"
        if not used:
            raise DataError(problem)
        log.warning("Left out: %s", problem)
    for findings in found:
        if findings not in used:
            log.warning("The %s labels have no class %r, and are left out", findings.form, target)
    return used


def read(data: Path, target: str, training: bool = False, look_around: bool = True) -> Dataset:
    """The photos under `data`, labelled or not. Masks that name no class are taken to show `target`.

    A photo that several formats label follows the first of FORMATS; pass the label file or folder
    itself to choose another. With `look_around`, a folder of photos may have its labels beside it.
    """
    if not data.exists():
        raise DataError(f"{data} does not exist")
    layout = lay_out(Path(os.path.normpath(data.absolute())), training, look_around)
    folder, used = layout.folder, _choose(layout, target)
    classes, listed = Findings(""), splits.in_image_sets(folder) | layout.splits
    for findings in used:
        findings.tell(target)
        classes.name(findings.classes, findings.form)
    examples, unlisted = [], []
    for photo in filter(layout.wanted, folder.photos):
        form, entry = next(((f.form, f.entries[photo]) for f in used if photo in f.entries), ("", None))
        if layout.leaves_out(photo):
            unlisted += [photo] if entry else []
            continue
        parts = folder.parts(photo)
        split = listed.get(photo) or split_named_in(parts[:-1]) or (entry.split if entry else "")
        examples.append(
            Example(
                Path(*parts).as_posix(),
                Path(*parts[:-1]).as_posix(),
                partial(_frame, photo),
                entry.labels if entry else None,
                split,
                coco_id=entry.coco_id if entry else None,
                form=form,
                folder=str(photo.parent),
                size=partial(photo_size, photo),
            )
        )
    if unlisted:
        log.warning("%d labelled photos are in no split of data.yaml, such as %s", len(unlisted), unlisted[0])
    return Dataset(folder.root.name, classes.classes, examples, len(examples))
