"""What an answer shows to have been missed before it, and for how long."""

from typing import Any

import numpy as np

from ctx_priming_ros.recall.parameters import RECALL
from ctx_priming_ros.tracking.association import Association
from ctx_priming_ros.tracking.measurements import Measurements
from ctx_priming_ros.tracking.tracks import Tracks

Misses = list[tuple[Any, float]]  # a class, and seconds


def late_finds(
    tracks: Tracks,
    put_out: np.ndarray,
    seen: Measurements,
    pairs: Association,
    waited: np.ndarray,
    step: float,
    min_score: float,
) -> Misses:
    """`put_out` marks the tracks that counted before the answer. `waited` is for each detection's place.

    An object that the output lacked came at some time since its place was last shown closely, so it was
    missed for half of that time on average. Likewise for a box that has slipped since it was last seen.
    """
    partners = pairs.partners
    had = np.append(put_out, False)[partners]
    ages = np.append(tracks.time - tracks.state["seen"], 0)[partners]
    missed = (
        (seen.found.scores >= min_score) & ~pairs.cut.any(1) & ~(had & (pairs.overlaps >= RECALL.found_iou))
    )
    seconds = np.maximum(np.where(had, ages, waited) - step, 0) / 2
    seconds *= np.where(had, RECALL.slip, np.where(partners < 0, RECALL.new, RECALL.weak))
    return list(zip(seen.found.classes[missed].tolist(), seconds[missed].tolist(), strict=True))
