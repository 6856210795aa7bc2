"""Stencils: masks that are stretched over a box, and so move with it at no cost."""

import cv2
import numpy as np

from ctx_priming_ros.core.grid import Size, size_of


def cropped(stencil: np.ndarray, box: np.ndarray, part: np.ndarray) -> np.ndarray | None:
    """The stencil of another box, mostly within this one's. What lies outside is no part of the object."""
    if np.array_equal(box, part):
        return stencil
    if not np.isfinite(part).all() or (box[2:] <= box[:2]).any():
        return None
    size = np.array(size_of(stencil))
    corners = (part.reshape(2, 2) - box[:2]) * size / (box[2:] - box[:2])
    (x0, y0), (x1, y1) = np.round(corners).clip(-size, 2 * size).astype(int).tolist()
    result = np.zeros((max(y1 - y0, 1), max(x1 - x0, 1)), bool)
    known = stencil[max(y0, 0) : max(y1, 0), max(x0, 0) : max(x1, 0)]
    result[max(-y0, 0) :, max(-x0, 0) :][: known.shape[0], : known.shape[1]] = known
    return result


def paste(stencils: np.ndarray, boxes_xyxy: np.ndarray, size: Size) -> np.ndarray:
    """(N, H, W) bool masks over an image of this size."""
    masks = np.zeros((len(stencils), size[1], size[0]), bool)
    for mask, stencil, box in zip(masks, stencils, boxes_xyxy, strict=True):
        part = np.nan_to_num(box).clip(0, size * 2)
        x0, y0, x1, y1 = np.round(part).astype(int).tolist()
        visible = None if stencil is None else cropped(stencil, box, part)
        if visible is not None and x1 > x0 and y1 > y0:
            mask[y0:y1, x0:x1] = cv2.resize(visible.astype(np.float32), (x1 - x0, y1 - y0)) > 0.5
    return masks
