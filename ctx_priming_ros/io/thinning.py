"""Tells a frame that shows something new from one that is not worth labelling again."""

import cv2
import numpy as np

from ctx_priming_ros.core.frame import Frame

CELLS = 24
NOISE = 12  # grey levels by which a cell may differ and still be the same
DEFAULT_CHANGE = 0.2


class Thinner:
    def __init__(self, change: float = DEFAULT_CHANGE) -> None:
        self._change = change
        self._last: np.ndarray | None = None

    def is_new(self, frame: Frame) -> bool:
        """Whether at least `change` of the view differs from the last frame that was new."""
        cells = cv2.resize(frame.bgr((4 * CELLS, 4 * CELLS)), (CELLS, CELLS), interpolation=cv2.INTER_AREA)
        if self._last is not None and (cv2.absdiff(cells, self._last).max(2) > NOISE).mean() < self._change:
            return False
        self._last = cells
        return True
