"""The small network itself learns the targets, and the usual rule reads its maps."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.progress import progress_bar
from ctx_priming_ros.io.thinning import Thinner
from ctx_priming_ros.learning.folds import FOLDS, make_folds
from ctx_priming_ros.learning.plan import Plan
from ctx_priming_ros.learning.scenes import Scene, as_jpeg, from_jpeg
from ctx_priming_ros.learning.thorough import lessons
from ctx_priming_ros.learning.thorough.teacher import Teacher, condensed
from ctx_priming_ros.learning.thorough.trunk import EMBEDDING
from ctx_priming_ros.learning.thorough.tuning import tune
from ctx_priming_ros.primer import Primer
from ctx_priming_ros.prior.network import Network
from ctx_priming_ros.prior.rule_set import RuleSet

MOST_TAUGHT = 150  # photos that the teacher sees: so many labelled ones, and as many unlabelled
MOST_PHOTOS = 600  # labelled ones that the network learns from; further ones still set the thresholds
TEACHER_SIDE = 518
FEATURES = 48


def spread(count: int, most: int) -> list[int]:
    return list(np.linspace(0, count - 1, min(count, most)).astype(int))


def _some_of(frames: Iterable[Frame], side: int) -> list[np.ndarray]:
    """Up to MOST_TAUGHT frames that differ from one another, from a stream of any length."""
    thinner, kept, step = Thinner(), [], 1
    for number, frame in enumerate(filter(thinner.is_new, frames)):
        if number % step == 0:
            kept.append(as_jpeg(frame, side))
        if len(kept) == 2 * MOST_TAUGHT:
            kept, step = kept[::2], 2 * step
    return [from_jpeg(kept[index]) for index in spread(len(kept), MOST_TAUGHT)]


def _features(
    images: Sequence[np.ndarray], extra: Sequence[np.ndarray], progress: bool
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The teacher's features of the labelled and of the unlabelled images; zeros for those it skips.

    With no unlabelled photos it skips all, since its features then add nothing to the labels.
    """
    nothing = np.zeros((2, 2, FEATURES), np.float32)
    if not extra:
        return [nothing] * len(images), []
    teacher, taught = Teacher(), spread(len(images), MOST_TAUGHT)
    shown = progress_bar([*(images[i] for i in taught), *extra], "DINOv2", shown=progress)
    grids = [teacher.describe(image, TEACHER_SIDE) for image in shown]
    step = 1 + len(grids) // 16
    grids = condensed(grids, np.concatenate([g.reshape(-1, g.shape[2])[::step] for g in grids]), FEATURES)
    by_index = dict(zip(taught, grids, strict=False))
    return [by_index.get(index, nothing) for index in range(len(images))], grids[len(taught) :]


def _halves(scenes: Sequence[Scene], labels: Sequence[str]) -> np.ndarray:
    """Each scene's half: 0 or 1. The split follows the rarest target, and both halves must show all."""
    shows = np.array([[len(scene.truth[label].boxes) > 0 for label in labels] for scene in scenes])
    halves = make_folds(scenes, labels[shows.sum(0).argmin()]).of * 2 // FOLDS
    if lacking := [label for i, label in enumerate(labels) if len(set(halves[shows[:, i]])) < 2]:
        raise DataError(f"{lacking[0]!r} is in only one half of the photos; train it by itself")
    return np.asarray(halves)


def prepare(
    plan: Plan,
    scenes: Sequence[Scene],
    blanks: Sequence[Scene],
    unlabelled: Iterable[Frame],
    steps: int,
    seed: int,
    progress: bool,
) -> Plan:
    """Give the scenes a tuned network's maps, and return the plan that learns from them.

    Three networks are tuned: one on all photos, for the plan, and one on each half, for the other's maps.
    """
    assert plan.network
    parent, labels = plan.network, [step.label for step in plan.likelihoods.values()]
    names = tuple(plan.likelihoods)
    halves, extra = _halves(scenes, labels), _some_of(unlabelled, parent.side)
    chosen = spread(len(scenes), MOST_PHOTOS)
    images = [from_jpeg(scenes[index].photo) for index in chosen]
    features, extra_features = _features(images, extra, progress)
    taught = [
        lessons.labelled(scenes[i], image, grid, labels)
        for i, image, grid in zip(chosen, images, features, strict=True)
    ]
    nothing = np.zeros_like(features[0])
    empty = [lessons.labelled(blank, from_jpeg(blank.photo), nothing, labels) for blank in blanks[1::4]]

    with progress_bar(None, "Tuning the network", steps + steps // 2 * 2, progress) as bar:
        for half in (0, 1, None):
            some = [lesson for lesson, at in zip(taught, halves[chosen], strict=True) if at != half]
            some += lessons.guessed(some, extra, extra_features) + empty
            onnx = tune(parent.onnx, some, steps if half is None else steps // 2, seed, bar.update)
            network = Network(onnx, parent.side, names, EMBEDDING)
            primer = Primer(RuleSet(plan.grid, {}, {}, network=network))
            unseen = blanks if half is None else [scenes[index] for index in np.flatnonzero(halves == half)]
            for scene in unseen:
                scene.maps |= primer.likelihoods(scene.frame(), names)
    return replace(plan.on(network), likelihoods={})
