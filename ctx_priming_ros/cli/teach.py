"""`train --model`: rules from what a detector finds in videos or bags, with no labels."""

import argparse

from ctx_priming_ros.adapters.models import open_detector
from ctx_priming_ros.bringup.options import split_names
from ctx_priming_ros.cli import shared
from ctx_priming_ros.core.errors import DataError, PrimingError
from ctx_priming_ros.core.names import same_class
from ctx_priming_ros.focuser import Focuser
from ctx_priming_ros.learning import album, lessons
from ctx_priming_ros.learning.folds import FOLDS
from ctx_priming_ros.learning.training import Trained

NEED_LABELS = ("sources", "cues", "boxes", "radii", "detections", "maps", "thorough")


def from_model(arguments: argparse.Namespace) -> Trained:
    if given := [name for name in NEED_LABELS if getattr(arguments, name, None)]:
        raise PrimingError(f"--{given[0]} does not go with --model")
    wanted = [name for names in arguments.target for name in split_names(names)]
    model = open_detector(arguments.model, classes=wanted, threads=0, min_score=arguments.min_score)
    focuser = Focuser(seed=arguments.seed, min_score=arguments.min_score)
    focuser.album.capacity = max(arguments.max_frames, 2 * FOLDS)
    for shot in shared.each_frame(arguments.data, arguments.topic, arguments.out.parent, role="none"):
        focuser.detect(model, shot.frame, shot.time)

    pages = focuser.album.pages
    counts = album.page_counts(pages)
    print(f"Model-labelled {len(pages)} frames with {model}")
    for label, count in counts.items():
        print(f"  {label}: in {count}" + (", too few to learn from" if count < FOLDS else ""))
    labels = lessons.learnable(pages)
    if wanted:
        labels = [label for label, count in counts.items() if count >= FOLDS]
        if missing := [
            name
            for name in wanted
            if not name.isdigit() and not any(same_class(name, label) for label in labels)
        ]:
            raise DataError(
                f"{arguments.model} finds {missing[0]!r} in too few frames; training needs {FOLDS}"
            )
    name = ", ".join(path.name for path in arguments.data)
    return lessons.train_on(pages, labels, None, arguments.seed, name, progress=True)
