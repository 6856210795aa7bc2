"""What an answer shows to have been missed before it, and for how long."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ctx_priming_ros.recall.parameters import RECALL
from ctx_priming_ros.tracking.association import Association
from ctx_priming_ros.tracking.measurements import Measurements
from ctx_priming_ros.tracking.tracks import Tracks

Misses = list[tuple[Any, float]]  # a class, and seconds


def late_finds(
    tracks: Tracks,
    seen: Measurements,
    pairs: Association,
    unseen_for: Callable[[np.ndarray, np.ndarray], np.ndarray],
    step: float,
    min_score: float,
    carry: float,
) -> Misses:
    """The strong boxes that the tracks before the answer lacked. `unseen_for` gives a new box's seconds.

    A box that has slipped off its object did so at some time since it was last seen, so it was wrong for
    half of that time on average.
    """
    counted = tracks.visible(carry) & (tracks.scores(min_score) >= min_score)
    had = np.append(counted, False)[pairs.partners]
    missed = (
        (seen.found.scores >= min_score) & ~pairs.cut.any(1) & ~(had & (pairs.overlaps >= RECALL.found_iou))
    )
    if not missed.any():
        return []
    partners, had = pairs.partners[missed], had[missed]
    ages = np.append(tracks.time - tracks.state["seen"], 0)[partners]
    by_chance = np.append(tracks.state["hits"], 0)[partners] == 0
    seconds = np.where(
        had, np.maximum(ages - step, 0) / 2, unseen_for(seen.found.boxes_xyxy[missed], by_chance)
    )
    seconds = np.minimum(seconds, RECALL.memory)  # one find must not outweigh all
    return list(zip(seen.found.classes[missed].tolist(), seconds.tolist(), strict=True))
