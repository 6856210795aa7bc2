"""Splits scenes for cross-validation so that no fold is judged on its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.learning.scenes import Scene

FOLDS = 4
ALWAYS_TRAINS = -1


@dataclass(frozen=True, eq=False)
class Folds:
    of: np.ndarray  # (scenes,) each one's fold
    trains: np.ndarray  # (folds, scenes) whether the fold's rule may learn from the scene


def make_folds(scenes: Sequence[Scene], label: str, blanks: int = 0) -> Folds:
    """Whole folders or bags where there are enough, and otherwise runs of consecutive frames.

    The frames next to a held-out run are left out of its training too. The last `blanks` scenes
    are never held out.
    """
    real = scenes[: len(scenes) - blanks]
    shows = np.array([len(scene.truth[label].boxes) > 0 for scene in real], int)
    if shows.sum() < FOLDS:
        raise DataError(
            f"{label!r} is labelled in {shows.sum()} photos; training needs {FOLDS}, and about 40 to be good"
        )
    _, groups = np.unique([scene.group for scene in real], return_inverse=True)
    counts = np.bincount(groups, shows)
    if np.count_nonzero(counts) >= FOLDS and counts.max() <= shows.sum() / 2:
        loads, fold_of_group = np.zeros(FOLDS), np.zeros(len(counts), int)
        for group in np.argsort(-counts, kind="stable"):
            fold_of_group[group] = loads.argmin()
            loads[fold_of_group[group]] += counts[group] + 1e-3
        of = fold_of_group[groups]
    else:
        of = np.minimum((shows.cumsum() - shows) * FOLDS // shows.sum(), FOLDS - 1)
    held = of == np.arange(FOLDS)[:, None]
    near = held.copy()
    for step in range(1, 1 + (shows.sum() >= 3 * FOLDS) * (1 + len(real) // 100)):
        same = groups[step:] == groups[:-step]
        near[:, step:] |= held[:, :-step] & same
        near[:, :-step] |= held[:, step:] & same
    near = np.where((~near @ shows > 0)[:, None], near, held)  # unless nothing would be left to learn from
    return Folds(
        np.r_[of, [ALWAYS_TRAINS] * blanks].astype(int),
        np.pad(~near, ((0, 0), (0, blanks)), constant_values=True),
    )


def with_afar(scenes: list[Scene], folds: Folds) -> tuple[list[Scene], Folds]:
    """With each scene's smaller views, in the scene's own fold."""
    owners = [*range(len(scenes)), *(index for index, scene in enumerate(scenes) for _ in scene.afar)]
    views = [view for scene in scenes for view in scene.afar]
    return scenes + views, Folds(folds.of[owners], folds.trains[:, owners])
